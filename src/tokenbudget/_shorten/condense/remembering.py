"""Condenses a tool's result once, though an agent sends it again at every step.

What is remembered is ranges, under a hash of the text. The text itself is never held.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

from ..._support.cache import Memory, key_of
from ..._support.spans import Span
from ..._text.meter import Meter
from .condenser import RANKINGS
from .detecting import detect
from .kept import written
from .packer import Packer
from .ranking import Ranking, Share

_FORMATS = ("log", "diff", "code", "table")
_MOST_READ_CHARS = 1_000_000
_MOST_RANGES = 30_000
_REMEMBERED_RESULTS = 512
_REMEMBERED_CHARS = 16_000_000
_REMEMBERED_BUDGETS = 32


class _Reading(NamedTuple):
    #: Without its text, or `None` if the text is of no format that is condensed.
    ranking: Ranking | None
    sizes: dict[Span, int]
    kept: Memory[tuple[Span, ...]]


class ResultCondenser:
    """For one tokenizer."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._readings: Memory[_Reading] = Memory(_REMEMBERED_RESULTS, _REMEMBERED_CHARS)

    def at(self, text: str, max_tokens: int) -> str | None:
        """With its first and last lines. `None` if it should just keep both its ends."""
        reading = self._readings.get(key_of(text))
        if reading is None:
            reading = _Reading(_ranking_of(text), {}, Memory(_REMEMBERED_BUDGETS))
            self._readings.put(key_of(text), reading, min(len(text), _MOST_READ_CHARS))
        if reading.ranking is None:
            return None
        ranking = copy.copy(reading.ranking)
        ranking.text = text
        spans = reading.kept.get(max_tokens)
        if spans is None:
            packer = Packer(self._meter, ranking, max_tokens, reading.sizes)
            ends = ranking.unit(0), ranking.unit(len(ranking) - 1)
            spans = packer.pack(chain(ends, ranking.order(packer.share)))[0]
            reading.kept.put(max_tokens, spans)
        has_both_ends = spans and spans[0][0] == 0 and spans[-1][1] == len(text)
        return written(ranking, spans) if has_both_ends else None


def _ranking_of(text: str) -> Ranking | None:
    half = _MOST_READ_CHARS // 2
    gap = text.rfind("\n", 0, half) + 1, text.find("\n", len(text) - half) + 1
    if len(text) > _MOST_READ_CHARS and not all(gap):
        return None
    read = text if len(text) <= _MOST_READ_CHARS else text[: gap[0]] + text[gap[1] :]
    if read.count("\n") < 3 or (format := detect(read)) not in _FORMATS:
        return None
    ranking = RANKINGS[format](read)
    if read is not text:
        ranking = _Ends(ranking, *gap)
    ranking.text = ""
    return ranking


class _Ends(Ranking):
    """The ranking of a text's two ends, placed in the whole. Its middle is one gap."""

    def __init__(self, inner: Ranking, gap_start: int, gap_end: int) -> None:
        self._inner, self._start, self._shift = inner, gap_start, gap_end - gap_start
        self.most_share, self.full_share = inner.most_share, inner.full_share
        self._ends = [self._placed(inner.unit(at)) for at in (0, len(inner) - 1)]
        self._order = [*map(self._placed, islice(inner.order(lambda _: 1), _MOST_RANGES))]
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

    def order(self, share: Share) -> Iterable[Span]:
        return self._order

    def shown(self, start: int, end: int) -> str:
        whole = copy.copy(self._inner)
        whole.text = self.text
        return whole.shown(start, end)
