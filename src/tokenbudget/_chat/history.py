"""Groups a history into units that an API accepts only whole, reading from its end.

0 system     The opening, which is in no unit.
1 user       A unit, and the request that starts a turn.
2 assistant  It calls a and b, so it is one unit with 3, 4 and 5.
3 tool       The result of a.
4 tool       The result of b.
5 system     It goes with the unit before it.
6 assistant  A unit.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, count, islice, repeat
from operator import eq
from typing import Any

from .._errors import MalformedMessageError
from .._support import checks
from .._support.lazy import cached_property
from .formats import reading
from .formats.reading import opening_of
from .message import Link, Message, Result, Role, ref_of

_QUESTION_CHARS = 500
_QUESTION = re.compile(r"(?:[^.!?。！？؟]|\.(?=\S))+[?？؟]")


Observations = Callable[[Any], object] | bool | None

_OUTPUT = (
    r"observations?|return[ _-]?code|exit[ _-]?(?:code|status)|std(?:out|err)|outputs?|results?"
    r"|(?:tool|function|command|cmd|code|execution|exec|action|shell|bash|terminal|environment|env"
    r"|search|interpreter)[ _-]?(?:call[ _-]?)?(?:responses?|results?|outputs?|returns?|feedback)"
)
_LABEL = re.compile(
    # <tool_response>, [TOOL_RESULT] or ```output
    rf"(?i)\s*(?:(?:<\|?|\[|```)({_OUTPUT}|information)(?:[>\]|\n]| \w+=)"
    # Observation:, ## Tool output, Observation 3:, [read_file for 'a'] Result: or Output of ls:
    rf"|(?:\[[^\n]{{1,300}}?\] |Call id: \S+\s+|[#*]+ ?)?({_OUTPUT})"
    r"(?: \d+| (?:of|from|for) [^\n:]{1,80}| \([^\n)]{1,80}\))?\**(?::|\n))"
)
# How many user messages are sampled at each end, to tell whether this is an agent's history.
_SAMPLED = 24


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
        observations: Observations = False,
    ) -> None:
        self.raw = raw
        self.roles, self.stays = reading.survey(raw)
        self.systems = self._with_role("system")
        self._users = self._with_role("user")
        #: How many system messages open it.
        self.opening = next(
            (n for n, index in enumerate(self.systems) if n != index), len(self.systems)
        )
        self._finds_observation = finder(raw, self.roles, observations)
        self._observations: dict[int, bool] = {}
        self._prepare = prepare
        self._is_continued = is_continued
        self._read: list[Message | None] = [None] * len(raw)
        self._requests: dict[int, dict[int, int | None]] = {-1: {}, 1: {}}

    def _with_role(self, role: Role) -> list[int]:
        return [*compress(count(), map(eq, self.roles, repeat(role)))]

    def __len__(self) -> int:
        return len(self.raw)

    def __getitem__(self, index: int) -> Message:
        if (message := self._read[index]) is None:
            message = reading.read_message(self.raw[index], index)
            message = self._read[index] = self._prepare(message) if self._prepare else message
        return message

    def is_observation(self, message: Message) -> bool:
        """Whether it is a user's message that holds a tool's output, and so is a result."""
        if self._finds_observation is None or message.role != "user" or message.results:
            return False
        if (index := message.index or 0) not in self._observations:
            self._observations[index] = self._finds_observation(index)
        return self._observations[index]

    def holds_results(self, message: Message) -> bool:
        if message.results or (message.link and any(text.result for text in message.texts)):
            return True
        return self.is_observation(message)

    def results_in(self, index: int) -> int:
        message = self[index]
        return len(message.results) or self.is_observation(message)

    @cached_property
    def structured(self) -> list[int]:
        return reading.structured(self.raw)

    @cached_property
    def task(self) -> int | None:
        """The first request, if this is an agent's run: one with calls or observations."""
        candidates = range(len(self)) if self._finds_observation else self.structured
        users = (self[index] for index in reversed(candidates) if self.roles[index] == "user")
        is_run = "tool" in self.roles or any(map(self.holds_results, users))
        return self.next_request(0) if is_run else None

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
            if later and not waiting and not self._goes_on(message, later):
                yield range(start, end)
                end, is_last = start, False
            start, later = index, message
            for result in message.results:
                waiting[result.id] = message
            if message.calls:
                _pair(message, waiting, may_wait=is_last)
            elif message.link is Link.REFERENCE:
                waiting.clear()
        self._give_up_optional(waiting)
        # With previous_response_id, an input opens with outputs whose calls the server has.
        if waiting and not (later and later.link and later.results):
            call_id, message = waiting.popitem()
            raise MalformedMessageError(
                f"{message.where} answers the call {call_id!r}, which is not before it."
            )
        if later:
            yield range(start, end)

    def _give_up_optional(self, waiting: dict[Any, Message]) -> None:
        for call_id, message in list(waiting.items()):
            if self._is_continued or any(r.optional for r in message.results if r.id == call_id):
                del waiting[call_id]

    def unit_at(self, index: int) -> range:
        """The unit of any message. It is paired from the nearest place where it may end."""

        def ending_by(end: int) -> range:
            units = (unit for unit in self.units(end) if unit.start <= index)
            return next(units, range(index, index + 1))

        try:
            return ending_by(self._may_end_after(index))
        except MalformedMessageError:  # Something came between a call and its result.
            return ending_by(len(self))

    def _may_end_after(self, index: int) -> int:
        previous = None
        for end in range(index, len(self)):
            if self.roles[end] != "system":
                message = self[end]
                if previous and not (message.results or self._goes_on(previous, message)):
                    return end
                previous = message
        return len(self)

    def _goes_on(self, message: Message, later: Message) -> bool:
        """Some APIs give one answer as several items: reasoning, text and calls."""
        if message.role == "assistant" and (message.link or later.link):
            leads_on = message.link in (Link.LEADS_ON, Link.REFERENCE)
            if leads_on or later.role == "assistant":
                return True
        return self.is_observation(later)

    def _is_request(self, message: Message) -> bool:
        return message.role == "user" and not (message.results or self.is_observation(message))

    def is_request(self, index: int) -> bool:
        """Whether a turn starts here: a user's message that answers no call."""
        return self._may_speak(index) and self._is_request(self[index])

    def _may_speak(self, index: int) -> bool:
        return self.roles[index] == "user" and reading.may_speak(self.raw[index])

    def request_of(self, index: int) -> int | None:
        """Where the turn that holds this message starts."""
        return self._nearest_request(bisect_right(self._users, index) - 1, -1)

    def next_request(self, index: int) -> int | None:
        """Where the first turn from here on starts."""
        return self._nearest_request(bisect_left(self._users, index), 1)

    def _nearest_request(self, start: int, direction: int) -> int | None:
        """`start` is a place in `_users`. The answer is cached for each place, to stay linear."""
        known, users, at = self._requests[direction], self._users, start
        while 0 <= at < len(users) and at not in known and not self.is_request(users[at]):
            at += direction
        found = known.get(at, users[at] if 0 <= at < len(users) else None)
        known.update(dict.fromkeys(range(start, at, direction), found))
        return found

    def last_non_system_index(self, index: int) -> int:
        return next(i for i in range(index, -1, -1) if self.roles[i] != "system")

    def user_words_before(self, end: int) -> Iterator[int]:
        """The user's messages that are more than tools' results, newest first."""
        users = filter(self._may_speak, reversed(self._users[: bisect_left(self._users, end)]))
        return (index for index in users if self.is_request(index) or self._speaks_beside(index))

    @cached_property
    def latest_words(self) -> int | None:
        return next(self.user_words_before(len(self)), None)

    @cached_property
    def question(self) -> str:
        """What the user last asked. In a long message, that is at its start or its end."""
        parts = () if self.latest_words is None else self[self.latest_words].texts
        texts = [part.text for part in parts if part.result is None]
        if sum(map(len, texts)) <= 2 * _QUESTION_CHARS:
            return "\n".join(texts)
        first = texts[0][:_QUESTION_CHARS].strip().partition("\n")[0]
        last = texts[-1][-_QUESTION_CHARS:].strip().rpartition("\n")[2]
        asked = [found for end in (first, last) for found in _QUESTION.findall(end)]
        return "\n".join(asked or (first, last))

    def _speaks_beside(self, index: int) -> bool:
        return bool(self[index].results) and self[index].speaks

    def takes_turns(self) -> bool:
        """Whether no user's message follows another."""
        return "useruser" not in "".join(self.roles).replace("system", "")

    def request_with_systems(self, index: int) -> range:
        """The request that starts this message's turn, with the system messages right after it."""
        if (request := self.request_of(index) if index < len(self) else None) is None:
            return range(0)
        end = request + 1
        while end < len(self.raw) and self.roles[end] == "system":
            end += 1
        return range(request, end)

    def newest_calls(self, end: int) -> set[int]:
        """For each tool, the last message before `end` that calls it."""
        called = (indexes for indexes in self.calls_by_tool.values() if indexes[0] < end)
        return {indexes[bisect_left(indexes, end) - 1] for indexes in called}

    @cached_property
    def calls_by_tool(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index in self.structured:
            for call in self[index].calls if self.roles[index] == "assistant" else ():
                found.setdefault(call.name, []).append(index)
        return found

    def ref_of(self, result: Result, index: int) -> str:
        return ref_of(result, index, self._first_uses)

    @cached_property
    def _first_uses(self) -> dict[Any, int]:
        messages = (reading.read_message(self.raw[at], at) for at in reversed(self.structured))
        return {result.id: each.index or 0 for each in messages for result in each.results}


def _pair(message: Message, waiting: dict[Any, Message], *, may_wait: bool) -> None:
    by_position = waiting.pop(None, None) is not None
    for call in message.calls:
        is_answered = waiting.pop(call.id, None) is not None
        if not (is_answered or by_position or may_wait or call.optional or call.id is None):
            raise MalformedMessageError(
                f"{message.where} makes the call {call.id!r}, which has no result."
            )


def finder(
    raw: Sequence[Any], roles: list[Role], how: Observations
) -> Callable[[int], bool] | None:
    """A test of a user message's index, or `None` if the history has no observations."""
    if how is False or "assistant" not in roles or "user" not in roles:
        return None
    first_answer = roles.index("assistant")
    if callable(how):

        def ask(index: int) -> bool:
            with checks.noting("observations is called with one user message, as you gave it."):
                return index > first_answer and bool(how(raw[index]))

        return ask
    if how:
        return first_answer.__lt__

    def label(index: int) -> str | None:
        found = _LABEL.match(opening_of(raw[index]))
        return (found[1] or found[2]).lower() if found else None

    if "user" not in roles[first_answer:]:
        return None
    later = range(first_answer, len(roles))
    ends = (
        islice((i for i in way if roles[i] == "user"), _SAMPLED) for way in (later, later[::-1])
    )
    no_signs = (
        None,
        label(roles.index("user")),
    )  # A label that the first request has too is part of a prompt template, not of a result.
    labels = Counter(map(label, {index for end in ends for index in end}))
    if not any(times > 1 for each, times in labels.items() if each not in no_signs):
        return None
    return lambda index: index > first_answer and label(index) not in no_signs
