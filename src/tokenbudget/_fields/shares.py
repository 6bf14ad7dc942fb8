"""The parts of a prompt that are given weight: its fields, and the matches of ordered paths.

To the containers around it, a match with a share of its own always looks as small as it can be.
So a list first decides which items stay, and then `grown` puts in what each match was given.
"""

from __future__ import annotations

from collections.abc import Mapping

from .._support.search import largest_fitting
from .base import Cut, Cutter

Weights = Mapping["Share", int]

_NO_LIMIT = 1 << 62


class Share:
    """May be given any weight from `least` to `most`."""

    __slots__ = ("_cuts", "clipped", "cutter", "least", "most")

    def __init__(self, cutter: Cutter, ceiling: int) -> None:
        self.cutter = cutter
        floor = cutter.cut(0)
        self.least = floor.weight
        self._cuts = {self.least: floor}
        self.widen(ceiling)

    def widen(self, ceiling: int) -> None:
        whole = self.cutter.whole(ceiling)
        self.most: int = max(whole.weight if whole else ceiling + 1, self.least)
        #: Whether `most` only stands for "more than the ceiling".
        self.clipped = whole is None

    def freeze(self, weight: int) -> None:
        self.least = self.most = weight
        self.clipped = False

    def cut(self, weight: int) -> Cut:
        if weight not in self._cuts:
            self._cuts[weight] = self.cutter.cut(weight)
        return self._cuts[weight]


class Claimed(Cutter):
    """Stands in its container for a match that has a share of its own."""

    def __init__(self, share: Share) -> None:
        super().__init__(share.cutter.job, share.cutter.place, share.cutter.rule)
        self.share = share
        self._smallest = share.cut(share.least)._replace(made_by=self, members=None)

    def _measure(self, ceiling: int) -> Cut:
        return self._smallest

    def _shorten(self, weight: int) -> Cut:
        return self._smallest


def grown(cut: Cut, weights: Weights, low: int = 0, high: int = _NO_LIMIT) -> Cut:
    """The cut with each claimed match at its weight, held from `low` to `high`."""
    maker = cut.made_by
    if maker is None:
        return cut
    if isinstance(maker, Claimed):
        share = maker.share
        weight = max(min(max(weights.get(share, 0), low), high), share.least)
        return grown(share.cut(weight), weights, low, high)

    def held(low: int, high: int) -> Cut:
        members = (cut.members or {}).items()
        joined: Cut = maker.join({key: grown(each, weights, low, high) for key, each in members})
        return joined

    # The container's own cap and floor outrank what its matches were given.
    result, rule = held(low, high), maker.rule
    if rule.max_tokens is not None and result.tokens > rule.max_tokens:
        cap = rule.max_tokens
        return held(0, largest_fitting(lambda n: held(0, n).tokens, cap, 0, cap, cap // 2) or 0)
    if result.truncated and result.own_tokens < rule.min_tokens:
        floor = rule.min_tokens
        short = largest_fitting(lambda n: held(n, high).own_tokens, floor - 1, 0, 2 * floor, 1) or 0
        while (result := held(short := short + 1, high)).own_tokens < floor and short < 2 * floor:
            pass
    return result
