"""Spreads work over the cores that the process may use.

Each large call makes its own pool, so no thread or lock outlives it to be caught in a fork.
"""

from __future__ import annotations

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Beyond this, the part of the work that holds the GIL leaves further threads idle.
_MOST_THREADS = 16
_CGROUP_QUOTA = "/sys/fs/cgroup/cpu.max"


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = min(cores or 1, _container_quota(), _MOST_THREADS)
    cap = os.environ.get("TOKENBUDGET_THREADS", "").strip()
    if not cap:
        return threads
    if not cap.isdecimal() or int(cap) < 1:
        raise ValueError(f"TOKENBUDGET_THREADS must be a whole number from 1 up, not {cap!r}.")
    return min(threads, int(cap))


def _container_quota() -> int:
    try:
        with open(_CGROUP_QUOTA, encoding="ascii") as file:
            quota, period = map(int, file.read().split())
    except (OSError, ValueError):  # No such file, or the quota is "max".
        return _MOST_THREADS
    return math.ceil(quota / period)


def ordered_map(work: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """`map` on threads, reading only a little ahead. Errors come in order, as they do in `map`."""
    threads = thread_count()
    # The main thread has ended in an exit handler, where Python allows no new pool.
    if threads == 1 or not threading.main_thread().is_alive():
        yield from map(work, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads, "tokenbudget")
    pending: deque[Callable[[], R]] = deque()

    def start(item: T) -> Callable[[], R]:
        try:
            future = pool.submit(work, item)
        except RuntimeError:  # No new threads: the interpreter is exiting, or a limit is reached.
            return lambda: work(item)
        return future.result

    try:
        try:
            for item in items:
                pending.append(start(item))
                if len(pending) > 2 * threads:
                    yield pending.popleft()()
        except Exception:
            yield from (result() for result in pending)
            raise
        yield from (result() for result in pending)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
