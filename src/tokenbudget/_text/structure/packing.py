"""Packs a document's units into chunks, and splits only those that don't fit one.

A chunk ends at the last place within its limit that is inside no unit that fits. So it goes down
from the whole document only through units that are too large. If the limit falls in the second
paragraph of a long section, the chunk ends before that paragraph, or, if the paragraph is too long
as well, after its last sentence that fits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..._engines.tokens import Ruler
from ..._outline import boundaries, graphemes
from .. import lookahead
from ..blanks import whitespace_end
from ..chunking import Chunk, Chunker
from ..lookahead import Lookahead
from ..meter import Meter
from .units import Document, Group, Unit

# A unit that ends this far past the limit in place may still fit when it ends a chunk.
_SLACK_TOKENS = 2


class Packer(Chunker):
    """For one text. `read` finds its structure, when the first chunk is asked for."""

    def __init__(
        self, meter: Meter, max_tokens: int, overlap: int, read: Callable[[str], Document]
    ) -> None:
        super().__init__(meter, max_tokens, overlap, "sentence")
        self._read = read

    def chunks(self, text: str, covered: int = 0) -> Iterator[Chunk]:
        self._text, self._document = text, self._read(text)
        for chunk in super().chunks(text, covered):
            if headings := self._document.headings_of(chunk.start, chunk.end):
                chunk.headings = headings
            yield chunk

    def _end(self, ahead: Lookahead, covered: int) -> tuple[int, int]:
        if ahead.tokens.size <= self._limit:
            return len(ahead.piece), ahead.tokens.size
        start, last = ahead.start, min(self._limit + _SLACK_TOKENS, ahead.tokens.size)
        low, high = start + covered, start + ahead.tokens.cut(last)[1]
        second_best = None
        for edge in self._edges(self._document.root, whitespace_end(self._text, low), high):
            parts_a_heading = self._parts_a_heading(edge, low)
            for end in self._ends_after(edge):
                if end <= high and (size := ahead.count(end - start)) <= self._limit:
                    if not (parts_a_heading or self._crowds_the_next(end)):
                        return end - start, size
                    if not (covered and parts_a_heading):
                        second_best = second_best or (end - start, size)
        # With no end at all, the overlap gives way. Without one, whitespace has taken the room.
        return second_best or ((0, 0) if covered else super()._end(ahead, covered))

    def _fits(self, unit: Unit) -> bool:
        if unit.fits is None:
            unit.fits = self._holds(unit.start, unit.end)
        return unit.fits

    def _holds(self, start: int, end: int) -> bool:
        return lookahead.fits(self._meter, self._text, start, end, self._limit)

    def _edges(self, unit: Unit, low: int, high: int) -> Iterator[int]:
        """The places in a unit, after `low` and up to `high`, where a chunk may end. Last first."""
        if low < unit.end <= high:
            yield unit.end
        # A unit that began in an earlier chunk is split already.
        if whitespace_end(self._text, unit.start) >= low and self._fits(unit):
            return
        if not (parts := unit.parts(low, high)):
            end, start = min(high + 1, unit.end), max(low, whitespace_end(self._text, unit.start))
            while parts is None and (end := graphemes.around(self._text, end - 1)[0]) > start:
                yield end
            return
        for part in reversed(parts):
            yield from self._edges(part, low, high)

    def _ends_after(self, edge: int) -> list[int]:
        """A chunk takes the whitespace after its last unit, up to the next line, if that fits."""
        text = self._text
        after = whitespace_end(text, edge)
        line_start = text.rfind("\n", edge, after) + 1
        ends = dict.fromkeys([line_start if line_start and after < len(text) else after, edge])
        return [end for end in ends if graphemes.around(text, end)[0] == end]

    def _first_whole(self, position: int) -> Unit | None:
        """The next unit from there on that must not be split."""
        position = whitespace_end(self._text, position)
        if position == len(self._text):
            return None
        unit = self._document.root
        while not self._fits(unit):
            if not (parts := unit.parts(position, position)):
                return Unit(position, graphemes.around(self._text, position + 1)[1])
            unit = parts[0]
        return unit

    def _reach(self, first: Unit) -> int:
        """The end of a unit, or if it is a heading, of what follows, where the two fit together."""
        unit: Unit | None = first
        while unit and unit.leads:
            unit = self._first_whole(unit.end)
            if unit and not self._holds(first.start, unit.end):
                return first.end
        return (unit or first).end

    def _parts_a_heading(self, edge: int, low: int) -> bool:
        for unit in self._blocks_at(edge - 1):
            if unit.leads and unit.end == edge and unit.start >= low:
                return self._reach(unit) > edge
        return False

    def _blocks_at(self, position: int) -> Iterator[Unit]:
        """The units that hold a position, from the largest down, short of the parts of prose."""
        unit = self._document.root
        while isinstance(unit, Group) and (parts := unit.parts(position, position)):
            yield (unit := parts[0])

    def _crowds_the_next(self, end: int) -> bool:
        """Whether whitespace that is left over would push what is next past the limit."""
        if not self._text[end : end + 1].isspace():
            return False
        unit = self._first_whole(end)
        return unit is None or (unit.start > end and not self._holds(end, self._reach(unit)))

    def _overlap_start(self, chunk: str, offset: int, tokens: Ruler, size: int) -> int:
        start = super()._overlap_start(chunk, offset, tokens, size)
        return self._readable(offset + start, offset + len(chunk)) - offset

    def _less_overlap(self, text: str, start: int, covered: int) -> int:
        """About half of it, from the best boundary in its second half."""
        middle = (start + covered + 1) // 2
        for kind in self._kinds:
            for _, after in boundaries.gaps(text, kind, middle, covered):
                if middle <= after < covered:
                    return self._readable(after, covered)
        return covered

    def _readable(self, start: int, covered: int) -> int:
        """An overlap that would open with half a fence or table starts after it instead."""
        for unit in self._blocks_at(start):
            if not unit.reads_in_part and unit.start < start and self._fits(unit):
                start = min(self._ends_after(unit.end)[0], covered)
        is_whole = graphemes.around(self._text, start)[0] == start
        tokens = self._meter.engine.count(self._text[start:covered])
        return start if is_whole and tokens <= self._overlap else covered
