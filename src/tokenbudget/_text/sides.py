"""The two ends of a text, each read only as far as a budget reaches."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator

from .._engines.tokens import Ruler
from .._outline import boundaries, graphemes
from .._outline.boundaries import Boundary
from .._outline.cut_points import CutPoints
from .meter import Meter

_SAMPLE_CHARS = 400


class Side(ABC):
    """Measures in `depth`: characters in from this side's end of the text."""

    def __init__(
        self, meter: Meter, text: str, max_tokens: int, cut_points: CutPoints = graphemes.around
    ) -> None:
        self._cut_points = cut_points
        self.meter = meter
        self.text = text
        self._seams = [0]  # The depth of each seam passed,
        self._totals = [0]  # the tokens outside it,
        self._segments: list[Ruler] = []  # and the tokens from it to the next.
        #: Whether the whole text has more than `max_tokens`.
        self.overflows = self._read(max_tokens)

    def _read(self, max_tokens: int) -> bool:
        depth = total = 0
        while total <= max_tokens and depth < len(self.text):
            wanted = max_tokens - total
            if not wanted and self.meter.surely_over(len(self.text) - depth, 0):
                return True
            # Underestimate, and limit how far a small sample is extrapolated. Then little is read
            # past the cut, and the segment that holds it is cheap to count again.
            rest = wanted * depth // total if total else wanted * 4 + depth
            chars = min(rest * 3 // 4, 2 * depth + _SAMPLE_CHARS) + 48
            depth, tokens = self._next_segment(depth, chars)
            total += tokens.size
            self._seams.append(depth)
            self._totals.append(total)
            self._segments.append(tokens)
        return total > max_tokens

    @property
    def reach(self) -> int:
        """How deep the text was read."""
        return self._seams[-1]

    def depth_of(self, tokens: int) -> int:
        """How deep the whole text's outermost `tokens` reach, in whole characters."""
        tokens = min(tokens, self._totals[-1])
        if tokens <= 0:
            return 0
        at = bisect_left(self._totals, tokens) - 1
        chars = self._seams[at + 1] - self._seams[at]
        return self._seams[at] + self._depth_in(
            self._segments[at], tokens - self._totals[at], chars
        )

    def seam_within(self, depth: int) -> tuple[int, int]:
        """A seam that survives a cut at `depth`, and the tokens outside it."""
        at = max(bisect_left(self._seams, depth) - 1, 0)
        return self._seams[at], self._totals[at]

    @abstractmethod
    def _next_segment(self, depth: int, chars: int) -> tuple[int, Ruler]: ...

    @abstractmethod
    def _depth_in(self, segment: Ruler, tokens: int, chars: int) -> int: ...

    @abstractmethod
    def snap(self, depth: int) -> int:
        """The deepest cut point up to `depth`."""

    @abstractmethod
    def boundaries(self, boundary: Boundary, least: int, most: int) -> Iterator[int]:
        """Depths of boundaries from about `least` to `most`, deepest first."""


class Head(Side):
    def _next_segment(self, depth: int, chars: int) -> tuple[int, Ruler]:
        end = self.meter.next_seam(self.text, depth, chars)
        return end, self.meter.measure(self.meter.segment(self.text, depth, end))

    def _depth_in(self, segment: Ruler, tokens: int, chars: int) -> int:
        return segment.cut(tokens)[0]

    def snap(self, depth: int) -> int:
        return self._cut_points(self.text, depth)[0]

    def boundaries(self, boundary: Boundary, least: int, most: int) -> Iterator[int]:
        for start, end in reversed(boundaries.gaps(self.text, boundary, least, most)):
            if boundary in ("line", "paragraph") and end <= most:
                yield end
            yield start


class Tail(Side):
    def _next_segment(self, depth: int, chars: int) -> tuple[int, Ruler]:
        end = len(self.text) - depth
        start = self.meter.previous_seam(self.text, end, chars)
        return len(self.text) - start, self.meter.measure(self.meter.segment(self.text, start, end))

    def _depth_in(self, segment: Ruler, tokens: int, chars: int) -> int:
        return chars - segment.cut(segment.size - tokens)[1]

    def snap(self, depth: int) -> int:
        return len(self.text) - self._cut_points(self.text, len(self.text) - depth)[1]

    def boundaries(self, boundary: Boundary, least: int, most: int) -> Iterator[int]:
        size = len(self.text)
        for _, end in boundaries.gaps(self.text, boundary, size - most, size - least):
            yield size - end
