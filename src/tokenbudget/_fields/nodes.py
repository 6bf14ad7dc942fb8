"""A `Node` is one value of a prompt, which it can give at any cost.

A value's cost is its tokens, except that an empty value costs 1, because a template may add text
around it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from .._shorten.json.faults import path_text
from .._shorten.options import Focus
from .._support.search import smallest_enough
from .._text.meter import Meter
from .rule import Rule, sets_method
from .shapes import Shapes

if TYPE_CHECKING:
    from .._chat.budgeting import Chat

T = TypeVar("T")


class GiveUp(IntEnum):
    """What may be given up when even the smallest prompt doesn't fit, in that order."""

    NOTHING = 0
    #: The marker beside the text that `min_tokens` keeps.
    MARKS = 1
    #: Whole ids and URLs in records.
    IDENTIFIERS = 2
    #: The keys of dicts, which a template may need.
    KEYS = 3


@dataclass
class Job:
    """What all the nodes of one call share."""

    meter: Meter
    max_tokens: int
    get_chat: Callable[[], Chat]
    is_rendered: bool
    #: Whether a text with no rule is cut by what it is, as in `fit`, or keeps its start.
    cuts_by_kind: bool
    #: The query and the `score` for every field whose rule has no method of its own.
    focus: Focus
    #: Gives a value that a path in `truncate_order` names its own share of the budget, in that
    #: tier.
    claim: Callable[[Node, int], Node] = field(init=False)
    shapes: Shapes = field(default_factory=Shapes)
    has_condensed: bool = False
    #: The fields that are wide records which the template writes out with whatever keys they have.
    written_whole: set[Any] = field(default_factory=set)
    _made: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def once(self, place: Place, make: Callable[[], T]) -> T:
        """Caches a result, so that each value is ranked, and given to the caller's `score`, only
        once."""
        if (steps := place.steps) not in self._made:
            self._made[steps] = make()
        return cast("T", self._made[steps])

    def focus_for(self, rule: Rule) -> Focus:
        """The format, query and score for a field. A rule's `score` that is a path is left out."""
        if not sets_method(rule):
            return self.focus
        score = None if isinstance(rule.score, str) else rule.score
        return Focus(rule.format or "auto", rule.query, score)

    def slack(self, max_tokens: int) -> int:
        """What a search may leave unused. Condensed texts grow by lines, and are slow to draft."""
        return max_tokens // 200 if self.has_condensed else 0


class Place(NamedTuple):
    """Where a value is in `obj`."""

    key: Any
    value: Any
    parent: Place | None = None
    depth: int = 0

    @property
    def name(self) -> str:
        return path_text("obj", self.steps)

    @property
    def steps(self) -> tuple[Any, ...]:
        steps, place = [], self
        while place.parent:
            steps.append(place.key)
            place = place.parent
        return tuple(steps[::-1])


class Loss(NamedTuple):
    """A list's lost items, which a rendered prompt marks."""

    items: int
    #: Whether `other_value` lacks the list's last item. With under two items, it has one more.
    has_fewer: bool
    #: Gives the cut's value with that one change, which shows where a template puts the list.
    other_value: Callable[[], Any]


class Cut(NamedTuple):
    value: Any
    #: The texts that are counted: the value's own, its items', or its JSON.
    parts: Sequence[str]
    tokens: int
    cost: int
    truncated: bool = False
    #: The tokens of markers, which don't count toward `min_tokens`.
    mark_tokens: int = 0
    dropped_items: int = 0
    #: The node that made it and its members' cuts, if any has a share of its own.
    made_by: Any = None
    members: dict[Any, Cut] | None = None
    #: Whether it has no JSON of a size that could be written, so `parts` leaves some of it out.
    is_unwritten: bool = False
    #: What was done to it and its members, in words, for `Fit.explain`.
    actions: tuple[str, ...] = ()
    #: The items lost by the value itself, and by the lists inside it.
    losses: tuple[Loss, ...] = ()

    @property
    def content_tokens(self) -> int:
        return self.tokens - self.mark_tokens


