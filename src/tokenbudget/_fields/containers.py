"""Nodes for records, which keep their keys, and for collections, which lose items."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

from .._shorten.json.parts import PHRASE_CHARS
from .._support import records
from .._support.lazy import cached_property
from .._support.search import largest_fitting, level_off
from .._text import counting
from .leaves import text_of
from .nodes import Cut, Job, Loss, Node, Place
from .ranking import ItemOrder
from .rule import Rule

# The most budgets to try for bringing an item back. Each level of records would double them.
_MOST_ITEM_COSTS = 64
_LEAST_TEXT_TOKENS = 20
# A wide record keeps every key once its share is this many times what its keys and links take.
# At that size the JSON cut shows every key too, so switching methods costs its texts nothing.
_WIDE_RECORD_FLOORS = 9


class ContainerNode(Node):
    """`make_child` gives the node of the member at a key."""

    def __init__(
        self, job: Job, place: Place, rule: Rule, make_child: Callable[[Any], Node]
    ) -> None:
        super().__init__(job, place, rule)
        self._make_child = make_child
        self._children: dict[Any, Node] = {}

    def child(self, key: Any) -> Node:
        if key not in self._children:
            self._children[key] = self._make_child(key)
        return self._children[key]

    @abstractmethod
    def join(self, cuts: dict[Any, Cut]) -> Cut:
        """The cut that these members' cuts make up."""

    @abstractmethod
    def _value_of(self, cuts: dict[Any, Cut]) -> Any: ...

    def _losses(self, cuts: dict[Any, Cut]) -> Iterator[Loss]:
        def with_other(key: Any, loss: Loss) -> Any:
            return self._value_of(cuts | {key: cuts[key]._replace(value=loss.other_value())})

        for key, cut in cuts.items():
            for loss in cut.losses:
                yield loss._replace(other_value=partial(with_other, key, loss))

    def _what_it_kept(self, members: int) -> str:
        return f"kept {members:,} of {len(self.place.value):,} items"

    def _joined(self, cuts: dict[Any, Cut], value: Any, dropped: int, *, as_json: bool) -> Cut:
        """Unless it is counted `as_json`, it is counted as its members are."""
        members = cuts.values()
        is_unwritten = any(cut.is_unwritten for cut in members)
        if is_unwritten or not as_json:
            parts = [part for cut in members for part in cut.parts]
            tokens, cost = sum(c.tokens for c in members), sum(c.cost for c in members)
        else:
            parts = [text := text_of(self.job, self.place, value)]
            tokens = cost = counting.count(self.job.meter, text)
        truncated = bool(dropped) or any(cut.truncated for cut in members)
        mark_tokens = sum(cut.mark_tokens for cut in members)
        actions = [self._what_it_kept(len(cuts))] if dropped else []
        actions += [action for cut in members for action in cut.actions]
        cut = Cut(value, parts, tokens, cost, truncated, mark_tokens, dropped)
        cut = cut._replace(is_unwritten=is_unwritten, actions=tuple(dict.fromkeys(actions)))
        cut = cut._replace(losses=tuple(self._losses(cuts)))
        return cut._replace(made_by=self, members=cuts) if any(c.made_by for c in members) else cut


class RecordNode(ContainerNode):
    """Keeps every key. Its largest members shrink first, down to a common size.

    It is counted as its JSON, unless `by_members`. A tuple that `may_go` is empty where its
    members don't all fit.
    """

    def __init__(
        self,
        job: Job,
        place: Place,
        rule: Rule,
        make_child: Callable[[Any], Node],
        *,
        by_members: bool,
        may_go: bool,
    ) -> None:
        super().__init__(job, place, rule, make_child)
        self._by_members = by_members
        self._may_go = may_go
        members = records.members(place.value)
        self._keys = list(range(len(place.value)) if members is None else members)

    def _value_of(self, cuts: dict[Any, Cut]) -> Any:
        value = self.place.value
        changes = {key: cut.value for key, cut in cuts.items() if cut.truncated}
        if changes and records.members(value) is None:
            return _like(value, [cut.value for cut in cuts.values()])
        return records.replaced(value, changes) if changes else value

    def join(self, cuts: dict[Any, Cut]) -> Cut:
        cut = self._joined(cuts, self._value_of(cuts), 0, as_json=not self._by_members)
        return cut if cut.cost else cut._replace(cost=1)

    def _measure(self, ceiling: int) -> Cut | None:
        cuts, total = {}, 0
        for key in self._keys:
            if (whole := self.child(key).whole(ceiling)) is None:
                return None
            # JSON can take fewer tokens than its members do one by one, but not half as many.
            if (total := total + whole.tokens) > 2 * ceiling + len(self._keys):
                return None
            cuts[key] = whole
        return self.join(cuts)

    def costs_with_an_item(self, ceiling: int) -> list[int]:
        # Quotes and brackets come on top, and another member may grow alongside.
        needs = {w for key in self._keys for w in self.child(key).costs_with_an_item(ceiling)}
        costs = {self._smallest.cost + times * (n + 2) for n in needs for times in (1, 2)}
        return sorted(costs)[:_MOST_ITEM_COSTS]

    @cached_property
    def _floors(self) -> dict[Any, Cut]:
        return {key: self.child(key).cut(0) for key in self._keys}

    @cached_property
    def _smallest(self) -> Cut:
        return self.join(self._floors)

    @property
    def _is_left_to_the_prompt(self) -> bool:
        """Whether its size may be rough: the rendered prompt is counted whole in any case, and a
        search within that search would condense each of its texts many times over."""
        is_field = self.place.depth == 1 and self.rule.max_tokens is None
        return is_field and self.job.is_rendered and self.job.has_condensed

    def _shorten(self, cost: int) -> Cut:
        extra = cost - self._smallest.cost
        if extra < 0 and self._may_go:
            return self._joined({}, (), len(self._keys), as_json=False)
        if extra <= 0:
            return self._smallest
        growing = [key for key, floor in self._floors.items() if floor.truncated]
        ranges = [(self._floors[key].cost, self.child(key).cost(cost)) for key in growing]
        ranges = [(least, max(least, most)) for least, most in ranges]
        weights = [self.child(key).weight for key in growing]

        def draft(extra: int) -> Cut:
            shares = zip(growing, level_off(ranges, extra, weights), strict=True)
            return self.join(self._floors | {key: self.child(key).cut(n) for key, n in shares})

        first = draft(extra)
        if self._is_left_to_the_prompt:
            return first
        most, slack = sum(most - least for least, most in ranges), self.job.slack(cost)
        found = largest_fitting(draft, lambda cut: cut.cost, cost, 0, most, extra, slack=slack)
        return found or self._smallest


