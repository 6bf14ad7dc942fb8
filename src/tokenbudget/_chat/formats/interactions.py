"""Gemini's Interactions API. Its request has the keys of Responses, but its items are steps."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ..access import get, is_list
from ..message import Call, Hidden, Link, Message, Role, Stay, Thought
from .base import Format, Formats, Messages, Reader
from .content import inline, read_content

# Any other step is one of the model's.
_ROLES: dict[str, Role] = {
    "user_input": "user",
    "system_input": "system",
    "function_result": "tool",
}


def _claims(raw: Any) -> bool:
    if not isinstance(kind := get(raw, "type"), str) or get(raw, "role"):
        return False
    has_data = isinstance(get(raw, "arguments"), Mapping) and get(raw, "call_id") is None
    is_call, is_result = kind.endswith("_call") and has_data, kind.endswith("_result")
    return is_call or is_result or kind in _ROLES or kind in ("model_output", "thought")


def _glance(raw: Any, index: int | None) -> tuple[Role, Stay | None]:
    changes_tools = get(raw, "added_tools") or get(raw, "removed_tools")
    return _ROLES.get(get(raw, "type"), "assistant"), Stay.IN_EFFECT if changes_tools else None


def _read(raw: Any, index: int | None, formats: Formats) -> Message:
    message, kind = Reader(raw, index, _glance(raw, index)[0], formats), get(raw, "type")
    if message.role in ("assistant", "tool"):
        message.link = Link.LEADS_ON if kind == "thought" else Link.FRAGMENT
    if kind == "function_call":
        call_id, name = message.string(raw, "id"), message.string(raw, "name")
        message.add(Call(("arguments",), call_id, name, get(raw, "arguments")))
    elif kind == "function_result":
        value = get(raw, "result")
        result = message.add_result((), message.string(raw, "call_id"), get(raw, "name") or "")
        if isinstance(value, str) or is_list(value):
            read_content(message, value, ("result",), result)
        else:
            message.add_data(("result",), value, result, json.loads)
    elif kind == "thought":
        message.add(Thought((), "", len(inline(get(raw, "signature")))))
    elif kind in _ROLES or kind == "model_output":
        read_content(message, get(raw, "content") or (), ("content",), None)
    else:
        message.add_unknown((), raw, kind)
        message.caveats += (Hidden.HOSTED_TOOLS,)
    return message.done()


def _write(example: Any, role: str, text: str) -> Any:
    kind = "user_input" if role == "user" else "model_output"
    return {"type": kind, "content": [{"type": "text", "text": text}]}


FORMAT = Format("interactions", Messages(_claims, _glance, _read, _write))