class Node(ABC):
    """Cuts one value, and reads only as much of it as it is asked about."""

    __slots__ = ("_cuts", "_over", "_whole", "job", "place", "rule")

    def __init__(self, job: Job, place: Place, rule: Rule) -> None:
        self.job = job
        self.place = place
        self.rule = rule
        self._whole: Cut | None = None
        self._over = -1
        self._cuts: dict[int, Cut] = {}

    @property
    def is_coarse(self) -> bool:
        """Whether it grows in large steps, which can leave room that others should have."""
        return True

    @property
    def weight(self) -> float:
        return self.rule.weight

    @property
    def marks_losses(self) -> bool:
        """Whether lost items get a mark. They don't if a rule says which items stay."""
        rule = self.rule
        says_which = (rule.keep, rule.marker, rule.score) != (None, None, None)
        is_ruled = says_which or rule.whole_items or rule.skip_oversized
        return self.job.cuts_by_kind and self.job.is_rendered and not is_ruled

    def whole(self, ceiling: int) -> Cut | None:
        """The value at its largest, or `None` if it is found to cost more than `ceiling`."""
        if self._whole is None and ceiling > self._over:
            self._whole, self._over = self._measure(ceiling), ceiling
        return self._whole

    def cost(self, ceiling: int) -> int:
        whole = self.whole(ceiling)
        return min(whole.cost, ceiling + 1) if whole else ceiling + 1

    def largest_cost(self, ceiling: int) -> int | None:
        """The most that it could use, or `None` if that is more than `ceiling`."""
        whole = self.whole(ceiling)
        return whole.cost if whole else None

    def cut(self, cost: int) -> Cut:
        """As much as `cost` holds. What can't be made that small comes back at its smallest."""
        whole = self.whole(cost)
        if whole and whole.cost <= cost:
            return whole
        if cost not in self._cuts:
            self._cuts[cost] = self._shorten(cost)
        return self._cuts[cost]

    def costs_with_an_item(self, ceiling: int) -> list[int]:
        """The least costs at which an emptied list would show an item again."""
        return [1]

    @abstractmethod
    def _measure(self, ceiling: int) -> Cut | None: ...

    @abstractmethod
    def _shorten(self, cost: int) -> Cut: ...


class LimitedNode(Node):
    __slots__ = ("_floor", "inner")

    def __init__(self, inner: Node) -> None:
        super().__init__(inner.job, inner.place, inner.rule)
        self.inner = inner
        self._floor: Cut | None = None

    @property
    def is_coarse(self) -> bool:
        return self.inner.is_coarse

    def costs_with_an_item(self, ceiling: int) -> list[int]:
        return self.inner.costs_with_an_item(ceiling)

    def largest_cost(self, ceiling: int) -> int | None:
        cap = self.rule.max_tokens
        if cap is None or cap > ceiling or self.is_coarse:
            return super().largest_cost(ceiling)
        # A text's cost under the cap is known without cutting it.
        return min(self.inner.cost(cap), cap)

    def cut(self, cost: int) -> Cut:
        return super().cut(cost) if self.is_coarse else self._shorten(cost)

    def _find_floor(self) -> Cut:
        """The smallest cut that keeps `min_tokens`, or everything."""
        inner, rule = self.inner, self.rule
        if not rule.min_tokens:
            return inner.cut(0)

        def enough(cost: int) -> bool:
            cut = inner.cut(cost)
            return cut.content_tokens >= rule.min_tokens or cut is inner.whole(cost)

        cost = 0 if enough(0) else smallest_enough(enough, rule.min_tokens)
        floor = inner.cut(cost)
        return floor._replace(cost=max(floor.cost, cost)) if floor.truncated else floor

    def _measure(self, ceiling: int) -> Cut | None:
        cap = self.rule.max_tokens
        if cap is not None and cap <= ceiling:
            return self._shorten(cap)
        whole = self.inner.whole(ceiling)
        return self._shorten(cap) if whole and cap is not None and whole.tokens > cap else whole

    def _shorten(self, cost: int) -> Cut:
        cap = self.rule.max_tokens
        cost = cost if cap is None else min(cost, cap)
        whole = self.inner.whole(cost)
        # Empty items have a cost but no tokens, so the cap is tested against the tokens.
        if whole and whole.tokens <= cost:
            return whole
        floor = self._floor = self._floor or self._find_floor()
        if cost <= floor.cost:
            return floor
        cut = self.inner.cut(cost)
        return floor if cut.truncated and cut.content_tokens < self.rule.min_tokens else cut
