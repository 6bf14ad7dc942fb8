"""The guard: its settings, and the loop that sends a request until it is not an overflow."""

from __future__ import annotations

import inspect
import logging
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from .._chat.sizes import RequestFit
from .._chat.trimming.options import TrimOptions
from .._engines.sources import Named
from .._models.models import UNKNOWN
from .._options import MAX_RUN_CHARS, check_options
from .._support import checks
from .._tokenizer import TextTokenizer, shared
from .exchange import Exchange
from .learning import Knowledge, Recent
from .overflows import parse_overflow
from .summaries import Summary
from .usage import input_tokens_of

T = TypeVar("T")

_MODELS, _SUMMARIES = 256, 1024
_is_summarising = ContextVar("tokenbudget_is_summarising", default=False)


class Settings:
    """A guard's checked arguments, and all that it has learned."""

    def __init__(
        self,
        max_input_tokens: int | None,
        retries: int,
        summarize: Any,
        on_fit: Any,
        options: dict[str, Any],
    ) -> None:
        self.max_input_tokens = checks.optional_integer(max_input_tokens, "max_input_tokens")
        self.retries = checks.integer(retries, "retries", 0)
        self.summarize = checks.function(summarize, "summarize")
        self.on_fit = checks.function(on_fit, "on_fit")
        self.tokenizer = options.pop("tokenizer", None)
        if not isinstance(self.tokenizer, (str, os.PathLike, TextTokenizer, type(None))):
            raise checks.wrong_type("tokenizer", "a name or a TextTokenizer", self.tokenizer)
        window = options.pop("context_window", None)
        self.context_window = checks.optional_integer(window, "context_window", 1)
        self.chooses_steps = "step_tokens" not in options
        self.options_for = TrimOptions(**options).for_history_of
        self.models: Recent[Knowledge] = Recent(_MODELS)
        self.summaries: Recent[Summary] = Recent(_SUMMARIES)

    def summarises(self) -> bool:
        """A request that `summarize` itself makes is fitted, but never summarised."""
        return self.summarize is not None and not _is_summarising.get()

    @staticmethod
    def stand_in() -> TextTokenizer:
        options = check_options(None, False, False, MAX_RUN_CHARS, None)
        return shared(Named("bundled", UNKNOWN.vocabulary), UNKNOWN.name, options)


class Guard:
    """Sends requests that fit, learns from the answers, and recovers from an overflow.

    It is safe to share among threads and tasks, and makes no network call of its own.

    Args:
        max_input_tokens: The budget. By default it follows the model's window, once that is known.
        retries: How many times a request is sent again after an overflow.
        summarize: Takes a transcript of what was dropped and a number of tokens, and returns the
            summary to send in its place.
        on_fit: Is given each attempt's `RequestFit`.
        options: As in `fit_request`. Without `step_tokens`, the cut moves in steps of about a
            quarter of the budget.
    """

    def __init__(
        self,
        max_input_tokens: int | None = None,
        *,
        retries: int = 3,
        summarize: Callable[[str, int], str | Awaitable[str]] | None = None,
        on_fit: Callable[[RequestFit], object] | None = None,
        **options: Any,
    ) -> None:
        self._settings = Settings(max_input_tokens, retries, summarize, on_fit, options)

    def call(self, send: Callable[..., T], /, **request: Any) -> T:
        """`send(**fitted)`, where `fitted` is a copy of the request that fits."""
        return self._run(self._exchange(request), lambda fitted: send(**fitted))

    async def acall(self, send: Callable[..., Awaitable[T]], /, **request: Any) -> T:
        """`call` for an async `send`. The fitting runs in a thread."""
        return await self._arun(await self._aexchange(request), lambda fitted: send(**fitted))

    def wrap(self, client: T) -> T:
        """A copy of an `openai` or `anthropic` client, whose chat requests go through this."""
        packages = {cls.__module__.partition(".")[0] for cls in type(client).__mro__}
        if "openai" in packages and hasattr(client, "copy") and hasattr(client, "chat"):
            from .openai_client import wrapped
        elif "anthropic" in packages and hasattr(client, "with_middleware"):
            from .anthropic_client import wrapped
        else:
            raise TypeError(
                f"wrap takes a client of openai or anthropic, not {type(client).__name__}. For any "
                "other, use guard.call(send, **request)."
            )
        guarded: T = wrapped(self, client)
        return guarded

    def _exchange(
        self, request: Mapping[str, Any], endpoint: str = "", window: int | None = None
    ) -> Exchange:
        return Exchange(self._settings, request, endpoint, window)

    async def _aexchange(self, *arguments: Any) -> Exchange:
        import asyncio

        return await asyncio.to_thread(self._exchange, *arguments)

    def _run(self, exchange: Exchange, send: Callable[[dict[str, Any]], T]) -> T:
        while True:
            fitted = self._next_request(exchange)
            try:
                answer = send(fitted)
            except Exception as error:
                if not exchange.refused(parse_overflow(error)):
                    raise
            else:
                exchange.answered(input_tokens_of(answer))
                return answer

    async def _arun(self, exchange: Exchange, send: Callable[[dict[str, Any]], Awaitable[T]]) -> T:
        while True:
            fitted = await self._anext_request(exchange)
            try:
                answer = await send(fitted)
            except Exception as error:
                if not exchange.refused(parse_overflow(error)):
                    raise
            else:
                exchange.answered(input_tokens_of(answer))
                return answer

    def _next_request(self, exchange: Exchange) -> dict[str, Any]:
        summary = None
        if wanted := exchange.plan():
            with _summarising():
                summary = _checked(self._settings.summarize(*wanted))
        return exchange.request(summary)

    async def _anext_request(self, exchange: Exchange) -> dict[str, Any]:
        import asyncio

        summary = None
        if wanted := await asyncio.to_thread(exchange.plan):
            with _summarising():
                answer = await asyncio.to_thread(partial(self._settings.summarize, *wanted))
                summary = _checked(await answer if inspect.isawaitable(answer) else answer)
        if self._settings.summarize is None:
            return exchange.request()
        return await asyncio.to_thread(exchange.request, summary)


@contextmanager
def _summarising() -> Iterator[None]:
    token = _is_summarising.set(True)
    try:
        yield
    except Exception:
        message = "summarize failed, so the request goes without a summary."
        logging.getLogger("tokenbudget").warning(message, exc_info=True)
    finally:
        _is_summarising.reset(token)


def _checked(summary: object) -> str:
    if inspect.iscoroutine(summary):
        summary.close()
        raise TypeError("An async summarize needs acall, or an async client.")
    return checks.string(summary, "What summarize returns")
