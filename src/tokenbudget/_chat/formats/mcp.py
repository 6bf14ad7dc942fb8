"""The Model Context Protocol's tools, and the blocks of their results."""

from __future__ import annotations

from typing import Any

from ..access import Keys, either, get
from ..message import (
    Fixed,
    Media,
    Result,
    Text,
    Tool,
)
from .base import Format, Reader, note_block
from .content import inline, media_kind


def read_block(message: Reader, block: Any, kind: Any, path: Keys, result: Result | None) -> bool:
    as_note, resource = note_block(type="text"), get(block, "resource")
    if kind in ("image", "audio") and get(block, "data") is not None:
        message.add(Media(path, kind, inline(get(block, "data")), None, result, as_note))
    elif kind == "resource" and get(resource, "text") is not None:
        message.add(Fixed(path, str(get(resource, "uri"))))
        message.add(Text((*path, "resource", "text"), message.string(resource, "text"), result))
    elif kind == "resource":
        media = media_kind(either(resource, "mime_type"))
        message.add(Media(path, media, inline(get(resource, "blob")), None, result, as_note))
    else:
        return False
    return True


def read_tool(tool: Any) -> list[Tool] | None:
    schema = either(tool, "input_schema")
    if not isinstance(schema, dict) or not isinstance(get(tool, "name"), str):
        return None
    return [Tool(get(tool, "name"), get(tool, "description") or "", schema)]


FORMAT = Format("mcp", read_block=read_block, read_tool=read_tool)
