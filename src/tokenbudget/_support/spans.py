"""Ranges of a text."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

#: A start and an end, as in a slice.
Span = tuple[int, int]


class SpanSet:
    """Ranges in order. Those that touch become one."""

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        #: Starts and ends in turn, so a position is inside if an odd number of these are up to it.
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
        """The parts of a range that aren't in the set."""
        start, end = span
        low, high = bisect_right(self._edges, start), bisect_left(self._edges, end)
        inside = [start] * (low % 2 == 0) + self._edges[low:high] + [end] * (high % 2 == 0)
        return zip(inside[::2], inside[1::2], strict=True) if end > start else iter(())

    def has(self, position: int) -> bool:
        return bisect_right(self._edges, position) % 2 == 1

    def gap_at(self, position: int, end: int) -> Span:
        """The whole range around a position that isn't in the set, in a text that has that end."""
        at = bisect_right(self._edges, position)
        return self._edges[at - 1] if at else 0, self._edges[at] if at < len(self._edges) else end
