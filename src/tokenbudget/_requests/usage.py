"""Finds the input tokens that an answer reports, cached ones included."""

from __future__ import annotations

from typing import Any

from .._chat.access import either, get

# Each API's count, and the counts of cached tokens that it leaves out of that.
_COUNTS = (
    ("prompt_tokens",),
    ("prompt_token_count",),
    (
        "input_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "cache_write_input_tokens",
    ),
)
# Where a stream's events hold the answer, and where LangChain's middleware does.
_WRAPPERS = ("message", "response", "metadata", "result")


def input_tokens_of(answer: Any) -> int | None:
    for holder in (answer, *(get(answer, key) for key in _WRAPPERS if _may_hold(answer))):
        holder = holder[0] if isinstance(holder, list) and holder else holder
        usage = get(holder, "usage") or either(holder, "usage_metadata")
        for keys in _COUNTS if usage else ():
            counts = [either(usage, key) for key in keys]
            if type(counts[0]) is int:
                return sum(count for count in counts if type(count) is int)
    count = get(answer, "prompt_eval_count")  # Ollama's.
    return count if type(count) is int else None


def _may_hold(answer: Any) -> bool:
    """A stream object may make a call, or raise, when it is asked for a part."""
    return not (hasattr(answer, "__next__") or hasattr(answer, "__anext__"))
