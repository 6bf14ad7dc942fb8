"""Reads the answer of a function that a guard called. A lazy stream is started, so that an error
before its first item is raised while the request can still be sent again."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import aclosing, closing
from itertools import chain, islice
from typing import Any

from .._chat.formats.reading import input_tokens_of
from .exchange import Exchange
from .provider_errors import read_error


def observed(exchange: Exchange, answer: Any) -> Any:
    if inspect.isgenerator(answer):
        return _followed(exchange, [*islice(answer, 1)], answer, answer)
    if isinstance(answer, dict) and "ResponseMetadata" in answer and "stream" in answer:  # boto3's.
        events = iter(answer["stream"])
        return answer | {
            "stream": _followed(exchange, [*islice(events, 1)], events, answer["stream"])
        }
    exchange.succeeded(input_tokens_of(answer))
    return answer


async def aobserved(exchange: Exchange, answer: Any) -> Any:
    answer = await answer if inspect.isawaitable(answer) else answer
    if not inspect.isasyncgen(answer):
        return observed(exchange, answer)
    async for first in answer:
        return _afollowed(exchange, first, answer)
    return answer


def _followed(
    exchange: Exchange, first: list[Any], rest: Iterable[Any], source: Any
) -> Iterator[Any]:
    tokens = None
    with closing(source):
        try:
            for item in chain(first, rest):
                tokens = input_tokens_of(item) or tokens
                yield item
        except Exception as error:
            exchange.failed_midway(read_error(error))
            raise
    exchange.succeeded(tokens)


async def _afollowed(exchange: Exchange, first: Any, rest: Any) -> AsyncIterator[Any]:
    tokens = input_tokens_of(first)
    async with aclosing(rest):
        try:
            yield first
            async for item in rest:
                tokens = input_tokens_of(item) or tokens
                yield item
        except Exception as error:
            exchange.failed_midway(read_error(error))
            raise
    exchange.succeeded(tokens)
