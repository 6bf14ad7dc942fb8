"""Says whether a provider's error is an overflow, and reads the numbers that it gives.

Each number is known by the words beside it, since new wordings keep those words and little else.
"""

import re
from dataclasses import dataclass

from .._public import public
from .provider_errors import ProviderError, read_error


@public()
@dataclass(frozen=True)
class Overflow:
    """The numbers in a provider's refusal. Each is `None` if the error doesn't give it.

    >>> parse_overflow("prompt is too long: 9000 tokens > 8192 maximum").limit
    8192

    Attributes:
        limit: A window, or a limit on input.
        input_tokens, output_tokens: What the provider counted, and what it set aside for output.
    """

    limit: int | None
    input_tokens: int | None
    output_tokens: int | None


# llama.cpp answers an overflow with a 500, and some gateways with a 413 or a 422.
_STATUSES = (None, 400, 413, 422, 424, 500)
_CODE = re.compile(r"context.?(?:length|window|size).?exceeded|exceed_context|context.?overflow")
_OTHER_CODE = re.compile(r"rate.?limit|throttl|quota|resource_exhausted|request_too_large")
# Providers' own wordings, which are an overflow whatever else the message holds.
_WORDING = re.compile(
    r"(?:prompt|input) is too long|maximum (?:context|prompt) length is"
    r"|input token count.{0,20} exceeds"
    r"|exceeds? (?:the )?(?:available |model's )?context (?:window|size|length|limit)"
)
# The rest judges wordings that are new to us. A word within a name, as in batch-claude, is not one.
_OTHER_CAUSE = re.compile(
    r"(?<![\w=/-])(?:rate.?limit|too many requests|per.?(?:min|hour|day|second)\w*|[tr]p[md]"
    r"|quota|throttl\w*|daily|monthly|please wait|retry after|credits|bytes|\d+ ?[km]b|in batch"
    r"|batch size|timed out|timeout|deadline|connection|input should be"
    r"|(?:string|array) too long)(?![\w-])"
)
_WINDOW = r"context[ _-]?(?:length|window|size|limit)|n_ctx|max_model_len|max_seq_len|model length"
_INPUT = r"\b(?:prompts?|inputs?|messages|conversation|history)\b"
_SIZE = rf"\btoken|{_INPUT} (?:is |are )?(?:too long|length|exceeds max)|length of the messages"
_TOO_MUCH = (
    r"too (?:long|large|many|big)|exceed|(?<!be )(?:longer|larger|greater|more) than|over the"
    r"|overflow|must (?:be|have) (?:<=|less|at most)|>=? ?n_ctx|\d (?:tokens )?> ?\d"
    r"|reduce the length|not fit|only supports|range of input"
    r"|maximum (?:\w+ ){1,2}(?:length|size) (?:is|of)"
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


def parse_overflow(error: object) -> Overflow | None:
    """The overflow that an SDK's exception, a response body or a message reports, if it does.

    >>> parse_overflow("prompt is too long: 208310 tokens > 200000 maximum")
    Overflow(limit=200000, input_tokens=208310, output_tokens=None)

    Returns: An `Overflow`, or `None` if `error` is anything else, such as a timeout, a rate limit,
        a limit on bytes, or a `max_tokens` over the model's cap.
    Raises: Nothing, whatever it is given.
    """
    return overflow_in(read_error(error))


def overflow_in(error: ProviderError) -> Overflow | None:
    codes = " ".join(error.codes).lower()
    if not error.is_answer or error.status not in _STATUSES or _OTHER_CODE.search(codes):
        return None
    text = " ".join(error.message.lower().replace("`", "").split())
    text = re.sub(r"(?<=\d)[,_](?=\d{3}\b)", "", text)
    is_overflow = (
        _CODE.search(f"{codes} {text}") or _WORDING.search(text) or _reads_as_overflow(text)
    )
    return _numbers(_NOISE.sub(" ", text)) if is_overflow else None


def _reads_as_overflow(text: str) -> bool:
    if _OTHER_CAUSE.search(text):
        return False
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
    limit = _first(_LIMIT, re.sub(rf"(?:{_OUTPUT_NAME})[ (:=]+\d+", " ", text)) or None
    others = sorted({*map(int, re.findall(r"\d+", text))} - {output, limit})
    # An exception may say the same thing in its text and in its body.
    parts = {found[0]: int(found[found.lastindex or 0]) for found in re.finditer(_INPUT_PART, text)}
    if _BOUND.search(text):
        return Overflow(limit, None, output)
    if sizes := {*parts.values()} - ({limit} if output is None and others else set()):
        return Overflow(limit, sum(sizes), output)
    is_over = others and others[-1] + (output or 0) > (limit or 0)
    size = others[-1] if is_over and (limit or f"{others[-1]} tokens" in text) else None
    if size and output and size > output and re.search(r"requested|total", text):
        size -= output
    return Overflow(limit, size, output)


def _first(patterns: tuple[str, ...], text: str) -> int | None:
    found = next(filter(None, (re.search(pattern, text) for pattern in patterns)), None)
    return int(found[1]) if found else None
