"""pydantic-ai's messages. A request's parts may be a system prompt, a question and results."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from ..access import Path, get, is_list
from ..message import Call, Media, Message, Result, Role, Stay, Thought
from .content import inline, media_kind, read_system


def is_message(raw: Any) -> bool:
    return get(raw, "kind") in ("request", "response") and is_list(get(raw, "parts"))


def glance(raw: Any) -> tuple[Role, Stay | None]:
    kinds = {str(get(part, "part_kind")) for part in get(raw, "parts")}
    stay = Stay.SUMMARY if "compaction" in kinds else None
    if get(raw, "kind") == "response":
        return "assistant", stay
    if kinds == {"system-prompt"}:
        return "system", None
    lasts = any(kind == "system-prompt" or kind.endswith(("-delta", "-baseline")) for kind in kinds)
    return "user", Stay.IN_EFFECT if lasts else stay


def instructions(raws: Sequence[Any]) -> list[Message]:
    """Every request stores its instructions, but only the latest one's are sent."""
    latest = next((raw for raw in raws[:-3:-1] if get(raw, "kind") == "request"), None)
    return read_system(get(latest, "instructions"))


def read(raw: Any, index: int | None) -> Message:
    message = Message(raw, index, glance(raw)[0])
    for at, part in enumerate(get(raw, "parts")):
        _read_part(message, part, ("parts", at, "content"))
    return message


def _read_part(message: Message, part: Any, path: Path) -> None:
    kind, content = str(get(part, "part_kind")), get(part, "content")
    call_id, name = get(part, "tool_call_id") or None, get(part, "tool_name")
    if kind.endswith("tool-call"):
        message.calls += (Call(call_id, name, get(part, "args") or {}, kind != "tool-call"),)
    elif kind == "tool-return":
        _read_content(message, content, path, message.add_result(call_id, name))
    elif kind == "retry-prompt":
        result = message.add_result(call_id, name) if name else None
        message.fixed += (
            part.model_response() if hasattr(part, "model_response") else message.json(content),
        )
        message.speaks |= result is None
    elif kind == "thinking":
        message.thoughts += (Thought(content or "", len(get(part, "signature") or ""), path[:-1]),)
    elif kind == "system-prompt" and message.role != "system":
        message.fixed += (content,)
        message.system_prompts += 1
    elif kind in ("system-prompt", "user-prompt", "text", "file"):
        _read_content(message, content, path, None)
    else:
        if kind.endswith("tool-return"):
            message.add_result(call_id, name or "", optional=True)
        message.add_unknown(part if content is None else content, kind)


def _read_content(message: Message, content: Any, path: Path, result: Result | None) -> None:
    if isinstance(content, str):
        message.add_text(path, content, result)
    elif _is_media(content):
        kind = str(content.kind).partition("-")[0]
        media = media_kind(content.media_type if kind == "binary" else kind)
        data = inline(get(content, "data"))
        message.add_media(Media(media, data, None, result, lambda note: {path: note}))
    elif is_list(content) and (result is None or any(map(_is_media, content))):
        for at, item in enumerate(content):
            _read_content(message, item, (*path, at), result)
    elif result is not None:
        message.add_data(path, content, result, json.loads)
    elif isinstance(get(content, "content"), str):
        message.add_text((*path, "content"), get(content, "content"), None)
    elif get(content, "kind") != "cache-point":
        message.add_unknown(content, get(content, "kind"))
        message.speaks = True


def _is_media(content: Any) -> bool:
    return type(content).__module__.startswith("pydantic_ai") and hasattr(content, "identifier")
