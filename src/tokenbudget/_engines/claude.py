"""Claude's counts: from ctok, an unofficial reconstruction, or else from a scaled stand-in.

Both are slow or inexact on a whole text, so a text's count is defined as the sum over its pieces.
A piece after a seam is counted behind one letter, which is then taken off, as it would be in place.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate

from .._errors import summary
from .._support import log
from .._support.cache import Cache, key_of, keys_of
from .._support.search import largest_fitting
from .._support.spans import Span
from .base import Engine
from .bundled import BundledCodec
from .seams import VISIBLE, SeamRule, Seams
from .tokens import Ruler

#: For each of ctok's versions, the tokens that it adds for a request around the text.
FRAMES = {"3.0": 7, "4.7": 11, "4.8": 6}
PIECE_CHARS = 2000

# ctok marks the end of each word, and no token reaches across that mark.
_WORD_ENDS: SeamRule = ("A-Za-z\xe0-\xf6\xf8-\xff\u0410-\u044f", r' \n,.:;()"=_\]')
# The stand-in rounds each piece up, so its pieces are lines and sentences.
_STAND_IN_RULES: tuple[SeamRule, ...] = ((VISIBLE, r"\n"), (r".!?", " "))
# Scales up counts on mistral_v2, the closest bundled vocabulary, so that only about one text in
# twenty is under-counted.
_STAND_IN_SCALES = {"3.0": 1.1, "4.7": 1.45, "4.8": 1.45}
_LEAD = "a"
# After whitespace, a digit or any ASCII symbol but an apostrophe, a word costs the same as it does
# alone.
_GAP_AND_WORD = re.compile(r"(?s)(.*[\t\n -&(-@\[-`{-~])([A-Za-z\u0410-\u044f]+)")
_REMEMBERED_PIECES = 100_000


class PieceEngine(Engine):
    """Sums `count_whole` over a text's pieces, and caches each piece's count.

    `parts_words` says that a piece's last word can be counted apart from the gap before it. Gaps
    and words repeat far more often than their pairs do, so more counts come from the cache.
    """

    def __init__(
        self,
        count_whole: Callable[[str], int],
        rules: tuple[SeamRule, ...],
        scale: float = 1,
        *,
        parts_words: bool = False,
    ) -> None:
        self.seams = Seams(rules, needs_lead=True, forced_chars=PIECE_CHARS)
        self._split = re.compile("|".join(f"(?<=[{a}])(?=[{b}])" for a, b in rules)).split
        self._count_whole = count_whole
        self._scale = scale
        self._parts_words = parts_words
        self._most_chars = PIECE_CHARS
        self._lead_tokens = count_whole(_LEAD)
        self._after_seams: Cache[int] = Cache(_REMEMBERED_PIECES)
        self._alone: Cache[int] = Cache(_REMEMBERED_PIECES)

    def count(self, text: str) -> int:
        return sum(self._counts(self._split(text)))

    def measure(self, text: str) -> Ruler:
        pieces = self._split(text)
        return _PieceRuler(self, pieces, self._counts(pieces))

    def _counts(self, pieces: list[str]) -> list[int]:
        known = list(map(self._after_seams.recent.get, keys_of(pieces)))
        known[0] = self.count_piece(pieces[0], after_seam=False)
        if None not in known:
            return known  # type: ignore[return-value]
        pairs = zip(known, pieces, strict=True)
        return [self.count_piece(p, after_seam=True) if n is None else n for n, p in pairs]

    def count_piece(self, piece: str, *, after_seam: bool) -> int:
        if len(piece) > (most := self._most_chars):
            starts = range(0, len(piece), most)
            return sum(
                self.count_piece(piece[at : at + most], after_seam=after_seam and not at)
                for at in starts
            )
        memory = self._after_seams if after_seam else self._alone
        tokens = memory.get(key_of(piece)) if piece else 0
        if tokens is None:
            parts = _GAP_AND_WORD.fullmatch(piece) if after_seam and self._parts_words else None
            if parts and parts[2] != _LEAD:
                tokens = self.count_piece(parts[1] + _LEAD, after_seam=True) - self._lead_tokens
                tokens += self.count_piece(parts[2], after_seam=False)
            elif after_seam:
                tokens = self._count_whole(_LEAD + piece) - self._lead_tokens
            else:
                tokens = self._count_whole(piece)
            memory.put(key_of(piece), tokens := max(math.ceil(tokens * self._scale), 0))
        return tokens


class _PieceRuler:
    """ctok gives no offsets, so a position inside a piece is found by counting prefixes."""

    def __init__(self, engine: PieceEngine, pieces: list[str], counts: list[int]) -> None:
        self._engine = engine
        self._pieces = pieces
        self._totals = list(accumulate(counts, initial=0))
        self._starts = list(accumulate(map(len, pieces), initial=0))
        self.size = self._totals[-1]

    def cut(self, index: int) -> Span:
        at = bisect_right(self._totals, index) - 1
        start, wanted = self._starts[at], index - self._totals[at]
        if at == len(self._pieces) or not wanted:
            return start, start
        piece, tokens = self._pieces[at], self._totals[at + 1] - self._totals[at]

        def size(chars: int) -> int:
            return self._engine.count_piece(piece[:chars], after_seam=at > 0)

        pace = tokens / len(piece)
        end = start + (
            largest_fitting(int, size, wanted, 0, len(piece), int(wanted / pace), pace) or 0
        )
        return end, end


@cache
def _ctok() -> Callable[[str, str], int] | None:
    try:
        from ctok import token_count

        token_count(_LEAD)
    except Exception as error:
        log.warn(
            "ctok cannot be used (%s), so Claude's counts come from a stand-in that aims high and "
            "can be 50%% over. For close counts, use Python 3.12 or later, or run: "
            "pip install --ignore-requires-python 'ctok>=1.3,<1.4'",
            summary(error),
        )
        return None
    return token_count  # type: ignore[no-any-return, unused-ignore]


def _without_frame(token_count: Callable[[str, str], int], version: str, text: str) -> int:
    return token_count(text, version) - FRAMES[version]


def load(version: str) -> Engine:
    if token_count := _ctok():
        count_whole = partial(_without_frame, token_count, version)
        return PieceEngine(count_whole, (_WORD_ENDS,), parts_words=True)
    return PieceEngine(BundledCodec("mistral_v2").count, _STAND_IN_RULES, _STAND_IN_SCALES[version])
