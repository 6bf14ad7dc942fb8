"""Markdown: every heading, outer ones first, and then each section's opening, growing evenly.

Only headings and the blocks that must be closed matter here. One pattern finds them in a tenth of
the time that a full parse takes, and the tests have markdown-it-py judge the result.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from ..._support.spans import Span
from ..._text.structure.markdown import FRONT_MATTER
from .ranking import Ranking, Share, line_starts, sentence_starts
from .table import RULE

_BLOCK = re.compile(
    r"""(?mx)^\ufeff?(?:
      (?P<margin>[ \t>]{0,40}(?:(?:[-*+]|\d{1,9}[.)])[ \t]{1,4})?)(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})
    | [ \t>]{0,3}(?P<hashes>\#{1,6})(?=\s|$)
    | (?P<html>[ ]{0,3}<(?:!--|(?:pre|script|style)\b))
    | (?P<tag>[ ]{0,3}</?(?:div|p|table|details|summary|a|img|h\d|picture|ul|center)\b)
    | [^\n]+\n(?:[ ]{0,3}(?P<underline>=+|-+)[ \t]*\r?$|(?P<rule>RULE))
    )""".replace("RULE", RULE)
)
_HTML_END = re.compile(r"-->|</(?:pre|script|style)>")
_TAGS_END = re.compile(r"\n(?=[ \t\r]*\n|#{1,6} |[ \t]*```)")
_TABLE_END = re.compile(r"\n(?![^\n]*\|)")
_REST_OF_LINE = re.compile(r"[^\n]*(?:\n(?:\s*\n)?)?")
_ITEM = re.compile(r"(?m)^[ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]")
# Badges, pictures, tags and the definitions of links tell a reader least.
_DECORATION = re.compile(r"\s*(?:\[?!\[|<[!/\w]|\[[^\]\n]{1,99}\]:)")


class _Heading(NamedTuple):
    start: int
    end: int
    level: int
    #: The headings above it, and itself.
    path: tuple[Span, ...]


class _Block(NamedTuple):
    """A fence, a table or HTML. Any part of it needs its `frame`: its first and last lines."""

    start: int
    end: int
    frame: tuple[Span, ...]
    indent: str = ""
    #: For a fence that the text itself leaves open.
    missing_end: str = ""


class Markdown(Ranking):
    most_share = 0.5

    def __init__(self, text: str) -> None:
        self.text = text
        self._headings: list[_Heading] = []
        self._blocks: list[_Block] = []
        super().__init__(text, self._scan())

    def _scan(self) -> Iterator[int]:
        """Notes the headings and blocks, and gives the starts of all units."""
        text, done = self.text, 0
        if settings := FRONT_MATTER.match(text):
            self._blocks.append(self._framed(0, settings.end() - 2))
            yield from line_starts(text, 0, done := self._blocks[0].end)
        position = done
        while found := _BLOCK.search(text, position):
            start, position = found.start(), self._line_end(found.end())
            if found["underline"] and _ITEM.match(text, start):
                continue
            yield from self._prose_starts(done, start)
            if found["hashes"] or found["underline"]:
                level = len(found["hashes"] or "") or 1 + (found["underline"][0] == "-")
                self._add_heading(start, position, level)
                yield start
            else:
                self._blocks.append(block := self._block(found, position))
                yield from line_starts(text, start, position := block.end)
            done = position
        yield from self._prose_starts(done, len(text))

    def _prose_starts(self, start: int, end: int) -> Iterator[int]:
        items = map(re.Match.start, _ITEM.finditer(self.text, start, end))
        for first, last in pairwise([start, *items, end]):
            yield from sentence_starts(self.text, first, last) if last > first else ()

    def _line_end(self, position: int) -> int:
        found = _REST_OF_LINE.match(self.text, position)
        return found.end() if found else position

    def _add_heading(self, start: int, end: int, level: int) -> None:
        above = self._headings[-1].path if self._headings else ()
        path = [span for span in above if self._heading_at(span[0]).level < level]
        self._headings.append(_Heading(start, end, level, (*path, (start, end))))

    def _heading_at(self, position: int) -> _Heading:
        at = bisect_right(self._headings, position, key=attrgetter("start"))
        return self._headings[at - 1] if at else _Heading(0, 0, 0, ())

    def _block(self, found: re.Match[str], first_end: int) -> _Block:
        text, start = self.text, found.start()
        if found["rule"]:
            after = _TABLE_END.search(text, found.end())
            end = self._line_end(after.start()) if after else len(text)
            return _Block(start, end, ((start, first_end),))
        if fence := found["fence"]:
            closer = re.compile(rf"(?m)^[ \t>]{{0,{len(found['margin']) + 3}}}{fence}+[ \t]*\r?$")
            indent = re.sub(r"[^\t]", " ", found["margin"])
            if last := closer.search(text, first_end):
                return self._framed(start, last.start())._replace(indent=indent)
            return _Block(start, len(text), ((start, first_end),), indent, indent + fence)
        last = (_HTML_END if found["html"] else _TAGS_END).search(text, start)
        return self._framed(start, last.start() if last else len(text) - 1)

    def _framed(self, start: int, in_last_line: int) -> _Block:
        last = max(self.text.rfind("\n", start, in_last_line) + 1, start)
        end = self._line_end(in_last_line)
        return _Block(start, end, ((start, self._line_end(start)), (last, end)))

    def _block_at(self, position: int) -> _Block:
        at = bisect_right(self._blocks, position, key=attrgetter("start"))
        is_inside = at and position < self._blocks[at - 1].end
        return self._blocks[at - 1] if is_inside else _Block(position, position, ())

    def order(self, share: Share) -> Iterator[Span]:
        headings = self._headings
        yield from (heading.path[-1] for heading in sorted(headings, key=attrgetter("level")))
        starts = [0, *(heading.end for heading in headings)]
        ends = [*(heading.start for heading in headings), len(self.text)]
        sections = [self._growing(s, e) for s, e in zip(starts, ends, strict=True) if e > s]
        yield from (span for _, span in merge(*sections))
        yield from self.units(0, len(self.text))

    def _growing(self, start: int, end: int) -> Iterator[tuple[int, Span]]:
        """A section's units, each with the characters that come before it."""
        chars = 0
        for span in self.units(start, end):
            block = self._block_at(span[0])
            # A frame comes with the first line inside it, since alone it says nothing.
            is_frame = any(first <= span[0] < last for first, last in block.frame)
            if not (is_frame or _DECORATION.match(self.text, block.start, end)):
                yield chars, span
                chars += span[1] - span[0]

    def context(self, position: int) -> Sequence[Span]:
        return (*self._heading_at(position).path, *self._block_at(position).frame)

    def indent_at(self, position: int) -> str:
        block = self._block_at(position)
        return block.indent if position > block.start else ""

    def closing(self, last: int) -> str:
        return self._block_at(last).missing_end
