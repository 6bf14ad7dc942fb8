"""Reads a provider's error: whether it is an overflow, and the numbers that it gives.

No pattern here is one provider's. Each number is known by the words beside it, since new wordings
keep those words and little else.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Overflow:
    """`limit` is a window or a limit on input. `input_tokens` is `None` if it is only a bound."""

    limit: int | None
    input_tokens: int | None
    output_tokens: int | None


_OTHER_LIMIT = re.compile(
    r"rate.?limit|too many requests|\bper.?(?:min|hour|day|second)|\b[tr]p[md]\b|quota|throttl"
    r"|daily|monthly|please wait|retry after|credits|\bbytes\b|\d ?[km]b\b|\bbatch\b"
    r"|status:(?:429|402)"
)
_CODE = re.compile(r"context.?(?:length|window|size).?exceeded|exceed_context|context.?overflow")
_WINDOW = r"context[ _-]?(?:length|window|size|limit)|n_ctx|max_model_len|max_seq_len|model length"
_INPUT = r"\b(?:prompts?|inputs?|messages|conversation|history)\b"
_SIZE = rf"token|{_INPUT} (?:is |are )?(?:too long|length|exceeds max)|length of the messages"
_TOO_MUCH = (
    r"too (?:long|large|many|big)|exceed|(?:longer|larger|greater|more) than|over the|overflow"
    r"|must (?:be|have) (?:<=|less|at most)|>=? ?n_ctx|\d (?:tokens )?> ?\d|reduce the length"
    r"|not fit|only supports|range of input|maximum (?:\w+ ){1,2}(?:length|size) (?:is|of)"
)
_OUTPUT_NAME = (
    r"max_?(?:new_|output_|completion_)?tokens|(?:output|completion) tokens|maximum tokens you"
)
# Ids, dates, versions, addresses and statuses have digits that count nothing.
_NOISE = re.compile(
    r"https?://\S+|(?:status|code|error|http)[ _:'\"=(]{1,4}[1-5]\d\d\b|^[45]\d\d\b"
    r"|\(parameter=.*?\)|(?<=exceeds limit) \(2013\)"  # That is MiniMax's code for the error.
    r"|\b(?!n_)(?=[\w.:/-]*[a-z])[\w./-]*\d[\w./-]*(?<!\dk)\b"
)
_OUTPUT = (
    r"\d \+ (\d+)(?: = \d+)? >",
    r"(\d+)(?: tokens)? (?:in|for|of) (?:the )?(?:completion|output|response)",
    rf"(\d+) (?:{_OUTPUT_NAME})",
    rf"(?:{_OUTPUT_NAME})'?(?: \(|: |=| of | is too large: | )(\d+)",
)
_INPUT_PART = (
    r"(\d+)(?: tokens)? (?:(?:in|of|from) (?:the |your )?(?:(?:text|tool|image|input) )?"
    r"(?:messages?|prompt|input|functions|tools)|(?:inputs?|prompt) tokens)"
    r"|(\d+) \+ \d+(?: = \d+)? >|(?:n_prompt_tokens|n_keep)\W+(\d+)"
)
_LIMIT = (
    r"n_ctx\W+(\d+)",
    r"(?:<=|>=?|less than|at most|up to|no more than|\[1,) ?(\d+)",
    rf"(?:{_WINDOW}|maximum|\bmax\b|limit|allowed|capacity)"
    r"(?: (?:of|is|the|only|for|this|model|number|tokens?|prompt|input|length|size|allowed))*"
    r"[ :=(]+(\d+)",
    r"(\d+)(?:[ -]tokens?)? (?:maximum|max\b|limit|context)",
)
_BOUND = re.compile(r"at least \d|\d characters|(?:more than|over) \d+ (?:input )?tokens")
_MOST_CHARS = 4000


def parse_overflow(error: object) -> Overflow | None:
    """The overflow that an SDK's exception, a response body or a message reports, if it does.

    >>> parse_overflow("prompt is too long: 208310 tokens > 200000 maximum")
    Overflow(limit=200000, input_tokens=208310, output_tokens=None)

    A rate limit, a limit on bytes, and a `max_tokens` over the model's cap are no overflows.
    """
    text = " | ".join(dict.fromkeys(_texts(error))).lower().replace("`", "")
    text = re.sub(r"(?<=\d)[,_](?=\d{3}\b)", "", " ".join(text.split()))
    return _numbers(_NOISE.sub(" ", text)) if _is_overflow(text) else None


def _texts(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, BaseException):
        yield from (type(value).__name__, str(value)[:_MOST_CHARS])
        parts = ("status_code", "code", "body", "details", "response")
        yield from _texts({key: getattr(value, key, None) for key in parts}, depth + 1)
    elif isinstance(value, (str, bytes)):
        text = value[:_MOST_CHARS]
        yield text if isinstance(text, str) else text.decode(errors="replace")
    elif isinstance(value, (Mapping, list)) and depth < 6:
        for key, member in value.items() if isinstance(value, Mapping) else enumerate(value):
            if isinstance(member, int) and key in ("status", "status_code", "code"):
                yield f"status:{member}"
            elif isinstance(member, int) and key in ("n_ctx", "n_prompt_tokens"):
                yield f"{key}={member}"
            elif "header" not in str(key).lower():  # Every answer has headers about rate limits.
                yield from _texts(member, depth + 1)


def _is_overflow(text: str) -> bool:
    if _OTHER_LIMIT.search(text):
        return False
    if _CODE.search(text):
        return True
    if not re.search(_TOO_MUCH, text):
        return False
    plain = re.sub(r"(?:invalid|bad)_?\W?request|input validation", "", text)
    has_input, has_window = re.search(_INPUT, plain), re.search(_WINDOW, text)
    if re.search(_OUTPUT_NAME, text):  # Alone, it is over the model's cap on output.
        return bool(has_input or (has_window and re.search(r"\d \+ \d|total|requested", text)))
    is_whole = has_input or re.search(r"request|sequence|total|too many tokens|token limit", plain)
    return bool(has_window or (is_whole and re.search(_SIZE, text)))


def _numbers(text: str) -> Overflow:
    text = re.sub(r"\b(\d+)k\b", r"\g<1>000", re.sub(r"\d{13,}", " ", text))
    output = _first(_OUTPUT, text)
    limit = _first(_LIMIT, re.sub(rf"(?:{_OUTPUT_NAME})[ (:=]+\d+", " ", text))
    others = sorted({*map(int, re.findall(r"\d+", text))} - {output, limit})
    # An exception may say the same thing in its text and in its body.
    parts = {found[0]: int(found[found.lastindex or 0]) for found in re.finditer(_INPUT_PART, text)}
    if limit is None and len(others) > 1:
        limit = others.pop(-2)
    if _BOUND.search(text):
        return Overflow(limit, None, output)
    if sizes := {*parts.values()} - ({limit} if output is None and others else set()):
        return Overflow(limit, sum(sizes), output)
    size = others[-1] if others and others[-1] + (output or 0) > (limit or 0) else None
    if size and output and size > output and re.search(r"requested|total", text):
        size -= output
    return Overflow(limit, size, output)


def _first(patterns: tuple[str, ...], text: str) -> int | None:
    found = next(filter(None, (re.search(pattern, text) for pattern in patterns)), None)
    return int(found[1]) if found else None
