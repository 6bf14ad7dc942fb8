"""Where words, sentences, lines and paragraphs end."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal

from .._support.spans import Span
from . import sentences

Boundary = Literal["token", "word", "sentence", "line", "paragraph"]
BOUNDARIES: tuple[Boundary, ...] = ("token", "word", "sentence", "line", "paragraph")

_SPACE = r"[^\S\xa0\u2007\u202f]"  # No-break spaces hold their words together.
_BLANK_LINES = r"(?:[ \t]*\r?\n)+"
_WIDE_MARKS = "\u3002\uff01\uff1f\u3001\uff0c\uff1a\uff1b"

# The gap between two units is the group that matches, or else the match. It can be empty.
_GAPS = {
    "word": f"({_SPACE}+)|[{_WIDE_MARKS}]({_SPACE}*)",
    "line": r"\r\n|[\n\r\x85\u2028\u2029]",
    "paragraph": rf"\r?\n{_BLANK_LINES}|\u2029",
}
_WHITESPACE = re.compile(r"\s*")
#: How far a gap's pattern may need to see on either side.
CONTEXT_CHARS = 64


@cache
def _pattern(boundary: Boundary) -> re.Pattern[str]:
    if boundary == "sentence":
        return sentences.gap_pattern(_SPACE, _BLANK_LINES)  # type: ignore[no-any-return]
    return re.compile(_GAPS[boundary])


def from_coarsest(boundary: Boundary) -> tuple[Boundary, ...]:
    """`boundary` and each finer one, short of "token"."""
    return BOUNDARIES[BOUNDARIES.index(boundary) : 0 : -1]


def gaps(text: str, boundary: Boundary, low: int, high: int) -> list[Span]:
    """The gaps that touch the range from `low` to `high`, in order."""
    found = _pattern(boundary).finditer(text, max(low - CONTEXT_CHARS, 0), high + CONTEXT_CHARS)
    spans = (match.span(match.lastindex or 0) for match in found)
    return [(start, end) for start, end in spans if start <= high and end >= low]


def following(text: str, boundary: Boundary, start: int, end: int) -> Iterator[Span]:
    """The gaps from `start` on, lazily, and last an empty one at `end`."""
    for match in _pattern(boundary).finditer(text, start, end):
        yield match.span(match.lastindex or 0)
    yield end, end


def whitespace_end(text: str, start: int) -> int:
    found = _WHITESPACE.match(text, start)
    return found.end() if found else start


def visible_end(text: str, start: int, end: int) -> int:
    while end > start and text[end - 1].isspace():
        end -= 1
    return end
