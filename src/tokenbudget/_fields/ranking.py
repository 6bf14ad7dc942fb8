"""Orders the items of a collection by a query or a score."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._shorten.json.item_text import item_text
from .._shorten.options import Focus, Score
from .._support import paths, records
from .nodes import Place


def best_first(place: Place, focus: Focus, own_score: Score | str | None) -> list[Any]:
    """Every key or index. Items that rank alike keep their order.

    A rule's `own_score` is given the items themselves, and the call's `score` their texts.
    """
    from .._shorten import relevance

    is_named = isinstance(place.value, Mapping)
    keys = list(place.value if is_named else range(len(place.value)))
    items = [place.value[key] for key in keys]
    siblings = {id(item) for item in items if not isinstance(item, (str, int, float))}
    read = keys if focus.query or own_score is None else ()
    texts = [f"{key} " * is_named + item_text(place.value[key], siblings) for key in read]
    if isinstance(own_score, str):
        scores = _scores_at(own_score, place, keys)
        best = relevance.ranked_by(lambda _: scores, items)
    elif own_score:
        by_words = relevance.ranked_texts(texts, focus.query) if focus.query else None
        best = relevance.reranked(own_score, len(items), items.__getitem__, by_words)
    else:
        best = relevance.best_texts(texts, focus)
    return [keys[at] for at in dict.fromkeys([*best, *range(len(keys))])]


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
