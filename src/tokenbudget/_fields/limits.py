"""Holds a cutter to its rule's floor and cap."""

from __future__ import annotations

from .._support.lazy import cached_property
from .._support.search import smallest_enough
from .nodes import Cut, Cutter


class Limited(Cutter):
    def __init__(self, inner: Cutter) -> None:
        super().__init__(inner.job, inner.place, inner.rule)
        self.inner = inner
        self.is_coarse = inner.is_coarse

    def weights_with_an_item(self, ceiling: int) -> list[int]:
        return self.inner.weights_with_an_item(ceiling)

    @cached_property
    def _floor(self) -> Cut:
        """The smallest cut that keeps `min_tokens`, or everything."""
        inner, rule = self.inner, self.rule

        def enough(weight: int) -> bool:
            cut = inner.cut(weight)
            return cut.own_tokens >= rule.min_tokens or cut is inner.whole(weight)

        weight = 0 if enough(0) else smallest_enough(enough, rule.min_tokens)
        floor = inner.cut(weight)
        return floor._replace(weight=max(floor.weight, weight)) if floor.truncated else floor

    def _measure(self, ceiling: int) -> Cut | None:
        cap = self.rule.max_tokens
        if cap is not None and cap <= ceiling:
            return self._shorten(cap)
        whole = self.inner.whole(ceiling)
        return self._shorten(cap) if whole and cap is not None and whole.tokens > cap else whole

    def _shorten(self, weight: int) -> Cut:
        cap, floor = self.rule.max_tokens, self._floor
        weight = weight if cap is None else min(weight, cap)
        whole = self.inner.whole(weight)
        if whole and whole.tokens <= weight:  # Empty items have weight, but count toward no cap.
            return whole
        if weight <= floor.weight:
            return floor
        cut = self.inner.cut(weight)
        return floor if cut.truncated and cut.own_tokens < self.rule.min_tokens else cut
