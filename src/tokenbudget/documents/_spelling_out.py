"""Writes into a document, as plain text, what anydoc would lose or misread.

It flattens 10⁶ to 106, leaves out a form's ticked box and a formula with no saved result, and shows
OpenDocument's hidden sheets.
"""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from lxml import etree

_SIGNS = "0123456789+-−=()"
_RAISED, _LOWERED = (str.maketrans(_SIGNS, to) for to in ("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎"))
_READS_ALIKE = ("", "st", "nd", "rd", "th", "®", "™", "*", "†")
# Only a part that holds one of these is parsed.
_NEEDS_WORK = re.compile(
    rb'vertAlign|baseline="-?[1-9]|[-:]position|<su[bp][ >]|<span|checkBox|rStyle|display="false"'
    rb"|</f>(?:<v ?/>|<v></v>|</c>)"
)
_RTF_SHIFTED = re.compile(
    rb"(\\(super|sub|(?:up|dn)(?:[2-9]|\d\d))(?![a-z])(?:\s*\\[a-z]+-?\d*)* ?\s*)([^\\{}]+)"
)
# Text may also be moved by a distance. That is often only for alignment, unless it is like this.
_EXPONENT = re.compile(r"[-−+]?\d{1,3}")
_LONGEST_POWER_CHARS = 4
_CSS_SHIFT = re.compile(r"vertical-align: ?(?:(super)|sub)|(?<![\w-])top: ?(-)?0?\.[1-9]\d*em")
_CSS_CLASS = re.compile(r"\.([\w-]{1,80})\s*\{([^{}]*)")


def shifted(text: str, *, is_raised: bool) -> str:
    """Such as "⁶" or "₂", or else "^(n+1)" or "_(max)"."""
    if (core := text.strip()) in _READS_ALIKE:
        return text
    if not core.strip(_SIGNS):
        return text.translate(_RAISED if is_raised else _LOWERED)
    return text.replace(core, f"{'^' if is_raised else '_'}({core})")


def spelled_out_rtf(data: bytes) -> bytes:
    def spelled(found: re.Match[bytes]) -> bytes:
        if re.search(rb"\\(?:nosupersub|plain|chftn)", found[1]) or not found[3].isascii():
            return found[0]
        if not (found[2].isalpha() or _EXPONENT.fullmatch(found[3].decode())):
            return found[0]
        text = shifted(found[3].decode(), is_raised=found[2].startswith((b"super", b"up")))
        escaped = "".join(each if each.isascii() else f"\\u{ord(each)} " for each in text)
        return found[1] + b"{\\uc0 " + escaped.encode() + b"}"

    return _RTF_SHIFTED.sub(spelled, data)


def spelled_out_archive(archive: zipfile.ZipFile) -> bytes | None:
    """A copy of a DOCX, PPTX, XLSX, OpenDocument or EPUB file, or `None` if it needs no change."""
    names = [name for name in archive.namelist() if name.endswith((".xml", "html", ".htm"))]
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True, recover=True)
    parts = ((name, archive.read(name)) for name in names)
    roots = {name: etree.fromstring(xml, parser) for name, xml in parts if _NEEDS_WORK.search(xml)}
    if not (roots := {name: root for name, root in roots.items() if root is not None}):
        return None
    styles = dict(style for root in roots.values() for style in _shifted_styles(root))
    for name in (name for name in archive.namelist() if name.endswith(".css")):
        styles |= shifted_classes(archive.read(name).decode(errors="replace"))
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as out:
        for name in dict.fromkeys(archive.namelist()):
            if name in roots:
                _remove_hidden_sheets(roots[name])
                spell_out(roots[name], styles)
            out.writestr(
                name,
                etree.tostring(roots[name].getroottree()) if name in roots else archive.read(name),
            )
    return copy.getvalue()


