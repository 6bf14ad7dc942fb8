"""Where words, sentences, lines and paragraphs end."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

from .._support.spans import Span

_TITLES = (
    "Mr|Mrs|Ms|Mme|Mlle|Messrs|Dr|Prof|Rev|Hon|Pres|Gov|Sen|Rep|Gen|Col|Maj|Capt|Lt|Sgt|Adm"
    "|Ste?|Mts?|Ft|Pt|Fig|vs?|cf"
)
_BEFORE_NUMBERS = (
    r"\p{Ll}|(?i:pp|nos?|nr|vol|ch|chap|sec|art|eq|figs?|ref|ca|approx|para?|rm|apt|ext|tel)|[Nn][°º]|№"
    "|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec"
)
_WORD_START = r"(?<![\w'’])"
# Each matches just after a full stop that ends no sentence.
_FALSE_STOPS = (
    # Dr., an initial, and U.S. or Ph.D.
    rf"(?<={_WORD_START}(?:{_TITLES}|\p{{Lu}}|\p{{L}}{{1,2}}\.\p{{L}})\.)",
    # p. 12, and the first half of z. B.
    rf"(?<={_WORD_START}(?:{_BEFORE_NUMBERS})\.)\s+\d",
    rf"(?<={_WORD_START}\p{{Ll}}\.)\s\p{{Lu}}\.",
    # A list's number, which opens a line or follows punctuation.
    r"(?<=(?:^|\n|[.:;] |[•◦‣⁃·])[ \t>*#-]{0,16}\d{1,3}(?:\.\d{1,3}){0,3}\.)",
    # A list that runs on in one line: its letters, and a number soon after another.
    r"(?<=(?:^|[\s(])(?:[a-z]|[ivx]{2,4})\.)",
    r"(?<=(?:^|\s)\d\d?\.\)?\s[^\n.!?]{1,52}\s\d\d?\.)",
    # An ellipsis that is spaced, and a mark that stands alone in brackets.
    r"(?<=\.)\s\.|(?<=\.\s\.)|(?<=[\[(][.\u2026!? ]{1,7})",
)
# These also occur inside words, numbers and URLs, so they end a sentence only before a space.
_WEAK = r"[.!?\u2026]"
_STRONG = r"[\p{Sentence_Terminal}--[.!?]]"
_IN_A_TITLE = r"(?<![\r\n\u2029])[^《》〈〉\n]{0,40}+[》〉]"
_WIDE_POINTS = r"[\u2024\ufe52\uff0e]"  # As in ３．１４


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


def gap_pattern(space: str, blank_lines: str) -> Any:
    import regex

    # Before a space, any quote closes: German ends with “, which Chinese opens with.
    before_space = rf"\p{{SB=Close}}{{0,3}}({space}++)"
    closer = r"""[\p{Pe}\p{Pf}"']"""
    return regex.compile(
        # It opens with one class, which lets the regex engine skip ahead to a candidate.
        rf"[\p{{Sentence_Terminal}}\u2026\r\n\u2029](?!{_IN_A_TITLE})(?:"
        rf"(?<={_WEAK})(?=\p{{SB=Close}}{{0,3}}\s)(?!{'|'.join(_FALSE_STOPS)})"
        rf"{before_space}(?!\p{{SB=Lower}})"
        rf"|(?<={_STRONG})(?!(?<={_WIDE_POINTS})[\d\p{{Latin}}])"
        rf"(?:{before_space}|{closer}{{0,3}}+(?!{_STRONG}|{closer})())"
        rf"|(?:(?<=\r)\n|(?<=\n)){blank_lines}|(?<=\u2029))",
        regex.VERSION1,
    )


@cache
def _pattern(boundary: Boundary) -> re.Pattern[str]:
    if boundary == "sentence":
        return gap_pattern(_SPACE, _BLANK_LINES)  # type: ignore[no-any-return]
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
