"""The records that go into `fit` and come out of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic

from typing_extensions import TypeVar

from .._support import checks
from .._text.boundaries import BOUNDARIES, Boundary
from .._text.truncating import KEEPS, Keep

ValueT = TypeVar("ValueT", covariant=True, default=Any)
TextT = TypeVar("TextT", bound=str | None, covariant=True, default=str | None)


@dataclass(frozen=True)
class Rule:
    """How one field may be cut. `keep`, `marker` and `boundary` are as in `truncate`.

    The field keeps at least `min_tokens` (or all of itself), and at most `max_tokens` even when
    more would fit. A `pinned` field is never cut. With `whole_items`, a list only loses items.
    `skip_oversized` implies that, and passes over an item that doesn't fit to try the next.
    """

    keep: Keep = "head"
    marker: str = ""
    boundary: Boundary = "token"
    min_tokens: int = 0
    max_tokens: int | None = None
    pinned: bool = False
    whole_items: bool = False
    skip_oversized: bool = False

    def __post_init__(self) -> None:
        checks.choice(self.keep, "keep", KEEPS)
        checks.string(self.marker, "marker")
        checks.choice(self.boundary, "boundary", BOUNDARIES)
        checks.integer(self.min_tokens, "min_tokens", 0)
        checks.optional_integer(self.max_tokens, "max_tokens")
        checks.flag(self.pinned, "pinned")
        checks.flag(self.whole_items, "whole_items")
        checks.flag(self.skip_oversized, "skip_oversized")
        if self.max_tokens is not None and self.pinned:
            raise ValueError("A pinned field is never cut, so it can't have max_tokens.")
        if self.max_tokens is not None and self.min_tokens > self.max_tokens:
            raise ValueError(
                f"min_tokens ({self.min_tokens}) exceeds max_tokens ({self.max_tokens})."
            )


@dataclass(frozen=True)
class FieldFit:
    """What became of one field. `tokens` counts it alone, without special tokens."""

    tokens: int
    truncated: bool
    dropped_items: int


@dataclass(frozen=True)
class Fit(Generic[ValueT, TextT]):
    """A fitted prompt: its fields, what `render` made of them, and its exact size.

    `text` is set if `render` returns a string, and `messages` if it returns a list.
    """

    value: ValueT
    text: TextT
    tokens: int
    fields: dict[Any, FieldFit]
    messages: list[Any] | None = None
