"""Looks inside values of any type: for texts, and for cycles and endless doubling."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any

from .._shorten.json.order import is_wide
from .._shorten.json.parts import PHRASE_CHARS
from .._support import records

_DEEPEST = 100
_MOST_VISITS = 5000
# A value multiplies if it has this many containers, each of them written this many times over.
_MANY_CONTAINERS = 5000
_MANY_TIMES = 100
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parameters_json_schema", "schema")


def sample(value: Any) -> list[Any]:
    """The first members of a record or a list. Anything else has none."""
    members = records.members(value)
    if members is None and not records.is_sequence(value):
        return []
    return list(islice(value if members is None else members.values(), records.RECORD_KEYS))


class Shapes:
    """Visits each container once, however often it occurs. The values must outlive it."""

    def __init__(self) -> None:
        #: How many containers each has when it is written out. A cycle has infinitely many.
        self._sizes: dict[int, float] = {}

    def is_cyclic(self, value: Any) -> bool:
        return self._size(value, 0, len(self._sizes) + _MOST_VISITS) == math.inf

    def multiplies(self, value: Any) -> bool:
        """Whether shared containers make it explode when written, as a repeated `x = [x, x]`
        does."""
        size = self._size(value, 0, len(self._sizes) + _MOST_VISITS)
        return max(_MANY_CONTAINERS, _MANY_TIMES * len(self._sizes)) < size < math.inf

    def _size(self, value: Any, depth: int, most_known: int) -> float:
        if id(value) in self._sizes:
            return self._sizes[id(value)]
        if depth > _DEEPEST or len(self._sizes) > most_known or not (members := sample(value)):
            return 0
        self._sizes[id(value)] = math.inf  # To meet it again before it is done is a cycle.
        size = 1 + sum(self._size(member, depth + 1, most_known) for member in members)
        self._sizes[id(value)] = size
        return size


def has_file_names(value: Any) -> bool:
    """Whether it is a mapping whose first keys include one with a dot."""
    keys = islice(value, records.RECORD_KEYS) if isinstance(value, Mapping) else ()
    return any(isinstance(key, str) and "." in key for key in keys)


def is_mapping_of_documents(value: Any) -> bool:
    """Whether it holds only texts, and they are files, or else none is as short as a title."""
    if not (isinstance(value, Mapping) and len(value) > 1):
        return False
    is_like = has_file_names(value) or all(
        type(s) is str and len(s) > PHRASE_CHARS for s in sample(value)
    )
    return is_like and {*map(type, value.values())} == {str}


def is_record_of_texts(value: Any) -> bool:
    """Whether it has few keys, and somewhere a text that is more than a title."""
    return len(value) <= records.RECORD_KEYS and _holds_long_text(value, depth=4)


def _holds_long_text(value: Any, depth: int) -> bool:
    if isinstance(value, str):
        return len(value) > PHRASE_CHARS
    return depth > 0 and any(_holds_long_text(member, depth - 1) for member in sample(value))


def is_definition(value: Any) -> bool:
    """Whether it is a JSON Schema or a tool, any part of which would define something else."""
    if not (members := records.members(value)):
        return False
    if "properties" in members and str(members.get("type")).lower() == "object":
        return True
    if "$schema" in members and not members.keys().isdisjoint(("type", "properties", "$defs")):
        return True
    if "name" in members:
        return any(_is_schema(members.get(key)) for key in _SCHEMA_KEYS)
    wrapped = (records.members(members.get(key)) for key in ("function", "toolSpec"))
    return any(tool and "name" in tool and "arguments" not in tool for tool in wrapped)


def _is_schema(value: Any) -> bool:
    return isinstance(value, Mapping) and not value.keys().isdisjoint(("type", "properties"))


def has_wide_record(value: Any, depth: int = 2) -> bool:
    """Whether it is a wide dict, or a dict that wraps one."""
    inner = sample(value) if depth and type(value) is dict else ()
    return is_wide(value) or any(has_wide_record(member, depth - 1) for member in inner)
