"""Finds the parts of a JSON value that a query or a `score` asks for, as paths to prefer."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..._support.paths import Path, Paths
from .. import record_order
from ..options import Focus
from .faults import CONTAINERS
from .item_text import flat_text, item_text
from .json_values import approximate_chars
from .parts import Part, Preference

# A larger container is searched member by member.
_LARGEST_ITEM_CHARS = 4000
_LARGEST_MEMBER_CHARS = 200
_MOST_MATCHES = 5000
_MOST_CANDIDATES = 2_000_000
# How much of one match is shown before the next begins.
_HEAD_START_CHARS = 400


def matching_paths(root: Part, focus: Focus, rank: int = 0) -> Paths:
    if not focus.asks:
        return ()
    from .. import relevance

    parents: list[tuple[Any, ...]] = []
    keys, texts, unusual = list[Any](), [], []
    for steps, key, text, is_unusual in islice(_candidates(root), _MOST_CANDIDATES):
        unusual += [len(keys)] * is_unusual
        parents.append(steps)
        keys.append(key)
        texts.append(text)
    best = relevance.best_texts(texts, focus)
    best = [*dict.fromkeys(record_order.mixed(best, unusual, beside_matches=True))] if best else []
    return tuple(
        Path((*parents[index], keys[index]), Preference(rank, place * _HEAD_START_CHARS))
        for place, index in enumerate(best[:_MOST_MATCHES])
    )


def _candidates(root: Part) -> Iterator[tuple[tuple[Any, ...], Any, str, bool]]:
    """Each item or member that is small enough to be taken whole.

    It comes as the steps to its parent, its key, its words, and whether it is unlike its siblings.
    """
    pending: list[tuple[tuple[Any, ...], Part, Iterator[Any]]]
    pending = [((), root, root.visible_keys())] if isinstance(root.value, CONTAINERS) else []
    while pending:
        steps, parent, keys = pending[-1]
        is_member = isinstance(parent.value, dict)
        for key in keys:
            value = parent.value_at(key)
            text = flat_text(value)
            most = _LARGEST_MEMBER_CHARS if is_member and text is None else _LARGEST_ITEM_CHARS
            chars = approximate_chars(value, most) if text is None else len(text)
            if isinstance(value, CONTAINERS) and chars >= most:
                pending.append(((*steps, key), parent.child(key), parent.child(key).visible_keys()))
                break
            yield (
                steps,
                key,
                f"{key}: " * is_member + (text or item_text(value)),
                key in parent.unusual,
            )
        else:
            pending.pop()
