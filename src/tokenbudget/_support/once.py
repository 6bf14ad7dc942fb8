"""A table whose values are made once, however threads race or fork."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class OnceTable(Generic[T]):
    """For module-level use. A slow key blocks no other, and a failure is not remembered."""

    def __init__(self) -> None:
        self._values: dict[Hashable, T] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        if hasattr(os, "register_at_fork"):
            # A child inherits held locks but not the threads that would release them.
            os.register_at_fork(after_in_child=self._locks.clear)

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        while key not in self._values:
            lock = self._locks.setdefault(key, threading.Lock())
            with lock:
                if self._locks.get(key) is not lock:
                    continue  # The thread that we waited for has finished, or failed.
                try:
                    if key not in self._values:
                        self._values[key] = make()
                finally:
                    self._locks.pop(key, None)
        return self._values[key]
