"""OpenAI Responses, and the OpenAI Agents SDK's tools."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, cast

from ..access import Keys, get, is_list
from ..envelope import Envelope
from ..message import (
    AS_JSON,
    AddedTool,
    Call,
    Fixed,
    Hidden,
    Link,
    Media,
    Message,
    Result,
    Role,
    Stay,
    Text,
    Thought,
    Tool,
)
from . import completions, gemini
from .base import Format, Formats, Messages, Reader, Requests, note_block, reported
from .content import inline, read_content

API = "responses"
_NOT_FOR_CHATS = frozenset(("encoding_format", "dimensions", "input_type", "voice"))
#: A request with one of these needs no input.
_STORED_KEYS = ("previous_response_id", "conversation", "prompt", "previous_interaction_id")

_STAYS = {
    "compaction": Stay.SUMMARY,
    "additional_tools": Stay.IN_EFFECT,
    "configuration_update": Stay.IN_EFFECT,
}
_NOTICES = ("compaction_trigger", "current_time_reminder", "reasoning_deadline")
_BLOCKS = ("input_text", "output_text", "input_image", "input_file")


def kind_of(raw: Any) -> str | None:
    """The type of an item that is not a message, or `None` if it is no such item."""
    kind = get(raw, "type")
    if kind is None:
        return (
            "item_reference"
            if isinstance(raw, Mapping) and raw.keys() <= {"id", "type"} and raw.get("id")
            else None
        )
    is_item = isinstance(kind, str) and (
        "_" in kind or kind in ("reasoning", "compaction", "program")
    )
    return kind if is_item and kind not in _BLOCKS else None


def _glance(raw: Any, index: int | None) -> tuple[Role, Stay | None]:
    kind = str(kind_of(raw))
    if kind in _STAYS or kind in _NOTICES:
        return "system", _STAYS.get(kind)
    is_answer = kind.endswith(("_output", "_response")) and get(raw, "execution") != "server"
    return "tool" if is_answer else "assistant", None


def _read(raw: Any, index: int | None, formats: Formats) -> Message:
    message, kind = Reader(raw, index, _glance(raw, index)[0], formats), str(kind_of(raw))
    message.api, message.link = API, Link.FRAGMENT
    if kind in ("function_call", "custom_tool_call"):
        completions.read_call(message, (), message.string(raw, "call_id") or None, raw)
        if get(raw, "async") or get(raw, "async_"):  # The model goes on before its result comes.
            message.parts[-1] = replace(cast("Call", message.parts[-1]), optional=True)
    elif kind in ("reasoning", "compaction"):
        _read_reasoning(message, kind)
    elif kind == "item_reference":
        message.link = Link.REFERENCE
        message.caveats += (Hidden.STORED_ITEM,)
    elif kind == "mcp_call":
        message.parts += (Fixed((key,), message.string(raw, key)) for key in ("name", "arguments"))
        message.caveats += (Hidden.HOSTED_TOOLS,)
        approval = get(raw, "approval_request_id")
        result = message.add_result((), approval, optional=True) if approval else Result((), None)
        if isinstance(get(raw, "output"), str):
            message.add(Text(("output",), get(raw, "output"), result))
    elif message.role == "tool":
        _read_output(message, kind)
    elif is_list(tools := get(raw, "tools")) and kind != "mcp_list_tools":
        _add_tools(message, tools)
    else:
        message.add_unknown((), raw, kind)
        call_id = get(raw, "id" if kind == "mcp_approval_request" else "call_id")
        if call_id and kind.endswith("_output"):
            message.add_result((), call_id, optional=True)
        elif call_id:
            message.add(Call((), call_id, "", "", optional=True))
    return message.done()


def _read_reasoning(message: Reader, kind: str) -> None:
    raw = message.raw
    sealed = len(message.string(raw, "encrypted_content", optional=True))
    # A summary is for people. It stands for the reasoning only where nothing else does.
    blocks = get(raw, "content") or (() if sealed else get(raw, "summary")) or ()
    text = "\n".join(message.string(block, "text") for block in blocks)
    message.add(Thought((), text, sealed))
    message.link = Link.LEADS_ON if kind == "reasoning" else Link.FRAGMENT
    if not (sealed or get(raw, "content")):
        message.caveats += (Hidden.STORED_ITEM,)


def _read_output(message: Reader, kind: str) -> None:
    raw = message.raw
    call_id = get(raw, "call_id") or get(raw, "approval_request_id")
    call_id = call_id or (get(raw, "id") if kind == "local_shell_call_output" else None)
    result = message.add_result((), call_id or None, optional=not call_id)
    key = "result" if kind == "program_output" else "output"
    output = get(raw, key)
    if kind == "shell_call_output" and is_list(output):
        for at, each in enumerate(output):
            for stream in ("stdout", "stderr"):
                message.add(
                    Text((key, at, stream), message.string(each, stream, optional=True), result)
                )
            message.add(Fixed((key, at, "outcome"), message.json(get(each, "outcome"))))
    elif isinstance(output, str) or kind in ("function_call_output", "custom_tool_call_output"):
        read_content(message, output, (key,), result)
    elif get(output, "type") == "computer_screenshot" or get(output, "image_url"):
        message.add(Media((key,), "image", inline(get(output, "image_url")), None, result))
    elif is_list(tools := get(raw, "tools")):
        _add_tools(message, tools)
    else:
        message.add_unknown((), raw, kind)


def _add_tools(message: Reader, tools: Any) -> None:
    for at, raw in enumerate(tools):
        found = read_tool(raw) or [Tool("", raw=raw, caveat=Hidden.HOSTED_TOOLS)]
        message.parts += (AddedTool(("tools", at), t._replace(is_deferred=False)) for t in found)
    message.caveats += ("tools that are added later are estimated",)


def read_block(message: Reader, block: Any, kind: Any, path: Keys, result: Result | None) -> bool:
    as_note = note_block(type="input_text")
    if kind == "input_image":
        data = inline(get(block, "image_url"))
        message.add(Media(path, "image", data, get(block, "detail"), result, as_note))
    elif kind == "input_file":
        message.add(Media(path, "file", inline(get(block, "file_data")), None, result, as_note))
    elif kind == "custom_tool_call_output" and result:  # As LangChain's custom tools answer.
        read_content(message, get(block, "output"), (*path, "output"), result)
    elif kind in ("summary_text", "reasoning_text"):
        message.add(Thought(path, message.string(block, "text")))
    else:
        return False
    return True


def read_tool(tool: Any) -> list[Tool] | None:
    kind, name, description = (get(tool, key) for key in ("type", "name", "description"))
    if get(tool, "is_enabled") is False:
        return []
    if hasattr(tool, "on_invoke_tool") and (config := get(tool, "tool_config")):
        return [Tool(name, raw=config, caveat=AS_JSON, is_deferred=bool(tool.defer_loading))]
    if (schema := get(tool, "params_json_schema")) is not None:
        return [Tool(name, description or "", schema, is_deferred=bool(get(tool, "defer_loading")))]
    if kind == "namespace":
        inside = get(tool, "tools") or ()
        found = (read_tool(each) or [Tool("", raw=each, caveat=AS_JSON)] for each in inside)
        return [Tool(name, description or ""), *chain.from_iterable(found)]
    if kind != "function" or not isinstance(name, str):
        return None
    is_deferred = bool(get(tool, "defer_loading"))
    return [
        Tool(
            name, description or "", get(tool, "parameters"), tool, api=API, is_deferred=is_deferred
        )
    ]


def _claims_request(request: Mapping[str, Any]) -> bool:
    # Text under "prompt" is a request for a plain completion.
    is_completion = isinstance(request.get("prompt"), (str, list))
    is_stored = not is_completion and any(request.get(key) for key in _STORED_KEYS)
    return is_stored or request.get("input") is not None


def is_batch(request: Mapping[str, Any]) -> bool:
    """Whether its `input` is for embeddings or speech, and no conversation."""
    given = request.get("input")
    first = given[0] if is_list(given) and given else None
    return isinstance(first, (str, int, list)) or not _NOT_FOR_CHATS.isdisjoint(request)


def _read_options(request: Mapping[str, Any], envelope: Envelope) -> None:
    completions.read_options(request, envelope)
    gemini.read_system_instruction(request, envelope)  # Its Interactions API has this shape.
    envelope.api = API
    wanted = get(request.get("text"), "format")
    if get(wanted, "schema") is not None:
        envelope.output = completions.output_schema(wanted)
    elif request.get("text_format"):
        envelope.output = completions.output_of_class(request["text_format"])
    reasoning = request.get("reasoning")
    if get(reasoning, "mode") == "pro":
        envelope.thinking = "deep"
    if get(reasoning, "context") in ("all_turns", "current_turn"):
        envelope.keeps_thoughts = get(reasoning, "context") == "all_turns"
    if any(request.get(key) for key in _STORED_KEYS):
        envelope.caveats.append(Hidden.STORED_CONTEXT)
    if request.get("context_management"):
        envelope.caveats.append(Hidden.EDITED_CONTEXT)
    paths = [("max_output_tokens",), ("generation_config", "max_output_tokens")]
    envelope.read_output_limit(request, paths, is_its_api=True)


def _read_usage(event: Any) -> int | None:
    """A whole answer has the same key as Anthropic's, and is read there."""
    return reported(get(get(event, "response"), "usage"), "input_tokens")


FORMAT = Format(
    API,
    Messages(kind_of, _glance, _read, completions.write),
    read_block,
    read_tool=read_tool,
    read_usage=_read_usage,
    requests=Requests(
        "input",
        _claims_request,
        lambda request: request.get("tools"),
        "instructions",
        _read_options,
    ),
)
