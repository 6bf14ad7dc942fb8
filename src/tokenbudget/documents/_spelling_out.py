"""Writes into a document, as plain text, what anydoc would lose or misread.

It flattens 10⁶ to 106, reads a symbol font's µ as m, leaves out Word's symbols, hyphens and ruby, a
form's ticked box and a formula with no saved result, and shows OpenDocument's hidden sheets.
"""

from __future__ import annotations

import io
import re
import zipfile
from typing import Any, NamedTuple

from lxml import etree

from ._symbols import as_shown, is_symbol_font

_SIGNS = "0123456789+-−=()"
_RAISED, _LOWERED = (str.maketrans(_SIGNS, to) for to in ("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎"))
_READS_ALIKE = ("", "st", "nd", "rd", "th", "®", "™", "*", "†")
# Only a part that holds one of these is parsed.
_NEEDS_WORK = re.compile(
    rb'vertAlign|baseline="-?[1-9]|[-:]position|<su[bp][ >]|<span|checkBox|rStyle|display="false"'
    rb"|</f>(?:<v ?/>|<v></v>|</c>)|:sym |:noBreakHyphen|:ptab|:ruby|Symbol|W(?:ing|eb)dings"
)
_RTF_SHIFTED = re.compile(
    rb"(\\(super|sub|(?:up|dn)(?:[2-9]|\d\d))(?![a-z])(?:\s*\\[a-z]+-?\d*)* ?\s*)([^\\{}]+)"
)
# Text may also be moved by a distance. That is often only for alignment, unless it is like this.
_EXPONENT = re.compile(r"[-−+]?\d{1,3}")
_LONGEST_POWER_CHARS = 4
_CSS_SHIFT = re.compile(r"vertical-align: ?(?:(super)|sub)|(?<![\w-])top: ?(-)?0?\.[1-9]\d*em")
_FONT_PLACES = (
    ("{*}rPr/{*}rFonts", "ascii"),
    ("{*}rPr/{*}latin", "typeface"),
    ("{*}rPr/{*}rFont", "val"),
    ("{*}text-properties", "font-name"),
)
_CSS_FONT = re.compile(r"font-family: ?['\"]?([\w ]+)")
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


class Styles(NamedTuple):
    """By a style's name: whether it raises its text or lowers it, and any symbol font it sets."""

    shifts: dict[str, bool]
    fonts: dict[str, str]


class Archive:
    """A DOCX, PPTX, XLSX, OpenDocument or EPUB file. The parts in `roots` may have been changed."""

    def __init__(self, zipped: zipfile.ZipFile) -> None:
        self._names = dict.fromkeys(zipped.namelist())
        self.read = zipped.read
        self.roots: dict[str, Any] = {}

    def holds(self, name: str, pattern: bytes | re.Pattern[bytes]) -> bool:
        return name in self._names and re.search(pattern, self.read(name)) is not None

    def root(self, name: str) -> Any:
        if name not in self.roots:
            parser = etree.XMLParser(resolve_entities=False, huge_tree=True, recover=True)
            self.roots[name] = etree.fromstring(self.read(name), parser)
        return self.roots[name]

    def spell_out(self) -> None:
        names = [name for name in self._names if name.endswith((".xml", "html", ".htm"))]
        roots = [self.root(name) for name in names if self.holds(name, _NEEDS_WORK)]
        styles = Styles({}, {})
        for style in (each for root in roots if root is not None for each in root.iter("{*}style")):
            name = attribute(style, "styleId") or attribute(style, "name")
            if (is_raised := _shift_of(style, {})) is not None:
                styles.shifts[name] = is_raised
            if is_symbol_font(font := _font_of(style, {})):
                styles.fonts[name] = font
        for name in (name for name in self._names if name.endswith(".css")):
            styles.shifts.update(shifted_classes(self.read(name).decode(errors="replace")))
        if styles.fonts:  # A part that only names such a style needs work too.
            roots = [self.root(name) for name in names]
        for root in (root for root in roots if root is not None):
            _remove_hidden_sheets(root)
            spell_out(root, styles)

    def copy(self) -> bytes | None:
        """With the changes, or `None` if no part was even parsed."""
        if not (roots := {name: root for name, root in self.roots.items() if root is not None}):
            return None
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as out:
            for name in {**self._names, **roots}:
                data = (
                    etree.tostring(roots[name].getroottree()) if name in roots else self.read(name)
                )
                out.writestr(name, data)
        return copy.getvalue()


