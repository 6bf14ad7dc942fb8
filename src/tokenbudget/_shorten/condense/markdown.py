"""Markdown: every heading, outer ones first, and then each section's opening, growing evenly."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import chain, starmap

from ..._outline.markdown import MarkdownOutline, MarkdownScope
from ..._outline.outline import ScopeKind, scopes_at
from ..._support.spans import Span, SpanSet
from .ranking import BudgetShare, Ranking, line_starts, sentence_starts
from .table import unusual_rows

# Badges, pictures, tags and the definitions of links tell a reader least.
_DECORATION = re.compile(r"\s*(?:\[?!\[|<[!/\w]|\[[^\]\n]{1,99}\]:)")
# Part of a shorter block would save less than its mark costs.
_SHORTEST_DIVIDED_CHARS = 20


class MarkdownRanking(Ranking):
    most_share = 0.5

    def __init__(self, text: str) -> None:
        outline = MarkdownOutline(text)
        super().__init__(text, _unit_starts(outline))
        self._scopes = outline.scopes
        #: Where each heading starts and ends, outer ones first.
        self._headings = array("i", chain.from_iterable(outline.headings()))

    def order(self, share: BudgetShare) -> Iterator[Span]:
        headings = SpanSet()
        for lines in zip(self._headings[::2], self._headings[1::2], strict=True):
            headings.add(heading := self.whole_units(lines))
            yield heading
        sections = starmap(self._growing, headings.missing((0, len(self.text))))
        yield from (span for _, span in merge(*sections))
        yield from self.units(0, len(self.text))

    def _growing(self, start: int, end: int) -> Iterator[tuple[int, Span]]:
        """A section's sentences and lines, each with its distance from the section's start."""
        chars = 0
        for span in self.units(start, end):
            block = self._block_at(span[0])
            # A block's head and foot come with the first line inside it. Alone they say nothing.
            is_frame = block and not block.head[1] <= span[0] < (block.foot or (block.end,))[0]
            if not (
                is_frame or _DECORATION.match(self.text, (block and block.start) or span[0], end)
            ):
                yield chars, span
                chars += span[1] - span[0]

    def _unusual_records(self) -> Iterator[Span]:
        for table in (scope for scope in self._scopes if scope.kind is ScopeKind.TABLE):
            yield from unusual_rows(self.text, (table.start, table.end))

    def _block_at(self, position: int) -> MarkdownScope | None:
        innermost = scopes_at(self._scopes, position)[-1:]
        return next((each for each in innermost if each.kind is not ScopeKind.SECTION), None)

    def context(self, position: int) -> Sequence[Span]:
        frames = (
            lines for each in scopes_at(self._scopes, position) for lines in (each.head, each.foot)
        )
        return [self.whole_units(lines) for lines in frames if lines]

    def margin_at(self, position: int) -> str:
        block = self._block_at(position)
        return block.margin if block and position > block.start else ""

    def closing(self, last: int) -> str:
        block = self._block_at(last)
        return block.missing_foot if block and block.end == len(self.text) else ""


def _unit_starts(outline: MarkdownOutline) -> Iterator[int]:
    """Sentences in a paragraph, and lines in any other block."""
    text, leaves = outline.text, outline.leaves()
    start, (_, is_prose) = 0, next(leaves, (0, True))
    for end, is_next_prose in chain(leaves, [(len(text), False)]):
        if end - start > _SHORTEST_DIVIDED_CHARS:
            yield from (sentence_starts if is_prose else line_starts)(text, start, end)
        elif end > start:
            yield start
        start, is_prose = end, is_next_prose
