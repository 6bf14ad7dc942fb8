"""A field that is a chat history, and the warning for one that has no rule to say so."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._chat.access import may_be_message
from .._support import log, records
from .nodes import Cut, Cutter

_DEEPEST_WARNING = 3


class HistoryCutter(Cutter):
    """Trims as `truncate_messages` does, and to nothing where that would be a `BudgetError`."""

    def _measure(self, ceiling: int) -> Cut | None:
        cut = self._shorten(ceiling)
        return None if cut.truncated else cut

    def _shorten(self, weight: int) -> Cut:
        value = self.place.value
        trimmed = self.job.get_chat().trim_field(value, weight) if weight and value else None
        messages, tokens = trimmed or ([], 0)
        kept = [message.raw for message in messages]
        dropped = len(value) - len(kept)
        is_cut = dropped > 0 or any(new is not old for new, old in zip(kept, value, strict=True))
        parts = [part.text for message in messages for part in message.texts]
        kept_as_given = tuple(kept) if isinstance(value, tuple) else kept
        return Cut(kept_as_given, parts, tokens, tokens, is_cut, 0, dropped)


def warn_of_parted_calls(fields: Iterable[tuple[Any, Any, Any]]) -> None:
    """Takes the name of each field that was cut, with its value before and after."""
    pending = [(str(name), whole, kept, 1) for name, whole, kept in fields]
    while pending:
        name, whole, kept, depth = pending.pop()
        if isinstance(kept, (list, tuple)) and any(map(may_be_message, kept[:2])):
            from .._chat.history import parts_a_call

            if len(kept) < len(whole) and parts_a_call(whole, kept):
                log.warn(
                    "The cut of %r parted a tool call from its result, which APIs refuse. "
                    'Give it Rule(format="messages").',
                    name,
                )
                return
        elif depth < _DEEPEST_WARNING and (members := records.members(kept)):
            before = records.members(whole) or {}
            changed = (k for k in members if k in before and members[k] is not before[k])
            pending += [(f"{name}.{k}", before[k], members[k], depth + 1) for k in changed]