def spell_out(root: Any, styles: Styles) -> None:
    for element in [*root.iter("{*}r", "{*}span", "{*}sup", "{*}sub")][::-1]:
        is_run = name_of(element) == "r"
        if is_symbol_font(font := _font_of(element, styles.fonts)):
            for holder in element.iterfind("{*}t") if is_run else (element,):
                holder.text = as_shown(holder.text or "", font)
        for child in element if is_run else ():
            if (text := _text_of(child)) is not None:
                child.clear()
                child.tag, child.text = element.tag[:-1] + "t", text
                child.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        if (is_raised := _shift_of(element, styles.shifts)) is not None:
            holders = element.findall("{*}t") if is_run else [element]
            text = shifted(
                "".join(t for each in holders for t in each.itertext()), is_raised=is_raised
            )
            for holder in holders:
                holder[:], holder.text, text = [], text, ""
    for box in [*root.iter("{*}checkBox")]:
        state = next(
            (each for name in ("checked", "default") for each in box.iter("{*}" + name)), None
        )
        is_ticked = state is not None and attribute(state, "val") not in ("0", "false", "off")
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


def _text_of(child: Any) -> str | None:
    """What one of a Word run's children shows, if anydoc would drop it."""
    name = name_of(child)
    if name == "sym" and (code := attribute(child, "char")):
        return as_shown(chr(int(code, 16)), attribute(child, "font"))
    if name == "ruby":
        base, reading = (
            "".join(each.text or "" for each in child.iterfind(f"{{*}}{part}//{{*}}t"))
            for part in ("rubyBase", "rt")
        )
        return f"{base}({reading})"
    return {"noBreakHyphen": "\u2011", "ptab": " "}.get(name)


def _font_of(element: Any, fonts: dict[str, str]) -> str:
    """Of a run or a style, as Word, PowerPoint, Excel, OpenDocument or HTML gives it."""
    if found := _CSS_FONT.search(element.get("style", "")):
        return found[1]
    for path, key in _FONT_PLACES:
        if font := attribute(element.find(path), key):
            return font
    if not fonts:
        return ""
    own = attribute(element.find("{*}rPr/{*}rStyle"), "val") or attribute(element, "style-name")
    return fonts.get(own) or fonts.get(attribute(element.find("../{*}pPr/{*}pStyle"), "val"), "")


def _remove_hidden_sheets(root: Any) -> None:
    hiding = (
        each for each in root.iter("{*}table-properties") if attribute(each, "display") == "false"
    )
    styles = {attribute(each.getparent(), "name") for each in hiding}
    for sheet in [*root.iterfind("{*}body/{*}spreadsheet/{*}table")]:
        if attribute(sheet, "style-name") in styles:
            sheet.getparent().remove(sheet)


def shifted_classes(css: str) -> dict[str, bool]:
    """Whether each class raises its text or lowers it. Google Docs writes a power that way."""
    shifts = ((name, _CSS_SHIFT.search(rules)) for name, rules in _CSS_CLASS.findall(css))
    return {name: any(found.groups()) for name, found in shifts if found}


def _shift_of(element: Any, styles: dict[str, bool]) -> bool | None:
    """Whether a run or a style is raised or lowered, or `None` if it is neither."""
    if name_of(element) in ("sup", "sub"):
        return name_of(element) == "sup"
    if "class" in element.attrib or "style" in element.attrib:
        return _shift_by_css(element, styles)
    half_points = attribute(element.find("{*}rPr/{*}position"), "val")
    if re.fullmatch(r"-?(?:[2-9]|\d\d)", half_points) and _EXPONENT.fullmatch(
        element.findtext("{*}t", "")
    ):
        return not half_points.startswith("-")
    position = (
        attribute(element.find("{*}rPr/{*}vertAlign"), "val")
        or attribute(element.find("{*}rPr"), "baseline")
        or attribute(element.find("{*}text-properties"), "text-position")
    )
    if position:
        return (
            None
            if position.startswith(("0", "baseline"))
            else not position.startswith(("sub", "-"))
        )
    style = attribute(element.find("{*}rPr/{*}rStyle"), "val") or attribute(element, "style-name")
    return styles.get(style)


def _shift_by_css(span: Any, classes: dict[str, bool]) -> bool | None:
    """Badges and labels are moved too, so only a few characters are taken for a power."""
    if len(span) or len((span.text or "").strip()) > _LONGEST_POWER_CHARS:
        return None
    if found := _CSS_SHIFT.search(span.get("style", "")):
        return any(found.groups())
    return next((classes[name] for name in span.get("class", "").split() if name in classes), None)


def name_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Any, name: str) -> str:
    """In any namespace, since each format has several."""
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == name), "")
