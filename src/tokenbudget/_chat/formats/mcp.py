"""The Model Context Protocol's tools, and the blocks of their results."""

from __future__ import annotations

from typing import Any

from ..access import Path, either, get
from ..envelope import Tool
from ..message import Media, Message, Result, note_block
from .content import inline, media_kind


def read_block(message: Message, block: Any, kind: Any, path: Path, result: Result | None) -> bool:
    as_note, resource = note_block(path, type="text"), get(block, "resource")
    if kind in ("image", "audio") and get(block, "data") is not None:
        message.add_media(Media(kind, inline(get(block, "data")), None, result, as_note))
    elif kind == "resource" and get(resource, "text") is not None:
        message.fixed += (str(get(resource, "uri")),)
        message.add_text((*path, "resource", "text"), message.string(resource, "text"), result)
    elif kind == "resource":
        media = media_kind(either(resource, "mime_type"))
        message.add_media(Media(media, inline(get(resource, "blob")), None, result, as_note))
    else:
        return False
    return True


def read_tool(tool: Any) -> list[Tool] | None:
    schema = either(tool, "input_schema")
    if not isinstance(schema, dict) or not isinstance(get(tool, "name"), str):
        return None
    return [Tool(get(tool, "name"), get(tool, "description") or "", schema)]
