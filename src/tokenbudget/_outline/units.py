"""The units that a chunk keeps whole: ranges of a text, each of which divides into finer ones."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter

from .._support.lazy import cached_property
from .._support.spans import Span
from . import boundaries
from .boundaries import Boundary, visible_end

PROSE: tuple[Boundary, ...] = ("paragraph", "sentence", "line", "word")
#: For code and tables, whose full stops end nothing.
VERBATIM: tuple[Boundary, ...] = ("paragraph", "line", "word")
_START, _END = attrgetter("start"), attrgetter("end")


class Unit:
    """It ends with a visible character. One that `leads` stays with what follows, as a heading."""

    leads = False
    #: Whether an overlap may start inside it.
    reads_in_part = True
    #: Whether it fits a chunk, once that is known.
    fits: bool | None = None

    def __init__(self, start: int, end: int) -> None:
        self.start = start
        self.end = end

    def parts(self, low: int, high: int) -> Sequence[Unit] | None:
        """Its parts that end after `low` and start by `high`. `None` if only graphemes are left."""
        return None


class Group(Unit):
    """A unit whose parts are found all at once, when one is first needed."""

    def _divide(self) -> list[Unit]:
        raise NotImplementedError

    @cached_property
    def _parts(self) -> list[Unit]:
        return self._divide()

    def parts(self, low: int, high: int) -> Sequence[Unit]:
        first = bisect_right(self._parts, low, key=_END)
        return self._parts[first : bisect_right(self._parts, high, key=_START)]


class TextUnit(Unit):
    """Divides at the first of `kinds`, and looks only near where it is asked, so it stays lazy."""

    def __init__(self, text: str, start: int, end: int, kinds: tuple[Boundary, ...]) -> None:
        super().__init__(start, end)
        self._text = text
        self._kinds = kinds
        #: The last part that was found. It is kept so that a long one is searched only once.
        self._open: TextUnit | None = None

    def parts(self, low: int, high: int) -> Sequence[Unit] | None:
        if not self._kinds:
            return None
        found: list[Unit] = []
        start = max(low, self.start)
        if (last := self._open) and last.start <= start < last.end:
            found.append(last)
            start = last.end
        if start > min(high, self.end - 1):
            return found
        # A part that `low` falls inside is given from there on, with no search for its start.
        for gap in boundaries.following(self._text, self._kinds[0], start, self.end):
            if part := self._part(start, gap):
                found.append(part)
                self._open = part
            if (start := max(start, gap[1])) > high:
                break
        return found

    def _part(self, start: int, gap: Span) -> TextUnit | None:
        end = visible_end(self._text, start, gap[0])
        return TextUnit(self._text, start, end, self._kinds[1:]) if end > start else None
