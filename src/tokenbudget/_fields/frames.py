"""The node for a DataFrame of pandas or polars. Neither is imported."""

from __future__ import annotations

from itertools import islice
from typing import Any

from .._shorten.json.converting import csv_of
from .._support.lazy import cached_property
from .._support.search import largest_fitting
from .._text import counting
from .nodes import Cut, Loss, Node
from .ranking import ItemOrder

# A first guess at the tokens of a cell, which the search corrects.
_CELL_TOKENS = 4


class FrameNode(Node):
    """It loses whole rows, as a list of records would, and counts as its CSV."""

    def _rows(self, indexes: Any) -> Any:
        frame = self.place.value
        return frame.iloc[indexes] if hasattr(frame, "iloc") else frame[indexes, :]

    @cached_property
    def _order(self) -> ItemOrder:
        frame = self.place.value
        rows = frame.to_dict("records") if hasattr(frame, "iloc") else frame.to_dicts()
        return ItemOrder(self.job, self.place._replace(value=rows), self.rule)

    def _measure(self, ceiling: int) -> Cut | None:
        frame = self.place.value
        if len(frame) > ceiling:
            return None
        text = csv_of(frame)
        tokens = counting.count(self.job.meter, text, ceiling)
        return Cut(frame, (text,), tokens, tokens or 1) if tokens <= ceiling else None

    def costs_with_an_item(self, ceiling: int) -> list[int]:
        return [self._with_rows(min(len(self.place.value), 1)).cost]

    def _shorten(self, cost: int) -> Cut:
        rows, columns = self.place.value.shape
        most, row_tokens = min(rows, cost), _CELL_TOKENS * columns + 1
        found = largest_fitting(
            self._with_rows, lambda cut: cut.cost, cost, 0, most, cost // row_tokens, row_tokens
        )
        return found or self._with_rows(0)

    def _with_rows(self, count: int) -> Cut:
        indexes = sorted(islice(self._order.in_turn(), count)) if count else []
        text, dropped = csv_of(kept := self._rows(indexes)), len(self.place.value) - count
        tokens = counting.count(self.job.meter, text)
        cut = Cut(kept, (text,), tokens, tokens or 1, dropped > 0, dropped_items=dropped)
        if not dropped:
            return cut
        other = indexes[:-1] if count > 1 else [*indexes, int(indexes == [0])]
        loss = Loss(dropped, count > 1, lambda: self._rows(other))
        done = f"kept {count:,} of {count + dropped:,} rows"
        return cut._replace(actions=(done,), losses=(loss,) * self.marks_losses)
