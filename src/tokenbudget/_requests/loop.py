"""Sends a request until the answer is no overflow: one loop for sync code, and one for async."""

from __future__ import annotations

import inspect
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from .._support import checks
from .exchange import Exchange, is_summarising
from .provider_errors import read_error

T = TypeVar("T")


def send_fitted(exchange: Exchange, send: Callable[[dict[str, Any]], T]) -> T:
    """The exchange has been planned, and `send` tells it of a success."""
    while True:
        request = next_request(exchange)
        try:
            return send(request)
        except Exception as error:
            if not exchange.should_retry(read_error(error)):
                raise


async def asend_fitted(exchange: Exchange, send: Callable[[dict[str, Any]], Awaitable[T]]) -> T:
    while True:
        request = await anext_request(exchange)
        try:
            return await send(request)
        except Exception as error:
            if not await in_thread(exchange.should_retry, read_error(error)):
                raise


def next_request(exchange: Exchange) -> dict[str, Any]:
    if summary := exchange.summary:
        with _summarising():
            while wanted := summary.wanted():
                summary.add(_checked(exchange.state.summarize(*wanted)))
    return exchange.request()


async def anext_request(exchange: Exchange) -> dict[str, Any]:
    if summary := exchange.summary:
        with _summarising():
            while wanted := await in_thread(summary.wanted):
                answer = await in_thread(exchange.state.summarize, *wanted)
                await in_thread(
                    summary.add, _checked(await answer if inspect.isawaitable(answer) else answer)
                )
    return exchange.request()


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    """A large history takes seconds to count, which must not hold up the event loop."""
    import asyncio

    return await asyncio.to_thread(function, *arguments)


@contextmanager
def _summarising() -> Iterator[None]:
    token = is_summarising.set(True)
    try:
        yield
    except Exception:
        message = "summarize failed, so the request goes with the last good summary, if any."
        logging.getLogger("tokenbudget").warning(message, exc_info=True)
    finally:
        is_summarising.reset(token)


def _checked(summary: object) -> str:
    if inspect.iscoroutine(summary):
        summary.close()
        raise TypeError("An async summarize needs acall, or an async client.")
    return checks.string(summary, "What summarize returns")
