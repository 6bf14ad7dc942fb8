"""An HTTP client that sends chat requests through a guard, for SDKs that have no middleware."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from .._shorten.json.json_values import escape_surrogates
from .._support import log
from . import servers
from .event_streams import http_library_of
from .exchange import GuardState
from .http import Route, apost_guarded, post_guarded


class ChatApi(NamedTuple):
    #: How the paths of its chat requests end.
    paths: tuple[str, ...]
    #: Keys that each of them gets, unless it has its own.
    defaults: Mapping[str, Any]
    #: Signs a request whose body has changed. It is async for an async client.
    sign: Callable[[Any], Any] | None = None
    is_ollama: bool = False


# These take one text, of which a guard can't tell what may go.
_PLAIN_PROMPTS = ("/completions", "/api/generate")


def guarded(state: GuardState, inner: Any, api: ChatApi) -> Any:
    """An HTTP client that guards chats. It sends through `inner`, so that client's settings
    hold."""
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
        if not is_chat and request.url.path.endswith(_PLAIN_PROMPTS) and request.method == "POST":
            log.warn("A plain prompt is sent as it is. Use the chat API, or condense the prompt.")
        return json.loads(request.content) if is_chat else None

    def _route(self, request: Any, post: Callable[[Any], Any], ask: Callable[[], Any]) -> Route:
        server = servers.of_http(request.url.copy_with(query=None), request.headers)
        return Route(server, post, ask, self.api.is_ollama)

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

        def ask() -> int | None:
            inquiry = Inquiry(request, body, loads=self.api.is_ollama)
            with suppress(http_library_of(self.inner).HTTPError):
                for question in inquiry.questions():
                    inquiry.hear(self.inner.send(question))
            return inquiry.window

        return post_guarded(self.state, body, self._route(request, post, ask))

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

        async def ask() -> int | None:
            inquiry = Inquiry(request, body, loads=self.api.is_ollama)
            with suppress(http_library_of(self.inner).HTTPError):
                for question in inquiry.questions():
                    inquiry.hear(await self.inner.send(question))
            return inquiry.window

        return await apost_guarded(self.state, body, self._route(request, post, ask))

    async def aclose(self) -> None:
        await self.inner.aclose()


class Inquiry:
    """The caller sends each of the `questions` with the client of `chat`, the chat request, and
    passes the response to `hear`. With `loads`, the model is loaded first, as that chat would."""

    def __init__(self, chat: Any, body: Mapping[str, Any], *, loads: bool) -> None:
        self._chat, self._body, self._loads = chat, body, loads
        self._is_ollama = False
        self.window: int | None = None

    def questions(self) -> Iterator[Any]:
        yield self._request("GET", "ps", None)
        if self._loads and self._is_ollama:
            load = {key: self._body[key] for key in ("model", "options") if key in self._body}
            yield self._request("POST", "chat", load | {"messages": [], "stream": False})
            yield self._request("GET", "ps", None)

    def _request(self, method: str, name: str, json: Any) -> Any:
        chat = self._chat
        root = re.sub(r"/(?:v1/[\w/]+|api/chat)$", "", chat.url.path)
        headers = {k: v for k, v in chat.headers.items() if not k.lower().startswith("content-")}
        url = chat.url.copy_with(path=f"{root}/api/{name}")
        return type(chat)(method, url, headers=headers, json=json, extensions=chat.extensions)

    def hear(self, response: Any) -> None:
        name = str(self._body.get("model")).lower()
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # It is another server.
            for model in response.json()["models"]:
                if model["name"].lower() in (name, f"{name}:latest"):
                    self.window = int(model["context_length"])
            self._is_ollama = True
