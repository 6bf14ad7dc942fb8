"""The messages that stay however old they are, and why. With `pin=[3]`:

0 system     "Be brief."          NEEDED: it opens the history
1 user       "Find the bug."      NEEDED: it asked for the pinned step
2 assistant  calls grep           NEEDED: a result needs its call
3 tool       "main.py:7"          NEEDED: it is pinned
4 assistant  "It is in main.py."  FILLER: without it, two of the user's messages would meet
5 user       "Use tabs."          WORDS: the user's words outlive the steps
6 assistant  "I will."            FILLER
7 user       "Fix it."            NEEDED: the user's latest words
8 assistant  calls edit
9 tool       "Done."
10 assistant calls edit           NEEDED: the last step
11 tool      "Done."              NEEDED
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator
from enum import IntEnum

from ..editing import WHOLE, Allowance
from ..message import Stay
from . import shares
from .drafts import Drafts


class Reason(IntEnum):
    """A message that stays for several reasons has the highest."""

    #: It is there only for the sake of another message, so little of it is needed.
    FILLER = 1
    WORDS = 2
    TASK = 3
    NEEDED = 4


Reasons = dict[int, Reason]


class Staying:
    """For the history as it was when `last_unit` ended it. What is `dropped` can't come back.

    `must` has what every request needs, `with_task` adds an agent's task, and `all` adds whatever
    else outlives the turns around it, each kind within its share.
    """

    def __init__(self, drafts: Drafts, last_unit: range, dropped: Container[int]) -> None:
        self._drafts, self._last_unit, self._dropped = drafts, last_unit, dropped
        self._history = history = drafts.history
        self._end = end = last_unit.stop
        self.latest_words = next(history.user_words_before(end), None)
        self.all: Reasons = dict.fromkeys([*range(history.opening), *last_unit], Reason.NEEDED)
        self.all |= dict.fromkeys(history.request_with_systems(last_unit.start), Reason.NEEDED)
        for index in (*drafts.pinned, self.latest_words, drafts.step_with_thinking(last_unit)):
            if index is not None and index < end:
                self._keep(self._with_companions(index, Reason.NEEDED, Reason.NEEDED))
        for index in self._lasting():
            self._keep(self._with_companions(index, Reason.NEEDED, Reason.FILLER))
        self.must = dict(self.all)
        task_tokens = self._keep_first_message()
        self.with_task = dict(self.all)
        if history.task is not None:
            room = drafts.share(shares.USERS_WORDS) - task_tokens
            self._keep_within(room, self._users_words(), Reason.WORDS)
        if not drafts.rules.ties_systems:
            systems = reversed(history.systems[history.opening : bisect_left(history.systems, end)])
            self._keep_within(drafts.share(shares.OLDER_SYSTEM_MESSAGES), systems, Reason.NEEDED)
        self._newest_calls = history.newest_calls(end)
        self.newest_steps = self._keep_newest_steps()

    def newest_calls(self, unit: Iterable[int]) -> bool:
        """Whether it holds the newest call of some tool."""
        return not self._newest_calls.isdisjoint(unit)

    def _keep(self, found: Reasons) -> None:
        self.all |= {at: max(reason, self.all.get(at, reason)) for at, reason in found.items()}

    def _tokens(self, found: Reasons) -> int:
        drafts = self._drafts
        added = (at for at, reason in found.items() if reason > self.all.get(at, 0))
        return sum(drafts.estimate(at, brief(drafts, at, found[at])) for at in added)

    def _keep_within(self, room: int, indexes: Iterable[int], reason: Reason) -> list[int]:
        """Keeps messages until one doesn't fit. It returns those that it kept."""
        kept = []
        for index in indexes:
            found = self._with_companions(index, reason, Reason.FILLER)
            if any(at in self._dropped for at in found):
                continue
            if (room := room - self._tokens(found)) < 0:
                break
            self._keep(found)
            kept.append(index)
        return kept

    def _keep_first_message(self) -> int:
        """An agent's task, or a plain chat's standing instructions. It returns their tokens."""
        drafts, first = self._drafts, self._history.next_request(0)
        if first is None or first >= self._end or first in self._dropped:
            return 0
        tokens = drafts.estimate(first, brief(drafts, first, Reason.TASK))
        is_small = tokens <= drafts.share(shares.FIRST_MESSAGE)
        is_summarised = Stay.SUMMARY in self._history.stays.values()
        if self._history.task is not None or (
            drafts.options.marks and is_small and not is_summarised
        ):
            self._keep(self._with_companions(first, Reason.TASK, Reason.FILLER))
        return tokens

    def _users_words(self) -> Iterator[int]:
        """Newest first. Words that are said again and again, such as a harness's, count once."""
        seen = set()
        for index in self._history.user_words_before(self._end):
            if (words := self._history[index].words) not in seen:
                seen.add(words)
                yield index

    def _keep_newest_steps(self) -> set[int]:
        """The smallest first, so that most tools are served. It returns their messages."""
        history, estimate = self._history, self._drafts.estimate
        calls = (at for at in self._newest_calls if at not in self._last_unit)
        steps = {at: history.unit_at(at) for at in sorted(calls) if at not in self._dropped}
        smallest = sorted(steps, key=lambda call: sum(estimate(at, WHOLE) for at in steps[call]))
        kept = self._keep_within(self._drafts.share(shares.NEWEST_STEPS), smallest, Reason.NEEDED)
        return {index for call in kept for index in steps[call]}

    def _lasting(self) -> list[int]:
        """The latest summary, each change that is still in effect, and the latest system text."""
        history = self._history
        stays = {index: stay for index, stay in history.stays.items() if index < self._end}
        summaries = [index for index, stay in stays.items() if stay is Stay.SUMMARY]
        in_effect = [index for index, stay in stays.items() if stay is Stay.IN_EFFECT]
        systems = reversed(history.systems[: bisect_left(history.systems, self._end)])
        latest_system = next((index for index in systems if not history[index].link), None)
        return [*summaries[-1:], *in_effect, *([] if latest_system is None else [latest_system])]

    def _with_companions(self, index: int, reason: Reason, requests_reason: Reason) -> Reasons:
        """The message, and what an API needs beside it: its unit, its request and a reply."""
        history, rules, roles = self._history, self._drafts.rules, self._history.roles
        if index < history.opening or (roles[index] == "system" and not rules.ties_systems):
            return {index: reason}
        unit = self._unit_at(history.last_non_system_index(index))
        found = dict.fromkeys(history.request_with_systems(unit.start), requests_reason)
        found |= dict.fromkeys(unit, reason if roles[index] != "system" else requests_reason)
        ends_as_user = roles[history.last_non_system_index(unit[-1])] == "user"
        ends_in_system = rules.ties_systems and roles[unit[-1]] == "system"
        next_turn = history.next_request(unit.stop)
        needs_reply = ends_in_system or (ends_as_user and rules.alternates)
        if needs_reply and next_turn is not None and next_turn < self._end:
            reply = self._unit_at(history.last_non_system_index(next_turn - 1))
            found = dict.fromkeys(reply, Reason.FILLER) | found
        if not rules.ties_systems:
            found = {at: each for at, each in found.items() if roles[at] != "system"}
        return found | {index: reason}

    def _unit_at(self, index: int) -> range:
        return self._last_unit if index in self._last_unit else self._history.unit_at(index)


def brief(drafts: Drafts, index: int, reason: Reason) -> Allowance:
    """How much of a message stays once the turns around it are gone."""
    history, message = drafts.history, drafts.history[index]
    if reason is Reason.NEEDED or message.role == "system" or index in history.stays:
        return WHOLE
    results = frozenset(range(history.results_in(index)))
    tokens = drafts.estimate(index, WHOLE)
    cleared = results if tokens > shares.LEAST_SAVED_TOKENS else frozenset()
    if message.role == "assistant":
        is_long = tokens > min(shares.SHORT_REPLY_TOKENS, drafts.share(shares.LEAST_PART))
        return Allowance(cleared=cleared, removes_words=is_long)
    spoken = drafts.share(shares.USERS_WORDS if reason is Reason.TASK else shares.ONE_MESSAGE)
    is_heavy = bool(message.media) and drafts.costs.attached(message) > spoken
    return Allowance(None, spoken, cleared, removes_attachments=is_heavy)
