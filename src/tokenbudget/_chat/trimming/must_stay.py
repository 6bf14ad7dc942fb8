"""The messages that stay however small the budget, and why. With `pin=[3]`:

    0 system     "Be brief."          OPENING
    1 user       "Find the bug."      REQUEST: it asked for the pinned step
    2 assistant  calls grep           SUPPORT: a result needs its call
    3 tool       "main.py:7"          PINNED
    4 assistant  "It is in main.py."
    5 system     "It is Friday."      LASTING: the latest system message
    6 user       "Fix it."            LATEST_WORDS
    7 assistant  calls edit
    8 tool       "Done."
    9 assistant  calls test           LAST_STEP
    10 tool      "Passed."            LAST_STEP

With `pin=[1]`, 4 would stay as a REPLY, or else two requests would meet.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import islice

from ..formats.base import ApiRules
from ..history import History
from ..message import Stay


class Reason(Enum):
    OPENING = auto()
    LAST_STEP = auto()
    LATEST_WORDS = auto()
    #: The first step of the turn that is going on, if it has the turn's only thinking.
    THINKING = auto()
    PINNED = auto()
    #: A summary, a change that is still in effect, or the latest system message.
    LASTING = auto()
    #: It is in one unit with a message that stays.
    SUPPORT = auto()
    #: It starts the turn of a message that stays.
    REQUEST = auto()
    #: It ends the turn of a message that stays, so that another turn may follow. It is shortened.
    REPLY = auto()
    #: It is one of those three only for a LASTING message, so little of its text is needed.
    FILLER = auto()


def must_stay(
    history: History, last_step: range, pinned: Iterable[int], rules: ApiRules, *, thinks_once: bool
) -> dict[int, Reason]:
    reasons = dict.fromkeys(range(history.opening), Reason.OPENING)
    reasons |= dict.fromkeys(last_step, Reason.LAST_STEP)
    wanted = dict.fromkeys(sorted(pinned), Reason.PINNED)
    if history.latest_words is not None:
        wanted.setdefault(history.latest_words, Reason.LATEST_WORDS)
    if thinks_once and (first_step := _step_with_thinking(history, last_step)) is not None:
        wanted.setdefault(first_step, Reason.THINKING)
    reasons = wanted | reasons

    for index in wanted:
        for companion, reason in companions(history, index, last_step, rules):
            reasons.setdefault(companion, reason)
    for index in request_with_systems(history, last_step.start):
        reasons.setdefault(index, Reason.REQUEST)

    for index in _lasting(history):
        reasons.setdefault(index, Reason.LASTING)
        for companion, _ in companions(history, index, last_step, rules):
            lasts = history.roles[companion] == "system" or companion in history.stays
            reasons.setdefault(companion, Reason.LASTING if lasts else Reason.FILLER)
    return reasons


def request_with_systems(history: History, index: int) -> range:
    """A step means nothing without its request, and some APIs need a user's message first."""
    request = history.request_of(index) if index < len(history) else None
    return range(0) if request is None else history.with_its_systems(request)


def _step_with_thinking(history: History, last_step: range) -> int | None:
    """Without interleaved thinking, Claude thinks once in a turn, and needs that until it ends."""
    request = history.request_of(last_step.start) if last_step else None
    if request is None or not history[last_step[-1]].results:
        return None
    later = range(request, len(history))
    steps = [*islice((index for index in later if history.roles[index] == "assistant"), 2)]
    is_only_thinking = [bool(history[index].thoughts) for index in steps] == [True, False]
    return steps[0] if is_only_thinking else None


def _lasting(history: History) -> list[int]:
    summaries = [index for index, stay in history.stays.items() if stay is Stay.SUMMARY]
    in_effect = [index for index, stay in history.stays.items() if stay is Stay.IN_EFFECT]
    spoken = (index for index in reversed(history.systems) if not history[index].link)
    latest_system = next(spoken, None)
    return [*summaries[-1:], *in_effect, *([] if latest_system is None else [latest_system])]


def companions(
    history: History, index: int, last_step: range, rules: ApiRules
) -> Iterator[tuple[int, Reason]]:
    """What an API needs beside this message."""
    if index < history.opening or (history.roles[index] == "system" and not rules.ties_systems):
        return
    index = history.last_non_system_index(index)
    unit = last_step if index in last_step else history.unit_at(index)
    yield from ((each, Reason.SUPPORT) for each in unit)
    yield from ((each, Reason.REQUEST) for each in request_with_systems(history, unit.start))
    ends_as_user = history.roles[history.last_non_system_index(unit[-1])] == "user"
    ends_in_system = rules.ties_systems and history.roles[unit[-1]] == "system"
    needs_reply = ends_in_system or (ends_as_user and rules.alternates)
    if needs_reply and (next_turn := history.next_request(unit.stop)) is not None:
        reply = history.unit_at(history.last_non_system_index(next_turn - 1))
        yield from ((each, Reason.REPLY) for each in reply)
