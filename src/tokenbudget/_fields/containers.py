"""Cutters for records, which keep their keys, and for collections, which lose items."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

from .._support import records
from .._support.lazy import cached_property
from .._support.levelling import level_off
from .._support.search import largest_fitting
from .._text import counting
from .leaves import text_of
from .nodes import Cut, Cutter, Job, Place
from .rules import Rule
from .shapes import words_in

# Each level of records doubles the weights that might bring an item back.
_MOST_ITEM_WEIGHTS = 64
_LEAST_TEXT_TOKENS = 20


class Container(Cutter):
    """`make_child` gives the cutter of the member at a key."""

    def __init__(
        self, job: Job, place: Place, rule: Rule, make_child: Callable[[Any], Cutter]
    ) -> None:
        super().__init__(job, place, rule)
        self._make_child = make_child
        self._children: dict[Any, Cutter] = {}

    def child(self, key: Any) -> Cutter:
        if key not in self._children:
            self._children[key] = self._make_child(key)
        return self._children[key]

    @abstractmethod
    def join(self, cuts: dict[Any, Cut]) -> Cut:
        """The cut that these members' cuts make up."""

    def _joined(self, cuts: dict[Any, Cut], value: Any, dropped: int, *, as_json: bool) -> Cut:
        """Unless it is counted `as_json`, it is counted as its members are."""
        members = cuts.values()
        is_unwritten = any(cut.is_unwritten for cut in members)
        if is_unwritten or not as_json:
            parts = [part for cut in members for part in cut.parts]
            tokens, weight = sum(c.tokens for c in members), sum(c.weight for c in members)
        else:
            parts = [text := text_of(self.job, self.place, value)]
            tokens = weight = counting.count(self.job.meter, text)
        truncated = bool(dropped) or any(cut.truncated for cut in members)
        marks = sum(cut.marks for cut in members)
        cut = Cut(
            value, parts, tokens, weight, truncated, marks, dropped, is_unwritten=is_unwritten
        )
        return cut._replace(made_by=self, members=cuts) if any(c.made_by for c in members) else cut


class RecordCutter(Container):
    """Keeps every key. Its largest members shrink first, down to a common size.

    It is counted as its JSON, unless `by_members`.
    """

    def __init__(
        self,
        job: Job,
        place: Place,
        rule: Rule,
        make_child: Callable[[Any], Cutter],
        by_members: bool,
    ) -> None:
        super().__init__(job, place, rule, make_child)
        self._by_members = by_members
        members = records.members(place.value)
        self._keys = list(range(len(place.value)) if members is None else members)

    def join(self, cuts: dict[Any, Cut]) -> Cut:
        value = self.place.value
        changes = {key: cut.value for key, cut in cuts.items() if cut.truncated}
        if changes and records.members(value) is None:
            value = _like(value, [cut.value for cut in cuts.values()])
        elif changes:
            value = records.replaced(value, changes)
        cut = self._joined(cuts, value, 0, as_json=not self._by_members)
        return cut if cut.weight else cut._replace(weight=1)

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

    def weights_with_an_item(self, ceiling: int) -> list[int]:
        # Quotes and brackets come on top, and another member may grow alongside.
        needs = {w for key in self._keys for w in self.child(key).weights_with_an_item(ceiling)}
        weights = {self._smallest.weight + times * (n + 2) for n in needs for times in (1, 2)}
        return sorted(weights)[:_MOST_ITEM_WEIGHTS]

    @cached_property
    def _floors(self) -> dict[Any, Cut]:
        return {key: self.child(key).cut(0) for key in self._keys}

    @cached_property
    def _smallest(self) -> Cut:
        return self.join(self._floors)

    def _shorten(self, weight: int) -> Cut:
        spare = weight - self._smallest.weight
        if spare <= 0:
            return self._smallest
        growing = [key for key, floor in self._floors.items() if floor.truncated]
        ranges = [(self._floors[key].weight, self.child(key).weight(weight)) for key in growing]
        ranges = [(least, max(least, most)) for least, most in ranges]
        drafts = {0: self._smallest}

        def size(spare: int) -> int:
            if spare not in drafts:
                shares = zip(growing, level_off(ranges, spare), strict=True)
                drafts[spare] = self.join(
                    self._floors | {k: self.child(k).cut(w) for k, w in shares}
                )
            return drafts[spare].weight

        most = sum(most - least for least, most in ranges)
        return drafts[largest_fitting(size, weight, 0, most, spare) or 0]


