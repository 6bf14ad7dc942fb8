"""Chooses how many units stay and which results are cleared, for a number of tokens.

It goes by sums of the messages' own tokens, newest first. Take ten steps of 100 tokens, which take
20 once their result is cleared, a budget of 300 and `keep_results=1`:

    Target  Dropped  Cleared  Whole
    1,000   0        0        10
    600     0        5        5
    440     0        7        3      Cleared steps may take half of the budget, which is 150,
    300     2        7        1      so from here on the oldest go.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from ..message import Message
from .drafts import Drafts, ResultAt, Trim
from .editing import cleared_note
from .must_stay import request_with_systems

# A step whose call is shortened to half the budget is still under this.
_LARGEST_STEP_SHARE = 0.6


class Planner:
    """`base` has the limits for large messages, which hold in every plan."""

    def __init__(self, drafts: Drafts, base: Trim) -> None:
        self._drafts = drafts
        # Sparing the last result must not move what was measured before it was the last.
        self._base, self._unspared = base, base._replace(spares_final=False)
        self._note_tokens = drafts.costs.count(cleared_note("c" * drafts.offers_recall)) + 1
        #: The request that has been paid for ahead of its own unit.
        self._requests = range(0)
        # Running totals by unit: its tokens, and its number of results.
        self._tokens, self._results = [0], [0]
        # By result: its place, and running totals of the tokens that clearing it saves and leaves.
        self._places: list[ResultAt] = []
        self._saved, self._left = [0], [0]

    def total_tokens(self) -> int:
        while self._read_a_unit():
            pass
        return self._tokens[-1]

    def _read_a_unit(self) -> bool:
        drafts, selection, age = self._drafts, self._drafts.selection, len(self._tokens) - 1
        if (unit := selection.unit(age)) is None:
            return False
        whole = tokens = 0
        savings: list[tuple[ResultAt, int]] = []
        for index in reversed(unit):
            message = drafts.history[index]
            size = self._tokens_of(index, message)
            whole += size
            tokens += 0 if index in self._requests else size
            if message.role != "assistant" or message.results:
                savings += self._savings(index, message, size)
        left = whole - sum([saved for _, saved in savings])
        # Calls' arguments aren't shortened, and one such step must not cost all those before it.
        if age and left > _LARGEST_STEP_SHARE * drafts.max_tokens and selection.skip(age):
            return True
        self._tokens.append(self._tokens[-1] + tokens + self._request_tokens(unit))
        self._results.append(self._results[-1] + len(savings))
        for place, saved in savings:
            is_cleared_step = left < whole and place == savings[-1][0]
            self._places.append(place)
            self._saved.append(self._saved[-1] + saved)
            self._left.append(self._left[-1] + left * is_cleared_step)
        return True

    def _tokens_of(self, index: int, message: Message) -> int:
        drafts = self._drafts
        tokens = drafts.tokens(message)
        may_be_large = message.thoughts or tokens > (self._base.large_tokens or 0)
        return drafts.tokens(drafts.message(index, self._unspared)) if may_be_large else tokens

    def _request_tokens(self, unit: range) -> int:
        """A turn's request stays with any of its steps, so the newest of them pays for it."""
        history = self._drafts.history
        if self._requests and self._requests.start < unit.start:
            return 0
        request = request_with_systems(history, unit.start)
        self._requests = request if request.start < unit.start else range(0)
        return sum(self._tokens_of(index, history[index]) for index in self._requests)

    def _savings(self, index: int, message: Message, tokens: int) -> list[tuple[ResultAt, int]]:
        """About what clearing saves, for each of a message's results from the last."""
        drafts = self._drafts
        results = len(message.results) or drafts.history.is_observation(message)
        if index in drafts.pinned:
            return [((index, at), 0) for at in reversed(range(results))]
        if results == len(message.texts) == 1 and not message.media and index not in drafts.large:
            return [
                ((index, 0), max(drafts.costs.count(message.texts[0].text) - self._note_tokens, 0))
            ]
        # This is exact, but builds each cleared message.
        trims = (self._unspared._replace(cleared_before=(index, n + 1)) for n in range(results))
        sizes = [tokens, *(drafts.tokens(drafts.message(index, trim)) for trim in trims)]
        return [((index, at), max(sizes[at] - sizes[at + 1], 0)) for at in reversed(range(results))]

    def results_within(self, tokens: int) -> int:
        """How many results are in the newest units that together take less than that."""
        return self._results[max(bisect_left(self._tokens, tokens) - 1, 0)]

    def _first_clearable(self, units: int, kept_results: int | None) -> int:
        """The newest result from which all may be cleared, in that many units."""
        end = self._results[units]
        if kept_results is None:
            return end
        within_half = bisect_left(
            self._left, self._left[end] - self._drafts.max_tokens // 2, hi=end
        )
        return min(max(kept_results, within_half), end)

    def _least_tokens(self, units: int, kept_results: int | None) -> int:
        first, end = self._first_clearable(units, kept_results), self._results[units]
        return self._tokens[units] - (self._saved[end] - self._saved[first])

    def plan(self, target: int, kept_results: int | None) -> tuple[Trim, int]:
        """As many units as `target` holds, with the fewest results cleared, and the tokens left."""

        def least_tokens(units: int) -> int:
            return self._least_tokens(units, kept_results)

        while (
            len(self._tokens) == 1 or least_tokens(len(self._tokens) - 1) <= target
        ) and self._read_a_unit():
            pass
        units = max(bisect_right(range(len(self._tokens)), target, key=least_tokens) - 1, 1)
        end, excess = self._results[units], self._tokens[units] - target
        enough = bisect_right(self._saved, self._saved[end] - excess, hi=end + 1) - 1
        first = max(enough, self._first_clearable(units, kept_results))
        trim = self._base._replace(older_units=units - 1)
        if excess <= 0 or first >= end:
            return trim, -excess
        index, position = self._places[first]
        left_over = self._saved[end] - self._saved[first] - excess
        return trim._replace(cleared_before=(index, position + 1)), left_over
