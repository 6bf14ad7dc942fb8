"""Condenses a message's text once, though a conversation sends it again at every turn.

The cache holds ranges, under a hash of the text. It never holds the text itself.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice

from .._support.cache import Cache, key_of
from .._support.lazy import cached_property
from .._support.spans import Span
from .._text.meter import Meter
from .condense.packer import Packing
from .condense.ranked import RANKINGS
from .condense.ranking import BudgetShare, Ranking
from .shortener import Shortener, Style

# Of a longer text only the two ends are ranked, which bounds the wait at about a second. A text
# with a query is a user's document, whose answer may be anywhere, so more of it is read.
_MOST_RANKED_CHARS, _MOST_SEARCHED_CHARS = 1_000_000, 16_000_000
_MOST_RANGES = 30_000
_CACHED_TEXTS, _CACHED_BUDGETS = 512, 32


@dataclass
class CachedText:
    format: str | None = None
    #: The ranking is kept without its text, to save memory.
    ranking: Ranking | None = None
    #: The ranges and their tokens, by budget and by what a query matched.
    packings: Cache[tuple[tuple[Span, ...], int]] = field(
        default_factory=lambda: Cache(_CACHED_BUDGETS)
    )
    matches: Cache[list[Span]] = field(default_factory=lambda: Cache(2))


def new_cache() -> Cache[CachedText]:
    return Cache(_CACHED_TEXTS, _MOST_SEARCHED_CHARS)


class CachingShortener(Shortener):
    """`count` gives the text's tokens up to a ceiling, which its owner has cached too."""

    def __init__(
        self,
        meter: Meter,
        text: str,
        style: Style,
        cache: Cache[CachedText],
        count: Callable[[str, int], int],
    ) -> None:
        super().__init__(meter, text, style)
        self._cache = cache
        self._count = count
        self._query = style.focus and style.focus.query
        self._most_chars = _MOST_SEARCHED_CHARS if self._query else _MOST_RANKED_CHARS

    def whole_tokens(self, ceiling: int) -> int:
        return self._count(self.text, ceiling)

    def _like_this(self, text: str) -> Shortener:
        return CachingShortener(self.meter, text, self._inner_style, self._cache, self._count)

    @cached_property
    def _cached(self) -> CachedText:
        key = key_of(self.text), self._most_chars
        if (cached := self._cache.get(key)) is None:
            self._cache.put(key, cached := CachedText(), min(len(self.text), self._most_chars))
        return cached

    def _detect(self) -> str:
        self._cached.format = self._cached.format or super()._detect()
        return self._cached.format

    def _ranking(self) -> Ranking:
        if self._cached.ranking is None:
            ranking = _ranking_of(self._with_line_feeds, self.format or "text", self._most_chars)
            # This is worked out now, since the cached ranking won't hold the text.
            ranking.standing_out()
            ranking.text = ""
            self._cached.ranking = ranking
        ranking = copy.copy(self._cached.ranking)
        ranking.text = self._with_line_feeds
        return ranking

    def _packed(self, max_tokens: int) -> Packing:
        ranked, cached = self._ranked, self._cached
        if (matches := cached.matches.get(hash(self._query))) is None:
            cached.matches.put(hash(self._query), matches := ranked.matches)
        ranked.matches = matches
        key = max_tokens, hash(tuple(matches))
        if found := cached.packings.get(key):
            return Packing(found[0], ranked.ranking.write(found[0]), found[1])
        packing = ranked.packed(max_tokens)
        cached.packings.put(key, (packing.spans, packing.tokens))
        return packing


def _ranking_of(text: str, format: str, most_chars: int) -> Ranking:
    if len(text) <= most_chars:
        return RANKINGS[format](text)
    half = _MOST_RANKED_CHARS // 2
    head, tail = text.rfind("\n", 0, half) + 1, text.find("\n", len(text) - half) + 1
    gap = head or half, tail or len(text) - half
    return _RankedEnds(RANKINGS[format](text[: gap[0]] + text[gap[1] :]), *gap)


class _RankedEnds(Ranking):
    """The ranking of a text's two ends, placed in the whole. Its middle is one gap."""

    is_searchable = False

    def __init__(self, inner: Ranking, gap_start: int, gap_end: int) -> None:
        self._inner, self._start, self._shift = inner, gap_start, gap_end - gap_start
        self.most_share, self.full_share = inner.most_share, inner.full_share
        self.has_lines, self.span_tokens = inner.has_lines, {}
        self._ends = [self._placed(inner.unit(at)) for at in (0, len(inner) - 1)]
        self._order = [*map(self._placed, islice(inner.order(lambda _: 1), _MOST_RANGES))]
        self.shares = inner.shares
        self._standing_out = [*map(self._placed, islice(inner.standing_out(), _MOST_RANGES))]
        inner.text = ""

    def _placed(self, span: Span) -> Span:
        start, end = span
        if start < self._start:
            return start, min(end, self._start)
        return start + self._shift, end + self._shift

    def __len__(self) -> int:
        return 2

    def unit(self, index: int) -> Span:
        return self._ends[index]

    def order(self, share: BudgetShare) -> Iterable[Span]:
        return self._order

    def standing_out(self) -> Iterable[Span]:
        return self._standing_out

    def shown(self, start: int, end: int) -> str:
        whole = copy.copy(self._inner)
        whole.text = self.text
        return whole.shown(start, end)
