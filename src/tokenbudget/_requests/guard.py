"""`Guard`, the public face of `exchange` and `loop`."""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from typing import Any, TypeVar, cast, overload

from typing_extensions import Unpack

from .._chat.formats import ollama
from .._chat.formats.requests import is_conversation
from .._chat.sizes import RequestFit
from .._chat.trim_options import CheckedOptions, TrimOptions
from .._public import public
from .._support import checks, log
from .._tokenizer import TextTokenizer
from . import loop, servers
from .answers import aobserved, observed
from .exchange import Exchange, GuardState
from .fitter import Fitter
from .summaries import Store

T = TypeVar("T")

# Functions and models that take an `input` or `contents` that is no conversation.
_NO_CHAT = re.compile(r"(?i)embed|moderat|speech|\btts|rerank|count_?tokens|voyage|\bbge|minilm")
# By an argument that shows which call it is.
_ADVICE = {
    "message": "A chat object holds its history itself, so call models.generate_content instead.",
    "body": "In place of Bedrock's invoke_model, call converse.",
    "prompt": "Call a chat API instead, or condense the prompt.",
    "messages": "Call a function that takes messages, input or contents.",
}


@public()
class Guard:
    """Sends requests that fit, learns from the answers, and recovers from an overflow.

    >>> from openai import OpenAI
    >>> client = Guard().wrap(OpenAI(api_key="..."))

    It is safe to share among threads and tasks, and talks only to the server of your client.

    Args:
        max_input_tokens: The budget. By default it follows the model's window, once that is known.
        retries: How many times a request is sent again after an overflow.
        summarize: Takes a transcript of what was dropped and a number of tokens, and returns the
            summary to send in its place.
        store: Keeps the summaries, such as a `shelve` or a `diskcache.Cache`.
        on_fit: Is given each attempt's `RequestFit`.
        tokenizer: Counts the requests. By default it is that of each request's model.
        context_window: The model's window, if it isn't the usual one.
        options: Such as `pin` and `keep_results`. `help(TrimOptions)` describes each.
    Raises: `TypeError` or `ValueError` for a bad argument.
    """

    def __init__(
        self,
        max_input_tokens: int | None = None,
        *,
        retries: int = 3,
        summarize: Callable[[str, int], str | Awaitable[str]] | None = None,
        store: MutableMapping[str, str] | None = None,
        on_fit: Callable[[RequestFit], object] | None = None,
        tokenizer: str | TextTokenizer | None = None,
        context_window: int | None = None,
        **options: Unpack[TrimOptions],
    ) -> None:
        checked = CheckedOptions.of(options, marks=True, step_tokens="auto")
        if store is not None and not (hasattr(store, "get") and hasattr(store, "__setitem__")):
            raise checks.wrong_type("store", "a mapping, such as a shelve", store)
        if store is not None and summarize is None:
            raise ValueError("store keeps summaries, so it needs summarize.")
        self._state = GuardState(
            Fitter(max_input_tokens, context_window, tokenizer, checked),
            checks.integer(retries, "retries", 0),
            checks.function(summarize, "summarize"),
            checks.function(on_fit, "on_fit"),
            Store(store),
        )
        self._arguments: dict[str, Any] = {
            **options,
            "pin": checked.pin,
            "max_input_tokens": max_input_tokens,
            "retries": retries,
            "summarize": summarize,
            "store": store,
            "on_fit": on_fit,
            "tokenizer": tokenizer,
            "context_window": context_window,
        }

    def __getstate__(self) -> dict[str, Any]:
        """A pickle or a copy has the arguments, and nothing that was learned."""
        return {name: value for name, value in vars(self).items() if name != "_state"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Guard.__init__(self, **self._arguments)

    def call(self, send: Callable[..., T], /, **request: Any) -> T:
        """`send(**fitted)`, where `fitted` is a copy of the request that fits.

        >>> turns = [{"role": role, "content": "word " * 20} for role in ["user", "assistant"] * 2]
        >>> Guard(60).call(lambda model, messages: len(messages), model="gpt-4o", messages=turns)
        2

        Returns: What `send` returns, such as `litellm.completion`, for the keywords in `request`.
        Raises: `BudgetError` if what must stay can't fit, and whatever `send` raises, but for an
            overflow that a retry cures.
        """
        if not _is_chat(send, request):
            return send(**request)
        exchange = self._planned(_with_switches(send, request), servers.of_call(send, request))
        return cast(
            "T", loop.send_fitted(exchange, lambda fitted: observed(exchange, send(**fitted)))
        )

    @overload
    async def acall(self, send: Callable[..., Awaitable[T]], /, **request: Any) -> T: ...
    @overload
    async def acall(self, send: Callable[..., T], /, **request: Any) -> T: ...
    async def acall(self, send: Callable[..., Any], /, **request: Any) -> Any:
        """`call` for an async `send`. The fitting runs in a thread.

        >>> import asyncio
        >>> async def send(model, messages):
        ...     return "Hello."
        >>> asyncio.run(Guard().acall(send, model="gpt-4o", messages=[]))
        'Hello.'

        Returns: What `send` gives once it is awaited, for the keywords in `request`.
        Raises: `BudgetError` if what must stay can't fit, and whatever `send` raises, but for an
            overflow that a retry cures.
        """
        if not _is_chat(send, request):
            return await send(**request)
        server = servers.of_call(send, request)
        exchange = await loop.in_thread(self._planned, _with_switches(send, request), server)
        return await loop.asend_fitted(exchange, lambda fitted: aobserved(exchange, send(**fitted)))

    def wrap(self, client: T) -> T:
        """A copy of an `openai`, `anthropic` or `ollama` client, whose chats go through this.

        >>> from openai import OpenAI
        >>> isinstance(Guard().wrap(OpenAI(api_key="...")), OpenAI)
        True

        Returns: A client of the same class as `client`, sync or async. The original is unchanged.
        Raises: `TypeError` for any other client, or an SDK that is too old.
        """
        from .clients import wrapped

        return cast("T", wrapped(self._state, client))

    def _planned(
        self, request: Mapping[str, Any], server: str = "", window: int | None = None
    ) -> Exchange:
        exchange = Exchange(self._state, request, server, window)
        exchange.plan()
        return exchange


def _is_chat(send: Callable[..., Any], request: Mapping[str, Any]) -> bool:
    """It warns of a request that may be too long, and is in no form that can be fitted."""
    if request.get("messages") is not None:
        return True
    name = getattr(send, "__qualname__", "").rpartition(">")[2]
    if _NO_CHAT.search(f"{request.get('model') or request.get('modelId')} {name}"):
        return False
    if is_conversation(request):
        return True
    if "input" not in request and request.keys() - {"model"}:
        advice = next((_ADVICE[key] for key in _ADVICE if key in request), _ADVICE["messages"])
        log.warn("A request is sent as it is, since a guard can't fit it. %s", advice)
    return False


def _with_switches(send: Callable[..., Any], request: dict[str, Any]) -> dict[str, Any]:
    """Has Ollama refuse what it would cut, if the request is Ollama's and `send` takes that."""
    if not ollama.is_native(request):
        return request
    try:
        inspect.signature(send).bind_partial(**ollama.NEVER_TRUNCATE)
    except (TypeError, ValueError):
        return request
    return ollama.NEVER_TRUNCATE | request
