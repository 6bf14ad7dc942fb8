"""Guards the clients of openai, anthropic and ollama.

That needs two private names, which the tests pin: `_client`, the HTTP client of openai's and
ollama's, and on Bedrock openai's `_prepare_request`, which signs a body.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from .._chat.formats.anthropic import BINDING_BETA
from .._chat.formats.ollama import NEVER_TRUNCATE
from . import servers
from .exchange import GuardState
from .http import Route, apost_guarded, post_guarded
from .httpx_client import ChatApi, guarded


def wrapped(state: GuardState, client: Any) -> Any:
    packages = {cls.__module__.partition(".")[0] for cls in type(client).__mro__}
    if "openai" in packages and hasattr(client, "chat") and hasattr(client, "copy"):
        return _with_guarded_copies(state, client, _openai)
    if "anthropic" in packages and hasattr(client, "messages"):
        return _with_guarded_copies(state, client, _anthropic)
    if "ollama" in packages and hasattr(client, "chat"):
        clone, api = copy.copy(client), ChatApi(("/api/chat",), NEVER_TRUNCATE, is_ollama=True)
        clone._client = guarded(state, client._client, api)
        return clone
    raise TypeError(
        f"wrap takes a client of openai, anthropic or ollama, not {type(client).__name__}. "
        "For any other, use guard.call(send, **request)."
    )


def _with_guarded_copies(state: GuardState, client: Any, wrap: Callable[..., Any]) -> Any:
    """`with_options` may change the server, the key or the HTTP client, so it wraps anew."""

    def with_options(**options: Any) -> Any:
        if isinstance(listed := options.get("middleware"), (list, tuple)):
            options["middleware"] = [m for m in listed if getattr(m, "state", None) is not state]
        return _with_guarded_copies(state, client.copy(**options), wrap)

    clone = wrap(state, client)
    clone.copy = clone.with_options = with_options
    return clone


def _openai(state: GuardState, client: Any) -> Any:
    """It has no middleware, so it gets an HTTP client that wraps its own."""
    import openai

    # Before 3, it retries whatever an HTTP client raises, and then reports a connection error.
    if int(openai.__version__.partition(".")[0]) < 3:
        raise TypeError(
            f"wrap needs openai 3 or later, not {openai.__version__}. Upgrade it, or use "
            "guard.call(client.chat.completions.create, **request)."
        )
    api = ChatApi(("/chat/completions", "/responses"), {}, client._prepare_request)
    return client.copy(http_client=guarded(state, client._client, api))


def _anthropic(state: GuardState, client: Any) -> Any:
    """Its middleware runs before a body is signed."""
    import anthropic

    if not hasattr(client, "with_middleware"):
        raise TypeError(
            f"wrap needs anthropic 0.108 or later, not {anthropic.__version__}. Upgrade it, or use "
            "guard.call(client.messages.create, **request)."
        )
    # Foundry refuses the beta for thinking, and Bedrock and Vertex each carry it their own way.
    takes_beta = type(client) in (anthropic.Anthropic, anthropic.AsyncAnthropic)
    middleware = type("GuardMiddleware", (_Middleware, anthropic.Middleware), {})
    return client.with_middleware(middleware(state, servers.of_client(client), takes_beta))


class _Middleware:
    def __init__(self, state: GuardState, server: str, takes_beta: bool) -> None:
        self.state = state
        self._server = server
        self._takes_beta = takes_beta

    def handle(self, request: Any, call_next: Any) -> Any:
        if (body := _chat_body(request)) is None:
            return call_next(request)

        def post(fitted: Any) -> Any:
            answer = call_next(_with_body(request, body, fitted))
            return answer, answer.http_response

        return post_guarded(self.state, body, self._route(request, post))

    async def handle_async(self, request: Any, call_next: Any) -> Any:
        if (body := _chat_body(request)) is None:
            return await call_next(request)

        async def post(fitted: Any) -> Any:
            answer = await call_next(_with_body(request, body, fitted))
            return answer, answer.http_response

        return await apost_guarded(self.state, body, self._route(request, post))

    def _route(self, request: Any, post: Callable[[Any], Any]) -> Route:
        server = servers.of_http(self._server, request.headers)
        return Route(server, post, sets_headers=self._takes_beta)


def _chat_body(request: Any) -> dict[str, Any] | None:
    path = request.url.partition("?")[0]
    is_chat = request.method.upper() == "POST" and path.endswith("/v1/messages")
    return {**request.json, **(request.options.extra_json or {})} if is_chat else None


def _with_body(request: Any, body: dict[str, Any], fitted: Any) -> Any:
    if fitted is None:
        return request
    headers = dict(request.headers)
    if "block_binding" in (fitted.get("thinking") or ()) and fitted["thinking"] != body.get(
        "thinking"
    ):
        key = next((key for key in headers if key.lower() == "anthropic-beta"), "anthropic-beta")
        headers[key] = ",".join(filter(None, (headers.get(key), BINDING_BETA)))
    new = request.copy(body=fitted, headers=headers)
    new.options.extra_json = None  # It is in the body now.
    return new
