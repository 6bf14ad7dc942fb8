"""Reads an SDK's exception, a response body or a message as a status, a code and a message."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

_MOST_CHARS, _DEEPEST = 4000, 6
_STATUS_KEYS = ("status", "status_code", "code", "HTTPStatusCode")
_CODE_KEYS = ("code", "type", "status", "Code", "__type")
# Other members may quote the request, or hold headers, which all speak of rate limits.
_MESSAGE_KEYS = ("message", "Message", "error", "detail", "msg", "raw")
_NUMBER_KEYS = ("n_ctx", "n_prompt_tokens")
_STATUS_IN_TEXT = re.compile(r"(?i)^\W*(?:error code|status(?:_code)?|http)?[ :=]*([45]\d\d)\b")
_SIZE = re.compile(r"\d{3,}|\d+k")
# Every SDK has its own classes for these, and most derive from nothing that they share.
_NO_ANSWER = re.compile(r"Timeout|TimedOut|Connect|Transport|Network|Deadline")


class ProviderError(NamedTuple):
    status: int | None = None
    #: The provider's codes and types for it, and the exception's class.
    codes: tuple[str, ...] = ()
    message: str = ""
    #: False for a timeout or a failed connection, whose text is not the provider's.
    is_answer: bool = True

    @property
    def is_stale_thinking(self) -> bool:
        return "bound to a different conversation" in self.message


class RefusedError(Exception):
    """An HTTP answer that is an error. The SDK raises its own for it, if it gets that far."""

    def __init__(self, answer: Any, error: ProviderError) -> None:
        super().__init__(error.message)
        self.answer = answer
        self.error = error


def read_error(error: object, status: int | None = None) -> ProviderError:
    body, codes = error, []
    if isinstance(error, BaseException):
        if any(_NO_ANSWER.search(kind.__name__) for kind in type(error).__mro__):
            return ProviderError(is_answer=False)
        body, codes = _parts_of(error), [type(error).__name__]
    members = [*_members(body, "message", 0)]
    statuses = (v for k, v in members if k in _STATUS_KEYS and type(v) is int and 400 <= v < 600)
    codes += (value for key, value in members if key in _CODE_KEYS and isinstance(value, str))
    texts = [value for key, value in members if key in _MESSAGE_KEYS and isinstance(value, str)]
    if not texts and isinstance(error, BaseException):
        texts = [str(error)]
    texts += (f"{key}={value}" for key, value in members if key in _NUMBER_KEYS)
    message = " | ".join(dict.fromkeys(text[:_MOST_CHARS] for text in texts))
    in_text = _STATUS_IN_TEXT.match(message)
    return ProviderError(status or next(statuses, in_text and int(in_text[1])), (*codes,), message)


def _parts_of(error: BaseException) -> dict[str, Any]:
    parts = {key: getattr(error, key, None) for key in ("status_code", "code", "body", "details")}
    response = getattr(error, "response", None)
    if isinstance(response, Mapping):  # botocore's.
        parts["body"] = response
    elif response is not None:
        parts["status"] = getattr(response, "status_code", None)
        with suppress(Exception):  # A streamed response that wasn't read has no text.
            parts["body"] = parts["body"] or response.text
    if (
        not (parts["body"] or parts["details"])
        and error.args
        and isinstance(error.args[0], Mapping)
    ):
        parts["body"] = error.args[0]
    parts["error"] = parts.pop("body")
    return parts


def _members(value: Any, key: object, depth: int) -> Iterator[tuple[object, Any]]:
    """Every scalar with its key. A gateway may quote its provider's JSON in a string."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, (Mapping, list)):
        yield key, value
    elif depth < _DEEPEST:
        pairs = value.items() if isinstance(value, Mapping) else ((key, item) for item in value)
        for name, member in pairs:
            if name not in ("input", "request", "headers", "HTTPHeaders"):
                yield from _members(member, name, depth + 1)


def quotes(error: ProviderError, request: Mapping[str, Any]) -> bool:
    """Whether the error shares five words in a row with the request, or a number and a word."""
    texts = (value for value in request.values() if not isinstance(value, int))
    said, sent = _words(error.message), _words(repr([*texts]))
    phrases = {*_runs(said, 5)}
    numbers = {pair for pair in _runs(said, 2) if any(map(_SIZE.fullmatch, pair))}
    return not (phrases.isdisjoint(_runs(sent, 5)) and numbers.isdisjoint(_runs(sent, 2)))


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"\\+[nrt]", " ", text).lower())


def _runs(words: list[str], size: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(size)), strict=False)
