"""Writes any message in the plain form of Chat Completions that chat templates know."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..access import get, is_list, to_json
from ..message import Call, Message, Tool
from .completions import API, ROLES

Turn = dict[str, Any]

_PROBE = "probe7f3a{}x"


def is_native(message: Message) -> bool:
    """Whether a template can take it as it is: text and calls, in this format."""
    content = get(message.raw, "content")
    blocks = content if is_list(content) else ()
    return (
        get(message.raw, "role") in ROLES
        and message.api in (None, API)
        and not (message.media or message.fixed)
        and all(get(block, "type") == "text" for block in blocks)
    )


def is_developer(message: Message) -> bool:
    return bool(get(message.raw, "role") == "developer")


def as_tool(tool: Tool) -> Any:
    if tool.caveat or tool.api == API:
        return tool.raw
    function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
    return {"type": "function", "function": {k: v for k, v in function.items() if v}}


def as_turns(message: Message, arguments_of: Callable[[Call], Any]) -> list[Turn]:
    turns: list[Turn] = [
        {
            "role": "tool",
            "tool_call_id": result.id,
            "content": "\n".join(part.text for part in message.texts if part.result is result),
        }
        for result in message.results
    ]
    if message.speaks or message.calls or not turns:
        answered = message.results
        spoken = "\n".join(part.text for part in message.texts if part.result not in answered)
        turns.append({"role": message.role, "content": spoken})
    if message.calls:
        turns[-1]["tool_calls"] = [
            {
                "id": c.id,
                "type": "function",
                "function": {"name": c.name, "arguments": arguments_of(c)},
            }
            for c in message.calls
        ]
    return turns


def probed(
    turns: list[Turn], tools: list[Any]
) -> tuple[list[Turn], list[Any], dict[str, str | None]]:
    """Copies with a unique word in all that a template may leave out, and what each replaced.

    The word for the tools has `None`.
    """
    replaced: dict[str, str | None] = {}

    def probe(content: str | None) -> str:
        replaced[word := _PROBE.format(len(replaced))] = content
        return word

    def renamed(record: Any, *, is_tool: bool = False) -> Any:
        function = record.get("function") or record
        function = {**function, "name": probe(None if is_tool else to_json(function, spaced=True))}
        return {**record, "function": function} if "function" in record else function

    marked = [dict(turn) for turn in turns]
    for turn in marked:
        if turn["role"] in ("tool", "function", "developer"):
            turn["content"] = probe(str(turn.get("content")))
        if calls := turn.get("tool_calls"):
            turn["tool_calls"] = [renamed(call) for call in calls]
        if call := turn.get("function_call"):
            turn["function_call"] = renamed(call)
    return marked, [renamed(tools[0], is_tool=True), *tools[1:]] if tools else [], replaced
