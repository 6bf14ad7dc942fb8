"""pydantic-ai's messages. A request's parts may be a system prompt, a question and results."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from ..access import Keys, edited, get, is_list
from ..message import (
    Call,
    Fixed,
    Media,
    Message,
    Result,
    Role,
    Stay,
    Text,
    Thought,
)
from .base import Breakpoints, Format, Formats, Messages, Reader
from .content import inline, media_kind


def is_message(raw: Any) -> bool:
    return get(raw, "kind") in ("request", "response") and is_list(get(raw, "parts"))


def _glance(raw: Any, index: int | None) -> tuple[Role, Stay | None]:
    kinds = {str(get(part, "part_kind")) for part in get(raw, "parts")}
    stay = Stay.SUMMARY if "compaction" in kinds else None
    if get(raw, "kind") == "response":
        return "assistant", stay
    if kinds == {"system-prompt"}:
        return "system", None
    lasts = any(kind == "system-prompt" or kind.endswith(("-delta", "-baseline")) for kind in kinds)
    return "user", Stay.IN_EFFECT if lasts else stay


def instructions(raws: Sequence[Any]) -> Any:
    """Every request stores its instructions, but only the latest one's are sent."""
    latest = next((raw for raw in raws[:-3:-1] if get(raw, "kind") == "request"), None)
    return get(latest, "instructions")


def read(raw: Any, index: int | None, formats: Formats) -> Message:
    message = Reader(raw, index, _glance(raw, index)[0], formats)
    for at, part in enumerate(get(raw, "parts")):
        _read_part(message, part, ("parts", at, "content"))
    return message.done()


def _read_part(message: Reader, part: Any, path: Keys) -> None:
    kind, content = str(get(part, "part_kind")), get(part, "content")
    call_id, name = get(part, "tool_call_id") or None, get(part, "tool_name")
    if kind.endswith("tool-call"):
        message.add(
            Call((*path[:-1], "args"), call_id, name, get(part, "args") or {}, kind != "tool-call")
        )
    elif kind == "tool-return":
        _read_content(message, content, path, message.add_result(path, call_id, name))
    elif kind == "retry-prompt":
        if name:
            message.add_result(path, call_id, name)
        text = part.model_response() if hasattr(part, "model_response") else message.json(content)
        message.add(Fixed(path, text, is_spoken=not name))
    elif kind == "thinking":
        message.add(Thought(path[:-1], content or "", len(get(part, "signature") or ""), True))
    elif kind == "system-prompt" and message.role != "system":
        message.add(Fixed(path, content, is_system=True))
    elif kind in ("system-prompt", "user-prompt", "text", "file"):
        _read_content(message, content, path, None)
    else:
        if kind.endswith("tool-return"):
            message.add_result(path, call_id, name or "", optional=True)
        message.add_unknown(path, part if content is None else content, kind)


def _read_content(message: Reader, content: Any, path: Keys, result: Result | None) -> None:
    if isinstance(content, str):
        message.add(Text(path, content, result))
    elif _is_media(content):
        kind = str(content.kind).partition("-")[0]
        media = media_kind(content.media_type if kind == "binary" else kind)
        data = inline(get(content, "data"))
        message.add(Media(path, media, data, None, result, str))
    elif is_list(content) and (result is None or any(map(_is_media, content))):
        for at, item in enumerate(content):
            _read_content(message, item, (*path, at), result)
    elif result is not None:
        message.add_data(path, content, result, json.loads)
    elif isinstance(get(content, "content"), str):
        message.add(Text((*path, "content"), get(content, "content"), None))
    elif get(content, "kind") != "cache-point":
        message.add_unknown(path, content, get(content, "kind"), is_spoken=True)


def _is_media(content: Any) -> bool:
    return type(content).__module__.startswith("pydantic_ai") and hasattr(content, "identifier")


def _write(example: Any, role: str, text: str) -> Any:
    from pydantic_ai import messages

    if role == "user":
        return messages.ModelRequest([messages.UserPromptPart(text)])
    return messages.ModelResponse([messages.TextPart(text)])


def _find_breakpoint(raw: Any) -> Any:
    contents = (get(part, "content") for part in get(raw, "parts")) if is_message(raw) else ()
    items = (item for content in contents if is_list(content) for item in content)
    return next((item for item in items if get(item, "kind") == "cache-point"), None)


def _add_breakpoint(raw: Any, point: Any) -> Any:
    """Only a user's prompt can hold one."""
    for at, part in enumerate(get(raw, "parts")):
        if get(part, "part_kind") == "user-prompt":
            content = get(part, "content")
            items = content if is_list(content) else [content]
            return edited(raw, {("parts", at, "content"): [*items, point]})
    return None


FORMAT = Format(
    "pydantic_ai",
    Messages(is_message, _glance, read, _write),
    breakpoints=Breakpoints(_find_breakpoint, _add_breakpoint),
)
