"""One cutter per kind of field value. Each reads only as much as it is asked about."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from .._json import json_values
from .._json.order import RECORD_KEYS
from .._json.outline import Outline
from .._json.shrinking import Shrinker
from .._support.lazy import cached_property
from .._text import counting
from .._text.meter import Meter
from .._text.truncating import truncate
from .rules import Rule

_LIGHT_CHARS = 16_000


class Cut(NamedTuple):
    value: Any
    #: The texts that are counted: the value's own, its items', or its JSON.
    parts: Sequence[str]
    tokens: int
    truncated: bool = False
    dropped_items: int = 0


class Cutter(ABC):
    """Works in `weight`: tokens, except that nothing weighs 0 which a template could charge for."""

    def __init__(self, meter: Meter, value: Any, name: str, rule: Rule) -> None:
        self.meter = meter
        self.value = value
        self.name = name
        self.rule = rule
        self._whole: Cut | None = None
        self._over = -1

    def whole(self, ceiling: int) -> Cut | None:
        """The uncut value, or `None` if it is found to have more tokens than `ceiling`."""
        if self._whole is None and ceiling > self._over:
            self._whole, self._over = self._measure(ceiling), ceiling
        return self._whole

    def weight(self, ceiling: int) -> int:
        whole = self.whole(ceiling)
        return min(max(whole.tokens, 1), ceiling + 1) if whole else ceiling + 1

    def cut(self, weight: int) -> Cut:
        """As much as `weight` holds. What can't be made that small comes back at its smallest."""
        whole = self.whole(weight)
        return whole if whole and self.weight(weight) <= weight else self._shorten(weight)

    @abstractmethod
    def _measure(self, ceiling: int) -> Cut | None: ...

    @abstractmethod
    def _shorten(self, weight: int) -> Cut: ...


class TextCutter(Cutter):
    def _measure(self, ceiling: int) -> Cut | None:
        tokens = counting.count(self.meter, self.value, ceiling)
        return Cut(self.value, (self.value,), tokens) if tokens <= ceiling else None

    def _shorten(self, weight: int) -> Cut:
        rule, text, tokens = self.rule, "", 0
        if weight:
            text, tokens = truncate(
                self.meter, self.value, weight, rule.keep, rule.marker, rule.boundary
            )
        return Cut(text, (text,), tokens, truncated=bool(self.value))


class ScalarCutter(Cutter):
    def _measure(self, ceiling: int) -> Cut:
        return self._shorten(ceiling)

    def _shorten(self, weight: int) -> Cut:
        text = "" if self.value is None else json_values.compact(self.value, self.name)
        return Cut(self.value, (text,), counting.count(self.meter, text))


class JsonCutter(Cutter):
    keeps_keys = False

    @cached_property
    def _shrinker(self) -> Shrinker:
        record = self.keeps_keys and isinstance(self.value, dict) and len(self.value) <= RECORD_KEYS
        pins: Any = {key: {} for key in self.value} if record else None
        return Shrinker(self.meter, Outline(self.value, self.name, pins, parsed=False))

    def _measure(self, ceiling: int) -> Cut | None:
        if json_values.approximate_chars(self.value, _LIGHT_CHARS) < _LIGHT_CHARS:
            text = json_values.compact(self.value, self.name)
        elif self._shrinker.outline.covers_all(extent := self._shrinker.reach(ceiling)):
            text = self._shrinker.text(extent)
        else:
            return None
        return Cut(self.value, (text,), counting.count(self.meter, text))

    def _shorten(self, weight: int) -> Cut:
        extent = self._shrinker.fit(weight)
        if extent is not None:
            value, text = self._shrinker.outline.value(extent), self._shrinker.text(extent)
            return Cut(value, (text,), self._shrinker.size(extent), truncated=True)
        value, text = ({}, "{}") if isinstance(self.value, dict) else ([], "[]")
        return Cut(value, (text,), counting.count(self.meter, text), truncated=bool(self.value))


