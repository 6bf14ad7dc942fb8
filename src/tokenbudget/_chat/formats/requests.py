"""Reads a whole request: an SDK call's keyword arguments, or the JSON body."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, ValuesView
from itertools import chain
from operator import is_
from typing import Any, NamedTuple

from ..._support import checks
from ..access import Keys, edited, get
from ..envelope import Envelope
from . import anthropic, bedrock, completions, gemini, langchain, pydantic_ai, responses
from .base import Requests
from .reading import FORMATS, read_system, read_tools


class ParsedRequest(NamedTuple):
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


def read_request(request: Mapping[str, Any]) -> ParsedRequest:
    if not isinstance(request, Mapping):
        raise checks.wrong_type("request", "a dict", request)
    request = {key: _as_list(value) for key, value in request.items()}
    # Drop the SDKs' `NotGiven` and `Omit` placeholders.
    given = {k: v for k, v in request.items() if type(v).__name__ not in ("NotGiven", "Omit")}
    extra = {key: _as_list(value) for key, value in (given.get("extra_body") or {}).items()}
    given |= extra
    if (api := _api_of(given)) is None:
        raise ValueError(
            "request has no known shape: it needs 'messages', 'input' or 'contents', and its keys "
            f"are {', '.join(map(repr, request)) or 'none'}."
        )
    key, tools, system = api.list_key, api.listed_tools(given), given.get(api.system_key or "")
    listed = [] if given.get(key) is None else given[key]
    messages, reshape = api.as_messages(listed) if api.as_messages else _as_messages(listed, key)
    # Several APIs call the list `messages`. Their other keys differ, so each reads its own.
    others = FORMATS if key == "messages" else ()
    for chat_tools in (format.chat_tools for format in others if format.chat_tools):
        tools += chat_tools(given)
    envelope = _envelope_of(messages, tools, system)
    # A framework's messages may be on their way to any API.
    if others and messages and get(messages[0], "role") and not langchain.is_message(messages[0]):
        envelope.api = anthropic.API if "system" in given else completions.API
    for read_options in (api.read_options, *(format.read_chat_options for format in others)):
        if read_options:
            read_options(given, envelope)
    envelope.model = given.get("model") or given.get(bedrock.MODEL_KEY)
    if envelope.model is not None:
        checks.string(envelope.model, "The request's model")

    def rebuild(kept: list[Any], indexes: Sequence[int | None]) -> dict[str, Any]:
        if extra.get(key):  # The SDK sends that in place of its own argument.
            return {**request, "extra_body": extra | {key: reshape(kept, indexes)}}
        return {**request, key: reshape(kept, indexes)} if request.get(key) else dict(request)

    return ParsedRequest(envelope, messages, rebuild)


def _api_of(request: Mapping[str, Any]) -> Requests | None:
    apis = (format.requests for format in FORMATS if format.requests)
    # A stored conversation needs no list, so an API whose list is there comes first.
    claiming = [api for api in apis if api.claims(request)]
    return min(claiming, key=lambda api: request.get(api.list_key) is None, default=None)


def is_conversation(request: Mapping[str, Any]) -> bool:
    """Whether its keys are a chat's. Requests for embeddings and speech have an `input` too."""
    api = _api_of({**request, **(request.get("extra_body") or {})})
    return api is not None and not (api.list_key == "input" and responses.is_batch(request))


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


def _as_messages(value: Any, key: str) -> tuple[list[Any], Any]:
    if isinstance(value, str):
        return [{"role": "user", "content": value}], lambda kept, _: kept[0]["content"]
    return with_lists(list(checks.items(value, key))), lambda kept, _: kept
