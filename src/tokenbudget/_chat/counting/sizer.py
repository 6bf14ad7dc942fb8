"""Counts the texts of a request, and caches the counts from one call to the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..._errors import InputTooLargeError
from ..._support.cache import Cache, key_of
from ..._support.lazy import cached_property
from ..._text import counting
from ..._text.meter import Meter

if TYPE_CHECKING:
    from ..._shorten.caching import CachedText

# A stretch with no seam that has this many characters per token of budget is not worth reading.
_HUGE_RUN_CHARS_PER_TOKEN = 256
_HUGE_RUN_CHARS = 100_000


class TextCaches:
    """What one tokenizer has cached about the texts that it has seen."""

    def __init__(self, meter: Meter, most_counts: int) -> None:
        self.meter = meter
        self.counts: Cache[int] = Cache(most_counts)

    @cached_property
    def rankings(self) -> Cache[CachedText]:
        from ..._shorten.caching import new_cache

        return new_cache()


class Sizer:
    """With a `ceiling`, a longer text counts as one token more, and is read no further."""

    def __init__(self, caches: TextCaches, ceiling: int | None = None) -> None:
        self.caches = caches
        self.meter = caches.meter
        self.ceiling = ceiling
        self._counts = caches.counts

    @property
    def unbounded(self) -> Sizer:
        return Sizer(self.caches)

    def count(self, text: str) -> int:
        key = key_of(text)
        tokens = self._counts.recent.get(key) or self._counts.get(key)
        if tokens is not None and tokens >= 0:
            return tokens
        ceiling = self.ceiling
        if ceiling is None:
            tokens = counting.count(self.meter, text)
        elif tokens is not None and -tokens > ceiling:
            return ceiling + 1
        elif (tokens := self._count_to(text, ceiling)) > ceiling:
            self._counts.put(key, -tokens)  # A negative entry is a lower bound.
            return tokens
        self._counts.put(key, tokens)
        return tokens

    def count_up_to(self, text: str, ceiling: int) -> int:
        """Its count, or any number over `ceiling`, which may be above the sizer's own."""
        tokens = self.count(text)
        if tokens <= (self.ceiling or 0) or tokens > ceiling:
            return tokens
        return ceiling + 1 if self.is_huge_run(text) else counting.count(self.meter, text, ceiling)

    def _count_to(self, text: str, ceiling: int) -> int:
        if len(text) > _HUGE_RUN_CHARS and self.is_huge_run(text):
            return ceiling + 1
        try:
            return counting.count(self.meter, text, ceiling)
        except InputTooLargeError:
            return ceiling + 1

    def is_huge_run(self, text: str) -> bool:
        """Whether either end of the text has no seam for far longer than the budget could reach."""
        reach = max(_HUGE_RUN_CHARS, _HUGE_RUN_CHARS_PER_TOKEN * (self.ceiling or 0))
        if self.ceiling is None or len(text) <= reach:
            return False
        seams, size = self.meter.engine.seams, len(text)
        margin = reach // 2  # A few words may come before the run.
        return not (
            seams.first(text, margin, reach) and seams.last(text, size - reach, size - margin)
        )

    def cached(self, what: object, data: str | bytes, work_out: Callable[[], int]) -> int:
        """A number that depends on `what` is asked of `data`, worked out once."""
        key = hash((what, type(data), key_of(data)))
        value = self._counts.get(key)
        if value is None:
            self._counts.put(key, value := work_out())
        return value
