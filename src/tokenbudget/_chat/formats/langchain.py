"""LangChain's messages, standard blocks and tools. Its objects are known by their attributes."""

from __future__ import annotations

from typing import Any

from ..access import Path, get, is_list
from ..envelope import Tool
from ..message import Call, Media, Message, Result, Role, Stay, Thought, note_block
from . import anthropic, completions, content
from .content import inline

_ROLES: dict[str, Role] = {
    "SystemMessage": "system",
    "HumanMessage": "user",
    "AIMessage": "assistant",
    "ToolMessage": "tool",
    "FunctionMessage": "tool",
}


def is_message(raw: Any) -> bool:
    return hasattr(type(raw), "content_blocks") and hasattr(raw, "additional_kwargs")


def role_of(raw: Any) -> Role:
    roles = (_ROLES[cls.__name__] for cls in type(raw).__mro__ if cls.__name__ in _ROLES)
    return next(roles, None) or completions.ROLES.get(getattr(raw, "role", ""), "user")


def stay_of(raw: Any, role: Role) -> Stay | None:
    if raw.additional_kwargs.get("lc_source") == "summarization":
        return Stay.SUMMARY
    return anthropic.stay_of(raw, role) if role == "assistant" else None


def read(raw: Any, index: int | None) -> Message:
    message, result = Message(raw, index, role_of(raw)), None
    if message.role == "tool":
        result = message.add_result(getattr(raw, "tool_call_id", None) or None)
    elif message.role != "assistant":
        message.name = raw.name or ""
    if not is_list(raw.content):
        content.read_content(message, raw.content, ("content",), result)
    for at, block in enumerate(raw.content) if is_list(raw.content) else ():
        if isinstance(block, str):
            message.add_text(("content", at), block, result)
        else:
            content.read_block(message, block, ("content", at), result)
    if message.role == "assistant":
        in_content = {call.id for call in message.calls}
        for call in (*getattr(raw, "tool_calls", ()), *getattr(raw, "invalid_tool_calls", ())):
            if call["id"] not in in_content:
                message.calls += (Call(call["id"] or None, call["name"] or "", call["args"] or {}),)
        if raw.additional_kwargs:
            completions.read_reasoning(message, raw.additional_kwargs, ("additional_kwargs",))
    return message


def read_block(message: Message, block: Any, kind: Any, path: Path, result: Result | None) -> bool:
    if kind in ("image", "audio", "video", "file"):
        data = inline(get(block, "base64"), get(block, "data"), get(block, "url"))
        message.add_media(Media(kind, data, None, result, note_block(path, type="text")))
    elif kind == "text-plain" and get(block, "text") is not None:
        message.add_text((*path, "text"), message.string(block, "text"), result)
    elif kind == "reasoning":
        sealed = inline(get(block, "encrypted_content"), get(get(block, "extras"), "signature"))
        message.thoughts += (Thought(get(block, "reasoning") or "", len(sealed), path),)
    elif kind in ("tool_call", "function_call"):
        arguments = get(block, "args") or get(block, "arguments") or {}
        call_id = get(block, "call_id") or get(block, "id") or None
        message.calls += (Call(call_id, message.string(block, "name"), arguments),)
    else:
        return False
    return True


def read_tool(tool: Any) -> list[Tool] | None:
    if not hasattr(type(tool), "tool_call_schema"):
        return None
    from langchain_core.utils.function_calling import convert_to_openai_tool

    converted = completions.read_tool(convert_to_openai_tool(tool)) or ()
    return [each._replace(api=None) for each in converted]
