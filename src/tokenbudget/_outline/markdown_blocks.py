"""Finds the blocks of Markdown with pulldown-cmark. A page can have a block every few characters,
so they are held in arrays.
"""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from enum import IntEnum
from typing import Any


class BlockKind(IntEnum):
    #: A heading with all that stands under it.
    SECTION = 0
    #: A list, an item or a quote.
    CONTAINER = 1
    HEADING = 2
    PARAGRAPH = 3
    RULE = 4
    HTML = 5
    TABLE = 6
    FENCE = 7
    INDENTED_CODE = 8


_KINDS = {
    "List": BlockKind.CONTAINER,
    "Item": BlockKind.CONTAINER,
    "BlockQuote": BlockKind.CONTAINER,
    "Heading": BlockKind.HEADING,
    "Paragraph": BlockKind.PARAGRAPH,
    "HtmlBlock": BlockKind.HTML,
    "Table": BlockKind.TABLE,
    "CodeBlock": BlockKind.FENCE,
}
# A link's definition would be no block at all. Without its bracket, it is read as a paragraph.
_WITHOUT_LINKS = bytes.maketrans(b"[", b"x")


def _events(text: str, start: int) -> Iterator[tuple[Any, Any]]:
    """The parser counts bytes, so it is given one byte for each character. Only ASCII is syntax."""
    import pyromark

    plain = text[start:].encode("ascii", "replace").translate(_WITHOUT_LINKS).decode()
    plain = "\n" * start + re.sub(r"\r(?!\n)", "\n", plain)
    return iter(pyromark.events_with_range(plain, options=pyromark.Options.ENABLE_TABLES))


class Blocks:
    """The blocks of a text from `start` on, in order, each before those that it holds."""

    def __init__(self, text: str, start: int) -> None:
        self.kinds = bytearray()
        self.starts, self.ends = array("i"), array("i")
        #: The level of each heading and section, and 0 for any other block.
        self.levels = bytearray()
        self._open_sections: list[int] = []
        self._size = len(text)
        self._read(_events(text, start))

    def _read(self, events: Iterator[tuple[Any, Any]]) -> None:
        leaf_end = container_end = 0
        in_bare_text = False
        for event, span in events:
            start = span["start"]
            if start < leaf_end or "End" in event:
                continue
            end, tag = span["end"], event.get("Start") if type(event) is dict else None
            name = next(iter(tag)) if type(tag) is dict else tag
            kind = BlockKind.RULE if event == "Rule" else _KINDS.get(name or "")
            if kind is None:  # The text of an item in a tight list comes with no paragraph.
                if not in_bare_text:
                    self._add(BlockKind.PARAGRAPH, start, end)
                self.ends[-1] = leaf_end = end
                in_bare_text = True
                continue
            in_bare_text, level = False, 0
            if kind is BlockKind.HEADING:
                level = int(event["Start"][name]["level"][1])
                if start >= container_end:
                    self._open_section(start, level)
            elif kind is BlockKind.FENCE and event["Start"][name] == "Indented":
                kind = BlockKind.INDENTED_CODE
            self._add(kind, start, end, level)
            if kind is not BlockKind.CONTAINER:
                leaf_end = end
            elif end > container_end:
                container_end = end

    def _add(self, kind: BlockKind, start: int, end: int, level: int = 0) -> None:
        self.kinds.append(kind)
        self.starts.append(start)
        self.ends.append(end)
        self.levels.append(level)

    def _open_section(self, start: int, level: int) -> None:
        sections = self._open_sections
        while sections and self.levels[sections[-1]] >= level:
            self.ends[sections.pop()] = start
        sections.append(len(self.kinds))
        self._add(BlockKind.SECTION, start, self._size, level)

    def outermost(self, first: int, stop: int) -> Iterator[tuple[int, int]]:
        """Of the blocks from `first` to `stop`: each one's index, and the index after its own."""
        while first < stop:
            after = bisect_left(self.starts, self.ends[first], first + 1, stop)
            yield first, after
            first = after
