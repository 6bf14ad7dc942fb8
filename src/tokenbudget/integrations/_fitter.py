"""What the integrations share: their options, and the way to `fit_request` or to a guard."""

from __future__ import annotations

import asyncio
from typing import Any

from .._chat.formats.requests import read_request
from .._chat.trimming.options import TrimOptions
from .._requests import calls as _requests
from .._requests.guard import Guard
from .._support import checks

Request = dict[str, Any]


class Fitter:
    """Checks its options at once, so that a mistake doesn't wait for the first model call.

    A `window` is the one that the framework knows for its model. Ours comes first.
    """

    def __init__(self, max_input_tokens: int | None, options: dict[str, Any]) -> None:
        self.guard: Guard | None = options.pop("guard", None)
        if self.guard is not None and not isinstance(self.guard, Guard):
            raise checks.wrong_type("guard", "a Guard", self.guard)
        if self.guard and (options or max_input_tokens is not None):
            raise ValueError("guard takes the place of the other arguments, so give them to it.")
        self._max_input_tokens = checks.optional_integer(max_input_tokens, "max_input_tokens")
        self._on_fit = checks.function(options.pop("on_fit", None), "on_fit")
        self._tokenizer = options.pop("tokenizer", None)
        self._window = checks.optional_integer(
            options.pop("context_window", None), "context_window", 1
        )
        self._options = TrimOptions(**options)

    @property
    def has_tokenizer(self) -> bool:
        return (self.guard._settings.tokenizer if self.guard else self._tokenizer) is not None

    def fitted(self, request: Request, window: int | None = None) -> Request:
        if self.guard:
            return self.guard._next_request(self.guard._exchange(request, "", window))
        read, budget = read_request(request), self._max_input_tokens
        tok = _requests.tokenizer_for(read.envelope, self._tokenizer)
        if budget is None:
            limits = _requests.limits_for(read.envelope, tok, self._window, window)
            budget = _requests.default_budget(read.envelope, limits, tok.name)
        fit = _requests.fit_read(
            read, tok, budget, self._options.for_history_of(len(read.messages))
        )
        if self._on_fit:
            self._on_fit(fit)
        return fit.request

    async def afitted(self, request: Request, window: int | None = None) -> Request:
        """A large history takes seconds to count, which must not hold up the event loop."""
        if self.guard:
            return await self.guard._anext_request(await self.guard._aexchange(request, "", window))
        return await asyncio.to_thread(self.fitted, request, window)


def given(request: Request) -> Request:
    return {name: value for name, value in request.items() if value is not None}


def output_format(schema: Any) -> dict[str, Any] | None:
    return {"type": "json_schema", "json_schema": {"schema": schema}} if schema else None
