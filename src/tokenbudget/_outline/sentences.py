"""The pattern for the gap after a sentence. A missed boundary is better than a false one."""

from __future__ import annotations

from typing import Any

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
