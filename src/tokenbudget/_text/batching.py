"""Groups texts for APIs that cap the tokens of one request."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .._errors import EXACT_NEED_TOKENS, BudgetError
from . import counting
from .meter import Meter


def batches(
    meter: Meter, texts: Iterable[str], max_tokens: int, max_items: int | None
) -> Iterator[list[str]]:
    """Special tokens count once per text. A pending batch is yielded before any error."""
    batch: list[str] = []
    total = 0
    for index, text in enumerate(texts):
        tokens = counting.count(meter, text, max_tokens + EXACT_NEED_TOKENS) + meter.overhead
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