def spell_out(root: Any, styles: dict[str, bool]) -> None:
    """`styles` says which character styles raise their text, and which lower it."""
    for element in [*root.iter("{*}r", "{*}span", "{*}sup", "{*}sub")][::-1]:
        if (is_raised := _shift_of(element, styles)) is not None:
            text = shifted("".join(element.itertext()), is_raised=is_raised)
            if (holder := element.find("{*}t") if _name(element) == "r" else element) is not None:
                holder[:], holder.text = [], text
    for box in [*root.iter("{*}checkBox")]:
        state = next(
            (each for name in ("checked", "default") for each in box.iter("{*}" + name)), None
        )
        is_ticked = state is not None and _attribute(state, "val") not in ("0", "false", "off")
        for run in [*box.iterancestors("{*}r")][:1]:
            run.addprevious(mark := etree.Element(run.tag))
            etree.SubElement(mark, run.tag[:-1] + "t").text = "☒" if is_ticked else "☐"
    for formula in [*root.iterfind(".//{*}c/{*}f")]:
        if (
            formula.text
            and not (cell := formula.getparent()).findtext("{*}v")
            and cell.get("t") != "str"
        ):
            cell.set("t", "str")
            cell[:] = [value := etree.Element(formula.tag[:-1] + "v")]
            value.text = f"={formula.text}"


def _remove_hidden_sheets(root: Any) -> None:
    hiding = (
        each for each in root.iter("{*}table-properties") if _attribute(each, "display") == "false"
    )
    styles = {_attribute(each.getparent(), "name") for each in hiding}
    for sheet in [*root.iterfind("{*}body/{*}spreadsheet/{*}table")]:
        if _attribute(sheet, "style-name") in styles:
            sheet.getparent().remove(sheet)


def shifted_classes(css: str) -> dict[str, bool]:
    """Whether each class raises its text or lowers it. Google Docs writes a power that way."""
    shifts = ((name, _CSS_SHIFT.search(rules)) for name, rules in _CSS_CLASS.findall(css))
    return {name: any(found.groups()) for name, found in shifts if found}


def _shifted_styles(root: Any) -> Iterator[tuple[str, bool]]:
    for style in root.iter("{*}style"):
        if (is_raised := _shift_of(style, {})) is not None:
            yield _attribute(style, "styleId") or _attribute(style, "name"), is_raised


def _shift_of(element: Any, styles: dict[str, bool]) -> bool | None:
    """Whether a run or a style is raised or lowered, or `None` if it is neither."""
    if _name(element) in ("sup", "sub"):
        return _name(element) == "sup"
    if "class" in element.attrib or "style" in element.attrib:
        return _shift_by_css(element, styles)
    half_points = _attribute(element.find("{*}rPr/{*}position"), "val")
    if re.fullmatch(r"-?(?:[2-9]|\d\d)", half_points) and _EXPONENT.fullmatch(
        element.findtext("{*}t", "")
    ):
        return not half_points.startswith("-")
    position = (
        _attribute(element.find("{*}rPr/{*}vertAlign"), "val")
        or _attribute(element.find("{*}rPr"), "baseline")
        or _attribute(element.find("{*}text-properties"), "text-position")
    )
    if position:
        return (
            None
            if position.startswith(("0", "baseline"))
            else not position.startswith(("sub", "-"))
        )
    style = _attribute(element.find("{*}rPr/{*}rStyle"), "val") or _attribute(element, "style-name")
    return styles.get(style)


def _shift_by_css(span: Any, classes: dict[str, bool]) -> bool | None:
    """Badges and labels are moved too, so only a few characters are taken for a power."""
    if len(span) or len((span.text or "").strip()) > _LONGEST_POWER_CHARS:
        return None
    if found := _CSS_SHIFT.search(span.get("style", "")):
        return any(found.groups())
    return next((classes[name] for name in span.get("class", "").split() if name in classes), None)


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _attribute(element: Any, name: str) -> str:
    """In any namespace, since each format has several."""
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == name), "")
