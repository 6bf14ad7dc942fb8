"""Guards an `openai` client. It has no middleware, so it gets an HTTP client that wraps its own.

That needs two of the SDK's private names, which the tests pin: `_client`, its HTTP client, and on
Bedrock `_prepare_request`, which signs a body.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import httpx2

from .._shorten.json.json_values import escape_surrogates
from .http import asend_guarded, send_guarded

if TYPE_CHECKING:
    from .guard import Guard

_CHAT_PATHS = ("/chat/completions", "/responses")


def wrapped(guard: Guard, client: Any) -> Any:
    is_async = isinstance(client._client, httpx2.AsyncClient)
    return client.copy(http_client=(_AsyncClient if is_async else _SyncClient)(guard, client))


class _Guarded:
    """Builds and sends through the client's own HTTP client, so all its settings hold."""

    def __init__(self, guard: Guard, client: Any) -> None:
        self._guard = guard
        self._sdk = client
        self._inner = client._client

    def build_request(self, *args: Any, **kwargs: Any) -> Any:
        return self._inner.build_request(*args, **kwargs)

    @property
    def is_closed(self) -> bool:
        return bool(self._inner.is_closed)


class _SyncClient(_Guarded, httpx2.Client):
    def __init__(self, guard: Guard, client: Any) -> None:
        httpx2.Client.__init__(
            self, transport=httpx2.BaseTransport(), timeout=client.timeout, trust_env=False
        )
        _Guarded.__init__(self, guard, client)

    def send(self, request: httpx2.Request, **options: Any) -> Any:
        if (body := _chat_body(request)) is None:
            return self._inner.send(request, **options)

        def send(fitted: Any) -> Any:
            new, needs_signing = _with_body(request, body, fitted)
            if needs_signing:
                self._sdk._prepare_request(new)
            response = self._inner.send(new, **options)
            return response, response

        return send_guarded(self._guard, body, _endpoint(request), send)

    def close(self) -> None:
        self._inner.close()


class _AsyncClient(_Guarded, httpx2.AsyncClient):
    def __init__(self, guard: Guard, client: Any) -> None:
        transport = httpx2.AsyncBaseTransport()
        httpx2.AsyncClient.__init__(
            self, transport=transport, timeout=client.timeout, trust_env=False
        )
        _Guarded.__init__(self, guard, client)

    async def send(self, request: httpx2.Request, **options: Any) -> Any:
        if (body := _chat_body(request)) is None:
            return await self._inner.send(request, **options)

        async def send(fitted: Any) -> Any:
            new, needs_signing = _with_body(request, body, fitted)
            if needs_signing:
                await self._sdk._prepare_request(new)
            response = await self._inner.send(new, **options)
            return response, response

        return await asend_guarded(self._guard, body, _endpoint(request), send)

    async def aclose(self) -> None:
        await self._inner.aclose()


def _chat_body(request: httpx2.Request) -> Any:
    is_chat = request.method == "POST" and request.url.path.endswith(_CHAT_PATHS)
    return json.loads(request.content) if is_chat else None


def _endpoint(request: httpx2.Request) -> str:
    return str(request.url.copy_with(query=None))


def _with_body(request: httpx2.Request, body: Any, fitted: Any) -> tuple[httpx2.Request, bool]:
    """The request to send, and whether it has lost a signature of its old body."""
    if fitted is None or fitted == body:
        return request, False
    headers = request.headers.copy()
    del headers["content-length"]
    if is_signed := headers.get("authorization", "").startswith("AWS4"):
        del headers["authorization"]
    content = escape_surrogates(json.dumps(fitted, ensure_ascii=False)).encode()
    new = httpx2.Request(
        "POST", request.url, headers=headers, content=content, extensions=request.extensions
    )
    return new, is_signed
