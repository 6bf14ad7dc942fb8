"""Holds a node to its rule's `min_tokens` and `max_tokens`."""

from __future__ import annotations

from .._support.search import smallest_enough
from .nodes import Cut, Node


class LimitedNode(Node):
    __slots__ = ("_floor", "inner")

    def __init__(self, inner: Node) -> None:
        super().__init__(inner.job, inner.place, inner.rule)
        self.inner = inner
        self._floor: Cut | None = None

    @property
    def is_coarse(self) -> bool:
        return self.inner.is_coarse

    def costs_with_an_item(self, ceiling: int) -> list[int]:
        return self.inner.costs_with_an_item(ceiling)

    def largest_cost(self, ceiling: int) -> int | None:
        cap = self.rule.max_tokens
        if cap is None or cap > ceiling or self.is_coarse:
            return super().largest_cost(ceiling)
        # A text's cost under the cap is known without cutting it.
        return min(self.inner.cost(cap), cap)

    def cut(self, cost: int) -> Cut:
        return super().cut(cost) if self.is_coarse else self._shorten(cost)

    def _find_floor(self) -> Cut:
        """The smallest cut that keeps `min_tokens`, or everything."""
        inner, rule = self.inner, self.rule
        if not rule.min_tokens:
            return inner.cut(0)

        def enough(cost: int) -> bool:
            cut = inner.cut(cost)
            return cut.content_tokens >= rule.min_tokens or cut is inner.whole(cost)

        cost = 0 if enough(0) else smallest_enough(enough, rule.min_tokens)
        floor = inner.cut(cost)
        return floor._replace(cost=max(floor.cost, cost)) if floor.truncated else floor

    def _measure(self, ceiling: int) -> Cut | None:
        cap = self.rule.max_tokens
        if cap is not None and cap <= ceiling:
            return self._shorten(cap)
        whole = self.inner.whole(ceiling)
        return self._shorten(cap) if whole and cap is not None and whole.tokens > cap else whole

    def _shorten(self, cost: int) -> Cut:
        cap = self.rule.max_tokens
        cost = cost if cap is None else min(cost, cap)
        whole = self.inner.whole(cost)
        # Empty items have a cost but no tokens, so the cap is tested against the tokens.
        if whole and whole.tokens <= cost:
            return whole
        floor = self._floor = self._floor or self._find_floor()
        if cost <= floor.cost:
            return floor
        cut = self.inner.cut(cost)
        return floor if cut.truncated and cut.content_tokens < self.rule.min_tokens else cut
