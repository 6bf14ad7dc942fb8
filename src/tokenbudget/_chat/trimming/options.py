"""The caller's choices for one trim."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..._support import checks


class Options(NamedTuple):
    pin: Sequence[int] | Callable[[Any], object]
    keep_results: int | None
    max_result_tokens: int | None
    step_tokens: int | None
    drop_thinking: bool

    def pinned(self, raw: Sequence[Any]) -> frozenset[int]:
        if callable(self.pin):
            return frozenset(index for index, message in enumerate(raw) if self.pin(message))
        for index in self.pin:
            if not -len(raw) <= index < len(raw):
                raise ValueError(f"pin has the index {index}, but there are {len(raw)} messages.")
        return frozenset(index % len(raw) for index in self.pin)


def check_trimming(
    pin: Any = (),
    keep_results: int | None = None,
    max_result_tokens: int | None = None,
    step_tokens: int | None = None,
    drop_thinking: bool = False,
) -> Options:
    if not callable(pin):
        pin = [checks.integer(index, "Each of pin") for index in checks.items(pin, "pin")]
    return Options(
        pin,
        checks.optional_integer(keep_results, "keep_results"),
        checks.optional_integer(max_result_tokens, "max_result_tokens"),
        checks.optional_integer(step_tokens, "step_tokens"),
        checks.flag(drop_thinking, "drop_thinking"),
    )
