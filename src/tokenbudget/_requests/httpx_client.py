"""An HTTP client that sends chat requests through a guard, for SDKs that have no middleware."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from .._shorten.json.json_values import escape_surrogates
from .event_streams import http_library_of
from .exchange import GuardState
from .http import apost_guarded, post_guarded


class ChatApi(NamedTuple):
    #: How the paths of its chat requests end.
    paths: tuple[str, ...]
    #: Keys that each of them gets, unless it has its own.
    defaults: Mapping[str, Any]
    #: Signs a request whose body has changed. It is async for an async client.
    sign: Callable[[Any], Any] | None = None


def guarded(state: GuardState, inner: Any, api: ChatApi) -> Any:
    """It builds and sends through `inner`, so all of that client's settings hold."""
    http = http_library_of(inner)
    is_async = isinstance(inner, http.AsyncClient)
    transport = http.AsyncBaseTransport() if is_async else http.BaseTransport()
    client = _client_class(http, is_async)(
        transport=transport, timeout=inner.timeout, trust_env=False
    )
    client.state, client.inner, client.api = state, inner, api
    return client


@cache
def _client_class(http: ModuleType, is_async: bool) -> Any:
    bases = (_AsyncClient, http.AsyncClient) if is_async else (_SyncClient, http.Client)
    return type("GuardedClient", bases, {})


class _Client:
    state: GuardState
    inner: Any
    api: ChatApi

    def build_request(self, *args: Any, **kwargs: Any) -> Any:
        return self.inner.build_request(*args, **kwargs)

    @property
    def is_closed(self) -> bool:
        return bool(self.inner.is_closed)

    def _chat_body(self, request: Any) -> Any:
        is_chat = request.method == "POST" and request.url.path.endswith(self.api.paths)
        return json.loads(request.content) if is_chat else None

    def _with_body(self, request: Any, body: Any, fitted: Any) -> tuple[Any, Any]:
        """The request to send, and the function to sign it if it has lost its signature."""
        if fitted is None or (fitted := {**self.api.defaults, **fitted}) == body:
            return request, None
        headers = request.headers.copy()
        del headers["content-length"]
        if is_signed := headers.get("authorization", "").startswith("AWS4"):
            del headers["authorization"]
        content = escape_surrogates(json.dumps(fitted, ensure_ascii=False)).encode()
        new = type(request)(
            "POST", request.url, headers=headers, content=content, extensions=request.extensions
        )
        return new, self.api.sign if is_signed else None


class _SyncClient(_Client):
    def send(self, request: Any, **options: Any) -> Any:
        if (body := self._chat_body(request)) is None:
            return self.inner.send(request, **options)

        def post(fitted: Any) -> Any:
            new, sign = self._with_body(request, body, fitted)
            if sign:
                sign(new)
            response = self.inner.send(new, **options)
            return response, response

        return post_guarded(self.state, body, _endpoint(request), post)

    def close(self) -> None:
        self.inner.close()


class _AsyncClient(_Client):
    async def send(self, request: Any, **options: Any) -> Any:
        if (body := self._chat_body(request)) is None:
            return await self.inner.send(request, **options)

        async def post(fitted: Any) -> Any:
            new, sign = self._with_body(request, body, fitted)
            if sign:
                await sign(new)
            response = await self.inner.send(new, **options)
            return response, response

        return await apost_guarded(self.state, body, _endpoint(request), post)

    async def aclose(self) -> None:
        await self.inner.aclose()


def _endpoint(request: Any) -> str:
    return str(request.url.copy_with(query=None))
