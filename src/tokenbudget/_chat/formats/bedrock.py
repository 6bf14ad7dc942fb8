"""Amazon Bedrock's Converse API. A block has no type: its one key says what it is."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ..access import Keys, edited, get, is_list
from ..envelope import Envelope, OutputSchema
from ..message import (
    TEXT_ONLY,
    Call,
    Fixed,
    Hidden,
    Media,
    Result,
    Text,
    Thought,
    Tool,
)
from . import anthropic
from .base import ApiRules, Breakpoints, Format, Reader, note_block, reported
from .content import as_object, attachment, inline, read_content

API = "bedrock"
MODEL_KEY = "modelId"

_OWN_FIELDS = "additionalModelRequestFields"
_MEDIA = {"image": "image", "document": "file", "video": "video", "audio": "audio"}


def read_block(message: Reader, block: Any, kind: Any, path: Keys, result: Result | None) -> bool:
    if kind is not None or not isinstance(block, Mapping) or len(block) != 1:
        return False
    ((key, value),) = block.items()
    inside = (*path, key)
    if key == "text":
        message.add(Text(inside, message.string(block, key), result))
    elif key == "json" and result:
        message.add_data(inside, value, result, as_object)
    elif key == "toolUse":
        call_id = message.string(value, "toolUseId") or None
        is_hosted = get(value, "type") == "server_tool_use"
        message.add(
            Call(
                (*inside, "input"),
                call_id,
                message.string(value, "name"),
                get(value, "input") or {},
                is_hosted,
            )
        )
    elif key == "toolResult":
        answer = message.add_result(path, message.string(value, "toolUseId") or None)
        read_content(message, get(value, "content") or (), (*inside, "content"), answer)
    elif key == "reasoningContent":
        shown = get(value, "reasoningText")
        sealed = inline(get(shown, "signature"), get(value, "redactedContent"))
        message.add(Thought(path, message.string(shown, "text", optional=True), len(sealed), True))
    elif key in _MEDIA:
        _read_attachment(message, key, value, path, result)
    elif key == "guardContent" and get(value, "text"):
        message.add(Text((*inside, "text", "text"), message.string(value["text"], "text"), result))
    elif key == "guardContent" and (image := get(value, "image")):
        _read_attachment(message, "image", image, path, result)
    elif key == "searchResult":
        message.add(attachment(value, path, "block"))
        message.add(Fixed(path, f"{get(value, 'source')} {get(value, 'title')}"))
        read_content(message, get(value, "content") or (), (*inside, "content"), result)
    elif key != "cachePoint":
        message.add_unknown(path, value, key)
    message.api = API
    return True


def _read_attachment(
    message: Reader, key: str, value: Any, path: Keys, result: Result | None
) -> None:
    source = get(value, "source")
    if get(value, "context"):
        message.add(Fixed((*path, key, "context"), message.string(value, "context")))
    if blocks := get(source, "content"):
        read_content(message, blocks, (*path, key, "source", "content"), result)
        message.add(attachment(value, path, "block"))
    elif isinstance(get(source, "text"), str):
        message.add(Text((*path, key, "source", "text"), get(source, "text"), result))
        message.add(attachment(value, path, "sentence"))
    else:
        kind: Any = _MEDIA[key]
        # Converse shows a PDF's pages only when citations are on.
        detail = None if get(get(value, "citations"), "enabled") else TEXT_ONLY
        message.add(Media(path, kind, inline(get(source, "bytes")), detail, result, note_block()))
        if kind == "file":
            message.add(attachment(value, path, "sentence"))


def read_tool(tool: Any) -> list[Tool] | None:
    if spec := get(tool, "toolSpec"):
        schema = get(get(spec, "inputSchema"), "json")
        return [Tool(get(spec, "name"), get(spec, "description") or "", schema)]
    if hosted := get(tool, "systemTool"):
        return [Tool(str(get(hosted, "name")), raw=tool, caveat=Hidden.HOSTED_TOOLS)]
    return [] if get(tool, "cachePoint") else None


def _listed_tools(request: Mapping[str, Any]) -> list[Any]:
    return list(get(request.get("toolConfig"), "tools") or ())


def _read_options(request: Mapping[str, Any], envelope: Envelope) -> None:
    if not any(key in request for key in (MODEL_KEY, "inferenceConfig", "toolConfig", _OWN_FIELDS)):
        return
    envelope.api = API
    own = request.get(_OWN_FIELDS) or {}
    anthropic.read_options({"thinking": own.get("reasoning_config"), **own}, envelope)
    choice = get(request.get("toolConfig"), "toolChoice")
    if name := get(get(choice, "tool"), "name"):
        envelope.tool_choice, envelope.chosen_tool = "named", name
    elif get(choice, "any") is not None:
        envelope.tool_choice = "any"
    wanted = get(get(get(request.get("outputConfig"), "textFormat"), "structure"), "jsonSchema")
    if wanted:
        envelope.output = OutputSchema(json.loads(wanted["schema"]))
    if request.get("promptVariables"):
        envelope.caveats.append(Hidden.STORED_CONTEXT)
    envelope.read_output_limit(request, [("inferenceConfig", "maxTokens")], is_its_api=True)


def _read_usage(answer: Any) -> int | None:
    usage = get(answer, "usage") or get(get(answer, "metadata"), "usage")
    return reported(usage, "inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")


def _find_breakpoint(raw: Any) -> Any:
    content = get(raw, "content")
    return next((b for b in content if get(b, "cachePoint")), None) if is_list(content) else None


def _add_breakpoint(raw: Any, block: Any) -> Any:
    content = get(raw, "content")
    for end in range(len(content), 0, -1) if is_list(content) else ():
        before = content[end - 1]
        # It is refused right after reasoning, and after a document that isn't a PDF.
        is_other_document = get(get(before, "document"), "format") not in (None, "pdf")
        if not (is_other_document or get(before, "reasoningContent")):
            return edited(raw, {("content",): [*content[:end], block, *content[end:]]})
    return None


FORMAT = Format(
    API,
    read_block=read_block,
    read_tool=read_tool,
    rules=ApiRules(alternates=True),
    read_usage=_read_usage,
    read_chat_options=_read_options,
    chat_tools=_listed_tools,
    breakpoints=Breakpoints(_find_breakpoint, _add_breakpoint),
)
