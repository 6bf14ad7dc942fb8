"""Brings into a document's body what anydoc would leave out: Word's headers, footers and embedded
files, and the breaks between slides."""

from __future__ import annotations

import copy
import posixpath
import re
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from lxml import etree

from ._spelling_out import Archive, attribute, name_of

#: Gives the text of an embedded file, from its name and bytes.
ReadPart = Callable[[str, bytes], str]

_WORD_BODY, _DECK, _OPEN_BODY = "word/document.xml", "ppt/presentation.xml", "content.xml"
_DRAWING = "http://schemas.openxmlformats.org/drawingml/2006/main"


class Placeholders:
    """Words that stand in a document for texts which must not pass through anydoc."""

    def __init__(self) -> None:
        self._prefix = f"x{uuid.uuid4().hex}"
        self._texts: list[str] = []

    def word_for(self, text: str) -> str:
        self._texts.append(text)
        return f"{self._prefix}n{len(self._texts) - 1}x"

    def filled(self, markdown: str) -> str:
        if not self._texts:
            return markdown
        text = re.sub(rf"{self._prefix}n(\d+)x", lambda found: self._texts[int(found[1])], markdown)
        return re.sub(r"\n*\f\n*", "\n\f", text)


def complete(archive: Archive, placeholders: Placeholders, read_part: ReadPart) -> None:
    if archive.holds(_WORD_BODY, rb"altChunk"):
        _add_embedded_files(archive, placeholders, read_part)
    if archive.holds(_WORD_BODY, rb"(?:header|footer)Reference"):
        _add_headers(archive)
    if archive.holds(_DECK, rb"sldId "):
        _divide_powerpoint(archive, placeholders.word_for("\f"))
    if archive.holds(_OPEN_BODY, rb":presentation>"):
        _divide_opendocument(archive, placeholders.word_for("\f"))


def _relations(archive: Archive, part: str) -> Any:
    folder, name = posixpath.split(part)
    return archive.root(f"{folder}/_rels/{name}.rels")


def _targets(archive: Archive, part: str) -> dict[str, str]:
    """The parts that a part refers to, by the ids that it uses."""
    folder = posixpath.dirname(part)
    return {
        each.get("Id"): posixpath.normpath(posixpath.join(folder, each.get("Target"))).lstrip("/")
        for each in _relations(archive, part).iterfind("{*}Relationship")
    }


def _child(parent: Any, name: str) -> Any:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name))


def _paragraph(body: Any, text: str) -> Any:
    paragraph = _child(body, "p")
    _child(_child(paragraph, "r"), "t").text = text
    return paragraph


def _add_embedded_files(archive: Archive, placeholders: Placeholders, read_part: ReadPart) -> None:
    targets = _targets(archive, _WORD_BODY)
    for chunk in [*archive.root(_WORD_BODY).iter("{*}altChunk")]:
        name, parent = targets[attribute(chunk, "id")], chunk.getparent()
        word = placeholders.word_for(read_part(name, archive.read(name)).strip())
        parent.replace(chunk, _paragraph(parent, word))


def _add_headers(archive: Archive) -> None:
    """Each distinct line of the headers goes before the text, and of the footers after it."""
    body, targets, seen = (
        archive.root(_WORD_BODY).find("{*}body"),
        _targets(archive, _WORD_BODY),
        {""},
    )
    has_even_pages = archive.holds("word/settings.xml", rb"evenAndOddHeaders")
    position = 0
    for reference in [*body.iter("{*}headerReference", "{*}footerReference")]:
        has_title_page = reference.getparent().find("{*}titlePg") is not None
        is_shown = {"first": has_title_page, "even": has_even_pages}
        part = targets.get(attribute(reference, "id"), "")
        if not (is_shown.get(attribute(reference, "type"), True) and archive.holds(part, rb"")):
            continue
        for line in _lines(archive.root(part)):
            if line not in seen:
                seen.add(line)
                paragraph = _paragraph(body, line)
                if name_of(reference) == "headerReference":
                    body.insert(position, paragraph)
                    position += 1


def _lines(header: Any) -> Iterator[str]:
    """Without those that are only a page's number."""
    for paragraph in header.iter("{*}p"):
        inside = paragraph.iter("{*}t", "{*}tab", "{*}br")
        own = (each for each in inside if next(each.iterancestors("{*}p")) is paragraph)
        line = " ".join("".join(each.text or " " for each in own).split())
        is_numbered = b"PAGE" in etree.tostring(paragraph)
        if not (is_numbered and re.fullmatch(r"(?i)(?:page|of|[\W\d])*", line)):
            yield line


def _divide_powerpoint(archive: Archive, page_break: str) -> None:
    """Hidden slides go, and a slide that holds only the break is put between the others."""
    listed, targets = archive.root(_DECK).find("{*}sldIdLst"), _targets(archive, _DECK)
    key = next(name for name in listed[0].attrib if name.endswith("}id"))
    hidden = rb'<(?:\w+:)?sld [^>]*show="(?:0|false)"'
    listed[:] = [each for each in listed if not archive.holds(targets[each.get(key)], hidden)]
    relations = _relations(archive, _DECK)
    kind = next(each.get("Type") for each in relations if each.get("Type").endswith("/slide"))
    for number, entry in enumerate(listed[1:]):
        name = f"{page_break}{number}"
        shape = tree = etree.Element(etree.QName(etree.QName(listed).namespace, "sld"))
        for tag in ("cSld", "spTree", "sp", "txBody"):
            shape = _child(shape, tag)
        _child(_child(etree.SubElement(shape, f"{{{_DRAWING}}}p"), "r"), "t").text = page_break
        archive.roots[f"ppt/slides/{name}.xml"] = tree
        _child(relations, "Relationship").attrib.update(
            {"Id": name, "Type": kind, "Target": f"slides/{name}.xml"}
        )
        entry.addprevious(separator := copy.copy(entry))
        separator.set(key, name)


def _divide_opendocument(archive: Archive, page_break: str) -> None:
    root = archive.root(_OPEN_BODY)
    styles = root.iter("{*}drawing-page-properties")
    hiding = (each.getparent() for each in styles if attribute(each, "visibility") == "hidden")
    hidden, is_first = {attribute(style, "name") for style in hiding}, True
    for page in [*root.iterfind("{*}body/{*}presentation/{*}page")]:
        if attribute(page, "style-name") in hidden:
            page.getparent().remove(page)
            continue
        if not is_first:
            page.addprevious(separator := etree.Element(page.tag))
            box = _child(_child(separator, "frame"), "text-box")
            text_space = etree.QName(page).namespace.replace(":drawing:", ":text:")
            etree.SubElement(box, etree.QName(text_space, "p")).text = page_break
        is_first = False
