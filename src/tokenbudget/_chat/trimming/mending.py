"""Moves a dropped message's cache breakpoint to the nearest message that stays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..formats.registry import FORMATS
from ..history import History
from ..message import Message

_KINDS = [format.breakpoints for format in FORMATS if format.breakpoints]


def with_breakpoints(kept: Sequence[Message], history: History) -> list[Any]:
    """The raw form of each kept message."""
    raws = [message.raw for message in kept]
    indexes = {at: message.index for at, message in enumerate(kept) if message.index is not None}
    for index in sorted({*history.structured} - {*indexes.values()}):
        for kind in _KINDS:
            if (breakpoint := kind.find(history.raw[index])) is None:
                continue
            for _, at in sorted((abs(own - index), at) for at, own in indexes.items()):
                if moved := raws[at] if kind.find(raws[at]) else kind.add(raws[at], breakpoint):
                    raws[at] = moved
                    break
    return raws
