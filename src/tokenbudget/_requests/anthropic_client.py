"""Guards an `anthropic` client through its middleware, which runs before a body is signed."""

from __future__ import annotations

from typing import Any

import anthropic

from .._chat.formats.anthropic import BINDING_BETA
from .exchange import GuardState
from .http import apost_guarded, post_guarded


def wrapped(state: GuardState, client: Any) -> Any:
    if not hasattr(client, "with_middleware"):
        raise TypeError(
            f"wrap needs anthropic 0.108 or later, not {anthropic.__version__}. Upgrade it, or use "
            "guard.call(client.messages.create, **request)."
        )
    # Foundry doesn't take the beta for thinking, and Bedrock and Vertex each carry it their own
    # way.
    takes_beta = type(client) in (anthropic.Anthropic, anthropic.AsyncAnthropic)
    middleware = type("GuardMiddleware", (_Guarding, anthropic.Middleware), {})
    return client.with_middleware(middleware(state, str(client.base_url), takes_beta))


class _Guarding:
    def __init__(self, state: GuardState, endpoint: str, takes_beta: bool) -> None:
        self._state = state
        self._endpoint = endpoint
        self._takes_beta = takes_beta

    def handle(self, request: Any, call_next: Any) -> Any:
        if (body := _chat_body(request)) is None:
            return call_next(request)

        def post(fitted: Any) -> Any:
            answer = call_next(_with_body(request, body, fitted))
            return answer, answer.http_response

        return post_guarded(self._state, body, self._endpoint, post, self._takes_beta)

    async def handle_async(self, request: Any, call_next: Any) -> Any:
        if (body := _chat_body(request)) is None:
            return await call_next(request)

        async def post(fitted: Any) -> Any:
            answer = await call_next(_with_body(request, body, fitted))
            return answer, answer.http_response

        return await apost_guarded(self._state, body, self._endpoint, post, self._takes_beta)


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
