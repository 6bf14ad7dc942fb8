"""What both SDKs' wrappers share: sending over HTTP, and listening to the answer as it passes."""

from __future__ import annotations

import base64
import json
import re
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import httpx2

from .._errors import BudgetError, summary
from .._support import log
from .exchange import Exchange
from .overflows import parse_overflow
from .usage import input_tokens_of

if TYPE_CHECKING:
    from .guard import Guard

#: Sends a body, or with `None` the request as it came. It gives the answer and its response.
Send = Callable[[Any], tuple[Any, httpx2.Response]]
AsyncSend = Callable[[Any], Awaitable[tuple[Any, httpx2.Response]]]

# A server-sent event's data, or the payload of one of Bedrock's.
_EVENT = re.compile(rb'data: ?(\{.*\})\r?\n|"bytes":"([\w+/=]+)"')
_LONGEST_EVENT = 1 << 23


def send_guarded(guard: Guard, body: Mapping[str, Any], endpoint: str, send: Send) -> Any:
    exchange = None
    while True:
        try:
            exchange = exchange or guard._exchange(body, endpoint)
            fitted = guard._next_request(exchange)
        except (TypeError, ValueError) as error:
            _pass_on_or_raise(error)
            return send(None)[0]
        answer, response = send(fitted)
        if not _is_stream(response):
            response.read()
        if not _must_send_again(exchange, response):
            return answer


async def asend_guarded(
    guard: Guard, body: Mapping[str, Any], endpoint: str, send: AsyncSend
) -> Any:
    exchange = None
    while True:
        try:
            exchange = exchange or await guard._aexchange(body, endpoint)
            fitted = await guard._anext_request(exchange)
        except (TypeError, ValueError) as error:
            _pass_on_or_raise(error)
            return (await send(None))[0]
        answer, response = await send(fitted)
        if not _is_stream(response):
            await response.aread()
        if not _must_send_again(exchange, response):
            return answer


def _pass_on_or_raise(error: Exception) -> None:
    """A request that we can't read may still be one that the provider takes, so it is the judge."""
    if isinstance(error, BudgetError):
        raise error
    log.warn("A request is sent as it is, since it could not be fitted: %s", summary(error))


def _is_stream(response: httpx2.Response) -> bool:
    return response.is_success and "stream" in response.headers.get("content-type", "")


def _must_send_again(exchange: Exchange, response: httpx2.Response) -> bool:
    if _is_stream(response):
        listener = _Listener(exchange, response)
        if response.is_closed:
            listener.hear(response.content)
        else:
            response.stream = listener
        return False
    try:
        body = response.json()
    except ValueError:
        body = response.text
    if response.is_success:
        exchange.answered(input_tokens_of(body))
        return False
    overflow = parse_overflow({"status": response.status_code, "body": body})
    if overflow:
        # Both SDKs obey this header. They would otherwise repeat an overflow that came as a 500.
        response.headers["x-should-retry"] = "false"
    return exchange.refused(overflow)


class _Listener(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """Passes a stream on unchanged, and hears of its usage or its overflow."""

    def __init__(self, exchange: Exchange, response: httpx2.Response) -> None:
        self._exchange = exchange
        self._stream: Any = response.stream
        self._unread = b""
        self._is_done = False
        is_packed = response.headers.get("content-encoding") in ("gzip", "deflate")
        self._unpack = zlib.decompressobj(47).decompress if is_packed else bytes

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            self.hear(chunk)
            yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self.hear(chunk)
            yield chunk

    def close(self) -> None:
        self._stream.close()

    async def aclose(self) -> None:
        await self._stream.aclose()

    def hear(self, chunk: bytes) -> None:
        if self._is_done:
            return
        with suppress(zlib.error):
            self._unread += self._unpack(chunk)
        end = 0
        for found in _EVENT.finditer(self._unread):
            end = found.end()
            with suppress(ValueError):
                self._hear_event(found[1] or base64.b64decode(found[2]))
        self._unread = self._unread[end:][-_LONGEST_EVENT:]
        # Bedrock's errors are frames with no payload of that form.
        if b":exception-type" in self._unread and b"}" in self._unread:
            self._hear_error(self._unread.partition(b":exception-type")[2])

    def _hear_event(self, data: bytes) -> None:
        if self._is_done or not (b'"usage"' in data or b'"error"' in data):
            return
        event = json.loads(data)
        error = event.get("error") or (event.get("response") or {}).get("error")
        if error or event.get("type") == "error":
            self._hear_error(error or {key: event.get(key) for key in ("code", "message")})
        elif tokens := input_tokens_of(event):
            self._exchange.answered(tokens)

    def _hear_error(self, error: Any) -> None:
        if overflow := parse_overflow(error):
            self._is_done = True
            self._exchange.refused(overflow, is_final=True)
