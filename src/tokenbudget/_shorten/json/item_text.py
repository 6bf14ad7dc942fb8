"""The text of a list's item or a JSON member, which a query is matched against."""

from __future__ import annotations

from collections.abc import Container
from contextlib import suppress
from typing import Any

from ..._support import records
from .converting import as_data

_SCALARS = frozenset((str, bytes, int, float, bool, type(None)))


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
