"""Gemini's API and google-genai. Keys come in snake or camel case."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from ..._support import records
from ..access import REMOVED, Keys, either, get, is_list, is_record, plain, spelled
from ..envelope import Envelope, OutputSchema
from ..message import (
    Call,
    Hidden,
    Link,
    Media,
    Message,
    Result,
    Role,
    Text,
    Thought,
    Tool,
)
from .base import Format, Formats, Messages, Reader, Requests, reported
from .content import as_object, inline, media_kind, schema_of_type

API = "gemini"
LIST_KEY = "contents"

_PART_KEYS = ("text", "inline_data", "file_data", "function_call", "function_response")
_HOSTED_TOOLS = (
    "google_search", "google_search_retrieval", "google_maps", "code_execution", "url_context",
    "file_search", "retrieval", "computer_use", "enterprise_web_search", "mcp_servers",
    "exa_ai_search", "parallel_ai_search",
)  # fmt: skip


def is_content(raw: Any) -> bool:
    if get(raw, "parts") is None:
        return get(raw, "role") == "model" or type(raw).__name__ in ("Content", "UserContent")
    return get(raw, "kind") is None


def _claims(raw: Any) -> bool:
    return is_content(raw) or (get(raw, "role") is None and is_part(raw))


def is_part(raw: Any) -> bool:
    is_upload = hasattr(raw, "getpixel") or get(raw, "uri") is not None
    has_content = is_upload or any(either(raw, key) is not None for key in _PART_KEYS)
    return has_content and get(raw, "type") is None


def role_of(raw: Any) -> Role:
    is_model = get(raw, "role") == "model" or either(raw, "function_call") is not None
    return "assistant" if is_model else "system" if get(raw, "role") == "system" else "user"


def read(raw: Any, index: int | None, formats: Formats, role: Role | None = None) -> Message:
    """A content, or a part that stands among contents."""
    message = Reader(raw, index, role or role_of(raw), formats)
    message.api = API
    parts = get(raw, "parts")
    if parts is None and not is_content(raw):
        message.link = Link.FRAGMENT  # The SDK joins neighbouring parts into one content.
        _read_part(message, raw, ())
    elif parts is None or is_list(parts):
        for at, part in enumerate(parts or ()):
            _read_part(message, part, ("parts", at))
    else:
        _read_part(message, parts, ("parts",))
    return message.done()


def _read_part(message: Reader, part: Any, path: Keys) -> None:
    if isinstance(part, str):
        message.add(Text(path, part, None))
        return
    if not is_record(part):
        raise message.malformed(f"a part must be a str or a dict, not {type(part).__name__}")
    signature = either(part, "thought_signature") or ""
    sealed_chars = len(signature) * 4 // 3 if isinstance(signature, bytes) else len(signature)
    if get(part, "thought"):
        message.add(Thought(path, get(part, "text") or "", sealed_chars, not signature))
        return
    if signature:
        message.add(Thought(path, "", sealed_chars))
    # Ids are optional, and may be on one side only, so calls and responses pair by position.
    if get(part, "text") is not None:
        message.add(Text((*path, "text"), message.string(part, "text"), None))
    elif (call := either(part, "function_call")) is not None:
        message.add(
            Call(
                (*path, spelled(part, "function_call"), "args"),
                None,
                message.string(call, "name"),
                get(call, "args") or {},
            )
        )
    elif (response := either(part, "function_response")) is not None:
        inside = (*path, spelled(part, "function_response"))
        result = message.add_result(path, None, message.string(response, "name"))
        message.add_data((*inside, "response"), get(response, "response") or {}, result, as_object)
        for at, attached in enumerate(get(response, "parts") or ()):
            _read_media(message, attached, result, (*inside, "parts", at))
    elif not _read_media(message, part, None, path):
        message.add_unknown(path, part, "a part's", is_spoken=True)


def _read_media(message: Reader, part: Any, result: Result | None, path: Keys) -> bool:
    blob = either(part, "inline_data") or either(part, "file_data")
    if blob is None and get(part, "uri") is None and not hasattr(part, "getpixel"):
        return False  # Nor is it an uploaded file or a Pillow image.
    kind: Any = (
        "image" if hasattr(part, "getpixel") else media_kind(either(blob or part, "mime_type"))
    )
    detail = get(either(part, "media_resolution"), "level")
    size = part.size if hasattr(part, "getpixel") else None

    def as_note(note: str) -> Any:
        if result:
            return REMOVED  # A response's parts can't be text.
        return type(part)(text=note) if hasattr(part, "inline_data") else {"text": note}

    message.add(Media(path, kind, inline(get(blob, "data")), _level(detail), result, as_note, size))
    return True


def _level(resolution: Any) -> str | None:
    """`MEDIA_RESOLUTION_LOW` is "low"."""
    return str(plain(resolution)).lower().removeprefix("media_resolution_") if resolution else None


def _as_messages(contents: Any) -> tuple[list[Any], Any]:
    """The messages, and a function that gives a trimmed list of them the shape of `contents`."""
    if is_list(contents) and any(map(is_content, contents)):
        listed = [{"text": each} if isinstance(each, str) else each for each in contents]
        listed = [{"role": "user", "parts": each} if is_list(each) else each for each in listed]
        return listed, lambda kept, indexes: [
            each if index is None else _unwrapped(each, contents[index])
            for each, index in zip(kept, indexes, strict=True)
        ]
    if is_content(contents):
        return [contents], lambda kept, _: kept[0]
    if is_list(contents) and not contents:
        return [], lambda kept, _: kept
    return [{"role": "user", "parts": contents}], lambda kept, _: kept[0]["parts"]


def _unwrapped(message: Any, original: Any) -> Any:
    if isinstance(original, str):
        return message["text"]
    return message["parts"] if is_list(original) else message


def read_tool(tool: Any) -> list[Tool] | None:
    hosted = [key for key in _HOSTED_TOOLS if either(tool, key) is not None]
    declarations = either(tool, "function_declarations")
    if declarations is None and not hosted:
        is_declaration = isinstance(get(tool, "name"), str) and get(tool, "type") is None
        has_schema = is_declaration and _schema(tool) is not None
        is_bare = is_declaration and (records.members(tool) or {}).keys() <= {"name", "description"}
        is_bare = (is_bare and isinstance(tool, Mapping)) or type(
            tool
        ).__name__ == "FunctionDeclaration"
        return [_declared(tool)] if has_schema or is_bare else None
    return [
        *map(_declared, declarations or ()),
        *(Tool(key, raw={key: {}}, caveat=Hidden.HOSTED_TOOLS) for key in hosted),
    ]


def _schema(declaration: Any) -> Any:
    """Also pydantic-ai's definitions and OpenAI's bare functions, which have the same keys."""
    schema = either(declaration, "parameters_json_schema")
    return get(declaration, "parameters") if schema is None else schema


def _declared(declaration: Any) -> Tool:
    description = get(declaration, "description") or ""
    is_deferred = bool(get(declaration, "defer_loading"))
    schema = plain(_schema(declaration))
    return Tool(get(declaration, "name"), description, schema, is_deferred=is_deferred)


def _settings_of(request: Mapping[str, Any]) -> dict[str, Any]:
    """The SDK takes in `config` what the body has at its top and in `generationConfig`."""
    holders = (request, either(request, "generation_config"), request.get("config"))
    return {
        k: v for each in holders for k, v in (records.members(each) or {}).items() if v is not None
    }


def _listed_tools(request: Mapping[str, Any]) -> list[Any]:
    tools = _settings_of(request).get("tools") or []
    return [*map(_with_declaration, tools if is_list(tools) else [tools])]


def _with_declaration(tool: Any) -> Any:
    """The SDK declares a Python function itself, so it is asked how."""
    if not inspect.isroutine(tool):
        return tool
    from google.genai.types import FunctionDeclaration

    return FunctionDeclaration.from_callable_with_api_option(callable=tool)


def read_system_instruction(settings: Mapping[str, Any], envelope: Envelope) -> None:
    if instruction := either(settings, "system_instruction"):
        content = instruction if is_content(instruction) else {"parts": instruction}
        envelope.system = [read(content, None, (), "system")]


def read_options(request: Mapping[str, Any], envelope: Envelope) -> None:
    envelope.api, settings = API, _settings_of(request)
    _read_output_limit(request, envelope)
    read_system_instruction(settings, envelope)
    envelope.media_detail = _level(either(settings, "media_resolution"))
    schema = either(settings, "response_json_schema") or either(settings, "response_schema")
    if schema is not None:
        envelope.output = OutputSchema(schema_of_type(schema) or plain(schema, 16))
    if either(settings, "cached_content"):
        envelope.caveats.append(Hidden.STORED_CONTEXT)


def _read_output_limit(request: Mapping[str, Any], envelope: Envelope) -> None:
    """The SDK takes it in `config`, and a body has it in `generationConfig`."""
    holder = next(
        (key for key in ("generationConfig", "generation_config") if key in request), "config"
    )
    keys = ["max_output_tokens", "maxOutputTokens"][:: -1 if holder == "generationConfig" else 1]
    envelope.read_output_limit(request, [(holder, key) for key in keys], is_its_api=True)


def _read_usage(answer: Any) -> int | None:
    return reported(either(answer, "usage_metadata"), "prompt_token_count")


def _write(example: Any, role: str, text: str) -> Any:
    return {"role": "user" if role == "user" else "model", "parts": [{"text": text}]}


FORMAT = Format(
    API,
    Messages(_claims, lambda raw, _: (role_of(raw), None), read, _write),
    read_tool=read_tool,
    read_usage=_read_usage,
    requests=Requests(
        LIST_KEY,
        lambda request: request.get(LIST_KEY) is not None,
        _listed_tools,
        None,
        read_options,
        _as_messages,
    ),
)
