"""Sends a request until the answer is no overflow: one loop for sync code, and one for async."""

from __future__ import annotations

import inspect
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from .._support import checks
from .exchange import Exchange, is_summarising
from .provider_errors import RefusedError, read_error

T = TypeVar("T")

_ON_FIT = "on_fit is called with one RequestFit."


def send_fitted(exchange: Exchange, send: Callable[[dict[str, Any]], T]) -> T:
    """Sends and retries. The exchange must be planned, and `send` must tell it of a success."""
    while True:
        request = next_request(exchange)
        try:
            return send(request)
        except RefusedError as refused:
            if not exchange.should_retry(refused.error):
                return cast("T", refused.answer)
        except Exception as error:
            if not exchange.should_retry(read_error(error)):
                raise


async def asend_fitted(exchange: Exchange, send: Callable[[dict[str, Any]], Awaitable[T]]) -> T:
    while True:
        request = await anext_request(exchange)
        try:
            return await send(request)
        except RefusedError as refused:
            if not await in_thread(exchange.should_retry, refused.error):
                return cast("T", refused.answer)
        except Exception as error:
            if not await in_thread(exchange.should_retry, read_error(error)):
                raise


def next_request(exchange: Exchange) -> dict[str, Any]:
    if summary := exchange.summary:
        with _summarising():
            while wanted := summary.wanted():
                summary.add(_checked(exchange.state.summarize(*wanted)))
    fit = exchange.fit()
    if on_fit := exchange.state.on_fit:
        with checks.noting(_ON_FIT):
            answer = on_fit(fit)
        _refuse_coroutine(answer, "on_fit")
    return fit.request


async def anext_request(exchange: Exchange) -> dict[str, Any]:
    if summary := exchange.summary:
        with _summarising():
            while wanted := await in_thread(summary.wanted):
                answer = await in_thread(exchange.state.summarize, *wanted)
                await in_thread(
                    summary.add, _checked(await answer if inspect.isawaitable(answer) else answer)
                )
    fit = exchange.fit()
    if on_fit := exchange.state.on_fit:
        with checks.noting(_ON_FIT):
            if inspect.isawaitable(answer := on_fit(fit)):
                await answer
    return fit.request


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
    _refuse_coroutine(summary, "summarize")
    return checks.string(summary, "What summarize returns")


def _refuse_coroutine(answer: object, name: str) -> None:
    if inspect.iscoroutine(answer):
        answer.close()
        raise TypeError(f"An async {name} needs acall, or an async client.")
