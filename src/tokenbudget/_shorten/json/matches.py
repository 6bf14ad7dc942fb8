"""Finds the parts of a JSON value that a query or a `score` asks for, as paths to prefer."""

from __future__ import annotations

from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ..._support import records
from ..._support.paths import Path, Paths
from .. import record_order
from ..options import Focus
from .converting import as_data
from .faults import CONTAINERS
from .json_values import approximate_chars
from .parts import Part, Preference

# A larger container is searched member by member.
_LARGEST_ITEM_CHARS = 4000
_LARGEST_MEMBER_CHARS = 200
_MOST_MATCHES = 5000
_MOST_CANDIDATES = 2_000_000
# How much of one match is shown before the next begins.
_HEAD_START_CHARS = 400


_SCALARS = frozenset((str, bytes, int, float, bool, type(None)))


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


def item_text(item: Any, siblings: Container[int] = ()) -> str:
    """All of its keys, texts and numbers, however long or deep.

    `siblings` holds the ids of the other items, which a link to their parent would lead to.
    """
    words: list[str] = []
    seen: dict[int, Any] = {}
    pending = [item]
    while pending:
        value = pending.pop()
        if isinstance(value, (str, int, float)):
            words.append(str(value))
        elif isinstance(value, bytes):  # A number in parsed JSON.
            words.append(value.decode("ascii", "ignore"))
        elif value is not None and id(value) not in seen:
            # The value is kept alive, so that Python can't give its id to another.
            seen[id(value)] = value
            pending += _inside(value, siblings)[::-1]
    return " ".join(words)


def flat_text(item: Any) -> str | None:
    """The same and much quicker for a dict of scalars, or `None` for anything else."""
    if type(item) is not dict or not _SCALARS.issuperset(map(type, item.values())):
        return None
    pairs = item.items()
    return " ".join(
        [f"{key}: {each.decode('latin-1') if type(each) is bytes else each}" for key, each in pairs]
    )


def _inside(value: Any, siblings: Container[int]) -> list[Any]:
    if (members := records.members(value)) is not None:
        return [part for key, member in members.items() for part in (f"{key}:", member)]
    if not isinstance(value, (list, tuple)):
        with suppress(TypeError):
            return [] if records.is_array(value) else [as_data(value)]
        return []
    is_embedding = len(value) > records.RECORD_KEYS and type(value[0]) is float
    return [] if is_embedding or (value and id(value[0]) in siblings) else [*value]
