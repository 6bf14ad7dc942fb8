"""OpenAI Chat Completions, and the hosts and gateways that extend it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..access import Path, get, is_list
from ..envelope import HOSTED_TOOLS, Envelope, OutputSchema, Tool
from ..message import Call, Media, Message, Result, Role, Thought, note_block
from .content import inline, read_content

API = "completions"
ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
#: A message with only these keys needs no search for the rest.
USUAL_KEYS = frozenset(("role", "content", "tool_calls", "tool_call_id", "type", "id", "status"))

_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
_OUTPUT_LIMITS = ("max_completion_tokens", "max_tokens")


def read_turn(message: Message, role: str) -> None:
    """The role, content and calls, which Anthropic's and Bedrock's messages also go by."""
    raw, result = message.raw, None
    if role == "tool":
        result = message.add_result(message.string(raw, "tool_call_id", optional=True) or None)
        message.api = API
    elif role == "function":
        result = message.add_result(("function", get(raw, "name")))
    if calls := get(raw, "tool_calls"):
        if not is_list(calls):
            raise message.malformed("its tool_calls must be a list")
        for call in calls:
            call_id = message.string(call, "id", optional=True) or None
            read_call(message, call_id, get(call, "function") or get(call, "custom"))
        message.api = API
    if (content := get(raw, "content")) is not None:
        read_content(message, content, ("content",), result)


def read_call(message: Message, call_id: Any, call: Any) -> None:
    arguments = get(call, "arguments")
    arguments = get(call, "input") if arguments is None else arguments
    message.calls += (
        Call(call_id, message.string(call, "name"), {} if arguments is None else arguments),
    )


def read_extras(message: Message) -> None:
    raw = message.raw
    message.name = message.string(raw, "name", optional=True)
    if legacy_call := get(raw, "function_call"):
        read_call(message, ("function", get(legacy_call, "name")), legacy_call)
    if refusal := message.string(raw, "refusal", optional=True):
        message.fixed += (refusal,)
    if get(raw, "audio"):
        message.add_media(Media("audio", inline(get(get(raw, "audio"), "data"))))
    read_reasoning(message, raw, ())


def read_reasoning(message: Message, holder: Any, path: Path) -> None:
    """A host may repeat the same reasoning under several keys, so the fullest form is charged."""
    texts = [text for key in _REASONING_KEYS if isinstance(text := get(holder, key), str) and text]
    forms = [[Thought(text)] for text in texts]
    for key, is_removable in (("reasoning_details", False), ("thinking_blocks", True)):
        if (blocks := get(holder, key)) and is_list(blocks):
            forms.append(
                [_thought(block, (*path, key) if is_removable else None) for block in blocks]
            )
    if forms:
        fullest = max(forms, key=lambda form: sum(len(t.text) + t.sealed_chars for t in form))
        removable = {t.path for form in forms if form is not fullest for t in form if t.path}
        message.thoughts += (*fullest, *(Thought("", 0, each) for each in removable))


def _thought(block: Any, path: Path | None) -> Thought:
    text = inline(*(get(block, key) for key in ("thinking", "text", "summary")))
    return Thought(str(text), len(inline(get(block, "signature"), get(block, "data"))), path)


def read_block(message: Message, block: Any, kind: Any, path: Path, result: Result | None) -> bool:
    as_note = note_block(path, type="text")
    if kind == "image_url":
        image = get(block, "image_url")
        detail = get(image, "detail") or get(block, "detail")
        message.add_media(Media("image", inline(image, get(image, "url")), detail, result, as_note))
    elif kind == "input_audio":
        message.add_media(
            Media("audio", inline(get(get(block, kind), "data")), None, result, as_note)
        )
    elif kind == "file" and (file := get(block, "file")) is not None:
        message.add_media(Media("file", inline(get(file, "file_data")), None, result, as_note))
    elif kind == "refusal":
        message.fixed += (message.string(block, "refusal"),)
    else:
        return False
    return True


def read_tool(tool: Any) -> list[Tool] | None:
    function = get(tool, "function")
    if not (isinstance(tool, Mapping) and isinstance(get(function, "name"), str)):
        return None
    description, schema = get(function, "description") or "", get(function, "parameters")
    return [Tool(get(function, "name"), description, schema, tool, api=API)]


def read_options(request: Mapping[str, Any], envelope: Envelope) -> None:
    choice = request.get("tool_choice") or request.get("function_call")
    if choice in ("none", "required", "any"):
        envelope.tool_choice = "none" if choice == "none" else "any"
    elif name := get(get(choice, "function") or choice, "name"):
        envelope.tool_choice, envelope.chosen_tool = "named", name
    envelope.allows_parallel_calls = request.get("parallel_tool_calls") is not False
    wanted = request.get("response_format")
    if described := get(wanted, "json_schema"):
        envelope.output = output_schema(described)
    elif hasattr(wanted, "model_json_schema"):
        envelope.output = output_of_class(wanted)
    if request.get("reasoning_effort") not in (None, "none"):
        envelope.thinking = envelope.thinking or "on"
    if request.get("web_search_options") is not None or "search" in str(request.get("model")):
        envelope.caveats.append(HOSTED_TOOLS)
    envelope.template_options = dict(request.get("chat_template_kwargs") or {})
    envelope.output_tokens = next(filter(None, map(request.get, _OUTPUT_LIMITS)), None)


def legacy_tools(request: Mapping[str, Any]) -> list[Any]:
    return [{"type": "function", "function": each} for each in request.get("functions") or ()]


def output_schema(described: Any) -> OutputSchema:
    name, description = (get(described, key) or "" for key in ("name", "description"))
    return OutputSchema(get(described, "schema"), name, description)


def output_of_class(model: Any) -> OutputSchema:
    return OutputSchema(model.model_json_schema(), model.__name__)
