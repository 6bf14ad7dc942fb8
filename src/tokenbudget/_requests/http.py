"""What the clients' wrappers share: sending over HTTP, and reading the answer as it passes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from .._chat.formats.reading import input_tokens_of
from .._errors import MalformedMessageError, summary
from .._support import log
from . import loop
from .event_streams import watched
from .exchange import Exchange, GuardState
from .overflows import overflow_in
from .provider_errors import RefusedError, read_error

#: Sends a body, or with `None` the request as it came. It gives the SDK's answer, and the response
#: of httpx or httpx2 that is in it.
Post = Callable[[Any], tuple[Any, Any]]
AsyncPost = Callable[[Any], Awaitable[tuple[Any, Any]]]


def post_guarded(
    state: GuardState,
    body: Mapping[str, Any],
    endpoint: str,
    post: Post,
    sets_headers: bool = False,
) -> Any:
    if (exchange := _planned(state, body, endpoint, sets_headers)) is None:
        return post(None)[0]

    def send(fitted: Any) -> Any:
        answer, response = post(fitted)
        if not _is_stream(response) or watched(exchange, response).start():
            response.read()
        return _checked(exchange, answer, response)

    try:
        return loop.send_fitted(exchange, send)
    except RefusedError as refused:
        return refused.answer


async def apost_guarded(
    state: GuardState,
    body: Mapping[str, Any],
    endpoint: str,
    post: AsyncPost,
    sets_headers: bool = False,
) -> Any:
    if (exchange := await loop.in_thread(_planned, state, body, endpoint, sets_headers)) is None:
        return (await post(None))[0]

    async def send(fitted: Any) -> Any:
        answer, response = await post(fitted)
        if not _is_stream(response) or await watched(exchange, response).astart():
            await response.aread()
        return _checked(exchange, answer, response)

    try:
        return await loop.asend_fitted(exchange, send)
    except RefusedError as refused:
        return refused.answer


def _planned(
    state: GuardState, body: Mapping[str, Any], endpoint: str, sets_headers: bool
) -> Exchange | None:
    """`None` for a request that we can't read, which may still be one that the provider takes."""
    try:
        exchange = Exchange(state, body, endpoint, sets_headers=sets_headers)
        exchange.plan()
    except MalformedMessageError as error:
        log.warn("A request is sent as it is, since it could not be fitted: %s", summary(error))
        return None
    return exchange


def _is_stream(response: Any) -> bool:
    kind = response.headers.get("content-type", "")
    return bool(response.is_success and ("stream" in kind or "ndjson" in kind))


def _checked(exchange: Exchange, answer: Any, response: Any) -> Any:
    if _is_stream(response):
        if error := response.stream.early_overflow:
            raise RefusedError(answer, error)
        return answer
    try:
        body = response.json()
    except ValueError:
        body = response.text
    if response.is_success:
        exchange.succeeded(input_tokens_of(body))
        return answer
    if overflow_in(error := read_error(body, response.status_code)):
        # The SDKs obey this header. They would otherwise repeat an overflow that came as a 500.
        response.headers["x-should-retry"] = "false"
    raise RefusedError(answer, error)
