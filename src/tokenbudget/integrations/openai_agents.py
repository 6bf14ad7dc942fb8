"""Keeps an OpenAI Agents SDK agent's model calls within their budget."""

from __future__ import annotations

import asyncio
import inspect
import traceback
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from types import FrameType
from typing import Any

from .._chat.recall_tool import RECALL_NAME, RECALL_TOOL
from .._chat.sizes import RequestFit
from .._errors import missing_package
from .._requests import loop
from .._requests.guard import Guard
from .._tokenizer import TextTokenizer
from ._shared import Budget, Request, given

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

    The options are `fit_request`'s, and `on_fit`, which is called with each `RequestFit`. The
    tokenizer and the budget default to those of the run's model and settings.

    Or pass only `guard`, which also summarises. A filter never sees an answer, so to learn and to
    recover, give the agent's model a client that the guard has wrapped. With either,
    `recall_tool` gives the agent a tool that reads back what was cut.
    """

    def __init__(
        self,
        max_input_tokens: int | None = None,
        *,
        guard: Guard | None = None,
        on_fit: Callable[[RequestFit], object] | None = None,
        tokenizer: str | TextTokenizer | None = None,
        context_window: int | None = None,
        pin: Iterable[int] | Callable[[Any], object] = (),
        keep_results: int | None = 3,
        max_result_tokens: int | None = None,
        step_tokens: int | None = None,
        drop_thinking: bool = False,
        observations: Callable[[Any], object] | bool | None = None,
        shorten_calls: bool = False,
        marks: bool = True,
        recall_tokens: int | None = None,
        recall_tool: bool = False,
    ) -> None:
        self._budget = Budget(locals())

    def __call__(self, data: CallModelData[Any]) -> ModelInputData | Awaitable[ModelInputData]:
        config, offered = _run_of(data)
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            fitted = self._budget.fitted(self._described(data, config, data.agent.tools))
            return ModelInputData(fitted["input"], data.model_data.instructions)
        return self._in_a_run(data, config, offered)

    async def _in_a_run(
        self, data: CallModelData[Any], config: RunConfig | None, offered: list[Any]
    ) -> ModelInputData:
        """Only here can the agent say which tools are enabled, and what its servers offer."""
        tools = await data.agent.get_all_tools(RunContextWrapper(data.context))
        if self._budget.offers_recall:
            recall = self._recall_tool(self._described(data, config, tools))
            offered[:] = [*(tool for tool in offered if tool.name != RECALL_NAME), recall]
            tools = [*tools, recall]
        fitted = await self._budget.afitted(self._described(data, config, tools))
        return ModelInputData(fitted["input"], data.model_data.instructions)

    def _recall_tool(self, request: Request) -> FunctionTool:
        """For one turn. It holds that turn's whole history, and goes with it."""

        async def answer(_: object, arguments: str) -> str:
            return await loop.in_thread(self._budget.recalled, request, arguments)

        description, schema = RECALL_TOOL["description"], RECALL_TOOL["parameters"]
        return FunctionTool(RECALL_NAME, description, schema, answer, strict_json_schema=False)

    def _described(
        self, data: CallModelData[Any], config: RunConfig | None, tools: Sequence[Any]
    ) -> Request:
        agent, items = data.agent, data.model_data.input
        settings = agent.model_settings.resolve(config.model_settings if config else None)
        model = _model_name(config) or _model_name(agent)
        if model is None and agent.model is None and self._budget.fitter.tokenizer is None:
            if config is None:
                raise ValueError(
                    "BudgetFilter was called outside a run, so it can't tell which model is meant. "
                    "Give it a tokenizer, or give the agent a model."
                )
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


def _run_of(data: CallModelData[Any]) -> tuple[RunConfig | None, list[Any]]:
    """The run's settings, and the list of tools that this turn offers.

    The SDK hands a filter neither, so they are read from the SDK's functions that wait for it.
    """
    frames = [
        each
        for each in _waiting_frames()
        if each.f_globals.get("__name__", "").startswith("agents.")
    ]
    for at, frame in enumerate(frames):
        payload = frame.f_locals.get("filter_payload")
        if payload is not None and payload.agent is data.agent and payload.context is data.context:
            near = (each.f_locals for each in frames[max(at - 1, 0) : at + 2])
            callers = (
                each
                for each in near
                if each.get("context_wrapper") is frame.f_locals["context_wrapper"]
            )
            return frame.f_locals["run_config"], next(
                (each["all_tools"] for each in callers if "all_tools" in each), []
            )
    return None, []


def _waiting_frames() -> Iterator[FrameType]:
    """Our own callers, and then those of other tasks, since a filter may be run in a new one."""
    yield from (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    with suppress(RuntimeError):  # There is no event loop in this thread.
        for task in asyncio.all_tasks():
            awaited: Any = task.get_coro()
            while frame := getattr(awaited, "cr_frame", None):
                yield frame
                awaited = awaited.cr_await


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
