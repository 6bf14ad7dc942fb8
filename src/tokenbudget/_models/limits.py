"""Windows and output limits, from the dated table that scripts/update_catalogue.py writes."""

from __future__ import annotations

import os
import re
from functools import cache
from typing import NamedTuple

TABLE = os.path.join(os.path.dirname(__file__), "limits.csv")

# What marks one release of a model: a date, a number, or a word for the newest.
_RELEASE = re.compile(
    r"-(\d{4}-\d\d-\d\d|\d{8}|\d\d-\d\d|\d\d-\d{4}|\d{3,4}|0|latest|preview|exp)$"
)


class Limits(NamedTuple):
    context_window: int | None = None
    max_output_tokens: int | None = None
    #: Set only where the input may not take the whole window.
    max_input_tokens: int | None = None
    #: Whether the window is for input alone, as Gemini's is.
    is_input_only: bool = False

    def input_budget(self, output_tokens: int, name: str) -> int:
        if self.context_window is None:
            raise ValueError(
                f"The context window of {name!r} is unknown. Give a budget of your own "
                "(max_input_tokens), or assign the tokenizer's context_window."
            )
        if self.is_input_only:
            return self.context_window
        if output_tokens >= self.context_window:
            raise ValueError(
                f"{output_tokens:,} output tokens leave no input in the window of {name!r}, "
                f"which is {self.context_window:,}."
            )
        budget = self.context_window - output_tokens
        return min(budget, self.max_input_tokens or budget)


def limits_from(cells: list[str]) -> Limits:
    window, output, most_input = (int(cell) if cell else None for cell in cells)
    return Limits(window, output, most_input)


@cache
def table() -> dict[str, Limits]:
    with open(TABLE, encoding="utf-8") as file:
        rows = [line.strip().split(",") for line in file if not line.startswith("#")]
    return {name: limits_from(numbers) for name, *numbers in rows[1:]}


def undated(name: str) -> str:
    return _RELEASE.sub("", name)


def limits_of(name: str) -> Limits:
    """An unlisted release gets the limits of its model, or of that model's smallest release."""
    name = name.replace("gpt-35-", "gpt-3.5-")  # Azure's spelling.
    if name in table():
        return table()[name]
    is_dated = name[-1:].isdigit()
    while name not in table() and name != undated(name):
        name = undated(name)
    releases = [row for each, row in table().items() if is_dated and undated(each) == name]
    found = table().get(name, Limits())
    return min([found, *releases], key=lambda row: row.context_window or 0)
