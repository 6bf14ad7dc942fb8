"""Passes an HTTP stream on unchanged, and reads its usage or its overflow on the way."""

from __future__ import annotations

import base64
import json
import re
import sys
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any

from .._chat.formats.reading import input_tokens_of
from .exchange import Exchange
from .overflows import overflow_in
from .provider_errors import ProviderError, read_error

# A server-sent event's data, a line of Ollama's, or the payload of one of Bedrock's frames.
_EVENT = re.compile(rb'(?m)(?:data: ?|^)(\{.*\})\r?\n|"bytes":"([\w+/=]+)"')
_LONGEST_EVENT = 1 << 23
#: The events that Responses sends before it has read the prompt. An overflow may follow them.
PREAMBLE = ("response.created", "response.queued", "response.in_progress")
_PREAMBLE = re.compile("|".join(f'"type": ?"{kind}"' for kind in PREAMBLE).encode())
_STARTS_OF_RESPONSES = (b"event: response.", b'data: {"type":"resp', b'data: {"type": "resp')


def http_library_of(thing: object) -> ModuleType:
    """httpx or httpx2, whose classes don't mix."""
    packages = (cls.__module__.partition(".")[0] for cls in type(thing).__mro__)
    return sys.modules[next(name for name in packages if name in ("httpx", "httpx2"))]


def is_stream(response: Any) -> bool:
    kind = response.headers.get("content-type", "")
    return bool(response.is_success and ("stream" in kind or "ndjson" in kind))


def watched(exchange: Exchange, response: Any) -> _StreamWatcher:
    watcher = _watcher_class(http_library_of(response))(exchange, response)
    response.stream = watcher
    return watcher


@cache
def _watcher_class(http: ModuleType) -> type[_StreamWatcher]:
    return type("Listener", (_StreamWatcher, http.SyncByteStream, http.AsyncByteStream), {})


class _StreamWatcher:
    def __init__(self, exchange: Exchange, response: Any) -> None:
        self._exchange = exchange
        self._stream = response.stream
        self._is_read = response.is_closed
        #: What was read before the stream was handed on.
        self.first = response.content if self._is_read else b""
        self._chunks: Any = None
        self._unread = b""
        self._events = 0
        self._has_preamble = False
        self._is_done = False
        is_packed = response.headers.get("content-encoding") in ("gzip", "deflate")
        self._unpack = (
            zlib.decompressobj(47).decompress if is_packed and not self._is_read else bytes
        )
        #: An overflow that is the first event, so that the request can still be sent again.
        self.early_overflow: ProviderError | None = None

    def start(self) -> bool:
        """Reads up to the first event of the answer, and says whether that is an overflow."""
        self._read_chunk(self.first, is_first=True)
        if not self._is_read:
            self._chunks = iter(self._stream)
            while self._is_opening and (chunk := next(self._chunks, None)) is not None:
                self.first += chunk
                self._read_chunk(chunk, is_first=True)
        return self.early_overflow is not None

    async def astart(self) -> bool:
        self._read_chunk(self.first, is_first=True)
        if not self._is_read:
            self._chunks = aiter(self._stream)
            while self._is_opening and (chunk := await anext(self._chunks, None)) is not None:
                self.first += chunk
                self._read_chunk(chunk, is_first=True)
        return self.early_overflow is not None

    @property
    def _is_opening(self) -> bool:
        if self._is_done or self._events:
            return False
        start = self._unread.lstrip()
        return self._has_preamble or any(
            start.startswith(each) or each.startswith(start) for each in _STARTS_OF_RESPONSES
        )

    def __iter__(self) -> Iterator[bytes]:
        yield self.first
        for chunk in self._chunks:
            self._read_chunk(chunk)
            yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self.first
        async for chunk in self._chunks:
            self._read_chunk(chunk)
            yield chunk

    def close(self) -> None:
        self._succeed(None)  # httpx also closes a stream that has been read to its end.
        self._stream.close()

    async def aclose(self) -> None:
        self._succeed(None)
        await self._stream.aclose()

    def _read_chunk(self, chunk: bytes, *, is_first: bool = False) -> None:
        if self._is_done:
            return
        with suppress(zlib.error):
            self._unread += self._unpack(chunk)
        end = 0
        for found in _EVENT.finditer(self._unread):
            end = found.end()
            if not self._events and _PREAMBLE.search(found[0]):
                self._has_preamble = True
                continue
            with suppress(ValueError):
                self._read_event(found[1] or base64.b64decode(found[2]), is_first)
            self._events += 1
        self._unread = self._unread[end:][-_LONGEST_EVENT:]
        # Bedrock's errors are frames with no payload of that form.
        if b":exception-type" in self._unread and b"}" in self._unread:
            self._fail(read_error(self._unread.partition(b":exception-type")[2]), is_first)

    def _read_event(self, data: bytes, is_first: bool) -> None:
        if self._is_done or not re.search(rb'"(?:usage|error|prompt_eval_count)"', data):
            return
        event = json.loads(data)
        error = event.get("error") or (event.get("response") or {}).get("error")
        if error or event.get("type") == "error":
            self._fail(read_error(error or event), is_first)
        elif tokens := input_tokens_of(event):
            self._succeed(tokens)

    def ignore(self) -> None:
        """The answer is to a prompt that was cut, so nothing is learned from it."""
        self._is_done = True

    def _succeed(self, input_tokens: int | None) -> None:
        if not self._is_done:
            self._is_done = True
            self._exchange.succeeded(input_tokens)

    def _fail(self, error: ProviderError, is_first: bool) -> None:
        self._is_done = True
        if is_first and not self._events and overflow_in(error):
            self.early_overflow = error
        else:
            self._exchange.failed_midway(error)
