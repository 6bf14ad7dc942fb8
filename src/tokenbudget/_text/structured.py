"""Packs an outline's units into chunks, and splits only those that don't fit one.

A chunk ends at the last place within its limit that is inside no unit that fits. So it goes down
from the whole document only through units that are too large. If the limit falls in the second
paragraph of a long section, the chunk ends before that paragraph, or, if the paragraph is too long
as well, after its last sentence that fits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .._engines.tokens import Ruler
from .._outline import boundaries, graphemes
from .._outline.boundaries import whitespace_end
from .._outline.code import CodeOutline
from .._outline.markdown import MarkdownOutline
from .._outline.outline import Outline
from .._outline.units import Group, Unit
from .._outline.yaml import YamlOutline
from . import counting, lookahead
from .chunk import Chunk
from .chunking import Chunker
from .lookahead import Lookahead
from .meter import Meter

# A unit's count in context can exceed its count at a chunk's end by about this much.
_SLACK_TOKENS = 2
# A character can take this many tokens, and a chunk must be able to hold one.
_LEAST_TEXT_TOKENS = 4
_LAST_LINE_ENDS = ("\n", "\n\n", "\r\n", "\r\n\r\n")


OUTLINES: dict[str, type[Outline]] = {
    "text": Outline,
    "markdown": MarkdownOutline,
    "code": CodeOutline,
    "yaml": YamlOutline,
}


class OutlineChunker(Chunker):
    """For one text. `read` finds its structure, when the first chunk is asked for."""

    def __init__(
        self, meter: Meter, max_tokens: int, overlap: int, read: Callable[[str], Outline]
    ) -> None:
        super().__init__(meter, max_tokens, overlap, "sentence")
        self._read = read

    def _chunks(self, text: str, covered: int = 0) -> Iterator[Chunk]:
        self._text, self._outline = text, self._read(text)
        for chunk in super()._chunks(text, covered):
            if headings := self._outline.headings_of(chunk.start, chunk.end):
                chunk.headings = headings
            yield chunk

    def _end(self, ahead: Lookahead, covered: int) -> tuple[int, int]:
        if ahead.tokens.size <= self._limit:
            return len(ahead.piece), ahead.tokens.size
        start, last = ahead.start, min(self._limit + _SLACK_TOKENS, ahead.tokens.size)
        low, high = start + covered, start + ahead.tokens.cut(last)[1]
        second_best = None
        for edge in self._edges(self._outline.root, whitespace_end(self._text, low), high):
            strands_a_heading = self._strands_a_heading(edge, low)
            for end in self._ends_after(edge):
                if end <= high and (size := ahead.count(end - start)) <= self._limit:
                    if not (strands_a_heading or self._overfills_the_next(end)):
                        return end - start, size
                    if not (covered and strands_a_heading):
                        second_best = second_best or (end - start, size)
        # If no end fits, the caller shortens the overlap. With no overlap, cut at any boundary.
        return second_best or ((0, 0) if covered else super()._end(ahead, covered))

    def _fits(self, unit: Unit) -> bool:
        if unit.fits is None:
            # A last line end can't be a chunk of its own, so it has to fit too.
            is_last = self._text[unit.end : unit.end + 5] in _LAST_LINE_ENDS
            unit.fits = self._holds(unit.start, len(self._text) if is_last else unit.end)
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
        line_start = max(text.rfind("\n", edge, after), text.rfind("\f", edge, after)) + 1
        ends = dict.fromkeys([line_start if line_start and after < len(text) else after, edge])
        return [end for end in ends if graphemes.around(text, end)[0] == end]

    def _first_whole(self, position: int) -> Unit | None:
        """The next unit from there on that must not be split."""
        position = whitespace_end(self._text, position)
        if position == len(self._text):
            return None
        unit = self._outline.root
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

    def _strands_a_heading(self, edge: int, low: int) -> bool:
        for unit in self._blocks_at(edge - 1):
            if unit.leads and unit.end == edge and unit.start >= low:
                return self._reach(unit) > edge
        return False

    def _blocks_at(self, position: int) -> Iterator[Unit]:
        """The units that hold a position, from the largest down, short of the parts of prose."""
        unit = self._outline.root
        while isinstance(unit, Group) and (parts := unit.parts(position, position)):
            yield (unit := parts[0])

    def _overfills_the_next(self, end: int) -> bool:
        """Whether ending here leaves whitespace that would push the next unit over the limit."""
        if not self._text[end : end + 1].isspace():
            return False
        unit = self._first_whole(end)
        return unit is None or (unit.start > end and not self._holds(end, self._reach(unit)))

    def _overlap_start(self, chunk: str, offset: int, tokens: Ruler, size: int) -> int:
        start = super()._overlap_start(chunk, offset, tokens, size)
        return self._outside_blocks(offset + start, offset + len(chunk)) - offset

    def _less_overlap(self, text: str, start: int, covered: int) -> int:
        """Keeps about half of the overlap, starting at the best boundary in its second half."""
        middle = (start + covered + 1) // 2
        for kind in self._kinds:
            for _, after in boundaries.gaps(text, kind, middle, covered):
                if middle <= after < covered:
                    return self._outside_blocks(after, covered)
        return covered

    def _outside_blocks(self, start: int, covered: int) -> int:
        """An overlap that would open with half a fence or table starts after it instead."""
        for unit in self._blocks_at(start):
            if not unit.reads_in_part and unit.start < start and self._fits(unit):
                start = min(self._ends_after(unit.end)[0], covered)
        is_whole = graphemes.around(self._text, start)[0] == start
        tokens = self._meter.engine.count(self._text[start:covered])
        return start if is_whole and tokens <= self._overlap else covered


class ContextChunker(OutlineChunker):
    """Gives each chunk the headings or signatures that it stands under, within the same limit."""

    def __init__(
        self, meter: Meter, max_tokens: int, overlap: int, read: Callable[[str], Outline]
    ) -> None:
        super().__init__(meter, max_tokens, overlap, read)
        self._whole_limit = self._limit
        self._context = ""

    def _chunks(self, text: str, covered: int = 0) -> Iterator[Chunk]:
        for chunk in super()._chunks(text, covered):
            if self._context:
                tokens = counting.count(self._meter, self._context + chunk.text)
                if tokens <= self._whole_limit:
                    chunk = chunk._replace(tokens=tokens + self._meter.overhead)
                    chunk.context = self._context
            yield chunk

    def _begin_chunk(self, start: int) -> None:
        self._context, self._limit = self._context_and_limit(start)

    def _holds(self, start: int, end: int) -> bool:
        """Beside the context that a chunk which starts there would have."""
        limit = self._context_and_limit(start)[1]
        return lookahead.fits(self._meter, self._text, start, end, limit)

    def _context_and_limit(self, start: int) -> tuple[str, int]:
        lines, count = self._outline.context_of(start), self._meter.engine.count
        most = min(self._whole_limit // 2, self._whole_limit - _LEAST_TEXT_TOKENS)
        while lines and counting.count(self._meter, "".join(lines), most) > most:
            del lines[0]
        context = "".join(lines)
        # Joined to the text, it can take a token more than it does alone.
        opening = self._text[start : start + boundaries.CONTEXT_CHARS]
        taken = max(count(context), count(context + opening) - count(opening)) if context else 0
        return context, max(self._whole_limit - taken, 1)