class CollectionNode(ContainerNode):
    """A list, a tuple or a dict of many keys. It loses items, and shortens the one at the cut.

    The items at `required` always stay.
    """

    def __init__(
        self,
        job: Job,
        place: Place,
        rule: Rule,
        make_child: Callable[[Any], Node],
        required: Iterable[Any],
    ) -> None:
        super().__init__(job, place, rule, make_child)
        self._required = list(required)
        self._order = ItemOrder(job, place, rule)

    def _what_it_kept(self, members: int) -> str:
        order = self._order
        ends = {"head": "the first ", "tail": "the last ", "both": "the first and last "}
        which = "the best " if order.is_ranked else "" if order.reads_records else ends[order.keep]
        return f"kept {which}{members:,} of {len(self.place.value):,} items"

    def _take(self, cuts: dict[Any, Cut], end: str, cost: int) -> tuple[int, list[Any]]:
        """Add whole items while they fit. Returns the cost left, and the first that didn't."""
        for key in self._order.served_from(end):
            if key in cuts:
                continue
            whole = self.child(key).whole(cost)
            if whole and max(whole.cost, 1) <= cost:
                cuts[key] = whole
                cost -= max(whole.cost, 1)
            elif not (self.rule.skip_oversized and cost > 0):
                return cost, [key]
        return cost, []

    def _measure(self, ceiling: int) -> Cut | None:
        cuts: dict[Any, Cut] = {}
        for key in self._order.in_place_from("tail" if self._order.keep == "tail" else "head"):
            whole = self.child(key).whole(ceiling)
            if whole is None or (ceiling := ceiling - max(whole.cost, 1)) < 0:
                return None
            cuts[key] = whole
        return self.join(cuts)

    def _shorten(self, cost: int) -> Cut:
        cuts = {key: self.child(key).cut(0) for key in self._required}
        left = cost - sum(max(cut.cost, 1) for cut in cuts.values())
        for key in self._required if left > 0 else ():
            floor, cuts[key] = cuts[key], self.child(key).cut(cuts[key].cost + left)
            left -= cuts[key].cost - floor.cost
        tail_share = {"head": 0, "tail": left, "both": left // 2}[self._order.keep]
        blocked: list[Any] = []
        if left <= 0:
            # Returning here spares a list that fits whole the cost of ranking.
            return self.join(cuts)
        if self._order.keep != "tail":
            left, blocked = self._take(cuts, "head", left - tail_share)
            left += tail_share
        if self._order.keep != "head":
            left, last = self._take(cuts, "tail", left)
            blocked = blocked or last
        if left > 0 and blocked and blocked[0] not in cuts and not self._keeps_items_whole:
            cut = self.child(blocked[0]).cut(left)
            if cut.cost <= left and cut.content_tokens > 0 and not _is_emptied(cut):
                cuts[blocked[0]] = cut
        return self.join(cuts)

    @property
    def _keeps_items_whole(self) -> bool:
        has_rows = records.is_array(self.place.value) and self.place.value.ndim > 1
        return self.rule.whole_items or self.rule.skip_oversized or has_rows

    def costs_with_an_item(self, ceiling: int) -> list[int]:
        """The costs of the list with only its first item: shortened, and whole."""
        keys = self._order.served_from("tail" if self._order.keep == "tail" else "head")
        items = list(map(self.child, keys if self.rule.skip_oversized else islice(keys, 1)))
        costs = [min((item.cost(ceiling) for item in items), default=0)]
        if items and not self._keeps_items_whole:
            costs.insert(0, items[0].cut(0).cost)
        return [max(cost, 1) for cost in costs]

    def _value_of(self, cuts: dict[Any, Cut]) -> Any:
        if isinstance(self.place.value, Mapping):
            return {key: cut.value for key, cut in cuts.items()}
        return _like(self.place.value, [cut.value for cut in cuts.values()])

    def _losses(self, cuts: dict[Any, Cut]) -> Iterator[Loss]:
        yield from super()._losses(cuts)
        if (dropped := len(self.place.value) - len(cuts)) and self.marks_losses:
            yield Loss(dropped, len(cuts) > 1, partial(self._with_another_length, cuts))

    def _with_another_length(self, cuts: dict[Any, Cut]) -> Any:
        if len(cuts) > 1:
            return self._value_of(dict([*cuts.items()][:-1]))
        key = next(key for key in self._order.in_place_from("head") if key not in cuts)
        return self._value_of(cuts | {key: self.child(key).cut(0)})

    def join(self, cuts: dict[Any, Cut]) -> Cut:
        value, dropped = self.place.value, len(self.place.value) - len(cuts)
        if is_mapping := isinstance(value, Mapping):
            head = list(islice(value, len(cuts)))
            order = head if cuts.keys() == set(head) else [key for key in value if key in cuts]
        else:
            order = sorted(cuts)
        kept = self._value_of(cuts := {key: cuts[key] for key in order})
        if (is_mapping or self.place.depth > 1) and not self.job.is_rendered:
            return self._joined(cuts, kept, dropped, as_json=True)
        cost = sum(max(cut.cost, 1) for cut in cuts.values())
        return self._joined(cuts, kept, dropped, as_json=False)._replace(cost=cost)


class EveryKeyNode(Node):
    """A dict that keeps every key if each member can keep a few words, and else is cut by
    `lossy`."""

    def __init__(self, levelled: RecordNode, lossy: Node) -> None:
        super().__init__(lossy.job, lossy.place, lossy.rule)
        self._levelled = levelled
        self._lossy = lossy

    def costs_with_an_item(self, ceiling: int) -> list[int]:
        return self._lossy.costs_with_an_item(ceiling)

    def _measure(self, ceiling: int) -> Cut | None:
        return self._lossy.whole(ceiling)

    def _shorten(self, cost: int) -> Cut:
        # The length is tested first, so that a huge dict need not be read.
        holds_all = len(self.place.value) <= cost and self._least_with_all <= cost
        return (self._levelled if holds_all else self._lossy).cut(cost)

    @cached_property
    def _least_with_all(self) -> int:
        texts = map(self._levelled.child, self.place.value)
        growth = (text.cost(_LEAST_TEXT_TOKENS - 1) - text.cut(0).cost for text in texts)
        return self._levelled.cut(0).cost + sum(growth)


class WideRecordNode(Node):
    """A dict with many members and some long text. Where its keys, ids and links would take much
    of its share, it is shortened as JSON, which puts facts first."""

    def __init__(self, levelled: RecordNode, lossy: Node) -> None:
        super().__init__(lossy.job, lossy.place, lossy.rule)
        self._levelled = levelled
        self._lossy = lossy

    def _measure(self, ceiling: int) -> Cut | None:
        return self._lossy.whole(ceiling)

    def _shorten(self, cost: int) -> Cut:
        if cost >= _WIDE_RECORD_FLOORS * self._levelled.cut(0).cost:
            return self._levelled.cut(cost)
        found = largest_fitting(self._draft, lambda cut: cut.cost, cost, 0, cost, cost, slack=3)
        return found or self._lossy.cut(0)

    def _draft(self, cost: int) -> Cut:
        cut = self._lossy.cut(cost)
        text = text_of(self.job, self.place, value := self._recut(cut.value, self._levelled))
        tokens = counting.count(self.job.meter, text)
        return cut._replace(value=value, parts=(text,), tokens=tokens, cost=tokens)

    def _recut(self, kept: Any, node: Node) -> Any:
        """The JSON cut keeps only a text's start, so each text is condensed again in as many
        tokens."""
        whole = node.place.value
        if isinstance(kept, dict) and isinstance(node, RecordNode):
            return {
                key: self._recut(member, node.child(key)) if key in whole else member
                for key, member in kept.items()
            }
        if isinstance(kept, str) and len(whole) > len(kept) > PHRASE_CHARS:
            return node.cut(counting.count(self.job.meter, kept)).value
        return kept


def _like(sequence: Any, items: list[Any]) -> Any:
    if records.is_array(sequence):
        import numpy

        array = numpy.empty((len(items), *sequence.shape[1:]), sequence.dtype)
        for at, item in enumerate(items):
            array[at] = item
        return array
    return tuple(items) if isinstance(sequence, tuple) else items


def _is_emptied(cut: Cut) -> bool:
    return cut.dropped_items > 0 and not len(cut.value)
