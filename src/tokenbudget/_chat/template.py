"""Counts a request through a Hugging Face chat template."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from .._errors import summary
from .._text import counting
from .._text.meter import Meter
from . import tools as tool_definitions
from .estimate import Estimator
from .messages import Message
from .records import get, plain

Turn = dict[str, Any]

_PROBE = "probe7f3a{}x"
_TURN_TOKENS = 5


class TemplateCounter:
    """`meter` must parse special tokens, since the template writes them."""

    def __init__(
        self, pretrained: Any, meter: Meter, estimator: Estimator, tools: list[dict[str, Any]]
    ) -> None:
        self._pretrained = pretrained
        self._meter = meter
        self._estimator = estimator
        self._tools = tools

    def request(self, messages: Sequence[Message]) -> int:
        estimator = self._estimator
        if not messages:
            return estimator.tools_tokens
        turns, tools, text = self._render_somehow(messages)
        unseen = sum(
            estimator.images(m) + estimator.unspoken(m) for m in messages if not _is_native(m)
        )
        return counting.count(self._meter, text) + unseen + self._ignored(turns, tools)

    def _render(self, turns: list[Turn], tools: list[Any]) -> str:
        text = self._pretrained.apply_chat_template(
            turns, tools=tools or None, add_generation_prompt=True, tokenize=False
        )
        return str(text)

    def _render_somehow(self, messages: Sequence[Message]) -> tuple[list[Turn], list[Any], str]:
        """As given if the template takes that, else in the plainest form that templates know."""
        if all(map(_is_native, messages)):
            turns = [plain(message.raw) for message in messages]
            blocks = (p.text.strip() for m in messages for p in m.texts if len(p.path) > 1)
            try:
                text = self._render(turns, self._tools)
            except Exception:  # A template is a program, and can raise anything.
                pass
            else:
                if all(block in text for block in blocks):
                    return turns, self._tools, text
        turns = [turn for message in messages for turn in _flatten(message)]
        tools = [
            {"type": "function", "function": tool_definitions.function_of(t)} for t in self._tools
        ]
        try:
            return turns, tools, self._render(turns, tools)
        except Exception as error:
            raise ValueError(
                f"The chat template refuses these messages: {summary(error)}"
            ) from error

    def _ignored(self, turns: list[Turn], tools: list[Any]) -> int:
        """An estimate for the tools, calls and results that the template leaves out.

        They are found by rendering again with a unique word in each.
        """
        costs: dict[str, int] = {}
        count = self._estimator.text

        def probe(tokens: int) -> str:
            costs[word := _PROBE.format(len(costs))] = tokens
            return word

        def renamed(record: dict[str, Any], tokens: int) -> dict[str, Any]:
            function = {**tool_definitions.function_of(record), "name": probe(tokens)}
            return {**record, "function": function} if "function" in record else function

        marked_tools = (
            [renamed(tools[0], self._estimator.tools_tokens), *tools[1:]] if tools else []
        )
        marked = [dict(turn) for turn in turns]
        for turn in marked:
            if turn["role"] in ("tool", "function", "developer"):
                turn["content"] = probe(count(str(turn.get("content"))) + _TURN_TOKENS)
            if calls := turn.get("tool_calls"):
                turn["tool_calls"] = [renamed(call, _call_tokens(call, count)) for call in calls]
            if call := turn.get("function_call"):
                turn["function_call"] = renamed(call, _call_tokens(call, count))
        if not costs:
            return 0
        try:
            text = self._render(marked, marked_tools)
        except Exception:
            return 0  # Only a template that reads those fields could tell the difference.
        return sum(tokens for word, tokens in costs.items() if word not in text)


def _call_tokens(call: dict[str, Any], count: Any) -> int:
    written = json.dumps(tool_definitions.function_of(call), ensure_ascii=False)
    return int(count(written)) + _TURN_TOKENS


def _is_native(message: Message) -> bool:
    """Whether it is a Chat Completions message with nothing but text and calls."""
    content = get(message.raw, "content")
    blocks = content if isinstance(content, (list, tuple)) else ()
    return not (message.is_item or message.allowance or get(message.raw, "refusal")) and all(
        get(block, "type") == "text" for block in blocks
    )


def _flatten(message: Message) -> list[Turn]:
    results = "\n".join(part.text for part in message.texts if part.is_result)
    spoken = "\n".join(part.text for part in message.texts if not part.is_result)
    turns: list[Turn] = [
        {"role": "tool", "tool_call_id": call_id, "content": "" if index else results}
        for index, call_id in enumerate(message.results)
    ]
    if message.speaks or not turns:
        role = "system" if message.role == "developer" else message.role
        turns.append({"role": role, "content": spoken})
    if message.calls:
        turns[-1]["tool_calls"] = [
            {
                "id": i,
                "type": "function",
                "function": {"name": name, "arguments": _parsed(arguments)},
            }
            for i, name, arguments in message.calls
        ]
    return turns


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments)
    except (ValueError, RecursionError):
        return arguments
