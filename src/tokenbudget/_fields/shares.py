"""The parts of a prompt that are given cost: its fields, and the matches of ordered paths.

To the containers around it, a match with a share of its own always looks as small as it can be.
So a list first decides which items stay, and then `grown` puts in what each match was given.

Take three documents whose texts have a floor of 20, and the order `["docs.*.text", "docs"]`. There
are four shares: the list, and each text. With 45 tokens, the list holds two documents at their
floors. With 150, it holds all three at 60, and the other 90 bring each text up to 50.
"""

from __future__ import annotations

from collections.abc import Mapping

from .._support.search import largest_fitting, smallest_enough
from .nodes import Cut, Node
from .rule import Rule
from .shapes import has_wide_record

Costs = Mapping["Share", int]

_NO_LIMIT = 1 << 62


class Share:
    """One field's part of the budget, which may be any cost from `least` to `most`."""

    __slots__ = (
        "_before_freezing",
        "_floor_cost",
        "base",
        "clipped",
        "least",
        "most",
        "node",
        "tier",
        "weight",
    )

    def __init__(self, node: Node, tier: int, ceiling: int) -> None:
        self.node = node
        self.tier = tier
        self.weight = node.weight
        self.least = self._floor_cost = node.cut(0).cost
        #: The cost from which it rises beside the others in its tier. A wide record's keys and
        #: links mustn't count as its share, or its texts would get nothing.
        self.base = self.least if self.is_wide_record else 0
        self._before_freezing: tuple[int, int, bool] | None = None
        self.widen(ceiling)

    @property
    def is_wide_record(self) -> bool:
        """Whether it is a dict of many members, of which a rendered prompt may show only a few."""
        job = self.node.job
        return job.is_rendered and job.cuts_by_kind and has_wide_record(self.node.place.value)

    def widen(self, ceiling: int) -> None:
        largest = self.node.largest_cost(ceiling)
        self.most: int = max(ceiling + 1 if largest is None else largest, self.least)
        #: Whether `most` only stands for "more than the ceiling".
        self.clipped = largest is None

    def freeze(self, cost: int) -> None:
        self._before_freezing = self._before_freezing or (self.least, self.most, self.clipped)
        self.least = self.most = cost
        self.clipped = False

    def thaw(self) -> None:
        if self._before_freezing:
            (self.least, self.most, self.clipped), self._before_freezing = (
                self._before_freezing,
                None,
            )

    def cut(self, cost: int) -> Cut:
        return self.node.cut(cost if cost > self._floor_cost else 0)


class ClaimedNode(Node):
    """Takes the place, in its container, of a value that a path gave its own share of the
    budget."""

    def __init__(self, share: Share) -> None:
        super().__init__(share.node.job, share.node.place, share.node.rule)
        self.share = share
        self._smallest = share.cut(share.least)._replace(made_by=self, members=None)

    def _measure(self, ceiling: int) -> Cut:
        return self._smallest

    def _shorten(self, cost: int) -> Cut:
        return self._smallest


def grown(cut: Cut, costs: Costs, low: int = 0, high: int = _NO_LIMIT) -> Cut:
    """The cut with each claimed match at its cost, held from `low` to `high`.

    A container's own cap and floor outrank what its matches were given. If its two texts were given
    50 each and its cap is 60, `high` comes down to 30. With a floor of 140, `low` goes up to 70.
    """
    maker = cut.made_by
    if maker is None:
        return cut
    if isinstance(maker, ClaimedNode):
        share = maker.share
        cost = max(min(max(costs.get(share, 0), low), high), share.least)
        return grown(share.cut(cost), costs, low, high)

    def held(*, low: int, high: int) -> Cut:
        members = (cut.members or {}).items()
        joined: Cut = maker.join({key: grown(each, costs, low, high) for key, each in members})
        return joined

    rule: Rule = maker.rule
    result, cap, floor = held(low=low, high=high), rule.max_tokens, rule.min_tokens

    def tokens_below(level: int) -> int:
        return held(low=0, high=level).tokens

    def reaches_floor(level: int) -> bool:
        return level >= 2 * floor or held(low=level, high=high).content_tokens >= floor

    if cap is not None and result.tokens > cap:
        return held(low=0, high=largest_fitting(int, tokens_below, cap, 0, cap, cap // 2) or 0)
    if result.truncated and result.content_tokens < floor:
        return held(low=smallest_enough(reaches_floor, 1), high=high)
    return result
