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
        self._values: dict[Hashable, tuple[Hashable, T]] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        if hasattr(os, "register_at_fork"):
            # A child inherits held locks but not the threads that would release them.
            os.register_at_fork(after_in_child=self._locks.clear)

    def get(self, key: Hashable, make: Callable[[], T], version: Hashable = None) -> T:
        """A key holds one value. Asking for another `version` of it frees the old one."""
        while (entry := self._values.get(key)) is None or entry[0] != version:
            lock = self._locks.setdefault(key, threading.Lock())
            with lock:
                if self._locks.get(key) is not lock:
                    continue  # The thread that we waited for has finished, or failed.
                try:
                    if (entry := self._values.get(key)) is None or entry[0] != version:
                        entry = self._values[key] = version, make()
                    break
                finally:
                    self._locks.pop(key, None)
        return entry[1]
