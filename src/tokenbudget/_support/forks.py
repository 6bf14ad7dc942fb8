"""What stays sound when threads race, or when the process forks while a thread is at work.

A child inherits held locks, but not the threads that would release them.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Hashable
from types import FrameType
from typing import Generic, TypeVar

T = TypeVar("T")

_LONGEST_IMPORT_SECONDS = 60


def _wait_for_imports() -> None:
    """Our imports are lazy. In a child, one that was under way would stay locked and half done."""
    deadline, own = time.monotonic() + _LONGEST_IMPORT_SECONDS, threading.get_ident()
    while time.monotonic() < deadline and any(
        _is_our_import(frame) for thread, frame in sys._current_frames().items() if thread != own
    ):
        time.sleep(0.002)


def _is_our_import(frame: FrameType | None) -> bool:
    """Whether, from the innermost frame out, an import comes first and then this package."""
    is_importing = False
    while frame:
        if is_importing and str(frame.f_globals.get("__name__")).split(".")[0] == "tokenbudget":
            return True
        is_importing |= frame.f_code.co_filename == "<frozen importlib._bootstrap>"
        frame = frame.f_back
    return False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_wait_for_imports)


class ForkSafeLock:
    """A lock of which each process has its own."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}

    def __enter__(self) -> None:
        self._locks.setdefault(os.getpid(), threading.Lock()).acquire()

    def __exit__(self, *_: object) -> None:
        self._locks[os.getpid()].release()


class OnceTable(Generic[T]):
    """For module-level use. A slow key blocks no other, and a failure is not remembered."""

    def __init__(self) -> None:
        self._values: dict[Hashable, tuple[Hashable, T]] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        if hasattr(os, "register_at_fork"):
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


def within(seconds: float, call: Callable[[], T]) -> T:
    """The call's result, or `TimeoutError`. After a timeout it runs on in a daemon thread."""
    from concurrent.futures import Future

    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(min(seconds, threading.TIMEOUT_MAX))
    if not outcome.done():
        raise TimeoutError(f"no answer within {seconds:g} seconds")
    return outcome.result()
