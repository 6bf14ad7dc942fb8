"""Which messages stay, for each place where a history may be cut."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from enum import IntEnum
from itertools import filterfalse
from typing import NamedTuple

from ..formats.registry import rules_for
from ..history import History
from .must_stay import Reason, companions, must_stay, request_with_systems


class Extras(IntEnum):
    """What stays from before the cut, beyond what must."""

    NONE = 0
    #: The task of an agent's run, and the note that marks the gap.
    TASK = 1
    #: Also the user's later messages, and system messages, as far as their shares go.
    ALL = 2


class Selected(NamedTuple):
    indexes: list[int]
    #: Those before the cut that are kept brief: the user's earlier words, and replies that keep
    #: the turns in order.
    brief: frozenset[int]


class Selection:
    """A cut keeps the last unit and a number of `older_units`, which are read when needed.

    `tokens_of` gives a message's tokens, and `brief_tokens_of` those of its brief form.
    """

    def __init__(
        self,
        history: History,
        pinned: frozenset[int],
        api: str | None,
        max_tokens: int,
        tokens_of: Callable[[int], int],
        brief_tokens_of: Callable[[int], int],
        *,
        thinks_once: bool,
    ) -> None:
        self._history = history
        self._max_tokens = max_tokens
        self._tokens_of = tokens_of
        self._brief_tokens_of = brief_tokens_of
        self._older = history.units(len(history))
        self.final = next(self._older, range(len(history), len(history)))
        self._units = [self.final]
        read = history.__getitem__
        rules = rules_for(
            api, map(read, self.final), map(read, history.systems[-1:]), history.opening > 0
        )
        # Most chat templates need turns to alternate, so a history that does goes on doing so.
        self._rules = rules._replace(alternates=rules.alternates or history.takes_turns())
        #: The messages of steps that go alone, though older ones stay.
        self.skipped: set[int] = set()
        self.required = must_stay(history, self.final, pinned, self._rules, thinks_once=thinks_once)
        minor = (Reason.FILLER, Reason.REPLY)
        self._fillers = {index for index, why in self.required.items() if why in minor}

    def unit(self, age: int) -> range | None:
        """The last unit has the age 0."""
        while len(self._units) <= age and (unit := next(self._older, None)) is not None:
            self._units.append(unit)
        return self._units[age] if age < len(self._units) else None

    def all_units(self) -> list[range]:
        self._units += self._older
        return self._units

    def skip(self, age: int) -> bool:
        """Let a step go alone. Any other unit would leave two turns of one speaker side by side."""
        unit, history = self._units[age], self._history
        is_step = history.roles[unit.start] == "assistant" and any(history[i].results for i in unit)
        goes_on = history.roles[unit.stop] == "assistant" != history.roles[unit[-1]]
        if not (is_step and goes_on) or any(index in self.required for index in unit):
            return False
        self.skipped.update(self._units.pop(age))
        return True

    def kept(self, older_units: int, extras: Extras) -> Selected:
        start = self._units[older_units].start
        request = request_with_systems(self._history, start)
        earlier = {*self.required, *request}
        brief = self._users_words(start, earlier, extras) if extras and start else set()
        earlier |= brief
        brief |= {index for index in self._fillers if index < start} - {*request}
        if extras is Extras.ALL and not self._rules.ties_systems:
            earlier.update(self._older_systems(start, earlier))
        later = filterfalse(self.skipped.__contains__, range(start, len(self._history)))
        return Selected([*sorted(i for i in earlier if i < start), *later], frozenset(brief))

    def _users_words(self, start: int, kept: set[int], extras: Extras) -> set[int]:
        """In an agent's run: the task, and then the newest, up to a quarter of the budget."""
        history, found = self._history, set[int]()
        if history.task is None or history.task >= start:
            return found

        def missing(index: int) -> set[int]:
            beside = (each for each, _ in companions(history, index, self.final, self._rules))
            return {each for each in (index, *beside) if each < start} - kept - found

        found |= missing(history.task)
        room = self._max_tokens // 4 - sum(map(self._brief_tokens_of, found | {history.task}))
        for index in history.user_words_before(start) if extras is Extras.ALL else ():
            added = missing(index)
            if (room := room - sum(map(self._brief_tokens_of, added))) < 0:
                break
            found |= added
        return found

    def _older_systems(self, start: int, kept: set[int]) -> list[int]:
        """The newest system messages whose unit is gone, up to a tenth of the budget."""
        systems, room, found = self._history.systems, self._max_tokens // 10, []
        for at in range(bisect_left(systems, start) - 1, -1, -1):
            if systems[at] not in kept:
                if (room := room - self._tokens_of(systems[at])) < 0:
                    break
                found.append(systems[at])
        return found
