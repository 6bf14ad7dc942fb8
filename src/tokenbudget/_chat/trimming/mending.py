"""Mends what a dropped message leaves behind: its cache breakpoint, and citations of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..envelope import Envelope
from ..formats import anthropic
from ..formats.reading import FORMATS, read_message
from ..history import History
from ..message import Message

_KINDS = [format.breakpoints for format in FORMATS if format.breakpoints]


def with_breakpoints(kept: Sequence[Message], history: History, envelope: Envelope) -> list[Any]:
    """The raw form of each kept message. A breakpoint moves to the nearest one that can take it."""
    raws = [message.raw for message in kept]
    indexes = {at: message.index for at, message in enumerate(kept) if message.index is not None}
    for index in sorted({*history.structured} - {*indexes.values()}):
        for kind in _KINDS:
            if (breakpoint := kind.find(history.raw[index])) is None:
                continue
            for _, at in sorted((abs(own - index), at) for at, own in indexes.items()):
                if envelope.caches_last_message and at == len(raws) - 1:
                    continue  # A second one there is refused if it lasts longer.
                if moved := raws[at] if kind.find(raws[at]) else kind.add(raws[at], breakpoint):
                    raws[at] = moved
                    break
    return raws


def with_valid_citations(kept: list[Message], history: History) -> list[Message]:
    if not any(each.role == "assistant" and anthropic.has_citations(each.raw) for each in kept):
        return kept
    pairs = zip(kept, anthropic.with_valid_citations(history.raw, kept), strict=True)
    return [each if raw is each.raw else read_message(raw, each.index) for each, raw in pairs]
