"""Reads the answer of a function that a guard called. A lazy stream is started, so that an error
before its first item is raised while the request can still be sent again."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing
from itertools import chain
from typing import Any

from .._chat.access import get
from .._chat.formats.reading import input_tokens_of
from .event_streams import PREAMBLE, is_stream, watched
from .exchange import Exchange
from .provider_errors import RefusedError, read_error


def observed(exchange: Exchange, answer: Any) -> Any:
    if inspect.isgenerator(answer):
        return _followed(exchange, _opening(answer), answer, answer)
    if isinstance(answer, dict) and "ResponseMetadata" in answer and "stream" in answer:  # boto3's.
        events = iter(answer["stream"])
        return answer | {"stream": _followed(exchange, _opening(events), events, answer["stream"])}
    if response := _unread_stream(answer, "__next__"):
        if (watcher := watched(exchange, response)).start() and watcher.early_overflow:
            response.read()
            raise RefusedError(answer, watcher.early_overflow)
    else:
        exchange.succeeded(input_tokens_of(answer))
    return answer


async def aobserved(exchange: Exchange, answer: Any) -> Any:
    answer = await answer if inspect.isawaitable(answer) else answer
    if response := _unread_stream(answer, "__anext__"):
        if await (watcher := watched(exchange, response)).astart() and watcher.early_overflow:
            await response.aread()
            raise RefusedError(answer, watcher.early_overflow)
        return answer
    if not inspect.isasyncgen(answer):
        return observed(exchange, answer)
    opening = []
    async for item in answer:
        opening.append(item)
        if not _is_preamble(item):
            break
    return _afollowed(exchange, opening, answer)


def _unread_stream(answer: Any, method: str) -> Any:
    """The HTTP response under a stream of the openai or anthropic SDK."""
    is_theirs = type(answer).__module__.partition(".")[0] in ("openai", "anthropic")
    response = getattr(answer, "response", None) if is_theirs and hasattr(answer, method) else None
    return response if response is not None and is_stream(response) else None


def _is_preamble(item: Any) -> bool:
    return get(item, "type") in PREAMBLE


def _opening(items: Iterator[Any]) -> list[Any]:
    """The items up to the first one that is part of the answer."""
    opening = []
    for item in items:
        opening.append(item)
        if not _is_preamble(item):
            break
    return opening


def _followed(
    exchange: Exchange, opening: list[Any], rest: Iterator[Any], source: Any
) -> Iterator[Any]:
    tokens = None
    with closing(source):
        try:
            for item in chain(opening, rest):
                tokens = input_tokens_of(item) or tokens
                yield item
        except Exception as error:
            exchange.failed_midway(read_error(error))
            raise
    exchange.succeeded(tokens)


async def _afollowed(exchange: Exchange, opening: list[Any], rest: Any) -> AsyncIterator[Any]:
    tokens = next(filter(None, map(input_tokens_of, opening)), None)
    async with aclosing(rest):
        try:
            for item in opening:
                yield item
            async for item in rest:
                tokens = input_tokens_of(item) or tokens
                yield item
        except Exception as error:
            exchange.failed_midway(read_error(error))
            raise
    exchange.succeeded(tokens)
