"""Groups a history into units that an API accepts only whole, reading from its end."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, count
from typing import Any

from .formats import reading
from .message import Message


class History:
    """Reads a message the first time that it is needed, and hands it to `prepare`.

    `is_continued` says that the provider holds earlier messages, such as the calls of results.
    """

    def __init__(
        self,
        raw: Sequence[Any],
        prepare: Callable[[Message], Message] | None,
        *,
        is_continued: bool,
    ) -> None:
        self.raw = raw
        self.roles, self.stays = reading.survey(raw)
        self.systems = [*compress(count(), map("system".__eq__, self.roles))]
        #: How many system messages open it.
        self.opening = next(
            (n for n, index in enumerate(self.systems) if n != index), len(self.systems)
        )
        self._prepare = prepare
        self._is_continued = is_continued
        self._read: dict[int, Message] = {}

    def __len__(self) -> int:
        return len(self.raw)

    def __getitem__(self, index: int) -> Message:
        message = self._read.get(index)
        if message is None:
            message = reading.read_message(self.raw[index], index)
            message = self._read[index] = self._prepare(message) if self._prepare else message
        return message

    def units(self, end: int) -> Iterator[range]:
        """Each unit before `end`, newest first. System messages go with the unit before them."""
        roles, start = self.roles, end
        waiting: dict[Any, Message] = {}  # The results in the unit whose calls are yet to be found.
        later: Message | None = None
        is_last = end == len(self.raw)  # The last calls may still be waiting for their results.
        for index in range(end - 1, self.opening - 1, -1):
            if roles[index] == "system":
                continue
            message = self[index]
            if waiting and self._is_request(message):
                self._give_up_optional(waiting)
            if later and not waiting and not _same_answer(message, later):
                yield range(start, end)
                end, is_last = start, False
            start, later = index, message
            for result in message.results:
                waiting[result.id] = message
            if message.calls:
                _pair(message, waiting, may_wait=is_last)
            elif message.is_reference:
                waiting.clear()
        self._give_up_optional(waiting)
        # With previous_response_id, an input opens with outputs whose calls the server has.
        if waiting and not (later and later.is_fragment and later.results):
            call_id, message = waiting.popitem()
            raise ValueError(
                f"{message.where} answers the call {call_id!r}, which is not before it."
            )
        if later:
            yield range(start, end)

    def _give_up_optional(self, waiting: dict[Any, Message]) -> None:
        for call_id, message in list(waiting.items()):
            if self._is_continued or any(r.optional for r in message.results if r.id == call_id):
                del waiting[call_id]

    def unit_at(self, index: int) -> range:
        """The unit of any message, found without reading all that is newer."""
        end = index
        unanswered: set[Any] = set()
        previous: Message | None = None
        while end < len(self.raw):
            if self.roles[end] != "system":
                message = self[end]
                is_tied = previous and (
                    unanswered or message.results or _same_answer(previous, message)
                )
                if end > index and not is_tied:
                    break
                unanswered |= {call.id for call in message.calls if call.id and not call.optional}
                unanswered -= {result.id for result in message.results}
                if any(result.id is None for result in message.results):
                    unanswered.clear()
                previous = message
            end += 1
        return next(
            (unit for unit in self.units(end) if unit.start <= index), range(index, index + 1)
        )

    @staticmethod
    def _is_request(message: Message) -> bool:
        return message.role == "user" and not message.results

    def is_request(self, index: int) -> bool:
        """Whether a turn starts here: a user's message that answers no call."""
        return self.roles[index] == "user" and not self[index].results

    def request_of(self, index: int) -> int | None:
        """Where the turn that holds this message starts."""
        return next(filter(self.is_request, range(index, -1, -1)), None)

    def latest_words(self) -> int | None:
        """The last user message that isn't only tool results."""
        users = (index for index in range(len(self) - 1, -1, -1) if self.roles[index] == "user")
        return next((i for i in users if self[i].speaks or not self[i].results), None)

    def with_its_systems(self, index: int) -> range:
        end = index + 1
        while end < len(self.raw) and self.roles[end] == "system":
            end += 1
        return range(index, end)


def _pair(message: Message, waiting: dict[Any, Message], *, may_wait: bool) -> None:
    by_position = waiting.pop(None, None) is not None
    for call in message.calls:
        is_answered = waiting.pop(call.id, None) is not None
        if not (is_answered or by_position or may_wait or call.optional or call.id is None):
            raise ValueError(f"{message.where} makes the call {call.id!r}, which has no result.")


def _same_answer(message: Message, later: Message) -> bool:
    """Some APIs give one answer as several items: reasoning, text and calls."""
    if message.role != "assistant":
        return False
    is_split = later.is_fragment or message.is_fragment
    return message.leads_on or (later.role == "assistant" and is_split)