class CollectionCutter(Container):
    """A list, a tuple or a dict of many keys. It loses items, and shortens the one at the cut.

    The items at `required` always stay.
    """

    def __init__(
        self,
        job: Job,
        place: Place,
        rule: Rule,
        make_child: Callable[[Any], Cutter],
        required: Iterable[Any],
    ) -> None:
        super().__init__(job, place, rule, make_child)
        self._required = list(required)
        self._keys: Any = (
            place.value if isinstance(place.value, Mapping) else range(len(place.value))
        )

    def _from(self, end: str) -> Iterable[Any]:
        """The keys in the order in which they are served."""
        if self.rule.query or self.rule.score:
            return self.job.once(self.place, self._ranked)
        return self._in_place_from(end)

    def _ranked(self) -> list[Any]:
        from .._shorten import relevance

        keys, rule = list(self._keys), self.rule
        items = [self.place.value[key] for key in keys]
        if rule.score:
            best = relevance.ranked_by(rule.score, items)
        else:
            names = keys if isinstance(self.place.value, Mapping) else [""] * len(keys)
            texts = [f"{name} {words_in(item)}" for name, item in zip(names, items, strict=True)]
            best = relevance.ranked_texts(texts, rule.query or "")
        return [keys[at] for at in dict.fromkeys([*best, *range(len(keys))])]

    def _in_place_from(self, end: str) -> Iterable[Any]:
        if end == "head":
            return self._keys  # type: ignore[no-any-return]
        return reversed(self._keys if isinstance(self._keys, (dict, range)) else list(self._keys))

    def _take(self, cuts: dict[Any, Cut], end: str, weight: int) -> tuple[int, list[Any]]:
        """Add whole items while they fit. Returns the weight left, and the first that didn't."""
        for key in self._from(end):
            if key in cuts:
                continue
            whole = self.child(key).whole(weight)
            if whole and max(whole.weight, 1) <= weight:
                cuts[key] = whole
                weight -= max(whole.weight, 1)
            elif not (self.rule.skip_oversized and weight > 0):
                return weight, [key]
        return weight, []

    def _measure(self, ceiling: int) -> Cut | None:
        cuts: dict[Any, Cut] = {}
        for key in self._in_place_from("tail" if self.rule.keep == "tail" else "head"):
            whole = self.child(key).whole(ceiling)
            if whole is None or (ceiling := ceiling - max(whole.weight, 1)) < 0:
                return None
            cuts[key] = whole
        return self.join(cuts)

    def _shorten(self, weight: int) -> Cut:
        rule, cuts = self.rule, {key: self.child(key).cut(0) for key in self._required}
        left = weight - sum(max(cut.weight, 1) for cut in cuts.values())
        for key in self._required if left > 0 else ():
            floor, cuts[key] = cuts[key], self.child(key).cut(cuts[key].weight + left)
            left -= cuts[key].weight - floor.weight
        tail_share = {"head": 0, "tail": left, "both": left // 2}[rule.keep]
        blocked: list[Any] = []
        if left <= 0 and (rule.query or rule.score):
            return self.join(cuts)  # A list that fits whole is never ranked.
        if rule.keep != "tail":
            left, blocked = self._take(cuts, "head", left - tail_share)
            left += tail_share
        if rule.keep != "head":
            left, last = self._take(cuts, "tail", left)
            blocked = blocked or last
        if left > 0 and blocked and blocked[0] not in cuts and not self._keeps_items_whole:
            cut = self.child(blocked[0]).cut(left)
            if cut.weight <= left and cut.own_tokens > 0 and not _is_emptied(cut):
                cuts[blocked[0]] = cut
        return self.join(cuts)

    @property
    def _keeps_items_whole(self) -> bool:
        has_rows = records.is_array(self.place.value) and self.place.value.ndim > 1
        return self.rule.whole_items or self.rule.skip_oversized or has_rows

    def weights_with_an_item(self, ceiling: int) -> list[int]:
        """With its first item shortened, and whole."""
        keys = self._from("tail" if self.rule.keep == "tail" else "head")
        items = list(map(self.child, keys if self.rule.skip_oversized else islice(keys, 1)))
        weights = [min((item.weight(ceiling) for item in items), default=0)]
        if items and not self._keeps_items_whole:
            weights.insert(0, items[0].cut(0).weight)
        return [max(weight, 1) for weight in weights]

    def join(self, cuts: dict[Any, Cut]) -> Cut:
        value, dropped = self.place.value, len(self.place.value) - len(cuts)
        if isinstance(value, Mapping):
            head = list(islice(value, len(cuts)))
            order = head if cuts.keys() == set(head) else [key for key in value if key in cuts]
            cuts = {key: cuts[key] for key in order}
            kept: Any = {key: cut.value for key, cut in cuts.items()}
            if not self.job.is_rendered:
                return self._joined(cuts, kept, dropped, as_json=True)
        else:
            cuts = dict(sorted(cuts.items()))
            kept = _like(value, [cut.value for cut in cuts.values()])
            if self.place.depth > 1 and not self.job.is_rendered:
                return self._joined(cuts, kept, dropped, as_json=True)
        weight = sum(max(cut.weight, 1) for cut in cuts.values())
        return self._joined(cuts, kept, dropped, as_json=False)._replace(weight=weight)


class EveryKeyCutter(Cutter):
    """A large dict of texts. It keeps every key while each text can keep a few words."""

    def __init__(self, levelled: RecordCutter, lossy: Cutter) -> None:
        super().__init__(lossy.job, lossy.place, lossy.rule)
        self._levelled = levelled
        self._lossy = lossy

    def weights_with_an_item(self, ceiling: int) -> list[int]:
        return self._lossy.weights_with_an_item(ceiling)

    def _measure(self, ceiling: int) -> Cut | None:
        return self._lossy.whole(ceiling)

    def _shorten(self, weight: int) -> Cut:
        # The first test spares reading a huge dict.
        holds_all = len(self.place.value) <= weight and self._least_with_all <= weight
        return (self._levelled if holds_all else self._lossy).cut(weight)

    @cached_property
    def _least_with_all(self) -> int:
        texts = map(self._levelled.child, self.place.value)
        growth = (text.weight(_LEAST_TEXT_TOKENS - 1) - text.cut(0).weight for text in texts)
        return self._levelled.cut(0).weight + sum(growth)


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
