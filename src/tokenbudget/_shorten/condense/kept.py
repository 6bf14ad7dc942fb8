"""The ranges that are kept, and the text that they make, with a mark in each gap."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from ..._support.spans import Span
from .ranking import Ranking

MARK = "[…]"


class Kept:
    """Ranges in order. Those that touch become one."""

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        #: Starts and ends in turn, so a position is kept if an odd number of these are up to it.
        self._edges: list[int] = []
        for span in spans:
            self.add(span)

    @property
    def spans(self) -> tuple[Span, ...]:
        return tuple(zip(self._edges[::2], self._edges[1::2], strict=True))

    def add(self, span: Span) -> None:
        start, end = span
        if end > start:
            low, high = bisect_left(self._edges, start), bisect_right(self._edges, end)
            self._edges[low:high] = [start] * (low % 2 == 0) + [end] * (high % 2 == 0)

    def missing(self, span: Span) -> Iterator[Span]:
        """The parts of a range that aren't kept yet."""
        start, end = span
        low, high = bisect_right(self._edges, start), bisect_left(self._edges, end)
        inside = [start] * (low % 2 == 0) + self._edges[low:high] + [end] * (high % 2 == 0)
        return zip(inside[::2], inside[1::2], strict=True) if end > start else iter(())

    def has(self, position: int) -> bool:
        return bisect_right(self._edges, position) % 2 == 1


def written(ranking: Ranking, spans: tuple[Span, ...]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        pieces += _mark(ranking, position, start), ranking.shown(start, end)
        position = end
    text = "".join(pieces) + _mark(ranking, position, len(ranking.text))
    if closing := spans and ranking.closing(position - 1):
        return text + "\n" * (not text.endswith("\n")) + closing
    return text


def _mark(ranking: Ranking, start: int, end: int) -> str:
    """Whole lines are counted on a line of their own. Part of a line never joins another line."""
    text = ranking.text
    if start == end:
        return ""
    is_last = end == len(text)
    starts_line, ends_line = start == 0 or text[start - 1] == "\n", is_last or text[end - 1] == "\n"
    breaks = text.count("\n", start, end - is_last) + is_last
    if not (ranking.has_lines and breaks):
        after = "\n" if ends_line else " " * (not ranking.has_lines)
        return MARK + after * (not is_last)
    lines, indent = breaks - (not starts_line), ranking.indent_at(start)
    marks = [MARK] * (not starts_line)
    marks += [f"{indent}[… {lines} line{'s' * (lines != 1)}]"] * bool(lines)
    return "\n".join(marks) + "\n" * (not is_last) + (indent + MARK) * (not ends_line)
