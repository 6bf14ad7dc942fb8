"""A trim under way: which messages are kept, how far each is cut, and about what that takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..._support.lazy import cached_property
from ..editing import WHOLE, Allowance
from . import gaps, shares
from .drafts import NOTE, Changes, Drafts
from .staying import Staying

#: The indexes of messages that an API accepts only together, such as a call and its results.
Unit = Sequence[int]


class Reduction(NamedTuple):
    #: What `explain()` prints for the messages that it changes.
    why: str
    changes: Changes
    #: Milder changes, which leave each text this many tokens more. They fill room that is left.
    partly: Callable[[int], Changes] | None = None
    #: Whether it only shortens, so that any room is worth giving back to it.
    shortens: bool = False


class Plan:
    """`tokens` adds up estimates, so that nothing is condensed until it is known to stay."""

    def __init__(self, drafts: Drafts) -> None:
        self.drafts = drafts
        self.history = drafts.history
        self.share = drafts.share
        #: How far each kept message is cut, in their order, and why.
        self.kept: Changes = {NOTE: WHOLE}
        self.reasons: dict[int, str] = {}
        self.dropped: set[int] = set()
        self.last_unit = range(self.history.opening, self.history.opening)
        #: The units that take over half of the budget.
        self.heavy_units: list[Unit] = []
        self._units: list[Unit] = []
        #: Each result, by its position in its message, and each message's attachments, by `None`.
        self._results: list[tuple[Unit, int, int | None]] = []
        self._sizes = {NOTE: 0}
        #: The messages whose thinking counts only until the user speaks again.
        self._current: set[int] = set()
        self.tokens = sum(drafts.costs.frame)
        for index in range(self.history.opening):
            self._set(index, WHOLE)

    def add(self, unit: Unit) -> None:
        """The history grows by a unit."""
        history, total = self.history, 0
        for index in unit:
            message = history[index]
            if self._current and message.role == "user" and message.speaks:
                earlier, self._current = self._current, set()
                for at in earlier & self.kept.keys():
                    self._set(at, self.kept[at])
            if message.thoughts or message.expires:
                self._current.add(index)
            self.kept[index] = WHOLE
            self._sizes[index] = self.drafts.whole_tokens(message, index in self._current)
            total += self._sizes[index]
            if message.role != "assistant" or message.results:
                for position in range(history.results_in(index)):
                    self._results.append((unit, index, position))
                if message.media and not history.holds_results(message):
                    self._results.append((unit, index, None))
        self.tokens += total
        self._units.append(unit)
        if total > self.drafts.large_tokens:
            self.heavy_units.append(unit)

    def ends_with(self, unit: range) -> None:
        self.last_unit = unit
        vars(self).pop("staying", None)

    @cached_property
    def staying(self) -> Staying:
        return Staying(self.drafts, self.last_unit, self.dropped)

    def apply(self, why: str, changes: Changes) -> None:
        for index, allowance in self.news(changes).items():
            self.reasons[index] = why
            self._set(index, allowance)
            if allowance.is_dropped:
                del self.kept[index]
                self.note_dropped([index])

    def note_dropped(self, indexes: Iterable[int]) -> None:
        """The note for the gap grows by their calls, up to its share."""
        self.dropped.update(indexes)
        most = self.share(shares.GAP_NOTE) if self.drafts.options.marks else 0
        for index in indexes if self.kept.get(NOTE) == WHOLE else ():
            if (was := self._sizes[NOTE]) >= most:
                break
            added = gaps.tokens_for(self.history[index], self.drafts.costs)
            self._resize(NOTE, min((was or gaps.BARE_TOKENS) + added, most))

    def _set(self, index: int, allowance: Allowance) -> None:
        self.kept[index] = allowance
        self._resize(index, self._size(index, allowance))

    def _resize(self, index: int, tokens: int) -> None:
        self.tokens += tokens - self._sizes.get(index, 0)
        self._sizes[index] = tokens

    def _size(self, index: int, allowance: Allowance) -> int:
        if allowance.is_dropped:
            return 0
        if index == NOTE:
            return min(self._sizes[NOTE], gaps.BARE_TOKENS)
        return self.drafts.estimate(index, allowance, is_current=index in self._current)

    def news(self, changes: Changes) -> Changes:
        """The allowances that kept messages would have after those changes, where they differ."""
        kept = self.kept
        joined = ((at, kept[at].within(new)) for at, new in changes.items() if at in kept)
        return {at: allowance for at, allowance in joined if allowance != kept[at]}

    def saving(self, changes: Changes) -> int:
        return sum([self._sizes[at] - self._size(at, to) for at, to in self.news(changes).items()])

    def tokens_of(self, indexes: Iterable[int]) -> int:
        return sum([self._sizes.get(index, 0) for index in indexes])

    def room_beside(self, indexes: Iterable[int]) -> int:
        return self.drafts.max_tokens - sum(self.drafts.costs.frame) - self.tokens_of(indexes)

    def units(self) -> list[Unit]:
        """The kept messages of each unit, oldest first."""
        if self.dropped:
            left = ([at for at in unit if at in self.kept] for unit in self._units)
            self._units = [*filter(None, left)]
        return self._units

    def editable(self, role: str | None = None) -> list[int]:
        roles, kept = self.history.roles, self.kept.keys() - self.drafts.pinned - {NOTE}
        return sorted(index for index in kept if role in (None, roles[index]))

    def large(self) -> list[int]:
        history, staying, spared = self.history, self.staying, {*self.drafts.pinned}
        words = (index for index in staying.must if not history.holds_results(history[index]))
        if self.room_beside(staying.all) >= 0:
            spared.update(self.last_unit)
        if staying.latest_words is not None and self.room_beside(words) >= 0:
            spared.add(staying.latest_words)
        heavy = (at for unit in self.heavy_units for at in unit if history.roles[at] != "system")
        half = self.drafts.large_tokens
        return [index for index in heavy if self._sizes[index] > half and index not in spared]

    def is_oversized_step(self, unit: Unit) -> bool:
        """Whether its calls take most of the budget, and can't be shortened since `shorten_calls`
        is off."""
        calls = (at for at in unit if self.history.roles[at] == "assistant")
        is_step = any(self.history[at].results for at in unit)
        most = self.share(shares.OVERSIZED_STEP)
        return is_step and self.tokens_of(calls) > most and not self.drafts.options.shorten_calls

    def can_go_alone(self, step: Unit) -> bool:
        """Whether the step can be dropped by itself. Another must follow, or two user turns would
        meet."""
        if any(index in self.staying.all for index in step):
            return False
        roles = self.history.roles
        return roles[step[0]] == roles[step[-1] + 1] == "assistant" != roles[step[-1]]

    def clearable(self) -> Iterator[tuple[Unit, int, Allowance]]:
        """Results and attachments, oldest first, but each tool's newest last.

        The last step's stay, since the model has yet to read them.
        """
        staying, spared = self.staying, self.drafts.options.keep_results
        if spared is None:
            return
        found = self._results = [each for each in self._results if each[1] in self.kept]
        whole = {*self.drafts.pinned, *self.last_unit, *staying.newest_steps, staying.latest_words}
        old = [
            (unit, index, at)
            for unit, index, at in found[: max(len(found) - spared, 0)]
            if index not in whole and at not in self.kept[index].cleared
        ]
        for unit, index, at in sorted(old, key=lambda each: staying.newest_calls(each[0])):
            yield unit, index, _clearing(at)

    def cleared_units(self) -> Iterator[Unit]:
        """The units that have lost a result or an attachment, and may be dropped."""
        kept = self.kept
        cleared = {at for at in self.reasons if at in kept and kept[at].clears}
        for unit in self.units() if cleared else ():
            if not cleared.isdisjoint(unit) and unit[0] not in self.staying.all:
                yield unit


@cache
def _clearing(position: int | None) -> Allowance:
    """Clears the result at this position, or else the attachments."""
    if position is None:
        return Allowance(removes_attachments=True)
    return Allowance(cleared=frozenset([position]))
