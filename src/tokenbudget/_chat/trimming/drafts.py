"""Builds and measures the histories that a trim could end with."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from ..._errors import EXACT_NEED_TOKENS
from ..._support.search import largest_fitting
from ..access import Keys
from ..counting.base import Costs
from ..envelope import STORED_CONTEXT
from ..history import History
from ..message import Message
from . import shortening
from .options import TrimOptions
from .selection import Selection
from .shortening import Allowance, MessageShortener

Measure = Callable[[Sequence[Message]], int]
#: A message's index, and the position of a result in it.
ResultAt = tuple[int, int]

#: A `counter` may charge less than this tokenizer does, so a text may keep this many budgets.
MOST_BUDGETS = 16
# The most that its place among others can take off a message's own tokens.
_MOST_SAVED_TOKENS = 6


class Edits(NamedTuple):
    """What is done to the messages that stay."""

    #: The results before this place become a note.
    cleared_before: ResultAt = (0, 0)
    #: The most tokens for a result, and for the text of a message that is only a FILLER.
    result_tokens: int | None = None
    filler_tokens: int | None = None
    spares_final: bool = False
    #: Whether system messages may stay without their unit.
    keeps_orphans: bool = True
    #: Allowance of their own for some messages.
    special: Mapping[int, Allowance] = {}


class Drafts:
    """With a `counter`, that decides what fits, and the costs only say where to ask it.

    `make_costs` takes the most tokens of any one text that are worth counting.
    """

    def __init__(
        self,
        raw: Sequence[Any],
        max_tokens: int,
        options: TrimOptions,
        make_costs: Callable[[int], Costs],
        counter: Measure | None = None,
        lost_media: Mapping[int, Collection[Keys]] = MappingProxyType({}),
    ) -> None:
        self.max_tokens = max_tokens
        self.options = options
        self._make_costs = make_costs
        self.costs = costs = make_costs(max_tokens)
        self.pinned = options.pinned(raw)
        self._measure = counter or costs.total
        self._counter = counter
        self._sizes: dict[tuple[Message, ...], int] = {}
        self._shorteners: dict[int, MessageShortener] = {}
        #: For some messages, the paths of media that become a note.
        self._lost_media = lost_media
        is_prepared = options.drop_thinking or options.max_result_tokens is not None or lost_media
        self.history = History(
            raw,
            self._prepared if is_prepared else None,
            is_continued=STORED_CONTEXT in costs.envelope.caveats,
            observations=options.observations,
        )
        self.select(keeps_turns=True)

    def select(self, *, keeps_turns: bool) -> None:
        api, orphan_tokens = self.costs.envelope.api, self.max_tokens // 10
        self.selection = Selection(
            self.history, self.pinned, api, self._weight, orphan_tokens, keeps_turns=keeps_turns
        )

    def _weight(self, index: int) -> int:
        return self.costs.weigh(self.history[index])

    def _prepared(self, message: Message) -> Message:
        """What is done even to a history that fits."""
        if self.options.drop_thinking:
            message = shortening.without_thinking(message)
        if message.media:
            message = shortening.without_media(
                message, self._lost_media.get(message.index or 0, ())
            )
        cap = self.options.max_result_tokens
        if (
            cap is not None
            and message.index not in self.pinned
            and self.history.holds_results(message)
        ):
            return self._shortener_of(message).at(Allowance(cap))
        return message

    def _shortener_of(self, message: Message) -> MessageShortener:
        is_observation = self.history.is_observation(message)
        return MessageShortener(self.costs.sizer, message, is_observation=is_observation)

    def shortener(self, index: int) -> MessageShortener:
        if index not in self._shorteners:
            self._shorteners[index] = self._shortener_of(self.history[index])
        return self._shorteners[index]

    def _shortens_calls(self, index: int) -> bool:
        """Calls that still wait for their results are about to be run, so they stay whole."""
        if not (self.options.shorten_calls and self.history[index].calls):
            return False
        final = self.selection.final
        return index not in final or any(self.history[later].results for later in final)

    def allowance(self, index: int, edits: Edits) -> Allowance:
        before, position = edits.cleared_before
        results = self.history.results_in(index)
        is_spared = edits.spares_final and index in self.selection.final
        return Allowance(
            None if is_spared else edits.result_tokens,
            edits.filler_tokens if index in self.selection.fillers else None,
            results if index < before else position if index == before else 0,
            at_any_cost=index in self.selection.required,
            shortens_calls=self._shortens_calls(index),
        )

    def message(self, index: int, edits: Edits) -> Message:
        message = self.history[index]
        if index in edits.special:
            return self.shortener(index).at(edits.special[index])
        cap, is_filler = edits.result_tokens, index in self.selection.fillers
        is_over = index <= edits.cleared_before[0] or (
            cap is not None and self.costs.weigh(message) > cap
        )
        if not (is_over or is_filler) or index in self.pinned:
            return message
        is_step = self.history.holds_results(message) or self._shortens_calls(index)
        is_cut = is_over if is_step else is_filler
        return self.shortener(index).at(self.allowance(index, edits)) if is_cut else message

    def messages(self, rank: int, edits: Edits) -> list[Message]:
        indexes = self.selection.kept(rank, with_orphans=edits.keeps_orphans)
        kept = [self.message(index, edits) for index in indexes]
        if not self.options.drop_thinking:
            return kept
        # One that held only thinking goes with it.
        return [m for m in kept if m.parts or m.raw is self.history.raw[m.index or 0]]

    def size(self, rank: int, edits: Edits) -> int:
        messages = tuple(self.messages(rank, edits))
        if messages not in self._sizes:
            self._sizes[messages] = self._measure(messages)
        return self._sizes[messages]

    def needed(self, rank: int, edits: Edits) -> int:
        """A size for an error, where texts that are over the budget alone are counted on."""
        measure = self._counter or self._make_costs(EXACT_NEED_TOKENS + self.max_tokens).total
        return measure(self.messages(rank, edits))

    def fits(self, rank: int, edits: Edits) -> bool:
        return self.size(rank, edits) <= self.max_tokens

    def weigh(self, index: int, edits: Edits) -> int:
        is_current = index >= (self.history.latest_words or 0)
        return self.costs.weigh(self.message(index, edits), is_current=is_current)

    def best_rank(self, edits: Edits) -> int | None:
        """The cut that keeps most, or `None` if what must stay doesn't fit."""
        guess, weight = self._guess(edits)

        def size(rank: int) -> int:
            if self.selection.unit(rank) is None:
                return self.max_tokens + 1
            tokens = self.size(rank, edits)
            # An exact fit must not end the search: the next unit may be one that stays anyway.
            return tokens - 1 if tokens == self.max_tokens else tokens

        slope = max(weight, 1) / (guess + 1)
        return largest_fitting(size, self.max_tokens, 0, len(self.history), guess, slope)

    def _guess(self, edits: Edits) -> tuple[int, int]:
        required = self.selection.required
        rank, total = 0, sum(self.costs.frame) + sum(self.weigh(index, edits) for index in required)
        while total <= self.max_tokens and (unit := self.selection.unit(rank + 1)) is not None:
            for index in unit:
                if index not in required:
                    total += self.weigh(index, edits)
            rank += total <= self.max_tokens
        return rank, total

    def rank_of_all(self, edits: Edits) -> int | None:
        """The rank that keeps every message, if they all fit."""
        if self._counter is None and self.costs.adds_up:
            total = 0
            for index in range(len(self.history) - 1, -1, -1):
                if (
                    total := total + self.weigh(index, edits) - _MOST_SAVED_TOKENS
                ) > self.max_tokens:
                    return None
            rank = len(self.selection.all_units()) - 1
            return rank if self.fits(rank, edits) else None
        best = self.best_rank(edits)
        return best if self.keeps_all(best) else None

    @property
    def has_shortened(self) -> bool:
        return bool(self._shorteners)

    def keeps_all(self, rank: int | None) -> bool:
        return rank is not None and self.selection.unit(rank + 1) is None

    def largest(
        self, rank: int, edits_at: Callable[[int], Edits], texts: int = 1, low: int = 0
    ) -> Edits | None:
        """The edits at the highest level of tokens that fits, for about that many texts."""
        most = low + MOST_BUDGETS * self.max_tokens

        def size(level: int) -> int:
            return self.size(rank, edits_at(level))

        level = largest_fitting(size, self.max_tokens, low, most, low, max(texts, 1))
        return None if level is None else edits_at(level)
