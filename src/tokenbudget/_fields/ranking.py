"""Orders the items of a collection by a query or a score."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._shorten.item_text import item_text
from .._shorten.options import Score
from .._support import paths, records
from .nodes import Place


def best_first(place: Place, query: str | None, score: Score | str | None) -> list[Any]:
    """Every key or index. Items that rank alike keep their order."""
    from .._shorten import relevance

    is_named = isinstance(place.value, Mapping)
    keys = list(place.value if is_named else range(len(place.value)))
    items = [place.value[key] for key in keys]
    if isinstance(score, str):
        scores = _scores_at(score, place, keys)
        best = relevance.ranked_by(lambda _: scores, items)
    elif score:
        best = relevance.ranked_by(score, items)
    else:
        siblings = {id(item) for item in items if not isinstance(item, (str, int, float))}
        texts = [f"{key} " * is_named + item_text(place.value[key], siblings) for key in keys]
        best = relevance.ranked_texts(texts, query or "")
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
