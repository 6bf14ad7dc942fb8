"""`Rule`, the caller's say in how one field is cut."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from .._outline.boundaries import BOUNDARIES, Boundary
from .._public import public
from .._shorten.options import CONDENSE_FORMATS, CondenseFormat, Score, check_focus
from .._support import checks
from .._text.truncating import KEEPS, Keep

_PLAIN_ENDS = {"keep": "head", "marker": "", "boundary": "token"}


@public()
@dataclass(frozen=True)
class Rule:
    """How one field may be cut. A rule that only sets limits leaves the method to the default.

    >>> tok.fit({"log": "one two three"}, 1, rules={"log": Rule(keep="tail")}).value
    {'log': ' three'}

    Args:
        keep, marker, boundary: As in `truncate`. `keep` also says which items a list keeps.
        min_tokens: The field keeps at least this much, or all of itself.
        max_tokens: The field keeps at most this much, even when more would fit.
        pinned: The field is never cut.
        whole_items: A list only loses items.
        skip_oversized: The same, and an item that doesn't fit is passed over for the next.
        format: A text is condensed as this. `"messages"` trims a list as a chat history.
        query, score: These choose a list's items, or a text's passages. `score` is a function of
            the items, which a `query` narrows to a shortlist, or the path to the number in each.
        weight: The field's share, beside the others in its tier.
    Raises: `ValueError` for settings that contradict each other.
    """

    keep: Keep | None = None
    marker: str | None = None
    boundary: Boundary | None = None
    min_tokens: int = 0
    max_tokens: int | None = None
    pinned: bool = False
    whole_items: bool = False
    skip_oversized: bool = False
    format: CondenseFormat | Literal["messages"] | None = None
    query: str | None = None
    score: Score | str | None = None
    weight: float = 1

    def __post_init__(self) -> None:
        checks.choice(self.keep, "keep", (None, *KEEPS))
        checks.optional_string(self.marker, "marker")
        checks.choice(self.boundary, "boundary", (None, *BOUNDARIES))
        checks.integer(self.min_tokens, "min_tokens", 0)
        checks.optional_integer(self.max_tokens, "max_tokens")
        checks.flag(self.pinned, "pinned")
        checks.flag(self.whole_items, "whole_items")
        checks.flag(self.skip_oversized, "skip_oversized")
        checks.choice(self.format, "format", (None, *CONDENSE_FORMATS, "messages"))
        check_focus("auto", self.query, str if isinstance(self.score, str) else self.score)
        if isinstance(self.score, str) and self.query is not None:
            raise ValueError("A path as score ranks every item, so leave out query.")
        if isinstance(self.weight, bool) or not isinstance(self.weight, Real):
            raise checks.wrong_type("weight", "a number", self.weight)
        if not 0 < self.weight < math.inf:
            raise ValueError(f"weight must be a number above 0, not {self.weight}.")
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

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Migrates a pickle from before `weight`, which stored values for what wasn't set."""
        if "weight" not in state:
            state |= {name: None for name, plain in _PLAIN_ENDS.items() if state[name] == plain}
        vars(self).update(state)


def condenses(rule: Rule) -> bool:
    return rule.format is not None or rule.query is not None or rule.score is not None


def sets_method(rule: Rule) -> bool:
    """Whether it says how to cut, and not only how much."""
    return condenses(rule) or (rule.keep, rule.marker, rule.boundary) != (None, None, None)


def has_plain_ends(rule: Rule) -> bool:
    return all(getattr(rule, name) in (None, plain) for name, plain in _PLAIN_ENDS.items())


NO_RULE = Rule()
