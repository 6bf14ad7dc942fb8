"""What the integrations share: the way to the fitter, or to a guard."""

from __future__ import annotations

import inspect
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from .._requests import loop
from .._requests.exchange import Exchange
from .._requests.fitter import Fitter, Fitting
from .._requests.guard import Guard
from .._support import checks

Request = dict[str, Any]

_RECALL_TOKENS_WITH_NO_WINDOW = 2000


class Budget:
    """Checks an integration's `arguments` at once, so a mistake doesn't wait for a model call.

    A `window` is the one that the framework knows for its model. Ours comes first.
    """

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.guard: Guard | None = arguments["guard"]
        if self.guard is not None and not isinstance(self.guard, Guard):
            raise checks.wrong_type("guard", "a Guard", self.guard)
        parameters = inspect.signature(type(arguments["self"])).parameters.values()
        given = [
            p.name
            for p in parameters
            if p.name not in ("guard", "recall_tool") and arguments[p.name] != p.default
        ]
        if self.guard and given:
            raise ValueError(f"guard takes the place of {given[0]}, so give that to the Guard.")
        self.fitter = self.guard._state.fitter if self.guard else Fitter(arguments)
        self.offers_recall = checks.flag(arguments["recall_tool"], "recall_tool")

    def recalled(
        self, request: Request, arguments: Any, window: int | None = None, endpoint: str = ""
    ) -> str:
        """The recall tool's answer, from the whole history, in an eighth of the budget."""
        fitting = Fitting(request, self.fitter.tokenizer, may_guess=True)
        if self.guard:
            budget = Exchange(self.guard._state, request, endpoint, window).real_budget()[0]
        else:
            budget = self.fitter.budget_for(fitting, window)
        asked = as_arguments(arguments)
        tokens = _RECALL_TOKENS_WITH_NO_WINDOW if budget is None else budget // 8
        return fitting.tok.recall(
            fitting.messages, tokens, query=asked.get("query"), ref=asked.get("ref")
        )

    def fitted(self, request: Request, window: int | None = None) -> Request:
        if self.guard:
            return loop.next_request(self.guard._planned(request, "", window))
        return self.fitter.fit(request, window, grows=True).request

    async def afitted(self, request: Request, window: int | None = None) -> Request:
        if self.guard:
            return await loop.anext_request(
                await loop.in_thread(self.guard._planned, request, "", window)
            )
        return await loop.in_thread(self.fitted, request, window)


def as_arguments(sent: Any) -> dict[str, Any]:
    """What a model sent for a call, or no arguments if that is no JSON object."""
    with suppress(ValueError):
        sent = json.loads(sent) if isinstance(sent, str) else sent
    return sent if isinstance(sent, dict) else {}


def given(request: Request) -> Request:
    return {name: value for name, value in request.items() if value is not None}


def output_format(schema: Any) -> dict[str, Any] | None:
    return {"type": "json_schema", "json_schema": {"schema": schema}} if schema else None
