"""Brings back, after the user's latest words, the dropped turns that bear on them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from .._errors import BudgetError
from .._support.search import largest_fitting
from .access import edited, get
from .formats import anthropic
from .formats.reading import read_message
from .message import Message
from .recall import Quotable, best_entries, quoted, speaker_of
from .transcripts import RECALLED_TAG
from .trim_options import CheckedOptions
from .trimming.outcome import Trimmed

_OPENING, _CLOSING = f"<{RECALLED_TAG}>", f"</{RECALLED_TAG}>"
_LEAST_TOKENS = 30


def with_recall(
    full: Trimmed,
    trim: Callable[[int, CheckedOptions], Trimmed],
    max_tokens: int,
    options: CheckedOptions,
) -> Trimmed:
    """A trim with dropped turns quoted in it. `full` is the trim that leaves no room for those."""
    if not (options.recall_tokens and full.dropped and _dropped_words(full)):
        return full
    share = min(options.recall_tokens, max_tokens * 3 // 4)
    while (shorter := _with_room(trim, full, max_tokens, share, options)) is None:
        if (share := share // 2) < _LEAST_TOKENS:
            return full
    entries, history = _dropped_words(shorter), shorter.history
    if not (best := best_entries(entries, history.question)):
        # With steps, the cut must not jump to and fro with each question.
        return shorter if options.step_tokens else full

    def draft(tokens: int) -> Trimmed:
        text = quoted(shorter.costs.sizer.meter, entries, best, history.question, tokens, _write)
        extend = partial(_extended, text=text)
        return shorter.with_latest_words(extend, full) if text else shorter

    found = largest_fitting(draft, lambda each: each.tokens, max_tokens, 0, share, share)
    return found or shorter


def _with_room(
    trim: Callable[[int, CheckedOptions], Trimmed],
    full: Trimmed,
    max_tokens: int,
    share: int,
    options: CheckedOptions,
) -> Trimmed | None:
    """`None` if that much room would cost the latest turn or the system text anything."""
    step = options.step_tokens
    if step and step != "auto":
        step = max(step * (max_tokens - share) // max_tokens, 1)
    try:
        shorter = trim(max_tokens - share, replace(options, step_tokens=step))
    except BudgetError:
        return None
    history = full.history
    vital = {*range(history.opening), history.latest_words or 0, len(history) - 1}
    return None if vital & (shorter.shortened.keys() - full.shortened.keys()) else shorter


def _dropped_words(trimmed: Trimmed) -> list[Quotable]:
    """What was said in the dropped turns. A tool's output is untrusted, so it is left out."""
    history = trimmed.history
    spoken = (history[at] for at in trimmed.dropped if history.roles[at] in ("user", "assistant"))
    said = ((each, each.words) for each in spoken if not history.is_observation(each))
    return [
        Quotable(speaker_of(each), text, each.index or 0, "") for each, text in said if text.strip()
    ]


def _write(chosen: list[Quotable]) -> str:
    return "\n".join([_OPENING, *(f"{each.speaker}: {each.text}" for each in chosen), _CLOSING])


def _extended(message: Message, text: str) -> Message:
    """The message with a text added: to its string, or as a last block after any cache
    breakpoint."""
    raw = anthropic.with_breakpoint_on_block(message.raw)
    message, attached = (
        read_message(raw, message.index),
        [each.path for each in message.attachments],
    )
    own = (
        p
        for p in message.texts
        if not p.result and not any(p.path[: len(a)] == a for a in attached)
    )
    if (part := next(own, None)) is None:
        return message
    if part.path and isinstance(part.path[-1], int):
        place, block = part.path[:-1], text
    elif part.path[-1:] == ("text",) and len(part.path) > 2:
        place, block = part.path[:-2], _block_like(_at(raw, part.path[:-1]), text)
    else:
        return read_message(edited(raw, {part.path: f"{part.text}\n\n{text}"}), message.index)
    return read_message(edited(raw, {place: [*_at(raw, place), block]}), message.index)


def _block_like(block: Any, text: str) -> Any:
    fields = {"type": get(block, "type"), "text": text} if get(block, "type") else {"text": text}
    return fields if isinstance(block, Mapping) else type(block)(**fields)


def _at(value: Any, path: tuple[str | int, ...]) -> Any:
    for key in path:
        value = value[key] if isinstance(key, int) else get(value, key)
    return value
