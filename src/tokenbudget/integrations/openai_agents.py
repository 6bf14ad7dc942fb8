"""Keeps an OpenAI Agents SDK agent's model calls within their budget."""

from __future__ import annotations

from collections.abc import Awaitable, Sequence
from typing import Any

from .._errors import missing_package
from ._fitter import Fitter

try:
    from agents import (
        Agent,
        AgentOutputSchema,
        AgentOutputSchemaBase,
        FunctionTool,
        Handoff,
        RunContextWrapper,
        handoff,
    )
    from agents.models import get_default_model
    from agents.run import CallModelData, ModelInputData
except ImportError as error:
    raise missing_package("openai-agents", __name__) from error

__all__ = ["BudgetFilter"]


class BudgetFilter:
    """For `RunConfig(call_model_input_filter=...)`. The stored history is never changed.

    `options` are `fit_request`'s, and `on_fit`, which is called with each `RequestFit`. The
    tokenizer and the budget default to those of the agent's model. A filter isn't told of a model
    that `RunConfig` sets, so then pass `tokenizer`.
    """

    def __init__(self, max_input_tokens: int | None = None, **options: Any) -> None:
        self._has_tokenizer = options.get("tokenizer") is not None
        self._fitter = Fitter(max_input_tokens, options)

    def __call__(self, data: CallModelData[Any]) -> ModelInputData | Awaitable[ModelInputData]:
        if data.agent.mcp_servers:
            return self._with_served_tools(data)
        return self._fitted(data, data.agent.tools)

    async def _with_served_tools(self, data: CallModelData[Any]) -> ModelInputData:
        return self._fitted(data, await data.agent.get_all_tools(RunContextWrapper(data.context)))

    def _fitted(self, data: CallModelData[Any], tools: Sequence[Any]) -> ModelInputData:
        agent, given = data.agent, data.model_data
        model = getattr(agent.model, "model", agent.model)
        if agent.model is None and not self._has_tokenizer:
            model = get_default_model()
        described = {
            "model": model if isinstance(model, str) else None,
            "max_output_tokens": agent.model_settings.max_tokens,
            "parallel_tool_calls": agent.model_settings.parallel_tool_calls,
            "instructions": given.instructions,
            "tools": [
                *(
                    tool if isinstance(tool, FunctionTool) else {"type": tool.name}
                    for tool in tools
                ),
                *map(_as_tool, agent.handoffs),
            ],
            "text": {"format": {"schema": _output_schema(agent)}},
            "input": given.input,
        }
        return ModelInputData(self._fitter.fitted(described, "input"), given.instructions)


def _as_tool(target: Any) -> dict[str, Any]:
    found = target if isinstance(target, Handoff) else handoff(target)
    return {
        "type": "function",
        "name": found.tool_name,
        "description": found.tool_description,
        "parameters": found.input_json_schema,
    }


def _output_schema(agent: Agent[Any]) -> Any:
    wanted = agent.output_type
    if wanted is None:
        return None
    schema = wanted if isinstance(wanted, AgentOutputSchemaBase) else AgentOutputSchema(wanted)
    return None if schema.is_plain_text() else schema.json_schema()
