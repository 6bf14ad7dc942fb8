"""Reads a whole request: an SDK call's keyword arguments, or the JSON body."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, ValuesView
from itertools import chain
from operator import is_
from typing import Any, NamedTuple

from ..._support import checks
from ..access import Keys, edited, get, is_list
from ..envelope import Envelope
from . import anthropic, bedrock, completions, gemini, langchain, ollama, pydantic_ai, responses
from .reading import read_system, read_tools

_NOT_FOR_CHATS = frozenset(("encoding_format", "dimensions", "input_type", "voice"))


class Request(NamedTuple):
    envelope: Envelope
    messages: Sequence[Any]
    #: Takes the kept messages and their indexes, and gives a request of the original shape. A
    #: message that is new has `None`.
    rebuild: Callable[[list[Any], Sequence[int | None]], dict[str, Any]]


def read_messages(
    messages: Iterable[Any], tools: Any = None, system: Any = None, model: str | None = None
) -> tuple[Envelope, list[Any]]:
    """For messages that come without a request."""
    listed = with_lists(list(checks.items(messages, "messages")))
    envelope = _envelope_of(listed, tools, system)
    envelope.model, envelope.is_request = checks.optional_string(model, "model"), False
    return envelope, listed


def _envelope_of(messages: Sequence[Any], tools: Any, system: Any) -> Envelope:
    if gemini.is_content(system):
        envelope = Envelope()
        gemini.read_options({"system_instruction": system}, envelope)
    else:
        envelope = Envelope(
            system=read_system(_as_list(system)) or read_system(pydantic_ai.instructions(messages))
        )
    envelope.tools = read_tools(tools)
    return envelope


def read_request(request: Mapping[str, Any]) -> Request:
    if not isinstance(request, Mapping):
        raise checks.wrong_type("request", "a dict", request)
    request = {key: _as_list(value) for key, value in request.items()}
    # Drop the SDKs' `NotGiven` and `Omit` placeholders.
    given = {k: v for k, v in request.items() if type(v).__name__ not in ("NotGiven", "Omit")}
    extra = {key: _as_list(value) for key, value in (given.get("extra_body") or {}).items()}
    given |= extra
    if given.get("messages") is not None:
        key, envelope, messages, reshape = "messages", *_read_chat(given)
    elif given.get(gemini.LIST_KEY) is not None:
        key, settings = gemini.LIST_KEY, gemini.settings_of(given)
        envelope = Envelope(tools=read_tools(gemini.listed_tools(settings)))
        gemini.read_options(settings, envelope)
        gemini.read_output_limit(given, envelope)
        messages, reshape = gemini.as_messages(given[key])
    elif given.get(responses.LIST_KEY) is not None or _is_stored(given):
        key, envelope = responses.LIST_KEY, Envelope(tools=read_tools(given.get("tools")))
        completions.read_options(given, envelope)
        responses.read_options(given, envelope)
        envelope.system = read_system(given.get(responses.SYSTEM_KEY))
        gemini.read_system_instruction(given, envelope)  # Its Interactions API has this shape.
        messages, reshape = _as_messages(given.get(key) or [], key)
    else:
        raise ValueError(
            "request has no known shape: it needs 'messages', 'input' or 'contents', and its keys "
            f"are {', '.join(map(repr, request)) or 'none'}."
        )
    envelope.model = given.get("model") or given.get(bedrock.MODEL_KEY)
    if envelope.model is not None:
        checks.string(envelope.model, "The request's model")

    def rebuild(kept: list[Any], indexes: Sequence[int | None]) -> dict[str, Any]:
        if extra.get(key):  # The SDK sends that in place of its own argument.
            return {**request, "extra_body": extra | {key: reshape(kept, indexes)}}
        return {**request, key: reshape(kept, indexes)} if request.get(key) else dict(request)

    return Request(envelope, messages, rebuild)


def is_conversation(request: Mapping[str, Any]) -> bool:
    """Whether its keys are a chat's. Requests for embeddings and speech have an `input` too."""
    holders = request, request.get("extra_body") or {}
    if any(each.get(key) is not None for each in holders for key in ("messages", gemini.LIST_KEY)):
        return True
    given = request.get(responses.LIST_KEY)
    first = given[0] if is_list(given) and given else None
    is_batch = isinstance(first, (str, int, list)) or not _NOT_FOR_CHATS.isdisjoint(request)
    return not is_batch and (given is not None or _is_stored(request))


def with_output_limit(
    request: Mapping[str, Any], envelope: Envelope, tokens: int
) -> dict[str, Any]:
    """A copy that asks for that much output."""
    extra = request.get("extra_body") or {}
    limits: dict[Keys, Any] = {
        ("extra_body",) * (path[0] in extra) + path: tokens for path in envelope.output_paths
    }
    if (get(request.get("thinking"), "budget_tokens") or 0) >= tokens:  # It must be less.
        limits["thinking", "budget_tokens"] = tokens // 2
    return dict(edited(request, limits))


def _as_list(value: Any) -> Any:
    """The SDKs take any iterable, and one that is read here would be spent when they get it."""
    is_spent_by_reading = isinstance(value, (Iterator, ValuesView)) and not hasattr(value, "read")
    return list(value) if is_spent_by_reading else value


def with_lists(messages: list[Any]) -> list[Any]:
    """With a copy of each message whose content or calls are an iterator."""
    dicts = [message for message in messages if type(message) is dict]
    kinds = {*map(type, chain.from_iterable(map(dict.values, dicts)))}
    if not any(issubclass(kind, (Iterator, ValuesView)) for kind in kinds):
        return messages

    def listed(message: Any) -> Any:
        values = {key: _as_list(value) for key, value in message.items()}
        return message if all(map(is_, values.values(), message.values())) else values

    return [listed(message) if type(message) is dict else message for message in messages]


def _is_stored(request: Mapping[str, Any]) -> bool:
    # Text under "prompt" is a request for a plain completion.
    is_completion = isinstance(request.get("prompt"), (str, list))
    return not is_completion and any(request.get(key) for key in responses.STORED_KEYS)


def _read_chat(request: Mapping[str, Any]) -> tuple[Envelope, list[Any], Any]:
    """Several APIs call the list `messages`. Their other keys differ, so each reads its own."""
    messages, reshape = _as_messages(request["messages"], "messages")
    tools = [*checks.items(request.get("tools") or (), "tools")]
    tools += [*completions.legacy_tools(request), *bedrock.listed_tools(request)]
    envelope = _envelope_of(messages, tools, request.get("system"))
    # A framework's messages may be on their way to any API.
    if messages and get(messages[0], "role") and not langchain.is_message(messages[0]):
        envelope.api = anthropic.API if "system" in request else completions.API
    for format in (completions, ollama, anthropic, bedrock):
        format.read_options(request, envelope)
    return envelope, messages, reshape


def _as_messages(value: Any, key: str) -> tuple[list[Any], Any]:
    if isinstance(value, str):
        return [{"role": "user", "content": value}], lambda kept, _: kept[0]["content"]
    return with_lists(list(checks.items(value, key))), lambda kept, _: kept
