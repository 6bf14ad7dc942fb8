"""Guards an `anthropic` client through its middleware, which runs before a body is signed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from anthropic import Middleware

from .http import asend_guarded, send_guarded

if TYPE_CHECKING:
    from .guard import Guard


def wrapped(guard: Guard, client: Any) -> Any:
    return client.with_middleware(_Guarding(guard, str(client.base_url)))


class _Guarding(Middleware):
    def __init__(self, guard: Guard, endpoint: str) -> None:
        self._guard = guard
        self._endpoint = endpoint

    def handle(self, request: Any, call_next: Any) -> Any:
        if not _is_chat(request):
            return call_next(request)

        def send(fitted: Any) -> Any:
            answer = call_next(_with_body(request, fitted))
            return answer, answer.http_response

        return send_guarded(self._guard, _arguments(request), self._endpoint, send)

    async def handle_async(self, request: Any, call_next: Any) -> Any:
        if not _is_chat(request):
            return await call_next(request)

        async def send(fitted: Any) -> Any:
            answer = await call_next(_with_body(request, fitted))
            return answer, answer.http_response

        return await asend_guarded(self._guard, _arguments(request), self._endpoint, send)


def _is_chat(request: Any) -> bool:
    return bool(request.method.upper() == "POST" and request.path.endswith("/v1/messages"))


def _arguments(request: Any) -> dict[str, Any]:
    """The body, with the headers that can change the window."""
    return {**request.json, **(request.options.extra_json or {}), "extra_headers": request.headers}


def _with_body(request: Any, fitted: Any) -> Any:
    if fitted is None:
        return request
    new = request.copy(body={key: value for key, value in fitted.items() if key != "extra_headers"})
    new.options.extra_json = None  # It is in the body now.
    return new
