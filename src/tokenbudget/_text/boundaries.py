"""Where words, sentences, lines and paragraphs end."""

from __future__ import annotations

import re
from functools import cache
from typing import Literal

from .._engines.tokens import Span

Boundary = Literal["token", "word", "sentence", "line", "paragraph"]
BOUNDARIES: tuple[Boundary, ...] = ("token", "word", "sentence", "line", "paragraph")

_SPACE = r"[^\S\xa0\u2007\u202f]"  # No-break spaces hold their words together.
_BLANK_LINES = r"(?:[ \t]*\r?\n)+"
_ABBREVIATIONS = ("Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Fig", "vs", "cf", r"e\.g", r"i\.e")
_NOT_ABBREVIATION = "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS)
_STOPS = ".!?\u2026\u0964\u061f\u06d4"
_WIDE_STOPS = "\u3002\uff01\uff1f"
_CLOSERS = "\"')\\]\u201d\u2019\xbb\u300d\u300f\uff09"

# The gap between two units is the group that matches, or else the match. It can be empty.
_GAPS = {
    "word": f"({_SPACE}+)|[{_WIDE_STOPS}\u3001\uff0c\uff1a\uff1b]({_SPACE}*)",
    # It opens with one class, which lets the regex engine skip ahead to a candidate.
    "sentence": (
        rf"[{_STOPS}{_WIDE_STOPS}\r\n\u2029](?:"
        rf"(?<=[{_STOPS}]){_NOT_ABBREVIATION}[{_CLOSERS}]{{0,3}}({_SPACE}+)"
        rf"|(?<=[{_WIDE_STOPS}])[{_CLOSERS}]{{0,3}}(?![{_WIDE_STOPS}{_CLOSERS}])({_SPACE}*)"
        rf"|(?:(?<=\r)\n|(?<=\n)){_BLANK_LINES}|(?<=\u2029))"
    ),
    "line": r"\r\n|[\n\r\x85\u2028\u2029]",
    "paragraph": rf"\r?\n{_BLANK_LINES}|\u2029",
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
