"""Groups a history into units that an API accepts only whole, reading from its end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress, count
from typing import Any

from .messages import SYSTEM_ROLES, Message, roles
from .records import get


class History:
    """Parses a message the first time that it is needed."""

    def __init__(self, raw: Sequence[Any]) -> None:
        self.raw = raw
        self.roles = roles(raw)
        self.system = [*compress(count(), map(frozenset(SYSTEM_ROLES).__contains__, self.roles))]
        self._parsed: dict[int, Message] = {}

    def __getitem__(self, index: int) -> Message:
        if index not in self._parsed:
            self._parsed[index] = Message(self.raw[index], f"messages[{index}]")
        return self._parsed[index]

    def units(self, end: int) -> Iterator[list[int]]:
        """The indexes of each unit before `end`, newest first. System messages belong to none."""
        unit: list[int] = []
        unmatched: dict[Any, int] = {}  # The results in the unit whose calls are yet to be found.
        later: Message | None = None
        at_end = end == len(self.raw)  # The last calls may still be waiting for their results.
        for index in range(end - 1, -1, -1):
            if self.roles[index] in SYSTEM_ROLES:
                continue
            message = self[index]
            if later and not unmatched and not _same_response(message, later):
                yield unit[::-1]
                unit, at_end = [], False
            if unmatched and message.role == "user" and not message.results:
                break
            unit.append(index)
            for call in message.calls:
                if unmatched.pop(call.id, None) is None and call.id is not None and not at_end:
                    raise ValueError(
                        f"{message.where} makes the call {call.id!r}, which has no result."
                    )
            if message.calls:
                unmatched.pop(None, None)
            unmatched.update(dict.fromkeys(message.results, index))
            later = message
        if unmatched and not self._continues_a_response(unit[-1]):
            call_id, index = unmatched.popitem()
            raise ValueError(
                f"messages[{index}] answers the call {call_id!r}, which is not before it."
            )
        if unit:
            yield unit[::-1]

    def _continues_a_response(self, index: int) -> bool:
        """With previous_response_id, an input opens with outputs whose calls the server has."""
        return self[index].is_item and all(role in SYSTEM_ROLES for role in self.roles[:index])

    def latest_request(self, before: int) -> int | None:
        """The last user message before an index that isn't only tool results."""
        for index in range(before - 1, -1, -1):
            if self.roles[index] == "user" and not _only_results(self.raw[index]):
                return index
        return None


def _only_results(raw: Any) -> bool:
    content = get(raw, "content")
    blocks = content if isinstance(content, (list, tuple)) else ()
    return bool(blocks) and all(get(block, "type") == "tool_result" for block in blocks)


def _same_response(message: Message, later: Message) -> bool:
    """Responses gives one answer as several items: reasoning, text and calls."""
    if message.role != "assistant":
        return False
    return get(message.raw, "type") == "reasoning" or (
        later.role == "assistant" and (later.is_item or message.is_item)
    )
