"""Gives public classes the name that users import them by."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def public(module: str = "tokenbudget") -> Callable[[T], T]:
    """Pickles and tracebacks then name that module, so the private one is free to move.

    Annotations that are strings would be looked up there too, so a record's module must not use
    `from __future__ import annotations`.
    """

    def rename(thing: T) -> T:
        thing.__module__ = module
        return thing

    return rename
