"""Shrinks JSON to a budget."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from .._errors import BudgetError
from .._support.search import largest_fitting
from .._text import counting
from .._text.meter import Meter
from . import json_values
from .order import pin_trie
from .outline import Outline

# Past this much pinned JSON, an error gives a lower bound instead of reading the rest.
_EXACT_NEED_CHARS = 1_000_000


class Shrinker:
    """Searches an outline for the extent that a budget holds. Every answer was counted whole."""

    def __init__(self, meter: Meter, outline: Outline, *, marks: bool = True) -> None:
        self._meter = meter
        self._marks = marks
        self._sizes: dict[int, int] = {}
        self.outline = outline

    def text(self, extent: int) -> str:
        return self.outline.text(extent, marks=self._marks)

    def size(self, extent: int) -> int:
        if extent not in self._sizes:
            self._sizes[extent] = counting.count(self._meter, self.text(extent))
        return self._sizes[extent]

    def reach(self, max_tokens: int) -> int:
        """An extent that shows everything, or more than `max_tokens`."""
        # Marks can make a part longer than the whole, so a near miss is not yet an answer.
        extent = 3 * max_tokens + 256
        while not self.outline.covers_all(extent) and self.size(extent) <= max_tokens + 32:
            extent += extent // 2
        return extent

    def least(self, max_tokens: int) -> int:
        """The extent of what is pinned, or of so much of it as is clearly over `max_tokens`."""
        extent = 0
        while not self.outline.covers_pins(extent):
            if extent > _EXACT_NEED_CHARS and self.size(extent) > max_tokens:
                return extent
            extent = 2 * extent + 256
        return self.outline.required

    def fit(self, max_tokens: int) -> int | None:
        low = self.least(max_tokens)
        high = max(self.reach(max_tokens), low)
        slope = max(self.size(high), 1) / (high + 1)
        guess = high if self.size(high) <= max_tokens else int(max_tokens / slope)
        return largest_fitting(self.size, max_tokens, low, high, guess, slope)


def shrink(meter: Meter, outline: Outline, max_tokens: int, *, marks: bool) -> str:
    """`max_tokens` includes added special tokens."""
    room = max_tokens - meter.overhead
    shrinker = Shrinker(meter, outline, marks=marks)
    extent = shrinker.fit(max(room, 0))
    if extent is not None and shrinker.size(extent) <= room:
        return shrinker.text(extent)
    # As in `truncate`, marks that the budget can't hold are left out.
    bare = Shrinker(meter, outline, marks=False)
    extent = bare.least(room)
    if bare.size(extent) > room:
        raise BudgetError(bare.size(extent) + meter.overhead, max_tokens, "the smallest valid JSON")
    return bare.text(extent)


def truncate_json(
    meter: Meter, data: Any, max_tokens: int, pin: Iterable[Sequence[Any]], *, marks: bool
) -> str:
    parsed = isinstance(data, str)
    if parsed:
        text: str = data.removeprefix("\ufeff")
        value = json_values.parse(text, "data")
    else:
        value, text = data, json_values.compact(data, "data")
    room = max_tokens - meter.overhead
    if counting.count(meter, text, room) <= room:
        return text
    outline = Outline(value, "data", pin_trie(value, pin), parsed=parsed)
    return shrink(meter, outline, max_tokens, marks=marks)
