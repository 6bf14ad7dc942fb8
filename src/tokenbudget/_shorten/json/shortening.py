"""Shrinks JSON to a budget."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from ..._errors import BudgetError
from ..._outline.cut_points import outside_numbers
from ..._support.paths import Path, Paths, steps_of
from ..._support.search import largest_fitting
from ..._text import counting
from ..._text.meter import Meter
from ..options import Focus
from . import converting, json_values
from .matches import matching_paths
from .outline import ELLIPSIS, JsonOutline
from .parts import Convert, Part, Preference

# Past this much pinned JSON, an error gives a lower bound instead of reading the rest.
_EXACT_NEED_CHARS = 1_000_000
# A smaller value is written whole, which is faster than an outline and finds all its faults.
_LIGHT_CHARS = 32_000
# A result this close to the budget ends the search. The three bounds below it only limit time.
_SLACK_TOKENS = 3
_CONTAINERS_PER_TOKEN = 16
_MOST_PASSED_OVER = 8
_MOST_CHARS_PER_TOKEN = 16


class JsonSearch:
    """Searches an outline for the extent that a budget holds. Every answer was counted whole.

    `once` says that only one budget will be asked for, so the outline may give up parts for it.
    """

    def __init__(
        self, meter: Meter, outline: JsonOutline, *, marks: bool = True, once: bool = False
    ) -> None:
        self._most_passed_over = _MOST_PASSED_OVER if once else 0
        self._meter = meter
        self._marks = marks
        self._sizes: dict[int, int] = {}
        self.outline = outline

    def at(self, max_tokens: int) -> tuple[str, int]:
        """The JSON and its tokens. What can't be made that small comes back at its smallest."""
        search, extent = self, self.fit(max(max_tokens, 0))
        if extent is None or self.size(extent) > max_tokens:
            # As in `truncate`, marks that the budget can't hold are left out.
            search = JsonSearch(self._meter, self.outline, marks=False)
            extent = search.least(max_tokens)
        return search.text(extent), search.size(extent)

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
            # Containers with nothing in them yet aren't shown, and can multiply without end.
            if self.outline.containers_reached > _CONTAINERS_PER_TOKEN * (max_tokens + 256):
                break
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
        """The largest extent that fits. What is too large to come next is passed over."""
        low, passed = self.least(max_tokens), 0
        while True:
            high = max(self.reach(max_tokens), low)
            slope = max(self.size(high), 1) / (high + 1)
            guess = high if self.size(high) <= max_tokens else int(max_tokens / slope)
            extent = largest_fitting(int, self.size, max_tokens, low, high, guess, slope)
            if extent is None or extent == high or passed == self._most_passed_over:
                return extent
            is_full = max_tokens - self.size(extent) <= max(_SLACK_TOKENS, max_tokens // 100)
            if is_full or not self.outline.pass_over(extent):
                return extent
            self._sizes = {n: size for n, size in self._sizes.items() if n <= extent}
            low, passed = extent, passed + 1


def truncate_json(
    meter: Meter,
    data: Any,
    max_tokens: int,
    *,
    pin: Iterable[Any],
    drop: Iterable[Any],
    marks: bool,
    default: Callable[[Any], Any] | None,
    prefer: Iterable[Any],
    query: str | None,
) -> str:
    text: str | None = None
    convert: Convert = partial(converting.from_python, default)
    if isinstance(data, str):
        text, convert = data.removeprefix("\ufeff"), converting.as_parsed
        data = json_values.parse(text, "data")
    elif converting.has_dump(data):
        text, convert = converting.dump(data, default), converting.as_parsed
        data = json_values.parse(text, "data", allow_nan=True)
    elif json_values.approximate_chars(data, _LIGHT_CHARS) < _LIGHT_CHARS and not drop:
        # If a part has no JSON, the outline below converts it, or names its path in an error.
        with suppress(TypeError):
            text = json_values.compact(data, "data")
    root = partial(
        Part, data, convert, "data", _paths(pin, data, "pin"), _paths(drop, data, "drop")
    )
    named = enumerate(_paths(prefer, data, "prefer"))
    prefers = tuple(Path(path.steps, Preference(rank)) for rank, path in named)
    room = max_tokens - meter.overhead
    if text is not None and not drop and counting.count(meter, text, room) <= room:
        return text
    prefers += matching_paths(root(), Focus(query=query), rank=len(prefers))
    search = JsonSearch(meter, JsonOutline(root(prefers=prefers)), marks=marks, once=True)
    text, tokens = search.at(room)
    if tokens > room:
        raise BudgetError(tokens + meter.overhead, max_tokens, "the smallest valid JSON")
    return text


def _paths(given: Iterable[Any], root: Any, name: str) -> Paths:
    return tuple(Path(steps_of(path, root, name)) for path in given)


def quoted_ends(meter: Meter, text: str, max_tokens: int) -> str:
    """For JSON that is too large to parse: an object that quotes its two ends."""

    def draft(chars: int) -> str:
        head, tail = outside_numbers(text, chars)[0], outside_numbers(text, len(text) - chars)[1]
        note = {ELLIPSIS: f"{tail - head:,} characters of JSON were cut"}
        return json_values.scalar(
            {"start": text[:head], **note, "end": text[tail:]} if chars else note
        )

    most = min(_MOST_CHARS_PER_TOKEN * max_tokens, len(text) // 4)
    count = partial(counting.count, meter)
    return largest_fitting(draft, count, max_tokens, 0, most, min(max_tokens, most)) or "{}"
