"""Where words, sentences, lines and paragraphs end."""

from __future__ import annotations

import re
from functools import cache
from typing import Literal

from .._engines.tokens import Span

Boundary = Literal["token", "word", "sentence", "line", "paragraph"]
BOUNDARIES: tuple[Boundary, ...] = ("token", "word", "sentence", "line", "paragraph")

_SPACE = r"[^\S\xa0\u2007\u202f]"  # No-break spaces hold their words together.
_BLANK_LINE = r"\r?\n(?:[ \t]*\r?\n)+|\u2029"
_ABBREVIATIONS = ("Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Fig", "vs", "cf", r"e\.g", r"i\.e")
_NOT_ABBREVIATION = "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS)
_STOP = "[.!?\u2026\u0964\u061f\u06d4]"
_WIDE_STOPS = "\u3002\uff01\uff1f"
_CLOSERS = "\"')\\]\u201d\u2019\xbb\u300d\u300f\uff09"

# The group that matches is the gap between two units. Chinese and Japanese need no space there.
_GAPS = {
    "word": f"({_SPACE}+)|[{_WIDE_STOPS}\u3001\uff0c\uff1a\uff1b]({_SPACE}*)",
    "sentence": (
        f"{_STOP}{_NOT_ABBREVIATION}[{_CLOSERS}]{{0,3}}({_SPACE}+)"
        f"|[{_WIDE_STOPS}][{_CLOSERS}]{{0,3}}(?![{_WIDE_STOPS}{_CLOSERS}])({_SPACE}*)"
        f"|({_BLANK_LINE})"
    ),
    "line": r"(\r\n|[\n\r\x85\u2028\u2029])",
    "paragraph": f"({_BLANK_LINE})",
}
#: How far a gap's pattern may need to see on either side.
CONTEXT_CHARS = 64


@cache
def _pattern(boundary: Boundary) -> re.Pattern[str]:
    return re.compile(_GAPS[boundary])


def from_coarsest(boundary: Boundary) -> tuple[Boundary, ...]:
    """`boundary` and each finer one, short of "token"."""
    return BOUNDARIES[BOUNDARIES.index(boundary) : 0 : -1]


def gaps(text: str, boundary: Boundary, low: int, high: int) -> list[Span]:
    """The gaps that touch the range from `low` to `high`, in order."""
    found = _pattern(boundary).finditer(text, max(low - CONTEXT_CHARS, 0), high + CONTEXT_CHARS)
    spans = (match.span(match.lastindex or 0) for match in found)
    return [(start, end) for start, end in spans if start <= high and end >= low]
