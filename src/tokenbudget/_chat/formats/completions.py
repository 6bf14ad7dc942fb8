"""OpenAI Chat Completions, and the hosts and gateways that extend it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from ..._support import checks
from ..access import Keys, edited, get, is_list, plain
from ..envelope import Envelope, OutputSchema
from ..message import (
    Call,
    Fixed,
    Hidden,
    Media,
    Message,
    Result,
    Role,
    Stay,
    Thought,
    Tool,
    malformed,
)
from . import anthropic
from .base import Breakpoints, Format, Formats, Messages, Reader, Requests, note_block, reported
from .content import inline, read_content, schema_of_type

API = "completions"
ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
# A message with only these keys needs no search for the rest.
_USUAL_KEYS = frozenset(("role", "content", "tool_calls", "tool_call_id", "type", "id", "status"))

_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
_OUTPUT_LIMITS: list[Keys] = [("max_completion_tokens",), ("max_tokens",)]
_BREAKPOINT = "prompt_cache_breakpoint"
_AS_NOTE = note_block(type="text")


def _claims(raw: Any) -> bool:
    role = get(raw, "role")
    return isinstance(role, str) and role in ROLES and get(raw, "content") is not None


def _checked_role(name: Any, index: int | None) -> str:
    if not (isinstance(name, str) and name in ROLES):
        found = "no role" if name is None else f"the role {name!r}, not one of {', '.join(ROLES)}"
        raise malformed(index, f"it has {found}")
    return name


def _glance(raw: Any, index: int) -> tuple[Role, Stay | None]:
    role = ROLES[_checked_role(get(raw, "role"), index)]
    return role, anthropic.stay_of(raw, role) if role in ("assistant", "system") else None


def _read(raw: Any, index: int | None, formats: Formats) -> Message:
    """Anthropic's and Bedrock's messages also go by a role and content."""
    member = raw.get if type(raw) is dict else partial(get, raw)
    role = _checked_role(member("role"), index)
    message, result = Reader(raw, index, ROLES[role], formats), None
    if role == "tool":
        result = message.add_result((), message.string(raw, "tool_call_id", optional=True) or None)
        message.api = API
    elif role == "function":
        result = message.add_result((), ("function", member("name")))
    if calls := member("tool_calls"):
        _read_calls(message, calls)
    if (content := member("content")) is not None:
        read_content(message, content, ("content",), result)
    if type(raw) is not dict or not _USUAL_KEYS.issuperset(raw):
        for format in formats:
            if format.read_extras:
                format.read_extras(message)
    needs_content = content is None and role not in ("assistant", "function")
    if needs_content and not any(isinstance(part, (Fixed, Media)) for part in message.parts):
        raise message.malformed("it has no content")
    return message.done()


def _read_calls(message: Reader, calls: Any) -> None:
    if not is_list(calls):
        raise message.malformed("its tool_calls must be a list")
    for at, call in enumerate(calls):
        call_id = message.string(call, "id", optional=True) or None
        if function := get(call, "function"):
            read_call(message, ("tool_calls", at, "function"), call_id, function)
        else:
            read_call(message, ("tool_calls", at, "custom"), call_id, get(call, "custom"))
    message.api = API


def read_call(message: Reader, path: Keys, call_id: Any, call: Any) -> None:
    key = "arguments"
    if (arguments := get(call, key)) is None:
        key, arguments = "input", get(call, "input")
    name = message.string(call, "name")
    message.add(Call((*path, key), call_id, name, {} if arguments is None else arguments))


def read_extras(message: Reader) -> None:
    raw = message.raw
    message.name = message.string(raw, "name", optional=True)
    if legacy_call := get(raw, "function_call"):
        read_call(message, ("function_call",), ("function", get(legacy_call, "name")), legacy_call)
    if refusal := message.string(raw, "refusal", optional=True):
        message.add(Fixed(("refusal",), refusal))
    if get(raw, "audio"):
        message.add(Media(("audio",), "audio", inline(get(get(raw, "audio"), "data"))))
    read_reasoning(message, raw, ())


def read_reasoning(message: Reader, holder: Any, path: Keys) -> None:
    """A host may repeat the same reasoning under several keys, so the fullest form is charged."""
    texts = ((key, get(holder, key)) for key in _REASONING_KEYS)
    forms = [[Thought((*path, key), text)] for key, text in texts if isinstance(text, str) and text]
    for key, is_removable in (("reasoning_details", False), ("thinking_blocks", True)):
        if (blocks := get(holder, key)) and is_list(blocks):
            forms.append([_thought(block, (*path, key), is_removable) for block in blocks])
    if forms:
        fullest = max(forms, key=lambda form: sum(len(t.text) + t.sealed_chars for t in form))
        message.parts += fullest
        for first, *_ in forms:
            if first.is_removable and first.path != fullest[0].path:
                message.add(Thought(first.path, "", is_removable=True))


def _thought(block: Any, path: Keys, is_removable: bool) -> Thought:
    text = inline(*(get(block, key) for key in ("thinking", "text", "summary")))
    sealed = inline(get(block, "signature"), get(block, "data"))
    return Thought(path, str(text), len(sealed), is_removable)


def read_block(message: Reader, block: Any, kind: Any, path: Keys, result: Result | None) -> bool:
    if kind == "image_url":
        image = get(block, "image_url")
        detail = get(image, "detail") or get(block, "detail")
        message.add(
            Media(path, "image", inline(image, get(image, "url")), detail, result, _AS_NOTE)
        )
    elif kind == "input_audio":
        message.add(
            Media(path, "audio", inline(get(get(block, kind), "data")), None, result, _AS_NOTE)
        )
    elif kind == "file" and (file := get(block, "file")) is not None:
        message.add(Media(path, "file", inline(get(file, "file_data")), None, result, _AS_NOTE))
    elif kind == "refusal":
        message.add(Fixed(path, message.string(block, "refusal")))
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
    else:
        envelope.output = output_of_class(wanted)
        envelope.wants_json = get(wanted, "type") == "json_object"
    if effort := request.get("reasoning_effort") or get(request.get("reasoning"), "effort"):
        envelope.thinking = "off" if effort == "none" else "on"
    if request.get("web_search_options") is not None or "search" in str(request.get("model")):
        envelope.caveats.append(Hidden.HOSTED_TOOLS)
    envelope.template_options = dict(request.get("chat_template_kwargs") or {})
    envelope.output_paths = [("max_tokens",)]  # More servers know it than its newer name.
    envelope.read_output_limit(request, _OUTPUT_LIMITS, is_its_api=False)


def read_usage(answer: Any) -> int | None:
    return reported(get(answer, "usage"), "prompt_tokens")


def _listed_tools(request: Mapping[str, Any]) -> list[Any]:
    legacy = ({"type": "function", "function": each} for each in request.get("functions") or ())
    return [*checks.items(request.get("tools") or (), "tools"), *legacy]


def output_schema(described: Any) -> OutputSchema:
    name, description = (get(described, key) or "" for key in ("name", "description"))
    return OutputSchema(get(described, "schema"), name, description)


def output_of_class(wanted: Any) -> OutputSchema | None:
    schema = schema_of_type(wanted)
    return None if schema is None else OutputSchema(schema, wanted.__name__)


def write(example: Any, role: str, text: str) -> Any:
    content = get(example, "content")
    is_bedrocks = content and is_list(content) and get(content[0], "type") is None
    return {"role": role, "content": [{"text": text}] if is_bedrocks else text}


def _find_breakpoint(raw: Any) -> Any:
    blocks = next(filter(is_list, (get(raw, "content"), get(raw, "output"))), ())
    marked = (block for block in blocks if get(block, _BREAKPOINT))
    return next(((get(b, "type"), get(b, _BREAKPOINT)) for b in marked), None)


def _add_breakpoint(raw: Any, found: Any) -> Any:
    """`found` has the type of the block that held it, which tells the two APIs apart."""
    kind, mark = found
    is_responses = kind.startswith("input_") and kind != "input_audio"
    key = "output" if get(raw, "type") == "function_call_output" else "content"
    content = get(raw, key)
    if not content or (is_responses and get(raw, "role") == "assistant"):
        return None
    if isinstance(content, str):
        block = {"type": "input_text" if is_responses else "text", "text": content}
        return edited(raw, {(key,): [block | {_BREAKPOINT: mark}]})
    if get(content[-1], "type") in ("refusal", "reasoning_text"):
        return None
    return edited(raw, {(key, len(content) - 1): {**plain(content[-1]), _BREAKPOINT: mark}})


MESSAGES = Messages(_claims, _glance, _read, write)
FORMAT = Format(
    API,
    MESSAGES,
    read_block,
    read_extras,
    read_tool,
    read_usage=read_usage,
    breakpoints=Breakpoints(_find_breakpoint, _add_breakpoint),
    requests=Requests(
        "messages",
        lambda request: request.get("messages") is not None,
        _listed_tools,
        "system",
        read_options,
    ),
)
