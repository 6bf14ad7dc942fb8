"""What the integrations share: a guard, and the answers of the recall tool."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from .._chat.recall_tool import RECALL_TOOL
from .._requests.exchange import Exchange
from .._requests.guard import Guard
from .._support import checks

Request = dict[str, Any]

_RECALL_TOKENS_WITH_NO_WINDOW = 2000


def guard_of(guard: Guard | None, **arguments: Any) -> Guard:
    """The caller's guard, or else one that is made of the integration's other arguments."""
    if guard is None:
        return Guard(**arguments)
    if not isinstance(guard, Guard):
        raise checks.wrong_type("guard", "a Guard", guard)
    for name in (name for name, value in arguments.items() if value is not None):
        raise ValueError(f"guard takes the place of {name}, so give that to the Guard.")
    return guard


def recalled(
    guard: Guard, request: Request, arguments: Any, window: int | None = None, server: str = ""
) -> str:
    """The recall tool's answer, from the whole history, in an eighth of the budget."""
    exchange, asked = Exchange(guard._state, request, server, window), as_arguments(arguments)
    budget = exchange.real_budgets()[0][0].tokens
    tokens = _RECALL_TOKENS_WITH_NO_WINDOW if budget is None else budget // 8
    known: Any = {name: asked.get(name) for name in RECALL_TOOL["parameters"]["properties"]}
    return exchange.fitting.tok.recall(exchange.fitting.messages, tokens, **known)


def as_arguments(sent: Any) -> dict[str, Any]:
    """What a model sent for a call, or no arguments if that is no JSON object."""
    with suppress(ValueError):
        sent = json.loads(sent) if isinstance(sent, str) else sent
    return sent if isinstance(sent, dict) else {}


def given(request: Request) -> Request:
    return {name: value for name, value in request.items() if value is not None}


def output_format(schema: Any) -> dict[str, Any] | None:
    return {"type": "json_schema", "json_schema": {"schema": schema}} if schema else None
