"""Keeps a pydantic-ai agent's model calls within their budget."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._errors import missing_package
from ._fitter import Fitter, output_format

try:
    from pydantic_ai import RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.models import ModelRequestContext
except ImportError as error:
    raise missing_package("pydantic-ai-slim", __name__) from error

__all__ = ["BudgetCapability"]


class BudgetCapability(AbstractCapability[Any]):
    """For `Agent(capabilities=[...])`. The stored history is never changed.

    `options` are `fit_request`'s, and `on_fit`, which is called with each `RequestFit`. The
    tokenizer and the budget default to those of the agent's model.
    """

    def __init__(self, max_input_tokens: int | None = None, **options: Any) -> None:
        super().__init__()
        self._fitter = Fitter(max_input_tokens, options)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        parameters, output = request_context.model_request_parameters, None
        if parameters.output_object and not parameters.output_tools:
            output = parameters.output_object.json_schema
        hosted = [{"type": tool.kind} for tool in parameters.native_tools]
        described = {
            "model": request_context.model.model_name,
            "max_tokens": (request_context.model_settings or {}).get("max_tokens"),
            "system": "\n\n".join(part.content for part in parameters.instruction_parts or ()),
            "tools": [*parameters.function_tools, *parameters.output_tools, *hosted],
            "tool_choice": None if parameters.allow_text_output else "required",
            "response_format": output_format(output),
            "messages": request_context.messages,
        }
        # A new list: changes made to the one that we were given would reach the stored history.
        return replace(request_context, messages=self._fitter.fitted(described, "messages"))
