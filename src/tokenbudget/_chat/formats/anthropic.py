"""Anthropic's Messages API."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

from ..access import REMOVED, Keys, edited, get, is_list, plain
from ..envelope import Envelope, OutputSchema
from ..message import (
    Call,
    Fixed,
    Hidden,
    LoadedTool,
    Media,
    Message,
    Result,
    Stay,
    Text,
    Thought,
    Tool,
)
from .base import ApiRules, Breakpoints, Format, Reader, note_block, reported
from .content import attachment, inline, read_content, schema_of_type

API = "anthropic"

#: The beta under which a request may say what to do with invalid thinking.
BINDING_BETA = "thinking-binding-controls-2026-08-01"

_CACHED_TOKENS = ("cache_read_input_tokens", "cache_creation_input_tokens")


def is_one_result(raw: Any) -> bool:
    content = get(raw, "content")
    return type(content) is list and len(content) == 1 and get(content[0], "type") == "tool_result"


def stay_of(raw: Any, role: str) -> Stay | None:
    content = get(raw, "content")
    if role == "assistant":
        first = content[0] if content and is_list(content) else None
        # A compaction with no content failed, and the API passes over it.
        is_summary = get(first, "type") == "compaction" and get(first, "content")
        return Stay.SUMMARY if is_summary else None
    changes_tools = is_list(content) and any(
        get(block, "type") in ("tool_addition", "tool_removal")
        or get(block, "toolAddition")  # Bedrock's spelling.
        or get(block, "toolRemoval")
        for block in content
    )
    return Stay.IN_EFFECT if changes_tools or get(raw, "output_config") else None


def may_be_meant(opens_with_system: bool, systems: Iterable[Message], api: str | None) -> bool:
    """Whether this API could take the history, and so would want each system after its turn."""
    if opens_with_system or api == "responses":
        return False
    return all(get(message.raw, "role") != "developer" and not message.link for message in systems)


def read_extras(message: Reader) -> None:
    if get(message.raw, "clear_at") == "next_user_message":
        message.api, message.expires = API, True
    if (config := get(message.raw, "output_config")) is not None:
        message.api = API
        message.add_unknown(("output_config",), config, "output_config")


def read_block(message: Reader, block: Any, kind: Any, path: Keys, result: Result | None) -> bool:
    if kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
        is_hosted = kind != "tool_use"
        call_id = message.string(block, "id", optional=True) or None
        name, arguments = message.string(block, "name"), get(block, "input") or {}
        message.add(Call((*path, "input"), call_id, name, arguments, optional=is_hosted))
        message.caveats += (Hidden.HOSTED_TOOLS,) * is_hosted
    elif isinstance(kind, str) and kind.endswith("tool_result") and result is None:
        result = message.add_result(
            path, message.string(block, "tool_use_id", optional=True) or None
        )
        if kind in ("tool_result", "mcp_tool_result"):
            read_content(message, get(block, "content") or "", (*path, "content"), result)
        elif (
            fetched := get(get(block, "content"), "content")
            if kind == "web_fetch_tool_result"
            else None
        ):
            message.add(Fixed(path, str(get(get(block, "content"), "url"))))
            _read_attachment(message, fetched, (*path, "content", "content"), result, is_fixed=True)
        else:
            message.add_unknown(path, get(block, "content"), kind)
            for found in get(get(block, "content"), "tool_references") or ():
                message.add(LoadedTool(path, message.string(found, "tool_name")))
    elif kind in ("thinking", "redacted_thinking"):
        sealed = inline(get(block, "signature"), get(block, "data"))
        message.add(
            Thought(path, message.string(block, "thinking", optional=True), len(sealed), True)
        )
    elif kind == "compaction":
        message.add(Fixed(path, message.string(block, "content", optional=True)))
        message.caveats += (
            "what precedes a compaction block is counted, though it may be ignored",
        )
    elif kind == "tool_reference":
        message.add(LoadedTool(path, message.string(block, "tool_name")))
    elif kind == "search_result":
        message.add(attachment(block, path, "block"))
        message.add(Fixed(path, f"{get(block, 'source')} {get(block, 'title')}"))
        read_content(message, get(block, "content") or (), (*path, "content"), result)
    elif kind in ("image", "document") and get(block, "source") is not None:
        _read_attachment(message, block, path, result)
    else:
        return False
    message.api = message.api or API
    return True


def _read_attachment(
    message: Reader, block: Any, path: Keys, result: Result | None, is_fixed: bool = False
) -> None:
    source = get(block, "source")
    for key in ("title", "context"):
        if label := get(block, key):
            message.add(Fixed((*path, key), label))
    if get(source, "type") == "text":
        message.add(Text((*path, "source", "data"), message.string(source, "data"), result))
        message.add(attachment(block, path, "sentence"))
    elif get(source, "type") == "content":
        read_content(message, get(source, "content"), (*path, "source", "content"), result)
        message.add(attachment(block, path, "block"))
    else:
        kind: Any = "image" if get(block, "type") == "image" else "file"
        # A fetched document's place can hold no text.
        as_note = None if is_fixed else note_block(type="text")
        message.add(Media(path, kind, inline(get(source, "data")), None, result, as_note))
        if kind == "file":
            message.add(attachment(block, path, "sentence"))


def read_tool(tool: Any) -> list[Tool] | None:
    if not isinstance(tool, Mapping) or "input_schema" not in tool or "name" not in tool:
        return None
    return [
        Tool(
            tool["name"],
            tool.get("description") or "",
            tool["input_schema"],
            tool,
            is_deferred=bool(tool.get("defer_loading")),
            examples=tool.get("input_examples"),
        )
    ]


def read_options(request: Mapping[str, Any], envelope: Envelope) -> None:
    choice = request.get("tool_choice")
    if get(choice, "type") in ("any", "none"):
        envelope.tool_choice = get(choice, "type")
    if get(choice, "disable_parallel_tool_use"):
        envelope.allows_parallel_calls = False
        envelope.caveats.append("disabling parallel calls changes the tools' prompt")
    modes: dict[Any, Any] = {"enabled": "on", "adaptive": "adaptive", "disabled": "off"}
    envelope.thinking = modes.get(get(request.get("thinking"), "type"), envelope.thinking)
    config = request.get("output_config")
    wanted = get(config, "format") or request.get("output_format")
    if (schema := schema_of_type(wanted)) is not None:
        envelope.output = OutputSchema(schema)
    elif get(wanted, "schema") is not None:
        envelope.output = OutputSchema(get(wanted, "schema"))
    envelope.has_task_budget = get(config, "task_budget") is not None
    if get(request.get("thread"), "type") == "continue":
        envelope.caveats.append(Hidden.STORED_CONTEXT)
    if get(request.get("context_management"), "edits"):
        envelope.caveats.append(Hidden.EDITED_CONTEXT)
    envelope.has_block_binding |= get(request.get("thinking"), "block_binding") is not None
    envelope.caches_last_message = request.get("cache_control") is not None
    if request.get("mcp_servers") or request.get("container"):
        envelope.caveats.append(Hidden.HOSTED_TOOLS)


def can_drop_blocks(request: Mapping[str, Any]) -> bool:
    """Whether `with_drop_block` may be used. The API takes it only with adaptive thinking."""
    return get(request.get("thinking"), "type") in (None, "adaptive")


def with_drop_block(request: Mapping[str, Any]) -> dict[str, Any]:
    """A copy that has the API drop the thinking which no longer matches what is before it."""
    binding = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    return {
        **request,
        "thinking": {"type": "adaptive", **(request.get("thinking") or {}), **binding},
    }


def _read_usage(answer: Any) -> int | None:
    usage = get(answer, "usage") or get(get(answer, "message"), "usage")
    return (
        reported(usage, "input_tokens", *_CACHED_TOKENS)
        if get(usage, "inputTokens") is None
        else None
    )


def _find_breakpoint(raw: Any) -> Any:
    content = get(raw, "content")
    for block in content if is_list(content) else ():
        inner = get(block, "content")
        for each in (block, *inner) if is_list(inner) else (block,):
            if found := get(each, "cache_control"):
                return found
    return get(raw, "cache_control")  # litellm takes it on the message.


def _add_breakpoint(raw: Any, control: Any) -> Any:
    if get(raw, "clear_at"):  # A message that expires may not have one.
        return None
    content = get(raw, "content")
    if isinstance(content, str) and content:
        return edited(
            raw, {("content",): [{"type": "text", "text": content, "cache_control": control}]}
        )
    for at in reversed(range(len(content))) if is_list(content) else ():
        if get(content[at], "type") not in (None, "thinking", "redacted_thinking"):
            return edited(raw, {("content", at): {**plain(content[at]), "cache_control": control}})
    return None


def with_breakpoint_on_block(raw: Any) -> Any:
    """Moves a whole message's cache breakpoint to its last block, so that an added block is after
    it."""
    control = get(raw, "cache_control")
    moved = control and _add_breakpoint(edited(raw, {("cache_control",): REMOVED}), control)
    return moved or raw


def with_breakpoint_before_last_message(request: dict[str, Any]) -> dict[str, Any]:
    """Automatic caching ends at the last block, which would be the turns that were recalled."""
    control = request.get("cache_control")
    if not isinstance(control, Mapping) or not is_list(request.get("messages")):
        return request
    *earlier, last = request["messages"]
    for at in reversed(range(len(earlier))):
        if (
            marked := earlier[at]
            if _find_breakpoint(earlier[at])
            else _add_breakpoint(earlier[at], control)
        ):
            rest = {key: value for key, value in request.items() if key != "cache_control"}
            return rest | {"messages": [*earlier[:at], marked, *earlier[at + 1 :], last]}
    return request


def with_valid_citations(original: Sequence[Any], kept: Sequence[Message]) -> list[Any]:
    """The kept messages, without citations of what was dropped or changed. The API refuses those.

    A document or a search result is cited by its number in the request, so the rest are renumbered.
    """
    remaining: dict[str, list[Any]] = {}
    for kind, source in (each for message in kept for each in _sources(message.raw)):
        remaining.setdefault(kind, []).append(source)
    every = [each for raw in original for each in _sources(raw)]

    def mended(citation: Any) -> Any:
        if get(citation, "type") == "web_search_result_location":
            pages = remaining.get("web_search_result", ())
            return citation if any(get(p, "url") == get(citation, "url") for p in pages) else None
        for kind in ("document", "search_result"):
            if (number := get(citation, key := f"{kind}_index")) is not None:
                cited = [source for each, source in every if each == kind][number : number + 1]
                found = (n for n, source in enumerate(remaining.get(kind, ())) if [source] == cited)
                new = next(found, None)
                return None if new is None else edited(citation, {(key,): new})
        return citation

    raws = []
    for message in kept:
        edits: dict[Keys, Any] = {}
        for at, block in enumerate(_blocks(message.raw)):
            if is_list(citations := get(block, "citations")):
                valid = [*filter(None, map(mended, citations))]
                if valid != [*citations]:
                    edits["content", at, "citations"] = valid or REMOVED
        raws.append(edited(message.raw, edits) if edits else message.raw)
    return raws


def has_citations(raw: Any) -> bool:
    blocks = _blocks(raw)
    return bool(blocks) and any(is_list(get(block, "citations")) for block in blocks)


def _blocks(holder: Any) -> Sequence[Any]:
    content = get(holder, "content")
    if is_list(content):
        return cast("Sequence[Any]", content)
    return () if content is None or isinstance(content, str) else (content,)


def _sources(holder: Any) -> Iterator[tuple[str, Any]]:
    """What can be cited, in order, also from within results."""
    for block in _blocks(holder):
        if (kind := get(block, "type")) in ("document", "search_result", "web_search_result"):
            yield kind, block
        else:
            yield from _sources(block)


FORMAT = Format(
    API,
    read_block=read_block,
    read_extras=read_extras,
    read_tool=read_tool,
    rules=ApiRules(ties_systems=True),
    read_usage=_read_usage,
    read_chat_options=read_options,
    breakpoints=Breakpoints(_find_breakpoint, _add_breakpoint),
)
