"""Counts of texts, batches and streams. With a ceiling, each is `min(count, ceiling + 1)`."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import TypeVar

from .._errors import EXACT_NEED_TOKENS, BudgetError
from .meter import SEGMENT_CHARS, Meter
from .streams import Segment
from .threads import ordered_map, thread_count

T = TypeVar("T")

#: Shorter texts are counted without threads.
PARALLEL_CHARS = 1 << 18
_SHARED_SEGMENT_CHARS = 1 << 15


def count(meter: Meter, text: str, ceiling: int | None = None) -> int:
    if ceiling is None:
        if len(text) <= meter.segment_chars:
            return meter.engine.count(text)
        if len(text) > PARALLEL_CHARS:
            return _count_on_all_cores(meter, text)
        return sum(map(meter.count, meter.segments(text)))
    if ceiling < 0 or meter.surely_over(len(text), ceiling):
        return ceiling + 1
    chars = _segment_for(ceiling)
    if len(text) <= min(chars, meter.segment_chars):
        return min(meter.engine.count(text), ceiling + 1)
    return _add_up(_counts(meter, meter.segments(text, chars)), ceiling)


def _count_on_all_cores(meter: Meter, text: str) -> int:
    """Each thread takes its own next segment. Handing them out one by one costs a tenth more."""
    spans = iter(list(meter.spans(text, _SHARED_SEGMENT_CHARS)))

    def work(_: int) -> int:
        return sum(meter.count_without_gil(meter.segment(text, *span)) for span in spans)

    try:
        return sum(ordered_map(work, range(thread_count())))
    finally:
        deque(spans, maxlen=0)  # After Ctrl-C, this leaves the threads nothing to take.


def count_stream(meter: Meter, pieces: Iterable[str], ceiling: int | None = None) -> int:
    if ceiling is None:
        return sum(_counts(meter, meter.stream_segments(pieces)))
    if ceiling < 0:
        return ceiling + 1
    read = 0

    def until_surely_over() -> Iterator[str]:
        nonlocal read
        for piece in pieces:
            read += len(piece)
            if meter.surely_over(read, ceiling):
                return
            yield piece

    segments = meter.stream_segments(until_surely_over(), _segment_for(ceiling))
    total = _add_up(_counts(meter, segments), ceiling)
    return ceiling + 1 if meter.surely_over(read, ceiling) else total


def count_batch(meter: Meter, texts: list[str], ceiling: int | None = None) -> list[int]:
    reach = (
        meter.segment_chars if ceiling is None else min(meter.segment_chars, _segment_for(ceiling))
    )
    # Taking the GIL back costs more than counting a short text, so only longer ones share a pool.
    shared = [i for i, text in enumerate(texts) if 1000 <= len(text) <= reach]
    known: dict[int, int] = {}
    if sum(len(texts[i]) for i in shared) >= PARALLEL_CHARS:

        def work(group: list[int]) -> list[int]:
            return [meter.engine.count_without_gil(texts[i]) for i in group]

        groups = batched(shared, lambda index: len(texts[index]), SEGMENT_CHARS)
        counts = chain.from_iterable(ordered_map(work, groups))
        known = dict(zip(shared, counts, strict=True))
    found = [known.get(i) or count(meter, text, ceiling) for i, text in enumerate(texts)]
    return found if ceiling is None else [min(tokens, ceiling + 1) for tokens in found]


def batched(items: Iterable[T], size: Callable[[T], int], chars: int) -> Iterator[list[T]]:
    """Lists of items whose sizes add up to about `chars`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size(item) + 1
        if total >= chars:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _segment_for(ceiling: int) -> int:
    """A segment size that reaches the ceiling in a few steps, without reading far past it."""
    return ceiling + 128


def _counts(meter: Meter, segments: Iterator[Segment]) -> Generator[int, None, None]:
    """Each segment's count, from a pool once the text has proved large."""
    chars = 0
    for segment in segments:
        chars += len(segment.text)
        if chars > PARALLEL_CHARS:
            yield from ordered_map(meter.count_without_gil, chain([segment], segments))
            return
        yield meter.count(segment)


def _add_up(counts: Generator[int, None, None], ceiling: int) -> int:
    total = 0
    with closing(counts):
        for tokens in counts:
            total += tokens
            if total > ceiling:
                return ceiling + 1
    return total


def batches(
    meter: Meter, texts: Iterable[str], max_tokens: int, max_items: int | None
) -> Iterator[list[str]]:
    """Special tokens count once per text. A pending batch is yielded before any error."""
    batch: list[str] = []
    total = 0
    for index, text in enumerate(texts):
        tokens = count(meter, text, max_tokens + EXACT_NEED_TOKENS) + meter.overhead
        if batch and total + tokens > max_tokens:
            yield batch
            batch, total = [], 0
        if tokens > max_tokens:
            raise BudgetError(tokens, max_tokens, f"texts[{index}]")
        batch.append(text)
        total += tokens
        if len(batch) == max_items:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
