"""Shortens the messages that must stay, when dropping the others is not enough."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._errors import BudgetError
from .._json import json_values
from .._json.converting import as_parsed
from .._json.outline import ELLIPSIS, Outline
from .._json.parts import Part
from .._json.shrinking import shrink
from .._support.lazy import cached_property
from .._support.search import largest_fitting
from .._text import counting
from .._text.meter import Meter
from .._text.truncating import truncate
from .messages import SYSTEM_ROLES, Message, Text
from .records import replaced

Measure = Callable[[Sequence[Message]], int]


class _Slot:
    """One text of one message."""

    def __init__(self, meter: Meter, position: int, part: Text) -> None:
        self._meter = meter
        self.position = position
        self.part = part

    @cached_property
    def _outline(self) -> Outline | None:
        if self.part.is_result and self.part.text[:64].lstrip().startswith(("{", "[", '"')):
            try:
                return Outline(Part(json_values.parse(self.part.text, ""), as_parsed))
            except ValueError:
                pass
        return None

    def at(self, tokens: int) -> str:
        """Never blank, since Anthropic's API refuses that."""
        meter, text = self._meter, self.part.text
        least = max(counting.count(meter, mark) for mark in (ELLIPSIS, "{}", "[]", '""'))
        tokens = max(tokens, least)
        if counting.count(meter, text, tokens) <= tokens:
            return text
        if self._outline:
            return shrink(meter, self._outline, tokens, marks=True)
        # A result usually matters most at its start. A person's question may be at either end.
        return truncate(meter, text, tokens, "head" if self.part.is_result else "both", ELLIPSIS)


def shorten(
    meter: Meter, messages: Sequence[Message], max_tokens: int, measure: Measure
) -> list[Message]:
    """Cut the largest texts down to a common size: results, then talk, then the system's too."""
    slots = [_Slot(meter, at, part) for at, m in enumerate(messages) for part in m.texts]
    results = [slot for slot in slots if slot.part.is_result]
    spoken = [slot for slot in slots if not slot.part.is_result]
    talk = [slot for slot in spoken if messages[slot.position].role not in SYSTEM_ROLES]
    bare = _rewrite(messages, results, 0)
    for base, group in ((messages, results), (bare, talk), (bare, spoken)):
        if group and (fitted := _level(base, group, max_tokens, measure)):
            return fitted
    needed = measure(_rewrite(bare, spoken, 0))
    raise BudgetError(needed, max_tokens, "the shortest valid request")


def _level(
    messages: Sequence[Message], slots: list[_Slot], max_tokens: int, measure: Measure
) -> list[Message] | None:
    def size(tokens: int) -> int:
        return measure(_rewrite(messages, slots, tokens))

    # A `counter` may charge less than this tokenizer does, so the level can pass the budget.
    level = largest_fitting(size, max_tokens, 0, 16 * max_tokens, 0, len(slots))
    return None if level is None else _rewrite(messages, slots, level)


def _rewrite(messages: Sequence[Message], slots: list[_Slot], tokens: int) -> list[Message]:
    changed: dict[int, object] = {}
    for slot in slots:
        if (text := slot.at(tokens)) is not slot.part.text:
            raw = changed.get(slot.position, messages[slot.position].raw)
            changed[slot.position] = replaced(raw, slot.part.path, text)
    return [Message(changed[at], m.where) if at in changed else m for at, m in enumerate(messages)]
