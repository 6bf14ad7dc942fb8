"""Reads and writes JSON. Nothing here recurses, except inside the standard library."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any

from ..._support import records
from .faults import CONTAINERS, MAX_DEPTH, fault_in, too_deep

STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_SCALARS = frozenset((str, bytes, int, float, bool, type(None)))


def parse(
    text: str, name: str, *, allow_nan: bool = False, number: Callable[[str], bytes] = str.encode
) -> Any:
    """Numbers come back as `bytes`, so that they keep their digits."""
    constants: list[str] = []

    def constant(word: str) -> object:
        constants.append(word)
        return number(word) if allow_nan else float(word)

    try:
        value = json.loads(text, parse_int=number, parse_float=number, parse_constant=constant)
    except json.JSONDecodeError as error:
        where, why = f"line {error.lineno}, column {error.colno}", error.msg.removesuffix(" at")
        raise ValueError(f"{name} is not valid JSON at {where}: {why}.") from error
    except RecursionError:
        raise too_deep(name) from None
    if (constants and not allow_nan) or _too_deep(value):
        raise fault_in(value, name, bytes.decode)
    return value


def compact(value: Any, name: str, encoder: json.JSONEncoder = _ENCODER) -> str:
    """Compact JSON, or an error with the path of what has none."""
    try:
        text = encoder.encode(value)
    except (TypeError, ValueError, RecursionError):
        raise fault_in(value, name, encoder.default) from None
    if len(text) > 2 * MAX_DEPTH and _too_deep(value):
        raise fault_in(value, name, encoder.default)
    return escape_surrogates(text)


def encoder_with(default: Callable[[Any], Any], *, allow_nan: bool = False) -> json.JSONEncoder:
    return json.JSONEncoder(
        ensure_ascii=False, allow_nan=allow_nan, separators=(",", ":"), default=default
    )


def scalar(value: Any) -> str:
    return _ENCODER.encode(value)


def key_text(key: Any) -> str:
    return scalar(key) if isinstance(key, str) else scalar({key: 0})[1:-3]


def escape_surrogates(text: str) -> str:
    """A lone surrogate has no UTF-8, so JSON can carry it only as an escape."""
    if text.isascii():
        return text
    return text.encode(errors="backslashreplace").decode()


def approximate_chars(value: Any, cap: int) -> int:
    """About how many characters the value's JSON has, up to `cap`. Its cost follows `cap`."""
    total, pending = 0, [iter((value,))]
    while pending:
        for item in pending[-1]:
            total += len(item) + 2 if isinstance(item, (str, bytes)) else 3
            if total >= cap:
                return cap
            if type(item) in _SCALARS:
                continue
            if isinstance(item, (list, tuple)):
                pending.append(iter(item))
            elif (members := records.members(item)) is not None:
                pending.append(chain.from_iterable(members.items()))
            else:
                continue
            if len(pending) > MAX_DEPTH + 1:
                # A value with no JSON is reported as small, so that writing it raises the error.
                return total
            break
        else:
            pending.pop()
    return total


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if not level:
            return False
        parents, level = level, []
        for parent in parents:
            if isinstance(parent, CONTAINERS):
                children = parent.values() if isinstance(parent, dict) else parent
                level += [child for child in children if type(child) not in _SCALARS]
    return any(isinstance(parent, CONTAINERS) for parent in parents)


def resolve(root: Any, reference: str) -> Any:
    """The part of `root` that a local reference such as `#/$defs/Item` names, or `None`."""
    target = root if reference == "#" or reference.startswith("#/") else None
    for step in reference.split("/")[1:]:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        key = step.replace("~1", "/").replace("~0", "~")
        target = target.get(key) if isinstance(target, Mapping) else None
    return target
