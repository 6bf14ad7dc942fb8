"""Finds out which format a message or a tool is in, and has that format read it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress, count, repeat
from typing import Any

from ..._support import checks
from ..access import get, is_record, plain, to_json
from ..envelope import HOSTED_TOOLS, Tool
from ..message import Message, Role, Stay, where
from . import (
    anthropic,
    bedrock,
    completions,
    content,
    gemini,
    langchain,
    mcp,
    ollama,
    pydantic_ai,
    responses,
)
from .completions import ROLES

content.BLOCK_READERS[:] = [
    format.read_block for format in (anthropic, bedrock, completions, responses, mcp, langchain)
]
_TOOL_READERS: list[Callable[[Any], list[Tool] | None]] = [
    format.read_tool
    for format in (langchain, completions, anthropic, responses, bedrock, mcp, gemini)
]


def read_message(raw: Any, index: int | None) -> Message:
    if type(raw) is not dict:
        if langchain.is_message(raw):
            return langchain.read(raw, index)
        _check_record(raw, index)
    role = get(raw, "role")
    is_known = isinstance(role, str) and role in ROLES
    if is_known and get(raw, "content") is not None:
        return _read_turn(raw, index, role)
    if kind := responses.kind_of(raw):
        return responses.read_item(raw, index, kind)
    if pydantic_ai.is_message(raw):
        return pydantic_ai.read(raw, index)
    if gemini.is_content(raw) or (role is None and gemini.is_part(raw)):
        return gemini.read(raw, index)
    if not is_known:
        raise _no_role(role, index)
    message = _read_turn(raw, index, role)
    if role not in ("assistant", "function") and not (message.fixed or message.media):
        raise message.malformed("it has no content")
    return message


def _read_turn(raw: Any, index: int | None, role: str) -> Message:
    message = Message(raw, index, ROLES[role])
    completions.read_turn(message, role)
    if type(raw) is not dict or not completions.USUAL_KEYS.issuperset(raw):
        for format in (completions, ollama, anthropic):
            format.read_extras(message)
    return message


def _check_record(raw: Any, index: int | None) -> None:
    if not is_record(raw):
        raise TypeError(
            f"{where(index)} must be a dict or an SDK message, not {type(raw).__name__}."
        )


def _no_role(role: Any, index: int | None) -> ValueError:
    found = "no role" if role is None else f"the role {role!r}, not one of {', '.join(ROLES)}"
    return ValueError(f"{where(index)} is malformed: it has {found}.")


def survey(raws: Sequence[Any]) -> tuple[list[Role], dict[int, Stay]]:
    """Every message's role, and those that stay. This is all that is read of dropped messages."""
    roles: list[Any]
    try:
        # With no Python loop, a long history of plain text costs next to nothing.
        names: Iterable[Any] = map(dict.get, raws, repeat("role"))
        roles = list(map(ROLES.get, names))
        is_text = map(isinstance, map(dict.get, raws, repeat("content")), repeat(str))
        unusual = {*compress(count(), map(False.__eq__, is_text))}
        unusual.update(compress(count(), map({None, "system"}.__contains__, roles)))
    except TypeError:
        roles, unusual = [None] * len(raws), {*range(len(raws))}
    stays = {}
    for index in sorted(unusual):
        roles[index], stay = _glance(raws[index], index)
        if stay:
            stays[index] = stay
    return roles, stays


def _glance(raw: Any, index: int) -> tuple[Role, Stay | None]:
    if type(raw) is not dict:
        if langchain.is_message(raw):
            return langchain.role_of(raw), langchain.stay_of(raw, langchain.role_of(raw))
        _check_record(raw, index)
    name = get(raw, "role")
    role = ROLES.get(name) if isinstance(name, str) else None
    if role and (role == "assistant" or get(raw, "content") is not None):
        return role, anthropic.stay_of(raw, role) if role in ("assistant", "system") else None
    if kind := responses.kind_of(raw):
        return responses.glance(raw, kind)
    if pydantic_ai.is_message(raw):
        return pydantic_ai.glance(raw)
    if gemini.is_content(raw) or (name is None and gemini.is_part(raw)):
        return gemini.role_of(raw), None
    if role is None:
        raise _no_role(name, index)
    return role, anthropic.stay_of(raw, role) if role == "system" else None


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
    caveat = (
        HOSTED_TOOLS if is_hosted else "a tool with no recognised schema is counted as its JSON"
    )
    return [Tool(label, raw=plain(tool), caveat=caveat)]
