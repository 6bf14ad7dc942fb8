"""Reads `content`: text, or a list of blocks that any format may claim."""

from __future__ import annotations

import io
import json
import os
from pathlib import Path
from typing import IO, Any, Literal, cast, get_origin

from ..access import Keys, get, is_list, is_record
from ..message import (
    Attachment,
    Result,
    Text,
)
from .base import Reader

_TEXT_BLOCKS = ("text", "input_text", "output_text")


def read_content(message: Reader, content: Any, path: Keys, result: Result | None) -> None:
    if isinstance(content, str):
        message.add(Text(path, content, result))
    elif is_list(content):
        for index, block in enumerate(content):
            read_block(message, block, (*path, index), result)
    else:
        kind = type(content).__name__
        raise message.malformed(f"its {path[-1]} must be a str or a list of blocks, not {kind}")


def read_block(message: Reader, block: Any, path: Keys, result: Result | None) -> None:
    kind = get(block, "type")
    if kind in _TEXT_BLOCKS:
        message.add(Text((*path, "text"), message.string(block, "text"), result))
        return
    for format in message.formats if is_record(block) else ():
        if format.read_block and format.read_block(message, block, kind, path, result):
            return
    if not isinstance(kind, str):
        raise message.malformed(f"block {path[-1]} has no type")
    message.add_unknown(path, block, kind, is_spoken=result is None)


def attachment(block: Any, path: Keys, pieces: Literal["block", "sentence"]) -> Attachment:
    return Attachment(path, pieces if get(get(block, "citations"), "enabled") else None)


def as_object(text: str) -> Any:
    """For an API that takes only a JSON object as a result, even where just a note is left."""
    value = json.loads(text)
    return value if isinstance(value, dict) else {"output": value}


def media_kind(media_type: Any) -> Any:
    kind = str(media_type).partition("/")[0]
    return kind if kind in ("image", "audio", "video") else "file"


def inline(*candidates: Any) -> str | bytes:
    """The first that holds text or bytes. A path or a file is read, as an SDK would read it."""
    for data in candidates:
        if isinstance(data, os.PathLike):
            data = Path(data).read_bytes()
        elif isinstance(data, io.IOBase) and data.seekable():
            file, position = cast("IO[bytes]", data), data.tell()
            data = file.read()
            file.seek(position)
        if isinstance(data, (str, bytes, bytearray, memoryview)) and data:
            return data if isinstance(data, str) else bytes(data)
    return ""


def schema_of_type(wanted: Any) -> Any:
    """The SDKs take a Pydantic model, or any type that Pydantic knows. `None` if it is no type."""
    if not (isinstance(wanted, type) or get_origin(wanted)):
        return None
    if hasattr(wanted, "model_json_schema"):
        return wanted.model_json_schema()
    from pydantic import TypeAdapter

    return TypeAdapter(wanted).json_schema()
