"""Where a text may be cut without saying something else: outside numbers, words and identifiers."""

from __future__ import annotations

import re
from collections.abc import Callable

from .._support.spans import Span
from . import graphemes

#: Takes a text and a position. Gives the nearest cut points at or before it, and at or after it.
CutPoints = Callable[[str, int], Span]

_ADDRESS = re.compile(r"(?:[A-Za-z][\w+.-]*://|www\.)\S+|[^\s@]+@[\w-]+(?:\.[\w-]+)+")
# What divides the cells of a row, or the parts of minified JSON, code or markup.
_DELIMITER = re.compile(r'[,;|"{<(]')
_SHORT_ID_CHARS, _LONGEST_ID_CHARS, _LONGEST_URL_CHARS = 64, 500, 100_000
# A map's URL has a few commas. With more, it is a row that starts with a URL.
_MOST_URL_DELIMITERS = 6


def is_indivisible(text: str, *, in_record: bool) -> bool:
    """Whether a part of the text would be worthless, or would name something else.

    That holds for a URL or an e-mail address anywhere, and in a record for an id or a hash too.
    """
    if " " in text[:80] or len(text) > (
        _LONGEST_URL_CHARS if text.isascii() else _LONGEST_ID_CHARS
    ):
        return False
    may_be_address = "://" in text[:20] or "@" in text[:80] or text.startswith("www.")
    if may_be_address and _ADDRESS.fullmatch(text):
        return len(_DELIMITER.findall(text)) <= _MOST_URL_DELIMITERS
    if not (in_record and len(text) <= _LONGEST_ID_CHARS and text.isascii()):
        return False
    return text.split() == [text] and (len(text) <= _SHORT_ID_CHARS or not _DELIMITER.search(text))


# With its sign, its separators and its scale: -1,250,000.50, 1 250 000, 6:40, 2026-03-01, 1e-9, 5%.
_NUMBER = re.compile(
    r"(?:(?<!\w)[-−.])?\d+(?:(?:[.,:'’_/-]|[ \xa0\u2009\u202f](?=\d{3}(?!\d))|[eE][-+]?)\d+)*"
    r"(?:%|[kKMB]\b)?"
)
_ONE_OF_A_SERIES = re.compile(r"\d+(?:\.\d+)?")
_DIGIT = re.compile(r"\d")
# Anything longer is a series of numbers, or a text with no spaces, and has to be cut somewhere.
_LONGEST_NUMBER_CHARS = 80
_LONGEST_WORD_CHARS = 40
_WORD_EDGE = re.compile(r"(?<=\S)\s|(?<=[。！？、，：；])")


def outside_numbers(text: str, position: int) -> Span:
    """Grapheme boundaries that divide no number, since 1250000 cut to 125 is another fact."""
    before, after = graphemes.around(text, position)
    if not _DIGIT.search(text, max(position - 2, 0), position + 1):
        return before, after
    reach = _LONGEST_NUMBER_CHARS + 2
    for pattern in (_NUMBER, _ONE_OF_A_SERIES):
        for found in pattern.finditer(text, max(position - reach, 0), position + reach):
            start, end = found.span()
            if start < position < end and end - start <= _LONGEST_NUMBER_CHARS:
                return graphemes.around(text, start)[0], graphemes.around(text, end)[1]
    return before, after


def between_words(text: str, position: int) -> Span:
    """The end of a word and the start of one, if they are near. Else as `outside_numbers`."""
    before, after = outside_numbers(text, position)
    return _word_end(text, before), _word_start(text, after)


def _word_end(text: str, position: int) -> int:
    low = max(position - _LONGEST_WORD_CHARS, 0)
    ends = [found.start() for found in _WORD_EDGE.finditer(text, low, position + 1)]
    for end in reversed(ends):
        if end <= position and outside_numbers(text, end)[0] == end:
            return end
    is_in_first_word = not low and _WORD_EDGE.search(text, position, _LONGEST_WORD_CHARS)
    return 0 if is_in_first_word and text[:position].isascii() else position


def _word_start(text: str, position: int) -> int:
    """The space before a word goes with it, as it does in a token."""
    high = position + _LONGEST_WORD_CHARS
    for found in _WORD_EDGE.finditer(text, position, high):
        if outside_numbers(text, found.start())[1] == found.start():
            return found.start()
    return len(text) if high >= len(text) and text[position:].isascii() else position
