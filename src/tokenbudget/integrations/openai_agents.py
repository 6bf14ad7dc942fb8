"""Keeps an OpenAI Agents SDK agent's model calls within their budget."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from typing_extensions import Unpack

from .._chat.recall_tool import RECALL_NAME, RECALL_TOOL
from .._chat.sizes import RequestFit
from .._chat.trim_options import TrimOptions
from .._errors import missing_package
from .._requests import loop
from .._requests.exchange import Exchange
from .._requests.guard import Guard
from .._tokenizer import TextTokenizer
from ._shared import Request, given, guard_of, recalled

try:
    from agents import (
        Agent,
        AgentOutputSchema,
        AgentOutputSchemaBase,
        CustomTool,
        FunctionTool,
        Handoff,
        RunContextWrapper,
        handoff,
    )
    from agents.run import CallModelData, ModelInputData
except ImportError as error:
    raise missing_package("openai-agents", __name__) from error

__all__ = ["BudgetFilter"]

_UNANSWERED = "Nothing was recalled, as this run has no BudgetFilter."


async def _unanswered(_: object, arguments: str) -> str:
    return _UNANSWERED


class BudgetFilter:
    """For `RunConfig(call_model_input_filter=...)`. The stored history is never changed.

    >>> from agents import RunConfig
    >>> config = RunConfig(call_model_input_filter=BudgetFilter(50_000))

    The SDK shows a filter no `RunConfig`, so if that names the model, pass the name as `tokenizer`
    too. Nor does it show any answer, so to learn and to recover, give the agent's model a client
    that the guard has wrapped.

    Args:
        max_input_tokens, tokenizer, context_window: The budget, the counter and the window. They
            default to the agent's model's.
        on_fit: Is given each request's `RequestFit`.
        options: Such as `pin` and `keep_results`. `help(TrimOptions)` describes each.
        guard: A `Guard` to use in place of all those.
    Raises: `ValueError` if `guard` comes with any of those.
    """

    #: Add it to an agent's tools, and the agent can read back what was cut. The filter answers its
    #: calls, since only the filter sees the whole history.
    recall_tool = FunctionTool(
        RECALL_NAME,
        RECALL_TOOL["description"],
        RECALL_TOOL["parameters"],
        _unanswered,
        strict_json_schema=False,
    )

    def __init__(
        self,
        max_input_tokens: int | None = None,
        *,
        guard: Guard | None = None,
        on_fit: Callable[[RequestFit], object] | None = None,
        tokenizer: str | TextTokenizer | None = None,
        context_window: int | None = None,
        **options: Unpack[TrimOptions],
    ) -> None:
        if "recall_tool" in options:
            raise TypeError(
                "To offer the recall tool, add BudgetFilter.recall_tool to Agent.tools."
            )
        self._has_own_guard = guard is None
        self._guard = guard_of(
            guard,
            max_input_tokens=max_input_tokens,
            on_fit=on_fit,
            tokenizer=tokenizer,
            context_window=context_window,
            **options,
        )

    def __call__(self, data: CallModelData[Any]) -> ModelInputData | Awaitable[ModelInputData]:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            fitted = loop.next_request(self._planned(data, data.agent.tools))
            return ModelInputData(fitted["input"], data.model_data.instructions)
        return self._in_a_run(data)

    async def _in_a_run(self, data: CallModelData[Any]) -> ModelInputData:
        """Only here can the agent say which tools are enabled, and what its servers offer."""
        tools = await data.agent.get_all_tools(RunContextWrapper(data.context))
        fitted = await loop.anext_request(await loop.in_thread(self._planned, data, tools))
        return ModelInputData(fitted["input"], data.model_data.instructions)

    def _planned(self, data: CallModelData[Any], tools: Sequence[Any]) -> Exchange:
        request = self._described(data, tools)
        exchange = self._guard._planned(request | {"input": self._with_recalls(request)})
        if self._has_own_guard and exchange.real_budgets()[0][0].tokens is None:
            raise ValueError(
                "BudgetFilter can't tell the window of the agent's model. Give the agent its model "
                "by name, or give BudgetFilter a tokenizer, context_window or max_input_tokens."
            )
        return exchange

    def _with_recalls(self, request: Request) -> list[Any]:
        """The items, with each call of the recall tool answered from those before it."""
        items, calls = [*request["input"]], {}
        for at, item in enumerate(items):
            if item.get("type") == "function_call":
                calls[item["call_id"]] = at
            elif item.get("output") == _UNANSWERED and (call := calls.get(item["call_id"])):
                earlier = request | {"input": request["input"][:call]}
                items[at] = item | {
                    "output": recalled(self._guard, earlier, items[call]["arguments"])
                }
        return items

    def _described(self, data: CallModelData[Any], tools: Sequence[Any]) -> Request:
        agent, items, settings = data.agent, data.model_data.input, data.agent.model_settings
        model = getattr(agent.model, "model", agent.model)
        is_own = (FunctionTool, CustomTool)
        handoffs = (each for each in agent.handoffs if getattr(each, "is_enabled", True))
        described = {
            "model": model if isinstance(model, str) else None,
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
