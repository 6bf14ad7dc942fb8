"""The order in which the items of a collection are served."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, zip_longest
from typing import Any

from .._shorten import record_order
from .._shorten.json.matches import item_text
from .._shorten.options import Focus
from .._support import paths, records
from .._text.truncating import Keep
from .nodes import Job, Place
from .rule import Rule

# No prompt holds more items, so the order of the rest is not worked out.
_MOST_REORDERED = 200_000


class ItemOrder:
    """By a query or a score if there is one, and else from the end that the rule keeps."""

    def __init__(self, job: Job, place: Place, rule: Rule) -> None:
        self._job, self._place, self._score = job, place, rule.score
        self._keys: Any = (
            place.value if isinstance(place.value, Mapping) else range(len(place.value))
        )
        self.focus: Focus = job.focus_for(rule)
        self.keep: Keep = rule.keep or "head"
        #: Whether the records that are unlike the rest, and the newest, come early.
        self.reads_records = job.cuts_by_kind and rule.keep is None and rule.score is None

    @property
    def is_ranked(self) -> bool:
        return self.focus.asks or self._score is not None

    def in_place_from(self, end: str) -> Iterable[Any]:
        if end == "head":
            return self._keys  # type: ignore[no-any-return]
        return reversed(self._keys if isinstance(self._keys, (dict, range)) else list(self._keys))

    def served_from(self, end: str) -> Iterable[Any]:
        """Every key or index, some of them more than once."""
        if not (self.is_ranked or self.reads_records):
            return self.in_place_from(end)
        return chain(self._job.once(self._place, self._first), self.in_place_from("head"))

    def in_turn(self) -> Iterator[Any]:
        """Each key or index once, from both ends by turns if both are kept."""
        ends = ("head", "tail") if self.keep == "both" else (self.keep,)
        seen = set()
        for key in chain.from_iterable(zip_longest(*map(self.served_from, ends))):
            if key not in seen:
                seen.add(key)
                yield key

    def _first(self) -> list[Any]:
        """The items that rank ahead of the list's own order, best first. Ties keep their order."""
        keys, items = self._keys, self._place.value
        if isinstance(items, Mapping):
            keys, items = [*items], [*items.values()]
        best: Iterable[int] = self._matches(keys, items) if self.is_ranked else []
        if self.reads_records:
            best = islice(record_order.first_needed(items, [*best]), _MOST_REORDERED)
        return [keys[at] for at in best]

    def _matches(self, keys: Any, items: Any) -> list[int]:
        """A rule's `score` is given the items themselves, and the call's `score` their texts."""
        from .._shorten import relevance

        score, query = self._score, self.focus.query
        if isinstance(score, str):
            scores = _scores_at(score, self._place, keys)
            return relevance.ranked_by(lambda _: scores, [*items])
        is_named = isinstance(self._place.value, Mapping)
        siblings = {id(item) for item in items if not isinstance(item, (str, int, float))}
        pairs = zip(keys, items, strict=True) if query or not score else ()
        texts = [f"{key} " * is_named + item_text(item, siblings) for key, item in pairs]
        if not score:
            return relevance.best_texts(texts, self.focus)
        by_words = relevance.ranked_texts(texts, query) if query else None
        return relevance.reranked(score, len(items), items.__getitem__, by_words)


def _scores_at(path: str, place: Place, keys: list[Any]) -> list[float]:
    """An item that has no score ranks last."""
    found = {key: paths.value_at(tuple(path.split(".")), place.value[key]) for key in keys}
    scores = {}
    for key, score in found.items():
        try:
            scores[key] = float("-inf" if records.is_missing(score) else score)
        except (TypeError, ValueError):
            kind = type(score).__name__
            raise TypeError(
                f"score={path!r} is a {kind} in {place.name}[{key!r}], not a number."
            ) from None
    if keys and all(score is None for score in found.values()):
        raise ValueError(f"score={path!r} is in none of the items of {place.name}.")
    return [*scores.values()]
