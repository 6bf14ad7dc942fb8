"""Follows a JSON Schema's `$ref`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def resolve(root: Any, reference: str) -> Any:
    """The part of `root` that a local reference such as `#/$defs/Item` names, or `None`."""
    target = root if reference == "#" or reference.startswith("#/") else None
    for step in reference.split("/")[1:]:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        key = step.replace("~1", "/").replace("~0", "~")
        target = target.get(key) if isinstance(target, Mapping) else None
    return target
