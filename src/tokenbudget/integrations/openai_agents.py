"""Keeps an OpenAI Agents SDK agent's model calls within their budget."""

from __future__ import annotations

import asyncio
import inspect
import traceback
from collections.abc import Awaitable, Sequence
from typing import Any

from .._errors import missing_package
from ._fitter import Fitter, Request, given

try:
    from agents import (
        Agent,
        AgentOutputSchema,
        AgentOutputSchemaBase,
        CustomTool,
        FunctionTool,
        Handoff,
        RunConfig,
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
    tokenizer and the budget default to those of the run's model and settings.

    Or pass only `guard`, which also summarises. A filter never sees an answer, so to learn and to
    recover, give the agent's model a client that the guard has wrapped.
    """

    def __init__(self, max_input_tokens: int | None = None, **options: Any) -> None:
        self._fitter = Fitter(max_input_tokens, options)

    def __call__(self, data: CallModelData[Any]) -> ModelInputData | Awaitable[ModelInputData]:
        config = _run_config()
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            fitted = self._fitter.fitted(self._described(data, config, data.agent.tools))
            return ModelInputData(fitted["input"], data.model_data.instructions)
        return self._in_a_run(data, config)

    async def _in_a_run(self, data: CallModelData[Any], config: RunConfig | None) -> ModelInputData:
        """Only here can the agent say which tools are enabled, and what its servers offer."""
        tools = await data.agent.get_all_tools(RunContextWrapper(data.context))
        fitted = await self._fitter.afitted(self._described(data, config, tools))
        return ModelInputData(fitted["input"], data.model_data.instructions)

    def _described(
        self, data: CallModelData[Any], config: RunConfig | None, tools: Sequence[Any]
    ) -> Request:
        agent, items = data.agent, data.model_data.input
        settings = agent.model_settings.resolve(config.model_settings if config else None)
        model = _model_name(config) or _model_name(agent)
        if model is None and agent.model is None and not self._fitter.has_tokenizer:
            model = get_default_model()
        is_own = (FunctionTool, CustomTool)
        handoffs = (each for each in agent.handoffs if getattr(each, "is_enabled", True))
        described = {
            "model": model,
            "max_output_tokens": settings.max_tokens,
            "parallel_tool_calls": settings.parallel_tool_calls,
            "instructions": data.model_data.instructions,
            "tools": [
                *(tool if isinstance(tool, is_own) else {"type": tool.name} for tool in tools),
                *map(_as_tool, handoffs),
            ],
            "text": {"format": {"schema": _output_schema(agent)}},
            "conversation": "held by the provider" if _answers_a_held_call(items) else None,
            "input": items,
        }
        return given(described)


def _run_config() -> RunConfig | None:
    """The SDK hands a filter no `RunConfig`, so it is read from the SDK's function that calls."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_globals.get("__name__", "").startswith("agents."):
            config = frame.f_locals.get("run_config")
            return config if isinstance(config, RunConfig) else None
    return None


def _model_name(holder: Agent[Any] | RunConfig | None) -> str | None:
    model = holder.model if holder else None
    name = getattr(model, "model", model)
    return name if isinstance(name, str) else None


def _answers_a_held_call(items: Sequence[Any]) -> bool:
    """A filter isn't told of `conversation_id`, but then an output comes without its call."""
    first: Any = next((item for item in items if item.get("call_id")), {})
    return str(first.get("type")).endswith("_output")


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
