"""What every cutter has: a place in the prompt, and a way to be cut to a weight.

A weight is a number of tokens, except that nothing weighs 0 which a template could charge for.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from .._shorten.json import json_values
from .._text import counting
from .._text.meter import Meter
from .rules import Rule
from .shapes import Shapes

if TYPE_CHECKING:
    from .._chat.budgeting import Chat

T = TypeVar("T")


class Squeeze(IntEnum):
    """What may be given up. Each is tried only when the one before ends in `BudgetError`."""

    NOTHING = 0
    MARKS = 1
    IDENTIFIERS = 2
    KEYS = 3


@dataclass
class Job:
    """What the cutters of one attempt share."""

    meter: Meter
    is_rendered: bool
    squeeze: Squeeze
    max_tokens: int
    get_chat: Callable[[], Chat]
    #: What has been read and ranked, by place. It is handed from one attempt to the next.
    rankings: dict[tuple[Any, ...], Any]
    #: Gives a match of a path in `truncate_order` a share of its own in that tier.
    claim: Callable[[Cutter, int], Cutter] = field(init=False)
    shapes: Shapes = field(default_factory=Shapes)
    #: Whether some dict was allowed to lose keys, which a template may then miss.
    may_lose_keys: bool = False

    def once(self, place: Place, make: Callable[[], T]) -> T:
        """So that a value is ranked, and the caller's `score` called, once in a whole `fit`."""
        if (steps := place.steps) not in self.rankings:
            self.rankings[steps] = make()
        return cast("T", self.rankings[steps])


class Place(NamedTuple):
    """Where a value is in `obj`."""

    key: Any
    value: Any
    parent: Place | None = None
    depth: int = 0

    @property
    def name(self) -> str:
        return json_values.path_text("obj", self.steps)

    @property
    def steps(self) -> tuple[Any, ...]:
        steps, place = [], self
        while place.parent:
            steps.append(place.key)
            place = place.parent
        return tuple(steps[::-1])


class Cut(NamedTuple):
    value: Any
    #: The texts that are counted: the value's own, its items', or its JSON.
    parts: Sequence[str]
    tokens: int
    weight: int
    truncated: bool = False
    #: The tokens that are marks, which don't count toward a floor.
    marks: int = 0
    dropped_items: int = 0
    #: The cutter that made it and its members' cuts, if any has a share of its own.
    made_by: Any = None
    members: dict[Any, Cut] | None = None
    #: Whether it has no JSON of a size that could be written, so `parts` leaves some of it out.
    is_unwritten: bool = False

    @property
    def own_tokens(self) -> int:
        return self.tokens - self.marks


def unrendered_size(meter: Meter, parts: Sequence[str], tokens: int) -> int:
    """With no template, the larger of the parts' own `tokens` and their count when joined."""
    return max(tokens, counting.count(meter, "".join(parts))) + meter.overhead


class Cutter(ABC):
    """Cuts one value, and reads only as much of it as it is asked about."""

    __slots__ = ("_over", "_whole", "job", "place", "rule")

    #: Whether it grows in large steps, which can leave room that others should have.
    is_coarse = True

    def __init__(self, job: Job, place: Place, rule: Rule) -> None:
        self.job = job
        self.place = place
        self.rule = rule
        self._whole: Cut | None = None
        self._over = -1

    def whole(self, ceiling: int) -> Cut | None:
        """The value at its largest, or `None` if it is found to weigh more than `ceiling`."""
        if self._whole is None and ceiling > self._over:
            self._whole, self._over = self._measure(ceiling), ceiling
        return self._whole

    def weight(self, ceiling: int) -> int:
        whole = self.whole(ceiling)
        return min(whole.weight, ceiling + 1) if whole else ceiling + 1

    def cut(self, weight: int) -> Cut:
        """As much as `weight` holds. What can't be made that small comes back at its smallest."""
        whole = self.whole(weight)
        return whole if whole and whole.weight <= weight else self._shorten(weight)

    def weights_with_an_item(self, ceiling: int) -> list[int]:
        """The least weights at which something that was emptied is not."""
        return [1]

    @abstractmethod
    def _measure(self, ceiling: int) -> Cut | None: ...

    @abstractmethod
    def _shorten(self, weight: int) -> Cut: ...
