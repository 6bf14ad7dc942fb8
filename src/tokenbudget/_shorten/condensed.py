"""`condense`, and the record that it returns."""

from dataclasses import dataclass

from .._errors import InputTooLargeError
from .._public import public
from .._text.meter import Meter
from .options import MAX_CONDENSED_CHARS, Focus
from .shortener import Shortener, Style


@public()
@dataclass(frozen=True)
class Condensed:
    """What `condense` returns.

    >>> tok.condense("It rained.", 9).spans
    ((0, 10),)

    Attributes:
        text, tokens: The result, which is also its `str()`, and its count.
        format: What the input was read as.
        spans: The ranges of the input that were kept, in order. Cut JSON has none.
    """

    text: str
    tokens: int
    format: str
    spans: tuple[tuple[int, int], ...]

    def __str__(self) -> str:
        return self.text


def condense(meter: Meter, text: str, max_tokens: int, focus: Focus) -> Condensed:
    if len(text) > MAX_CONDENSED_CHARS:
        raise InputTooLargeError(
            f"A text of {len(text):,} characters is over the limit of "
            f"{MAX_CONDENSED_CHARS:,} for condensing. Use truncate, or divide it."
        )
    kept = Shortener(meter, text, Style(focus=focus)).at(meter.room(max_tokens))
    return Condensed(kept.text, kept.tokens + meter.overhead, kept.format or "text", kept.spans)
