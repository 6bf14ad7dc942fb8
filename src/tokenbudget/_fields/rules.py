"""The records that go into `fit` and come out of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic, Literal

from typing_extensions import TypeVar

from .._outline.boundaries import BOUNDARIES, Boundary
from .._shorten.options import CONDENSE_FORMATS, CondenseFormat, Score, check_focus
from .._support import checks
from .._text.truncating import KEEPS, Keep

ValueT = TypeVar("ValueT", covariant=True, default=Any)
TextT = TypeVar("TextT", bound=str | None, covariant=True, default=str | None)


@dataclass(frozen=True)
class Rule:
    """How one field may be cut. `keep`, `marker` and `boundary` are as in `truncate`.

    The field keeps at least `min_tokens` (or all of itself), and at most `max_tokens` even when
    more would fit. A `pinned` field is never cut. With `whole_items`, a list only loses items.
    `skip_oversized` implies that, and passes over an item that doesn't fit to try the next.

    A `format`, `query` or `score` has a text condensed. On a list, `query` or `score` chooses the
    items that stay, and `format="messages"` trims it as a chat history.
    """

    keep: Keep = "head"
    marker: str = ""
    boundary: Boundary = "token"
    min_tokens: int = 0
    max_tokens: int | None = None
    pinned: bool = False
    whole_items: bool = False
    skip_oversized: bool = False
    format: CondenseFormat | Literal["messages"] | None = None
    query: str | None = None
    score: Score | None = None

    def __post_init__(self) -> None:
        checks.choice(self.keep, "keep", KEEPS)
        checks.string(self.marker, "marker")
        checks.choice(self.boundary, "boundary", BOUNDARIES)
        checks.integer(self.min_tokens, "min_tokens", 0)
        checks.optional_integer(self.max_tokens, "max_tokens")
        checks.flag(self.pinned, "pinned")
        checks.flag(self.whole_items, "whole_items")
        checks.flag(self.skip_oversized, "skip_oversized")
        checks.choice(self.format, "format", (None, *CONDENSE_FORMATS, "messages"))
        check_focus("auto", self.query, self.score)
        if self.format == "messages" and (self.query is not None or self.score):
            raise ValueError("A history keeps its newest turns, so it takes no query or score.")
        if condenses(self) and not has_plain_ends(self):
            raise ValueError(
                "format, query and score choose what stays and mark its gaps, so leave out keep, "
                "marker and boundary."
            )
        if self.max_tokens is not None and self.pinned:
            raise ValueError("A pinned field is never cut, so it can't have max_tokens.")
        if self.max_tokens is not None and self.min_tokens > self.max_tokens:
            raise ValueError(
                f"min_tokens ({self.min_tokens}) exceeds max_tokens ({self.max_tokens})."
            )


def condenses(rule: Rule) -> bool:
    return rule.format is not None or rule.query is not None or rule.score is not None


def has_plain_ends(rule: Rule) -> bool:
    return (rule.keep, rule.marker, rule.boundary) == ("head", "", "token")


@dataclass(frozen=True)
class FieldFit:
    """What became of one field. `dropped_items` counts the items or members that it lost.

    `tokens` counts the field alone, and records as their JSON. A template that shows less than that
    makes the whole prompt smaller than its fields add up to.
    """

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
