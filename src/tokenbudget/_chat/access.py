"""Reads and copies dicts and SDK objects alike."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import lru_cache
from typing import Any

from .._shorten.json import converting
from .._support import records

#: The keys and indexes from a message down to one of its values.
Keys = tuple[str | int, ...]
#: In an edit, takes an item out of its list or a key out of its dict.
REMOVED: Any = object()

_MAX_DEPTH = 64


def get(record: Any, key: str) -> Any:
    if type(record) is dict or isinstance(record, Mapping):
        return record.get(key)
    return getattr(record, key, None)


@lru_cache(maxsize=256)
def _camel(key: str) -> str:
    return re.sub("_(.)", lambda found: found[1].upper(), key)


def spelled(record: Any, key: str) -> str:
    """A snake-case key as this record spells it, which may be in camel case."""
    return _camel(key) if get(record, key) is None and get(record, _camel(key)) is not None else key


def either(record: Any, key: str) -> Any:
    return get(record, spelled(record, key))


def is_record(value: Any) -> bool:
    if type(value) is dict:
        return True
    return isinstance(value, Mapping) or hasattr(value, "__dict__") or hasattr(value, "__slots__")


def may_be_message(value: Any) -> bool:
    """A guess that needs no format to be imported."""
    keys = ("role", "parts", "call_id", "additional_kwargs")
    return is_record(value) and any(get(value, key) is not None for key in keys)


def is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple))


def plain(record: Any, depth: int = _MAX_DEPTH) -> Any:
    """The record with SDK objects turned into dicts. Below `depth`, values stay as they are."""
    if isinstance(record, Enum):  # Even one that is also a text.
        return converting.as_data(record)
    if isinstance(record, (str, bytes, int, float)) or record is None or not depth:
        return record
    if isinstance(record, Mapping):
        return {key: plain(value, depth - 1) for key, value in record.items()}
    if isinstance(record, Sequence):
        return [plain(value, depth - 1) for value in record]
    if records.is_model(record):
        return plain(record.model_dump(exclude_none=True, by_alias=True), depth)
    try:
        members = records.members(record)
        return plain(converting.as_data(record) if members is None else members, depth)
    except TypeError:
        has_attributes = hasattr(record, "__dict__") and not hasattr(record, "get_secret_value")
        return plain(vars(record), depth) if has_attributes else str(record)


def to_json(value: Any, *, spaced: bool = False, is_result: bool = False) -> str:
    """A cut of a result's JSON is sent in its place, so that follows what a framework would
    send."""

    def convert(inner: Any) -> Any:
        if is_result and converting.has_dump(inner):
            return converting.as_data(inner)
        if isinstance(inner, bytes):
            return base64.urlsafe_b64encode(inner).decode() if is_result else ""
        return plain(inner, 1)

    separators = None if spaced else (",", ":")
    return json.dumps(value, ensure_ascii=False, separators=separators, default=convert)


def edited(record: Any, edits: Mapping[Keys, Any]) -> Any:
    """A copy with a new value at each path. It shares all that is off the paths."""
    if () in edits:
        return edits[()]
    inside: dict[Any, dict[Keys, Any]] = {}
    for path, value in edits.items():
        inside.setdefault(path[0], {})[path[1:]] = value
    if is_list(record) and not hasattr(record, "_fields"):
        items = (edited(v, inside[at]) if at in inside else v for at, v in enumerate(record))
        return [item for item in items if item is not REMOVED]
    changes = {key: edited(get(record, key), below) for key, below in inside.items()}
    if record is None or isinstance(record, Mapping):
        return {
            key: value
            for key, value in {**(record or {}), **changes}.items()
            if value is not REMOVED
        }
    return records.replaced(record, {k: None if v is REMOVED else v for k, v in changes.items()})
