r"""Seams: positions where a text can be cut without changing any of its tokens.

Two characters decide a seam, the one before it and the one after it. So a seam stays a seam
whatever is added or removed further away, which streams and edge recounts rely on.

The classes below hold only long-established characters, on whose category every regex engine
agrees. Letters are also unchanged by NFC.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from .._support.lazy import cached_property

CJK = "\u3041-\u3094\u30a1-\u30fa\u4e00-\u9fa5\uac00-\ud7a3"
LETTER = (
    "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u0220"  # Latin
    "\u03b1-\u03c9\u0400-\u045f"  # Greek, Cyrillic
    "\u05d0-\u05ea\u0627-\u063a\u0641-\u064a"  # Hebrew, Arabic
    "\u0905-\u0928\u0e01-\u0e2e" + CJK  # Devanagari, Thai
)
DIGIT = "0-9"
# No apostrophe, which starts a contraction, and no slash, which o200k joins to a newline.
PUNCTUATION = r"!-&(-.:-@\[-`{-~" "\u201c\u201d\u3001\u3002\u300c\u300d\uff01\uff0c\uff1a\uff1f"
SOLID = LETTER + DIGIT + PUNCTUATION + "'/"

# The characters before a seam, and after it, as the insides of regex classes.
SeamRule = tuple[str, str]

# In each GPT-style pattern, letters, digits and other visible characters are matched by separate
# alternatives. A match may take one leading character of another class, but never a letter or a
# digit, and a run of digits takes only a space. So a word or a number ends where its class does.
# Only whitespace looks ahead, so such a left half splits the same way when it stands alone.
WORD_ENDS: tuple[SeamRule, ...] = (
    (r"^\s", r" \t"),
    (LETTER, PUNCTUATION + DIGIT + r"/\r\n"),
    (DIGIT, PUNCTUATION + LETTER + r"'/\r\n"),
    (PUNCTUATION + "'/", DIGIT),
)
# After GPT-2, patterns take whitespace up to its last newline as one piece, whatever follows.
LINE_STARTS: tuple[SeamRule, ...] = ((r"\n", LETTER + DIGIT + PUNCTUATION),)
SPACES: tuple[SeamRule, ...] = ((SOLID, " "),)
WHITESPACE: tuple[SeamRule, ...] = ((SOLID, r" \t\r\n"),)
# Where to look when the vocabulary alone decides.
CANDIDATES: tuple[SeamRule, ...] = (*WHITESPACE, *WORD_ENDS[1:], (CJK, CJK))

_NEAR_CHARS = 256
_BLOCK_CHARS = 1 << 17


class Seams:
    """Finds seams. With no rules there are none, and every text is handled whole.

    `veto` gets the two characters around a candidate. `needs_lead` says that the tokenizer treats
    the start of a text specially, for example by adding a space. A segment must then be encoded
    behind the character before it, and that character's tokens taken off again.
    """

    def __init__(
        self,
        rules: Iterable[SeamRule] = (),
        veto: Callable[[str], bool] | None = None,
        *,
        needs_lead: bool = False,
    ) -> None:
        self._pattern = "|".join(f"[{before}][{after}]" for before, after in rules)
        self._veto = veto or frozenset[str]().__contains__
        self.needs_lead = needs_lead

    @cached_property
    def _forward(self) -> re.Pattern[str]:
        return re.compile(self._pattern)

    @cached_property
    def _backward(self) -> re.Pattern[str]:
        return re.compile(f"(?s:.*)(?:{self._pattern})")

    def first(self, text: str, low: int, high: int) -> int | None:
        """The first seam from `low` to `high`, both included."""
        low, high, reach = max(low, 1), min(high, len(text) - 1), _NEAR_CHARS
        while self._pattern and low <= high:
            stop = min(low + reach, high)
            if reach == _NEAR_CHARS or self._may_hold_one(text[low - 1 : stop + 1]):
                while found := self._forward.search(text, low - 1, stop + 1):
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
                while found := self._backward.match(text, stop - 1, high + 1):
                    if not self._veto(text[found.end() - 2 : found.end()]):
                        return found.end() - 1
                    high = found.end() - 2
            high, reach = stop - 1, min(reach * 8, _BLOCK_CHARS)
        return None

    def _may_hold_one(self, block: str) -> bool:
        """A long run has few distinct characters, and trying their pairs beats searching it."""
        chars = set(block)
        pairs = (before + after for before in chars for after in chars)
        return len(chars) ** 2 * 8 > len(block) or any(
            self._forward.match(pair) and not self._veto(pair) for pair in pairs
        )


def pairs_in(words: Iterable[str]) -> set[str]:
    """Every two neighbouring characters of the words: the places where no seam may be."""
    return {word[i : i + 2] for word in words for i in range(len(word) - 1)}
