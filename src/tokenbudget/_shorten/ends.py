"""Shortens a text by position, as `truncate` does."""

from __future__ import annotations

from typing import NamedTuple

from .._outline.boundaries import Boundary
from .._text import truncating
from .._text.meter import Meter
from .._text.truncating import Keep
from .base import Shortened


class EndsShortener(NamedTuple):
    meter: Meter
    text: str
    keep: Keep
    marker: str
    boundary: Boundary = "token"

    def at(self, max_tokens: int) -> Shortened:
        head, marker, tail, tokens = truncating.ends(
            self.meter, self.text, max_tokens, self.keep, self.marker, self.boundary
        )
        return Shortened(head + marker + tail, tokens, head is not self.text, lambda: head + tail)
