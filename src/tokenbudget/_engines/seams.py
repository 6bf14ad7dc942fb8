r"""Seams: positions where a text can be cut without changing any of its tokens.

Two characters decide a seam, the one before it and the one after it. So a seam stays a seam
whatever is added or removed further away, which streams and edge recounts rely on.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from .characters import classes

# The characters before a seam, and after it, as the insides of regex classes. A name in braces is
# one of `characters.classes`.
SeamRule = tuple[str, str]

# Whitespace is the one class that has not changed between versions of Unicode, U+180E aside. So
# "not whitespace" covers every script, and those still to come.
VISIBLE = r"^\s\u180e"
# Half of a surrogate pair is no character, and SentencePiece reads ▁ as a space.
_NOT_ASCII = VISIBLE + r"\x00-\x7f\ud800-\udfff▁"

SPACES: tuple[SeamRule, ...] = ((VISIBLE, " "),)
WHITESPACE: tuple[SeamRule, ...] = ((VISIBLE, r" \t\r\n"),)
# In each GPT-style pattern, letters, digits and other visible characters are matched by separate
# alternatives. A match may take one leading character of another class, but never a letter or a
# digit, and a run of digits takes only a space. So a word or a number ends where its class does.
# Only whitespace looks ahead, so such a left half splits the same way when it stands alone.
WORD_ENDS: tuple[SeamRule, ...] = (
    (VISIBLE, r" \t"),
    ("{letter}", r"{sign}0-9/\r\n"),
    ("0-9", r"{sign}{letter}'/\r\n"),
    ("{sign}'/", "0-9"),
)
# After GPT-2, patterns take whitespace up to its last newline as one piece, whatever follows.
LINE_STARTS: tuple[SeamRule, ...] = ((r"\n", VISIBLE + "/"),)
# Where to look when the vocabulary alone decides.
CANDIDATES: tuple[SeamRule, ...] = (*WHITESPACE, *WORD_ENDS[1:], (_NOT_ASCII, _NOT_ASCII))

_LAST = "(?s:.*)"  # The greedy prefix skips to the end, so that the last match is found.
_NEAR_CHARS = 256
_BLOCK_CHARS = 1 << 17


class Seams:
    """Finds seams. With no rules there are none, and every text is handled whole.

    `veto` gets the two characters around a candidate. `needs_lead` says that the tokenizer treats
    the start of a text specially, for example by adding a space. A segment must then be encoded
    behind the character before it, and that character's tokens taken off again.
    `forced_chars` says that the engine divides a stretch with no seam at each multiple of that.
    """

    def __init__(
        self,
        rules: Iterable[SeamRule] = (),
        veto: Callable[[str], bool] | None = None,
        *,
        needs_lead: bool = False,
        forced_chars: int | None = None,
    ) -> None:
        self._pattern = "|".join(f"[{before}][{after}]" for before, after in rules)
        self._patterns: dict[tuple[str, bool], re.Pattern[str]] = {}
        self._veto = veto or frozenset[str]().__contains__
        self.needs_lead = needs_lead
        self.forced_chars = forced_chars

    def lead(self, text: str, start: int) -> str:
        """The character to encode before a segment that starts there, if one is needed."""
        if not (start and self.needs_lead):
            return ""
        is_forced = self.forced_chars and self.first(text, start, start) is None
        return "" if is_forced else text[start - 1]

    def _compiled(self, prefix: str, text: str) -> re.Pattern[str]:
        """The Unicode classes take 20 ms to build, so ASCII text uses smaller ones."""
        key = prefix, text.isascii()
        if key not in self._patterns:
            pairs = self._pattern.format_map(classes(ascii_only=key[1]))
            self._patterns[key] = re.compile(f"{prefix}(?:{pairs})")
        return self._patterns[key]

    def first(self, text: str, low: int, high: int) -> int | None:
        """The first seam from `low` to `high`, both included."""
        low, high, reach = max(low, 1), min(high, len(text) - 1), _NEAR_CHARS
        while self._pattern and low <= high:
            stop = min(low + reach, high)
            if reach == _NEAR_CHARS or self._may_hold_one(text[low - 1 : stop + 1]):
                while found := self._compiled("", text).search(text, low - 1, stop + 1):
                    if not self._veto(found[0]):
                        return found.end() - 1
                    low = found.end()
            low, reach = stop + 1, min(reach * 8, _BLOCK_CHARS)
        return None

    def last(self, text: str, low: int, high: int) -> int | None:
        """The last seam from `low` to `high`, both included."""
        low, high, reach = max(low, 1), min(high, len(text) - 1), _NEAR_CHARS
        while self._pattern and low <= high:
            stop = max(high - reach, low)
            if reach == _NEAR_CHARS or self._may_hold_one(text[stop - 1 : high + 1]):
                while found := self._compiled(_LAST, text).match(text, stop - 1, high + 1):
                    if not self._veto(text[found.end() - 2 : found.end()]):
                        return found.end() - 1
                    high = found.end() - 2
            high, reach = stop - 1, min(reach * 8, _BLOCK_CHARS)
        return None

    def _may_hold_one(self, block: str) -> bool:
        """A quick check for a long run: tests the pairs of its few distinct characters."""
        chars = set(block)
        pairs = (before + after for before in chars for after in chars)
        return len(chars) ** 2 * 8 > len(block) or any(
            self._compiled("", block).match(pair) and not self._veto(pair) for pair in pairs
        )


def pairs_in(words: Iterable[str]) -> set[str]:
    """Every two neighbouring characters of the words: the places where no seam may be."""
    return {word[i : i + 2] for word in words for i in range(len(word) - 1)}
