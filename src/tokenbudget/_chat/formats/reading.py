"""Lists every format, and reads each message and tool through the format that claims it."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, count, repeat
from operator import and_, eq, not_
from typing import Any

from ..._support import checks
from ..access import get, is_list, is_record, plain, to_json
from ..message import AS_JSON, Hidden, Message, Role, Stay, Tool, where
from . import (
    anthropic,
    bedrock,
    completions,
    gemini,
    interactions,
    langchain,
    mcp,
    ollama,
    pydantic_ai,
    responses,
)
from .base import ApiRules, Format, Messages
from .completions import ROLES

#: A message, a block or a tool goes to the first that claims it. The commonest blocks come first.
FORMATS: tuple[Format, ...] = tuple(
    module.FORMAT
    for module in (
        anthropic,
        langchain,
        completions,
        bedrock,
        interactions,
        responses,
        mcp,
        pydantic_ai,
        gemini,
        ollama,
    )
)

_MESSAGES = [format.messages for format in FORMATS if format.messages]
_USUAL_ROLES = ("tool", "assistant", "user")

_TOOL_READERS = [format.read_tool for format in FORMATS if format.read_tool]


def format_of(raw: Any, index: int | None) -> Messages:
    if type(raw) is dict:
        # An agent's step reads hundreds of messages, and nearly all are of this kind.
        if raw.get("role") in _USUAL_ROLES and raw.get("content") is not None:
            return completions.MESSAGES
    elif not is_record(raw):
        kind = type(raw).__name__
        raise TypeError(f"{where(index)} must be a dict or an SDK message, not {kind}.")
    for format in _MESSAGES:
        if format.claims(raw):
            return format
    return completions.MESSAGES  # It may have calls and no content. Otherwise, this says why not.


def rules_for(
    api: str | None, last_step: Iterable[Message], systems: Iterable[Message], has_opening: bool
) -> ApiRules:
    """Those of the API that the request or its last step names.

    A history with only roles and text could be meant for Anthropic's, so it may get that rule too.
    """
    names = {api, *(message.api for message in last_step)}
    alternates = any(format.rules.alternates for format in FORMATS if format.name in names)
    is_anthropics = anthropic.may_be_meant(has_opening, systems, api)
    return (anthropic.FORMAT.rules if is_anthropics else ApiRules())._replace(alternates=alternates)


def read_message(raw: Any, index: int | None) -> Message:
    return format_of(raw, index).read(raw, index, FORMATS)


def read_system(content: Any) -> list[Message]:
    """System text from outside the list."""
    if not (content is None or isinstance(content, str) or is_list(content)):
        raise TypeError(f"system must be a str or a list of blocks, not {type(content).__name__}.")
    return [read_message({"role": "system", "content": content}, None)] if content else []


def survey(raws: Sequence[Any]) -> tuple[list[Role], dict[int, Stay]]:
    """Every message's role, and those that stay. This is all that is read of dropped messages."""
    roles: list[Any]
    try:
        # With no Python loop, a long history of plain text costs next to nothing.
        names: Iterable[Any] = map(dict.get, raws, repeat("role"))
        roles = list(map(ROLES.get, names))
        is_text = map(isinstance, map(dict.get, raws, repeat("content")), repeat(str))
        unusual = {*compress(count(), map(not_, is_text))}
        unusual.update(compress(count(), map({None, "system"}.__contains__, roles)))
    except TypeError:
        roles, unusual = [None] * len(raws), {*range(len(raws))}
    stays = {}
    for index in sorted(unusual):
        roles[index], stay = format_of(raws[index], index).glance(raws[index], index)
        if stay:
            stays[index] = stay
    return roles, stays


def structured(raws: Sequence[Any]) -> list[int]:
    """The messages that are more than a role and a text, and so may hold a result or a
    breakpoint."""
    try:
        is_text = map(isinstance, map(dict.get, raws, repeat("content")), repeat(str))
        is_plain = map(and_, is_text, map(eq, map(len, raws), repeat(2)))
        return [*compress(count(), map(not_, is_plain))]
    except TypeError:  # An SDK's objects.
        return [*range(len(raws))]


def may_speak(raw: Any) -> bool:
    """Rules out the commonest user's message of an agent's history, without reading it."""
    return not anthropic.is_one_result(raw)


def opening_of(raw: Any) -> str:
    """How a user's message starts, in any format, without reading it. A result has no opening."""
    value = raw
    for _ in range(6):
        if isinstance(value, str):
            return value[:400]
        if is_list(value):
            value = value[0] if value else None
        elif value is None or get(value, "tool_use_id") or get(value, "tool_call_id"):
            break
        else:
            value = get(value, "content") or get(value, "parts") or get(value, "text")
    return ""


def read_tools(tools: Iterable[Any] | None) -> list[Tool]:
    found = []
    for index, tool in enumerate(() if tools is None else checks.items(tools, "tools")):
        read = _read_tool(tool, f"tools[{index}]")
        try:
            to_json([(each.schema, each.raw) for each in read])
        except (TypeError, ValueError, RecursionError) as error:
            raise ValueError(f"tools[{index}] is malformed: it has no JSON ({error}).") from None
        if not all(isinstance(each.name, str) for each in read):
            raise ValueError(f"tools[{index}] is malformed: it has no name.")
        found += read
    return found


def _read_tool(tool: Any, name: str) -> list[Tool]:
    if inspect.isroutine(tool) or isinstance(tool, type) or not is_record(tool):
        raise TypeError(f"{name} must be a dict or an SDK's tool, not {type(tool).__name__}.")
    for read in _TOOL_READERS:
        if (found := read(tool)) is not None:
            return found
    label = get(tool, "name") or get(tool, "type")
    if not isinstance(label, str):
        kind = ValueError if isinstance(tool, Mapping) else TypeError
        raise kind(f"{name} is malformed: it has no name.")
    is_hosted = get(tool, "type") not in (None, "function", "custom")
    caveat = Hidden.HOSTED_TOOLS if is_hosted else AS_JSON
    return [Tool(label, raw=plain(tool), caveat=caveat)]


def input_tokens_of(answer: Any) -> int | None:
    """What an answer, or a stream's event, reports as its input, in any format."""
    if hasattr(answer, "__next__") or hasattr(answer, "__anext__"):
        return None  # A stream may make a call, or raise, when it is asked for an attribute.
    counts = (format.read_usage(answer) for format in FORMATS if format.read_usage)
    return next((count for count in counts if count is not None), None)
