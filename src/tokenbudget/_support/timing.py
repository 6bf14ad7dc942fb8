"""Warns about slow calls. A warning gives the input's size, never its text."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sized
from functools import wraps
from time import perf_counter
from typing import Any, TypeVar, cast

from . import log

R = TypeVar("R")
Method = TypeVar("Method", bound=Callable[..., Any])


def report(method: str, seconds: float, argument: object) -> None:
    if isinstance(argument, Sized) and method != "count_file":
        size = f"{len(argument):,} {'characters' if isinstance(argument, str) else 'items'}"
    else:
        size = _file_size(argument)
    report_size(method, seconds, size)


def report_size(method: str, seconds: float, size: str) -> None:
    log.warn("Slow call: %s took %.0f ms on %s.", method, seconds * 1000, size)


def _file_size(argument: Any) -> str:
    import os

    try:
        is_path = isinstance(argument, (str, os.PathLike))
        return f"{os.stat(argument if is_path else argument.fileno()).st_size:,} bytes"
    except (AttributeError, OSError, ValueError):
        return "input of unknown size"


def timed(method: Method) -> Method:
    """For a method whose first parameter is its input, on an object with `_slow_seconds`."""

    @wraps(method)
    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        started = perf_counter()
        result = method(self, *args, **kwargs)
        if (seconds := perf_counter() - started) > self._slow_seconds:
            argument = args[0] if args else kwargs[method.__code__.co_varnames[1]]
            report(method.__name__, seconds, argument)
        return result

    return cast("Method", wrapper)


def timed_iteration(items: Iterator[R], method: str, text: str, slow_seconds: float) -> Iterator[R]:
    """Adds up the time spent making items, leaving out the caller's own."""
    seconds, started = 0.0, perf_counter()
    for item in items:
        seconds += perf_counter() - started
        if seconds > slow_seconds:
            report(method, seconds, text)
            slow_seconds = float("inf")
        yield item
        started = perf_counter()
