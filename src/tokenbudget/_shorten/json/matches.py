"""Finds the parts of a JSON value that a query or a `score` asks for, as paths to prefer."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..._support.paths import Path, Paths
from ..options import Focus
from .json_values import CONTAINERS, approximate_chars
from .parts import Part, Preference

# A larger container is searched member by member.
_LARGEST_ITEM_CHARS = 4000
_LARGEST_MEMBER_CHARS = 200
_MOST_MATCHES = 5000
_MOST_WORDS = 5000
_MOST_CANDIDATES = 2_000_000
# How much of one match is shown before the next begins.
_HEAD_START_CHARS = 400


def matching_paths(root: Part, focus: Focus, rank: int = 0) -> Paths:
    if not (focus.query or focus.score):
        return ()
    from .. import relevance

    found = [*islice(_candidates(root), _MOST_CANDIDATES)]
    texts = [text for _, text in found]
    if focus.score:
        best = relevance.ranked_by(focus.score, texts) if texts else []
    else:
        best = relevance.ranked_texts(texts, focus.query or "")
    return tuple(
        Path(found[index][0], Preference(rank, place * _HEAD_START_CHARS))
        for place, index in enumerate(best[:_MOST_MATCHES])
    )


def _candidates(root: Part) -> Iterator[tuple[tuple[Any, ...], str]]:
    """The path and the words of each item or member that is small enough to be taken whole."""
    pending: list[tuple[tuple[Any, ...], Part]] = [((), root)]
    while pending:
        steps, part = pending.pop()
        is_member = part.parent is not None and isinstance(part.parent.value, dict)
        most = (
            _LARGEST_MEMBER_CHARS if is_member and not _is_flat(part.value) else _LARGEST_ITEM_CHARS
        )
        is_container = isinstance(part.value, CONTAINERS)
        if is_container and (not steps or approximate_chars(part.value, most) >= most):
            pending += [((*steps, key), part.child(key)) for key in part.visible_keys()][::-1]
        elif steps:
            yield steps, " ".join(islice(_words(part), _MOST_WORDS))


def _is_flat(value: Any) -> bool:
    """Whether it is a record of scalars, which is read as one thing."""
    return isinstance(value, dict) and not any(isinstance(v, CONTAINERS) for v in value.values())


def _words(part: Part) -> Iterator[str]:
    pending = [part]
    while pending:
        part = pending.pop()
        if part.parent and isinstance(part.parent.value, dict):
            yield f"{part.key}:"
        if isinstance(part.value, CONTAINERS):
            pending += [*map(part.child, part.visible_keys())][::-1]
        else:
            yield part.value.decode() if isinstance(part.value, bytes) else str(part.value)
