"""Keeps a pydantic-ai agent's model calls within their budget."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from typing_extensions import Unpack

from .._chat.recall_tool import RECALL_NAME, RECALL_TOOL
from .._chat.sizes import RequestFit
from .._chat.trim_options import TrimOptions
from .._errors import missing_package
from .._models import models
from .._requests import loop, servers
from .._requests.exchange import Exchange
from .._requests.guard import Guard
from .._requests.provider_errors import read_error
from .._support import checks
from .._tokenizer import TextTokenizer
from ._shared import Request, as_arguments, given, guard_of, output_format, recalled

try:
    from pydantic_ai import FunctionToolset, RunContext, Tool
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import RetryModelRequest
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.models.fallback import FallbackModel
except ImportError as error:
    if (error.name or "").startswith("pydantic_ai") and sys.modules.get("pydantic_ai"):
        raise missing_package('"pydantic-ai-slim>=2.75"', __name__) from error
    raise missing_package("pydantic-ai-slim", __name__) from error

__all__ = ["BudgetCapability"]


class BudgetCapability(AbstractCapability[Any]):
    """For `Agent(capabilities=[...])`. The stored history is never changed.

    >>> capabilities = [BudgetCapability(50_000, recall_tool=True)]

    Args:
        max_input_tokens, tokenizer, context_window: The budget, the counter and the window. They
            default to the agent's model's.
        on_fit: Is given each request's `RequestFit`.
        options: Such as `pin` and `keep_results`. `help(TrimOptions)` describes each.
        guard: A `Guard` to use in place of all those.
        recall_tool: Gives the agent a tool that reads back what was cut.
    Raises: `ValueError` if `guard` comes with any of those.
    """

    def __init__(
        self,
        max_input_tokens: int | None = None,
        *,
        guard: Guard | None = None,
        on_fit: Callable[[RequestFit], object] | None = None,
        tokenizer: str | TextTokenizer | None = None,
        context_window: int | None = None,
        recall_tool: bool = False,
        **options: Unpack[TrimOptions],
    ) -> None:
        super().__init__()
        self._guard = guard_of(
            guard,
            max_input_tokens=max_input_tokens,
            on_fit=on_fit,
            tokenizer=tokenizer,
            context_window=context_window,
            **options,
        )
        self._offers_recall = checks.flag(recall_tool, "recall_tool")
        #: Each run's request that is under way through the guard, with the model that it is for.
        self._exchanges: dict[object, tuple[object, Exchange]] = {}

    def get_toolset(self) -> FunctionToolset[Any] | None:
        if not self._offers_recall:
            return None
        description, schema = RECALL_TOOL["description"], RECALL_TOOL["parameters"]
        return FunctionToolset(
            [Tool.from_schema(self._recall, RECALL_NAME, description, schema, takes_ctx=True)]
        )

    def _recall(self, ctx: RunContext[Any], /, **arguments: Any) -> str:
        model = _tightest(ctx.model)
        settings = {**(model.settings or {}), **(ctx.model_settings or {})}
        request = {
            "model": model.model_name,
            "max_tokens": settings.get("max_tokens"),
            "messages": ctx.messages,
        }
        return recalled(self._guard, request, arguments, model.context_window, _server_of(model))

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: Any, args: Any, **_: Any
    ) -> Any:
        """pydantic-ai would end the run over arguments that are no JSON object."""
        is_recall = self._offers_recall and call.tool_name == RECALL_NAME
        return as_arguments(args) if is_recall else args

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, handler: Any
    ) -> Any:
        try:
            return await handler(request_context)
        finally:
            self._exchanges.pop(ctx.run_id, None)

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Of the hooks, only this one runs again when another model is tried."""
        model = _tightest(request_context.model)
        described = _described(request_context, model)
        tried, exchange = self._exchanges.get(ctx.run_id, (None, None))
        if exchange is None or tried is not model:
            exchange = await loop.in_thread(
                self._guard._planned, described, _server_of(model), model.context_window
            )
            self._exchanges[ctx.run_id] = model, exchange
        fitted = await loop.anext_request(exchange)
        settings: Any = request_context.model_settings
        if fitted.get("max_tokens") != described.get("max_tokens"):
            settings = {**(settings or {}), "max_tokens": fitted["max_tokens"]}
        return replace(request_context, messages=fitted["messages"], model_settings=settings)

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: Any
    ) -> Any:
        if under_way := self._exchanges.get(ctx.run_id):
            under_way[1].succeeded(response.usage.input_tokens)
        return response

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> Any:
        under_way = self._exchanges.get(ctx.run_id)
        if under_way is not None and await loop.in_thread(
            under_way[1].should_retry, read_error(error)
        ):
            raise RetryModelRequest from error
        raise error


def _tightest(model: Any) -> Any:
    """A `FallbackModel` sends one request to any of its models, so it must fit the smallest."""

    def window(model: Any) -> float:
        known = models.find(model.model_name)
        return (known and known.limits.context_window) or model.context_window or math.inf

    return (
        min(map(_tightest, model.models), key=window) if isinstance(model, FallbackModel) else model
    )


def _described(context: ModelRequestContext, model: Any) -> Request:
    parameters, output = context.model_request_parameters, None
    if parameters.output_object and not parameters.output_tools:
        output = parameters.output_object.json_schema
    hosted = [{"type": tool.kind} for tool in parameters.native_tools]
    revealed = parameters.revealed_tool_names
    functions = (
        replace(tool, defer_loading=False) if tool.name in revealed else tool
        for tool in parameters.function_tools
    )
    settings = {**(model.settings or {}), **(context.model_settings or {})}
    described = {
        "model": model.model_name,
        "max_tokens": settings.get("max_tokens"),
        "system": "\n\n".join(part.content for part in parameters.instruction_parts or ()),
        "tools": [*functions, *parameters.output_tools, *hosted],
        "tool_choice": None if parameters.allow_text_output else "required",
        "response_format": output_format(output),
        "messages": context.messages,
    }
    return given(described)


def _server_of(model: Any) -> str:
    return servers.of_client(getattr(model, "client", model))
