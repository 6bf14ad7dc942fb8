"""LangChain's messages, standard blocks and tools. Its objects are known by their attributes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..access import Keys, get, is_list
from ..message import (
    Call,
    Media,
    Message,
    Result,
    Role,
    Stay,
    Text,
    Thought,
    Tool,
)
from . import anthropic, completions, content
from .base import Format, Formats, Messages, Reader, note_block, reported
from .content import inline

_ROLES: dict[str, Role] = {
    "SystemMessage": "system",
    "HumanMessage": "user",
    "AIMessage": "assistant",
    "ToolMessage": "tool",
    "FunctionMessage": "tool",
}


def is_message(raw: Any) -> bool:
    if type(raw) is dict:  # This spares dicts the slower tests below.
        return False
    return hasattr(type(raw), "content_blocks") and hasattr(raw, "additional_kwargs")


def role_of(raw: Any) -> Role:
    roles = (_ROLES[cls.__name__] for cls in type(raw).__mro__ if cls.__name__ in _ROLES)
    return next(roles, None) or completions.ROLES.get(getattr(raw, "role", ""), "user")


def _glance(raw: Any, index: int) -> tuple[Role, Stay | None]:
    role = role_of(raw)
    if raw.additional_kwargs.get("lc_source") == "summarization":
        return role, Stay.SUMMARY
    return role, anthropic.stay_of(raw, role) if role == "assistant" else None


def read(raw: Any, index: int | None, formats: Formats) -> Message:
    message, result = Reader(raw, index, role_of(raw), formats), None
    if message.role == "tool":
        result = message.add_result((), getattr(raw, "tool_call_id", None) or None)
    elif message.role != "assistant":
        message.name = raw.name or ""
    if not is_list(raw.content):
        content.read_content(message, raw.content, ("content",), result)
    for at, block in enumerate(raw.content) if is_list(raw.content) else ():
        if isinstance(block, str):
            message.add(Text(("content", at), block, result))
        else:
            content.read_block(message, block, ("content", at), result)
    if message.role == "assistant":
        in_content = {p.id: (at, p) for at, p in enumerate(message.parts) if isinstance(p, Call)}
        for key in ("tool_calls", "invalid_tool_calls"):
            for at, call in enumerate(getattr(raw, key, ())):
                if call["id"] in in_content:
                    place, first = in_content[call["id"]]
                    message.parts[place] = replace(first, copies=((key, at, "args"),))
                else:
                    name, arguments = call["name"] or "", call["args"] or {}
                    message.add(Call((key, at, "args"), call["id"] or None, name, arguments))
        if raw.additional_kwargs:
            completions.read_reasoning(message, raw.additional_kwargs, ("additional_kwargs",))
    return message.done()


def read_block(message: Reader, block: Any, kind: Any, path: Keys, result: Result | None) -> bool:
    if kind in ("image", "audio", "video", "file"):
        if get(block, "source") is not None or get(block, "file") is not None:
            return False  # It is in a provider's own form.
        data = inline(get(block, "base64"), get(block, "data"), get(block, "url"))
        message.add(Media(path, kind, data, None, result, note_block(type="text")))
    elif kind == "text-plain" and get(block, "text") is not None:
        message.add(Text((*path, "text"), message.string(block, "text"), result))
    elif kind == "reasoning":
        sealed = inline(get(block, "encrypted_content"), get(get(block, "extras"), "signature"))
        text, item_ids = (
            get(block, "reasoning") or "",
            _item_ids(message.raw) if get(block, "id") else (),
        )
        message.add(Thought(path, text, len(sealed), True, item_ids))
    elif kind in ("tool_call", "function_call"):
        key = "args" if get(block, "args") else "arguments"
        call_id = get(block, "call_id") or get(block, "id") or None
        message.add(
            Call((*path, key), call_id, message.string(block, "name"), get(block, key) or {})
        )
    else:
        return False
    return True


def _item_ids(raw: Any) -> tuple[Keys, ...]:
    """OpenAI refuses the id of an answer's item without the reasoning item that led to it."""
    paths: list[Keys] = []
    for at, block in enumerate(get(raw, "content")):
        if get(block, "type") in ("function_call", "text") and get(block, "id"):
            paths.append(("content", at, "id"))
        if get(get(block, "extras"), "item_id"):
            paths.append(("content", at, "extras", "item_id"))
    return tuple(paths)


def _read_usage(answer: Any) -> int | None:
    """Of a message, or of the response that an agent's middleware is given."""
    result = get(answer, "result")
    message = result[0] if isinstance(result, list) and result else answer
    return reported(get(message, "usage_metadata"), "input_tokens")


def read_tool(tool: Any) -> list[Tool] | None:
    if not hasattr(type(tool), "tool_call_schema"):
        return None
    from langchain_core.utils.function_calling import convert_to_openai_tool

    converted = completions.read_tool(convert_to_openai_tool(tool)) or ()
    return [each._replace(api=None) for each in converted]


def _write(example: Any, role: str, text: str) -> Any:
    from langchain_core.messages import AIMessage, HumanMessage

    return (HumanMessage if role == "user" else AIMessage)(text)


FORMAT = Format(
    "langchain",
    Messages(is_message, _glance, read, _write),
    read_block,
    read_tool=read_tool,
    read_usage=_read_usage,
)