class ItemCutter(JsonCutter):
    """Templates look keys up, so a record in a list keeps them all or goes."""

    keeps_keys = True


class ListCutter(Cutter):
    def __init__(self, meter: Meter, value: Any, name: str, rule: Rule) -> None:
        super().__init__(meter, value, name, rule)
        self._items: dict[int, Cutter] = {}

    def _item(self, index: int) -> Cutter:
        if index not in self._items:
            value = self.value[index]
            kind = ItemCutter if isinstance(value, json_values.CONTAINERS) else _leaf_cutter(value)
            self._items[index] = kind(self.meter, value, f"{self.name}[{index}]", self.rule)
        return self._items[index]

    def _take(self, indexes: Iterable[int], weight: int) -> tuple[list[Cut], int]:
        """Whole items while they fit, and the weight left over."""
        taken = []
        for item in map(self._item, indexes):
            whole = item.whole(weight)
            if whole is None or max(whole.tokens, 1) > weight:
                break
            taken.append(whole)
            weight -= max(whole.tokens, 1)
        return taken, weight

    def _measure(self, ceiling: int) -> Cut | None:
        indexes = range(len(self.value))
        taken, left = self._take(
            reversed(indexes) if self.rule.keep == "tail" else indexes, ceiling
        )
        if len(taken) < len(self.value):
            return None
        self._weight = ceiling - left
        return self._join(taken[::-1] if self.rule.keep == "tail" else taken)

    def weight(self, ceiling: int) -> int:
        return min(self._weight, ceiling + 1) if self.whole(ceiling) else ceiling + 1

    def _shorten(self, weight: int) -> Cut:
        size, keep = len(self.value), self.rule.keep
        share = {"head": weight, "tail": 0, "both": weight - weight // 2}[keep]
        head, left = self._take(range(size), share)
        tail: list[Cut] = []
        if keep != "head":
            tail, left = self._take(range(size - 1, len(head) - 1, -1), left + weight - share)
        if left and len(head) + len(tail) < size and not self.rule.whole_items:
            at_tail = keep == "tail"
            item = self._item(size - len(tail) - 1 if at_tail else len(head))
            cut = item.cut(left)
            if cut.tokens <= left and cut.value not in ("", self.rule.marker, {}, []):
                (tail if at_tail else head).append(cut)
        return self._join(head + tail[::-1])

    def _join(self, cuts: list[Cut]) -> Cut:
        values = [cut.value for cut in cuts]
        dropped = len(self.value) - len(cuts)
        return Cut(
            tuple(values) if isinstance(self.value, tuple) else values,
            [part for cut in cuts for part in cut.parts],
            sum(cut.tokens for cut in cuts),
            bool(dropped) or any(cut.truncated for cut in cuts),
            dropped,
        )


def _leaf_cutter(value: Any) -> type[Cutter]:
    return TextCutter if isinstance(value, str) else ScalarCutter


def cutter_for(meter: Meter, value: Any, name: str, rule: Rule) -> Cutter:
    if isinstance(value, (list, tuple)):
        return ListCutter(meter, value, name, rule)
    kind = JsonCutter if isinstance(value, dict) else _leaf_cutter(value)
    return kind(meter, value, name, rule)


def at_least(cutter: Cutter, tokens: int) -> tuple[int, Cut]:
    """The smallest cut that keeps `tokens` or everything, and the weight that gives it."""
    if cutter.rule.boundary != "token":
        # A coarse boundary could overshoot the floor by more than the budget has to spare.
        rule = replace(cutter.rule, boundary="token")
        cutter = cutter_for(cutter.meter, cutter.value, cutter.name, rule)

    def enough(weight: int) -> bool:
        cut = cutter.cut(weight)
        return cut.tokens >= tokens or not cut.truncated

    low = high = tokens
    while not enough(high):
        low, high = high + 1, 2 * high - tokens + 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle + 1, high)
    return high, cutter.cut(high)
