"""Reads and copies dicts and SDK objects alike."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

Path = tuple[str | int, ...]


def get(record: Any, key: str) -> Any:
    if type(record) is dict or isinstance(record, Mapping):
        return record.get(key)
    return getattr(record, key, None)


def is_record(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "__dict__") or hasattr(value, "__slots__")


def plain(record: Any, depth: int = 64) -> Any:
    """The record with SDK objects turned into dicts. Below `depth`, values stay as they are."""
    if isinstance(record, (str, bytes)) or not depth:
        return record
    if hasattr(record, "model_dump"):
        return record.model_dump(mode="json", exclude_none=True)
    if isinstance(record, Mapping):
        return {key: plain(value, depth - 1) for key, value in record.items()}
    if isinstance(record, Sequence):
        return [plain(value, depth - 1) for value in record]
    return plain(vars(record), depth) if hasattr(record, "__dict__") else record


def replaced(record: Any, path: Path, value: Any) -> Any:
    """A copy with `value` at `path`. It shares all that is off the path, and changes nothing."""
    if not path:
        return value
    key = path[0]
    if isinstance(key, int):
        return [*record[:key], replaced(record[key], path[1:], value), *record[key + 1 :]]
    value = replaced(get(record, key), path[1:], value)
    if isinstance(record, Mapping):
        return {**record, key: value}
    if hasattr(record, "model_copy"):
        return record.model_copy(update={key: value})
    if hasattr(record, "_replace"):
        return record._replace(**{key: value})
    clone = copy.copy(record)
    object.__setattr__(clone, key, value)
    return clone
