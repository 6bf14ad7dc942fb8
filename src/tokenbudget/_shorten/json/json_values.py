"""Reads, checks and writes JSON. Nothing here recurses, except inside the standard library."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from ..._errors import summary
from ..._support import records

MAX_DEPTH = 512
CONTAINERS = (dict, list, tuple)
STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_SCALARS = frozenset((str, bytes, int, float, bool, type(None)))
_STRUCTURE = STRING + r"|[\[\]{},:]|NaN|-?Infinity"


class KeyTypeError(TypeError):
    """A dict has a key that JSON can't hold."""


class _ConstantError(Exception):
    """NaN or Infinity, which Python's parser would accept."""


def _refuse_constant(name: str) -> None:
    raise _ConstantError(name)


def parse(
    text: str, name: str, *, allow_nan: bool = False, number: Callable[[str], bytes] = str.encode
) -> Any:
    """Numbers come back as `bytes`, so that they keep their digits."""
    constant = number if allow_nan else _refuse_constant
    try:
        value = json.loads(text, parse_int=number, parse_float=number, parse_constant=constant)
    except json.JSONDecodeError as error:
        raise _invalid(name, error) from error
    except (_ConstantError, RecursionError):
        raise _fault_in_text(text, name) from None
    if _too_deep(value):
        raise _fault_in_text(text, name)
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


def is_typed_record(value: Any) -> bool:
    return hasattr(type(value), "__dataclass_fields__") or records.is_model(value)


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
                return total  # Called small, so that it is written at once and its fault is found.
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


def path_text(name: str, steps: Sequence[Any]) -> str:
    shown = [f"[{step!r:.60}]" for step in steps]
    return name + "".join(shown if len(shown) <= 12 else [*shown[:8], "…", *shown[-2:]])


def _nested_too_deeply(path: str) -> str:
    return f"{path} is nested deeper than the limit of {MAX_DEPTH} levels"


def _stack_exhausted(name: str) -> ValueError:
    return ValueError(f"{name} is nested too deeply for what is left of Python's call stack.")


def _invalid(name: str, error: json.JSONDecodeError) -> ValueError:
    where = f"line {error.lineno}, column {error.colno}"
    return ValueError(f"{name} is not valid JSON at {where}: {error.msg.removesuffix(' at')}.")


def _fault_in_text(text: str, name: str) -> ValueError:
    """Find the NaN, or the bracket past the limit, in text that is valid up to there."""
    steps: list[Any] = []
    previous = '""'
    for found in re.finditer(_STRUCTURE, text):
        token = found[0]
        if token[-1] in "Ny" or (token in "[{" and len(steps) == MAX_DEPTH):
            path = path_text("$", steps)
            why = _nested_too_deeply(path) if token in "[{" else f"{path} is {token}"
            return _invalid(name, json.JSONDecodeError(why, text, found.start()))
        if token in "[{":
            steps.append(0 if token == "[" else "")
        elif token in "]}":
            steps.pop()
        elif token == ":":
            steps[-1] = json.loads(previous)
        elif token == "," and isinstance(steps[-1], int):
            steps[-1] += 1
        previous = token
    return _stack_exhausted(name)


def _opened(value: Any) -> Any:
    """A typed record's members, so that a fault inside it is found, and not blamed on its type."""
    members = records.members(value)
    if members is not None:
        return dict(members)
    return str(value) if records.is_passed_as_text(value) else _ENCODER.default(value)


def fault_in(
    root: Any,
    name: str,
    default: Callable[[Any], Any] = _opened,
    refusal: Exception | None = None,
) -> Exception:
    """The first thing in a Python value that JSON can't hold, even with `default`.

    `refusal` is Pydantic's error for it. Pydantic knows more types than JSON does, so then only a
    fault in nesting is sought.
    """
    steps: list[Any] = []
    parents: list[Any] = []
    pending: list[Iterator[tuple[Any, Any]]] = []
    value, deepest = root, steps[:]
    while True:
        deepest = steps[:] if len(steps) > len(deepest) else deepest
        original = value
        if not (value is None or isinstance(value, (str, int, float, *CONTAINERS))):
            with suppress(TypeError):
                value = default(value)
        if isinstance(value, CONTAINERS):
            if fault := _fault_in_nesting(original, parents, name, steps):
                return fault
            parents.append(original)
            steps.append(None)
            pending.append(iter(value.items()) if isinstance(value, dict) else enumerate(value))
        elif not refusal and (fault := _fault_in_scalar(value, name, steps, "is")):
            return fault
        while pending and (entry := next(pending[-1], None)) is None:
            del pending[-1], parents[-1], steps[-1]
        if not pending or entry is None:
            if refusal:
                return ValueError(f"{name} can't be written by Pydantic: {summary(refusal)}")
            return _stack_exhausted(path_text(name, deepest))
        steps[-1], value = entry
        if not refusal and (fault := _fault_in_scalar(steps[-1], name, steps, "has a key that is")):
            return KeyTypeError(*fault.args) if isinstance(fault, TypeError) else fault


def fault_along(line: list[tuple[Any, Any]], name: str) -> Exception:
    """What JSON can't hold on the way from a root to one value, given as keys and values."""
    steps = [key for key, _ in line[1:]]
    values = [value for _, value in line]
    for depth, value in enumerate(values):
        if fault := _fault_in_nesting(value, values[:depth], name, steps[:depth]):
            return fault
    return (
        _fault_in_scalar(steps[-1] if steps else None, name, steps, "has a key that is")
        or (None if _is_nested(values[-1]) else _fault_in_scalar(values[-1], name, steps, "is"))
        or _stack_exhausted(name)
    )


def _is_nested(value: Any) -> bool:
    return isinstance(value, CONTAINERS) or is_typed_record(value)


def _fault_in_nesting(
    value: Any, parents: list[Any], name: str, steps: list[Any]
) -> Exception | None:
    if any(parent is value for parent in parents):
        return ValueError(f"{path_text(name, steps)} contains itself: JSON can't hold a cycle.")
    if len(parents) == MAX_DEPTH:
        return ValueError(f"{_nested_too_deeply(path_text(name, steps))}.")
    return None


def _fault_in_scalar(value: Any, name: str, steps: list[Any], verb: str) -> Exception | None:
    if isinstance(value, float) and not math.isfinite(value):
        return ValueError(
            f"{path_text(name, steps)} {verb} {json.dumps(value)}, which JSON can't hold."
        )
    if isinstance(value, int):
        try:
            int.__repr__(value)
        except ValueError:
            return ValueError(f"{path_text(name, steps[:-1])} holds an integer too long to write.")
    if value is None or isinstance(value, (str, int, float)):
        return None
    kind = type(value).__name__
    return TypeError(
        f"{path_text(name, steps)} {verb} of type {kind}, which can't be serialised as JSON."
    )
