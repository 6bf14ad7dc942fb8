"""What the clients' wrappers share: sending over HTTP, and reading the answer as it passes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .._chat.formats.reading import input_tokens_of
from .._errors import MalformedMessageError, summary
from .._support import log
from . import loop
from .event_streams import is_stream, watched
from .exchange import Exchange, GuardState
from .overflows import overflow_in
from .provider_errors import ProviderError, RefusedError, read_error

# The `system_fingerprint` of Ollama's OpenAI-compatible endpoint.
_FROM_OLLAMA = b'"fp_ollama"'
_CUT = ProviderError(message="prompt is too long")


class Route(NamedTuple):
    """Where a request goes. For an async client, the two functions are async."""

    #: A name from `servers`.
    server: str
    #: Sends a body, or with `None` the request as it came. It gives the SDK's answer, and the
    #: response of httpx or httpx2 that is in it.
    post: Callable[[Any], Any]
    #: Asks an Ollama server for the model's window.
    ask_for_window: Callable[[], Any] | None = None
    #: Whether the server is known to be Ollama before it answers.
    is_ollama: bool = False
    sets_headers: bool = False


def post_guarded(state: GuardState, body: Mapping[str, Any], route: Route) -> Any:
    if (exchange := _planned(state, body, route)) is None:
        return route.post(None)[0]
    if route.is_ollama and route.ask_for_window and exchange.may_ask_for_window:
        exchange.take_window(route.ask_for_window())
        exchange.plan()

    def send(fitted: Any) -> Any:
        answer, response = route.post(fitted)
        if not is_stream(response) or watched(exchange, response).start():
            response.read()
        if route.ask_for_window and _may_have_cut(response) and exchange.may_ask_for_window:
            exchange.take_window(route.ask_for_window())
        if error := _error_in(exchange, response):
            response.read()
            raise RefusedError(answer, error)
        return answer

    return loop.send_fitted(exchange, send)


async def apost_guarded(state: GuardState, body: Mapping[str, Any], route: Route) -> Any:
    if (exchange := await loop.in_thread(_planned, state, body, route)) is None:
        return (await route.post(None))[0]
    if route.is_ollama and route.ask_for_window and exchange.may_ask_for_window:
        exchange.take_window(await route.ask_for_window())
        await loop.in_thread(exchange.plan)

    async def send(fitted: Any) -> Any:
        answer, response = await route.post(fitted)
        if not is_stream(response) or await watched(exchange, response).astart():
            await response.aread()
        if route.ask_for_window and _may_have_cut(response) and exchange.may_ask_for_window:
            exchange.take_window(await route.ask_for_window())
        if error := _error_in(exchange, response):
            await response.aread()
            raise RefusedError(answer, error)
        return answer

    return await loop.asend_fitted(exchange, send)


def _planned(state: GuardState, body: Mapping[str, Any], route: Route) -> Exchange | None:
    """`None` for a request that we can't read, which may still be one that the provider takes."""
    try:
        exchange = Exchange(state, body, route.server, sets_headers=route.sets_headers)
        exchange.plan()
    except MalformedMessageError as error:
        log.warn("A request is sent as it is, since it could not be fitted: %s", summary(error))
        return None
    return exchange


def _may_have_cut(response: Any) -> bool:
    return _FROM_OLLAMA in (response.stream.first if is_stream(response) else response.content)


def _error_in(exchange: Exchange, response: Any) -> ProviderError | None:
    """If there is none, the exchange is told of the success, or will be when the stream ends."""
    if is_stream(response):
        if _may_have_cut(response) and exchange.was_cut(None):
            response.stream.ignore()
            return _CUT
        error: ProviderError | None = response.stream.early_overflow
        return error
    try:
        body = response.json()
    except ValueError:
        body = response.text
    if response.is_success:
        if _may_have_cut(response) and exchange.was_cut(input_tokens_of(body)):
            return _CUT
        exchange.succeeded(input_tokens_of(body))
        return None
    if overflow_in(error := read_error(body, response.status_code)):
        # The SDKs obey this header. They would otherwise repeat an overflow that came as a 500.
        response.headers["x-should-retry"] = "false"
    return error
