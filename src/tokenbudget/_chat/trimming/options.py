"""The caller's choices for one trim."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from ..._support import checks
from ..observations import Observations


@dataclass
class TrimOptions:
    """Checked when it is made. `TextTokenizer.truncate_messages` says what each one means."""

    pin: Any = ()
    keep_results: int | None = 3
    max_result_tokens: int | None = None
    step_tokens: int | None = None
    drop_thinking: bool = False
    observations: Observations = None
    shorten_calls: bool = False
    #: Whether a note stands where messages were dropped.
    marks: bool = False
    recall_tokens: int | None = None
    #: Whether the provider is asked to drop the thinking that a trim invalidates.
    provider_drops_thinking: bool = False

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> TrimOptions:
        """Those of a public function's arguments that are options for trimming."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    def __post_init__(self) -> None:
        if not callable(self.pin):
            self.pin = [checks.integer(at, "Each of pin") for at in checks.items(self.pin, "pin")]
        for name in ("keep_results", "max_result_tokens", "step_tokens", "recall_tokens"):
            setattr(self, name, checks.optional_integer(getattr(self, name), name))
        checks.flag(self.drop_thinking, "drop_thinking")
        checks.flag(self.shorten_calls, "shorten_calls")
        checks.flag(self.marks, "marks")
        if not isinstance(self.observations, bool):
            checks.function(self.observations, "observations")

    def for_history_of(self, size: int) -> TrimOptions:
        """A run's history starts short, and has yet to reach some of the indexes in `pin`."""
        if callable(self.pin) or not self.pin:
            return self
        return replace(self, pin=[index for index in self.pin if -size <= index < size])

    def pinned(self, raw: Sequence[Any]) -> frozenset[int]:
        if callable(self.pin):
            with checks.noting("pin is called with one message, as you gave it."):
                return frozenset(index for index, message in enumerate(raw) if self.pin(message))
        for index in self.pin:
            if not -len(raw) <= index < len(raw):
                raise ValueError(f"pin has the index {index}, but there are {len(raw)} messages.")
        return frozenset(index % len(raw) for index in self.pin)
