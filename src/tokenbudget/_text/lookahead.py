"""Reads a little more of a text than one chunk can hold."""

from __future__ import annotations

from .._outline.boundaries import CONTEXT_CHARS
from .meter import Meter

#: More text may change a slice's last tokens, but always fewer than this many.
SPARE_TOKENS = 8
# Aim past the estimate, since a second read costs more than a long one.
_OVERSHOOT = 1.2
_LEAST_GROWTH, _MOST_GROWTH = 1.25, 16
# A little more than English has, so that one read settles whether most texts fit.
_CHARS_PER_TOKEN = 5


class Lookahead:
    """`piece` starts at `start` and has over `limit` tokens and some to spare, or ends the text.

    It tries `chars` first, and then scales by what it found. With a limit of 100, a first try of
    200 characters that holds 40 tokens is followed by one of 200 × 108 / 40 × 1.2, or 648.
    """

    def __init__(self, meter: Meter, text: str, start: int, limit: int, chars: int) -> None:
        self.meter, self.text, self.start, self.limit = meter, text, start, limit
        enough = limit + SPARE_TOKENS
        while True:
            self.piece = piece = text[start : start + chars + CONTEXT_CHARS]
            if len(piece) > meter.segment_chars:
                for _ in meter.spans(piece):
                    pass  # Raises on a run past max_run_chars.
            self.tokens = meter.engine.measure(piece)
            if self.tokens.size > enough or start + len(piece) == len(text):
                return
            growth = _OVERSHOOT * enough / max(self.tokens.size, 1)
            chars = int(len(piece) * min(max(growth, _LEAST_GROWTH), _MOST_GROWTH))

    @property
    def next_chars(self) -> int:
        """A first try for the next chunk, which is likely to be about as dense."""
        chars_per_token = len(self.piece) / max(self.tokens.size, 1)
        return int(chars_per_token * self.limit * _OVERSHOOT)

    def count(self, end: int) -> int:
        """The count of `piece[:end]`. What is before a seam counts the same, so it isn't reread."""
        meter, piece = self.meter, self.piece
        seam = meter.engine.seams.last(piece, 1, end - 1)
        if seam is None or 2 * seam < len(piece):
            return meter.engine.count(piece[:end])
        settled = self.tokens.size - meter.count(meter.segment(piece, seam, len(piece)))
        return settled + meter.count(meter.segment(piece, seam, end))


def fits(meter: Meter, text: str, start: int, end: int, limit: int) -> bool:
    """Whether a slice fits as a chunk. Little more of it is read than the limit reaches."""
    chars = _CHARS_PER_TOKEN * limit + CONTEXT_CHARS
    while start + chars < end:
        if meter.engine.count(text[start : start + chars]) > limit + SPARE_TOKENS:
            return False
        chars *= 2
    return meter.engine.count(text[start:end]) <= limit
