"""The options of a trim: as callers give them, and checked."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict

from .._public import public
from .._support import checks
from .history import History, Observations


@public()
class TrimOptions(TypedDict, total=False):
    """The keywords that `fit_request`, `truncate_messages`, `Guard` and the integrations share.

    >>> from tokenbudget import Guard
    >>> options = TrimOptions(pin=["ask_user", 0], keep_results=5)
    >>> guard = Guard(**options)

    Attributes:
        pin: The messages that stay as they are: their indexes and the names of tools, or a test of
            a message. A pinned call pins its results.
        keep_results: The latest so many results and attachments never become a note. The default
            is 3, and `None` keeps them all.
        max_result_tokens: Caps every tool result, even in a history that fits.
        step_tokens: Frees this many tokens at a time, which keeps a prompt cache warm. `"auto"` is
            30% of the budget, and is the default of a guard and the integrations. `None` frees
            only what it must, and is the default elsewhere.
        drop_thinking: Removes thinking blocks, even from a history that fits.
        observations: Which of the user's messages hold a tool's output: a test of a message, `True`
            for all after the first answer, or `False`. By default they are known by their labels.
        shorten_calls: Shortens long strings in answered calls' arguments, as results are.
        marks: Puts a note where messages were dropped. It is on, except in `truncate_messages`.
        recall_tokens: Room for the dropped turns that bear on the user's latest words.
    """

    pin: Iterable[int | str] | Callable[[Any], object]
    keep_results: int | None
    max_result_tokens: int | None
    step_tokens: int | Literal["auto"] | None
    drop_thinking: bool
    observations: Callable[[Any], object] | bool | None
    shorten_calls: bool
    marks: bool
    recall_tokens: int | None


@dataclass
class CheckedOptions:
    pin: Any = ()
    keep_results: int | None = 3
    max_result_tokens: int | None = None
    step_tokens: int | Literal["auto"] | None = None
    drop_thinking: bool = False
    observations: Observations = None
    shorten_calls: bool = False
    marks: bool = False
    recall_tokens: int | None = None
    #: Whether the provider is asked to drop the thinking that a trim invalidates.
    provider_drops_thinking: bool = False

    @classmethod
    def of(cls, given: TrimOptions, **defaults: Any) -> CheckedOptions:
        for name in given.keys() - TrimOptions.__optional_keys__:
            known = ", ".join(TrimOptions.__annotations__)
            raise TypeError(f"Unexpected keyword argument {name!r}. A trim's options are {known}.")
        return cls(**{**defaults, **given})

    def __post_init__(self) -> None:
        if not callable(self.pin):
            self.pin = [
                each if isinstance(each, str) else checks.integer(each, "Each of pin")
                for each in checks.items(self.pin, "pin")
            ]
        for name in ("keep_results", "max_result_tokens", "recall_tokens"):
            setattr(self, name, checks.optional_integer(getattr(self, name), name))
        if self.step_tokens != "auto":
            self.step_tokens = checks.optional_integer(self.step_tokens, "step_tokens")
        for name in ("drop_thinking", "shorten_calls", "marks"):
            checks.flag(getattr(self, name), name)
        if not isinstance(self.observations, bool):
            checks.function(self.observations, "observations")

    def for_history_of(self, size: int) -> CheckedOptions:
        """A run's history starts short, and has yet to reach some of the indexes in `pin`."""
        if callable(self.pin) or not self.pin:
            return self
        return replace(
            self, pin=[at for at in self.pin if isinstance(at, str) or -size <= at < size]
        )

    def pinned(self, raw: Sequence[Any]) -> frozenset[int]:
        """The indexes of the pinned messages, and of the results of their calls."""
        if not self.pin:
            return frozenset()
        history, pinned = History(raw, None, is_continued=True), set[int]()
        if callable(self.pin):
            with checks.noting("pin is called with one message, as you gave it."):
                pinned.update(index for index, message in enumerate(raw) if self.pin(message))
        for each in () if callable(self.pin) else self.pin:
            if isinstance(each, str):
                pinned.update(history.calls_by_tool.get(each, ()))
            elif -len(raw) <= each < len(raw):
                pinned.add(each % len(raw))
            else:
                raise ValueError(f"pin has the index {each}, but there are {len(raw)} messages.")
        steps = (history.unit_at(index) for index in pinned if history[index].calls)
        return frozenset(pinned | {at for step in steps for at in step if history[at].results})
