"""The parts of a prompt that are given weight: its fields, and the matches of ordered paths.

To the containers around it, a match with a share of its own always looks as small as it can be.
So a list first decides which items stay, and then `grown` puts in what each match was given.

Take three documents whose texts have a floor of 20, and the order `["docs.*.text", "docs"]`. There
are four shares: the list, and each text. With 45 tokens, the list holds two documents at their
floors. With 150, it holds all three at 60, and the other 90 bring each text up to 50.
"""

from __future__ import annotations

from collections.abc import Mapping

from .._support.search import largest_fitting, smallest_enough
from .nodes import Cut, Cutter
from .rules import Rule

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
    """The cut with each claimed match at its weight, held from `low` to `high`.

    A container's own cap and floor outrank what its matches were given. If its two texts were given
    50 each and its cap is 60, `high` comes down to 30. With a floor of 140, `low` goes up to 70.
    """
    maker = cut.made_by
    if maker is None:
        return cut
    if isinstance(maker, Claimed):
        share = maker.share
        weight = max(min(max(weights.get(share, 0), low), high), share.least)
        return grown(share.cut(weight), weights, low, high)

    def held(*, low: int, high: int) -> Cut:
        members = (cut.members or {}).items()
        joined: Cut = maker.join({key: grown(each, weights, low, high) for key, each in members})
        return joined

    rule: Rule = maker.rule
    result, cap, floor = held(low=low, high=high), rule.max_tokens, rule.min_tokens

    def tokens_below(level: int) -> int:
        return held(low=0, high=level).tokens

    def reaches_floor(level: int) -> bool:
        return level >= 2 * floor or held(low=level, high=high).own_tokens >= floor

    if cap is not None and result.tokens > cap:
        return held(low=0, high=largest_fitting(tokens_below, cap, 0, cap, cap // 2) or 0)
    if result.truncated and result.own_tokens < floor:
        return held(low=smallest_enough(reaches_floor, 1), high=high)
    return result
