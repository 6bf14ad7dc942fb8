"""Finds what in a value JSON can't hold, and says where it is."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ..._errors import KeyTypeError, summary
from ..._support import records

MAX_DEPTH = 512
CONTAINERS = (dict, list, tuple)


def path_text(name: str, steps: Sequence[Any]) -> str:
    shown = [f"[{step!r:.60}]" for step in steps]
    return name + "".join(shown if len(shown) <= 12 else [*shown[:8], "…", *shown[-2:]])


def too_deep(path: str) -> ValueError:
    return ValueError(
        f"{path} is nested deeper than the limit of {MAX_DEPTH} levels, or than what is left of "
        "Python's call stack."
    )


def fault_in(
    value: Any,
    name: str,
    default: Callable[[Any], Any] | None = None,
    refusal: Exception | None = None,
    above: Sequence[tuple[Any, Any]] = (),
) -> Exception:
    """The error for the first thing in a value that JSON can't hold, even with `default`.

    `refusal` is Pydantic's error for it. Pydantic knows more types than JSON does, so then only a
    fault in nesting is sought. `above` has each container on the way to it, and the key taken.
    """
    parents, steps = [parent for parent, _ in above], [key for _, key in above]
    pending: list[Iterator[tuple[Any, Any]]] = []
    deepest = steps[:]
    while True:
        if (
            steps
            and not refusal
            and (fault := _in_scalar(steps[-1], name, steps, "has a key that is"))
        ):
            return KeyTypeError(*fault.args) if isinstance(fault, TypeError) else fault
        original, deepest = value, max(deepest, steps[:], key=len)
        if not (value is None or isinstance(value, (str, int, float, *CONTAINERS))):
            if refusal and (members := records.members(value)) is not None:
                value = dict(members)
            elif default:
                with suppress(TypeError):
                    value = default(value)
        if isinstance(value, CONTAINERS):
            if any(parent is original for parent in parents):
                return ValueError(
                    f"{path_text(name, steps)} contains itself: JSON can't hold a cycle."
                )
            if len(parents) == MAX_DEPTH:
                return too_deep(path_text(name, steps))
            parents.append(original)
            steps.append(None)
            pending.append(iter(value.items()) if isinstance(value, dict) else enumerate(value))
        elif not refusal and (fault := _in_scalar(value, name, steps, "is")):
            return fault
        while pending and (entry := next(pending[-1], None)) is None:
            del pending[-1], parents[-1], steps[-1]
        if not pending or entry is None:
            if refusal:
                return ValueError(f"{name} can't be written by Pydantic: {summary(refusal)}")
            return too_deep(path_text(name, deepest))
        steps[-1], value = entry


def _in_scalar(value: Any, name: str, steps: list[Any], verb: str) -> Exception | None:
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
