"""One history and its budget. It builds and measures the requests that a trim could end with."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice, takewhile
from typing import Any

from ..._errors import EXACT_NEED_TOKENS, BudgetError
from ..._models.models import binds_thinking
from .. import editing
from ..access import Keys
from ..counting.base import Costs
from ..editing import WHOLE, Allowance, MessageEditor
from ..formats.reading import read_message, rules_for
from ..history import History
from ..message import Hidden, Message, Result
from ..recall_tool import RECALL_NAME
from ..trim_options import CheckedOptions
from . import gaps, shares

Measure = Callable[[Sequence[Message]], int]
#: Allowances, by the index of the message.
Changes = dict[int, Allowance]
#: The index that stands for the gap's note.
NOTE = -1

#: A `counter` may charge less than this tokenizer does, so a text may keep this many budgets.
MOST_BUDGETS = 16
# The most that its place among others can take off a message's own tokens.
_MOST_SAVED_TOKENS = 6
_CLEARED_MESSAGE_TOKENS = 10
_MOST_STEP_MESSAGES = 32
# So many answers of the recall tool, each of this share of the budget, stay until they are read.
_FRESH_RECALLS, _FRESH_RECALL_SHARE = 3, 1 / 6


def merged(kept: Changes, *changes: Changes) -> Changes:
    """The allowances of the messages that are still kept after those changes."""
    kept = dict(kept)
    for each in changes:
        for index, allowance in each.items():
            if allowance.is_dropped:
                kept.pop(index, None)
            elif index in kept:
                kept[index] = kept[index].within(allowance)
    return kept


class Drafts:
    """If there is a `counter`, it decides what fits, and our own counts only guide the search.

    `make_costs` takes the most tokens of any one text that are worth counting. `lost_media` has,
    for some messages, the paths of media that become a note in any case.
    """

    def __init__(
        self,
        raw: Sequence[Any],
        max_tokens: int,
        options: CheckedOptions,
        make_costs: Callable[[int], Costs],
        counter: Measure | None,
        lost_media: Mapping[int, Collection[Keys]],
    ) -> None:
        self.max_tokens, self.options = max_tokens, options
        self._make_costs, self._counter, self._lost_media = make_costs, counter, lost_media
        self.costs = costs = make_costs(max_tokens)
        envelope, step = costs.envelope, options.step_tokens
        self.step_tokens = max(self.share(shares.AUTO_STEP), 1) if step == "auto" else step
        #: A message or a unit of more tokens than this is large.
        self.large_tokens = self.share(shares.LARGE)
        self.has_counter = counter is not None
        #: Whether a request's size is about the sum of its messages' own.
        self.adds_up = counter is None and costs.adds_up
        #: Why messages were changed even before the trim.
        self.reasons: dict[int, str] = {}
        self._offers_recall = any(tool.name == RECALL_NAME for tool in envelope.tools)
        self._editors: dict[int, MessageEditor] = {}
        self._savings: dict[tuple[int, Allowance], tuple[Message, int]] = {}
        self._last_draft: tuple[Changes, list[Message]] = {}, []
        self._sizes: dict[tuple[Message, ...], int] = {}
        self._thoughtless: dict[Message, Message] = {}
        self._notes: dict[object, list[Message]] = {}
        is_dealt_with = envelope.has_block_binding or options.provider_drops_thinking
        self._removes_stale_thinking = binds_thinking(costs.model) and not is_dealt_with
        is_prepared = options.drop_thinking or options.max_result_tokens is not None or lost_media
        self.pinned = options.pinned(raw)
        self.history = history = History(
            raw,
            self._prepared if is_prepared else None,
            is_continued=Hidden.STORED_CONTEXT in envelope.caveats,
            observations=options.observations,
        )
        self._older = history.units(len(raw))
        self._units = [*islice(self._older, 1)]
        self.last_unit = self._units[0] if self._units else range(len(raw), len(raw))
        last, system = (
            map(history.__getitem__, at) for at in (self.last_unit, history.systems[-1:])
        )
        rules = rules_for(envelope.api, last, system, history.opening > 0)
        # Most chat templates need turns to alternate, so a history that does goes on doing so.
        self.rules = rules._replace(alternates=rules.alternates or history.takes_turns())
        self.first_step = self.step_with_thinking(self.last_unit)

    def share(self, share: float) -> int:
        return int(self.max_tokens * share)

    def units(self) -> Iterator[range]:
        """The history's units, newest first. Each is read when it is first needed."""
        yield from self._units[:]
        for unit in self._older:
            self._units.append(unit)
            yield unit

    def all_units(self) -> list[range]:
        return [*self.units()]

    def step_with_thinking(self, last_unit: range) -> int | None:
        """The step that holds this turn's only thinking, which Claude needs until the turn ends."""
        history, model = self.history, self.costs.model
        is_claude = model is not None and model.maker == "claude" and not binds_thinking(model)
        if not (is_claude and last_unit and self.costs.envelope.thinking in (None, "on")):
            return None
        request = history.request_of(last_unit.start)
        if request is None or not history[last_unit[-1]].results:
            return None
        later = range(request, last_unit.stop)
        steps = [*islice((index for index in later if history.roles[index] == "assistant"), 2)]
        return steps[0] if [bool(history[at].thoughts) for at in steps] == [True, False] else None

    def _prepared(self, read: Message) -> Message:
        """What is done even to a history that fits."""
        index, cap = read.index or 0, self.options.max_result_tokens
        thoughtless = editing.without_thinking(read) if self.options.drop_thinking else read
        message = bare = editing.without_media(thoughtless, self._lost_media.get(index, ()))
        if cap is not None and index not in self.pinned and self.history.holds_results(message):
            message = self._editor_of(message).at(Allowance(cap))
        if message is not bare:
            self.reasons[index] = "it is over max_result_tokens"
        elif bare is not thoughtless:
            self.reasons[index] = "the API takes no more images or bytes"
        elif thoughtless is not read:
            self.reasons[index] = "drop_thinking is set"
        return message

    def editor(self, index: int) -> MessageEditor:
        if index not in self._editors:
            history, message, last = self.history, self.history[index], self.last_unit
            editor = self._editors[index] = self._editor_of(message)
            if message.role == "user" and message.speaks and not history.is_observation(message):
                editor.query = history.question
            editor.parses_huge_json = index in last
            # Calls that still wait for their results are about to be run, so they stay whole.
            editor.shortens_calls = self.options.shorten_calls and (
                index not in last or any(history[at].results for at in last)
            )
        return self._editors[index]

    def _editor_of(self, message: Message) -> MessageEditor:
        history, has_tool = self.history, self._offers_recall
        return MessageEditor(
            self.costs.sizer,
            message,
            is_observation=history.is_observation(message),
            ref_of=history.ref_of if has_tool else None,
            spared=self._fresh_recalls(message) if has_tool else (),
        )

    def _fresh_recalls(self, message: Message) -> list[Result]:
        """Its answers from the recall tool, if they are small and the model has yet to read
        them."""
        roles, raw, index = self.history.roles, self.history.raw, message.index or 0
        if not message.results or any(
            roles[at] == "assistant" for at in range(index + 1, len(roles))
        ):
            return []
        step = takewhile(lambda at: roles[at] != "user", range(index - 1, -1, -1))
        earlier = (read_message(raw[at], at) for at in islice(step, _MOST_STEP_MESSAGES))
        ids = [call.id for each in earlier for call in each.calls if call.name == RECALL_NAME]
        most = self.share(_FRESH_RECALL_SHARE)
        small = (part.result for part in message.texts if self.costs.count(part.text) <= most)
        return [result for result in small if result and result.id in ids[:_FRESH_RECALLS]]

    def estimate(self, index: int, allowance: Allowance, *, is_current: bool = False) -> int:
        """A message's tokens once it is cut. Plain text need not be cut to tell."""
        message, saved = self.history[index], 0
        if allowance is not WHOLE:
            if (key := (index, allowance)) not in self._savings:
                self._savings[key] = self._saving(index, allowance)
            message, saved = self._savings[key]
        return self.whole_tokens(message, is_current) - saved

    def whole_tokens(self, message: Message, is_current: bool = False) -> int:
        if message.thoughts and self._removes_stale_thinking:
            message = self._without_thinking(message)
        return self.costs.tokens(message, is_current)

    def _saving(self, index: int, allowance: Allowance) -> tuple[Message, int]:
        """A message to count, and the tokens to take off that count."""
        message, editor = self.history[index], self.editor(index)
        if message.media or editor.shortens_calls:
            return editor.at(allowance), 0
        saved = editor.saving(allowance)
        return message, saved and saved + self.costs.escapes(message)

    def least_tokens(self, unit: Iterable[int]) -> int:
        """The least that a unit takes for as long as older ones are kept."""
        total, clears = 0, self.options.keep_results is not None
        for index in unit:
            message = self.history[index]
            if message.media or (clears and self.history.holds_results(message)):
                total += _CLEARED_MESSAGE_TOKENS
            elif (tokens := self.whole_tokens(message)) <= self.large_tokens:
                total += tokens
            total -= _MOST_SAVED_TOKENS
        return max(total, 0)

    def _without_thinking(self, message: Message) -> Message:
        if message not in self._thoughtless:
            self._thoughtless[message] = editing.without_thinking(message)
        return self._thoughtless[message]

    def messages(self, kept: Changes) -> list[Message]:
        if kept != self._last_draft[0]:
            self._last_draft = dict(kept), self._written(kept)
        return self._last_draft[1]

    def _written(self, kept: Changes) -> list[Message]:
        history = self.history
        messages = [
            history[index] if allowance is WHOLE else self.editor(index).at(allowance)
            for index, allowance in kept.items()
            if index != NOTE
        ]
        if self.options.marks and NOTE in kept and len(messages) < len(history):
            position = gaps.place_of_gap(messages, self.first_step)
            messages[position:position] = self._note(messages, position, kept[NOTE] == WHOLE)
        return self.finished(messages, is_trimmed=True)

    def _note(self, kept: list[Message], position: int, lists_calls: bool) -> list[Message]:
        key = len(kept), position, kept[min(position, len(kept) - 1)].index, lists_calls
        if key not in self._notes:
            most = self.share(shares.GAP_NOTE)
            self._notes[key] = gaps.note(
                self.history, self.costs, kept, position, most, lists_calls
            )
        return self._notes[key]

    def finished(self, kept: list[Message], *, is_trimmed: bool) -> list[Message]:
        """Without the thinking after the first change, where a model would refuse it."""
        raw = self.history.raw
        if self._removes_stale_thinking:
            changes = (at for at, m in enumerate(kept) if m.index != at or m.raw is not raw[at])
            # A trim that changes nothing else makes its room by removing the thinking.
            first = next(changes, 0 if is_trimmed else len(kept))
            kept[first:] = [self._without_thinking(m) if m.thoughts else m for m in kept[first:]]
        elif not self.options.drop_thinking:
            return kept
        # A message that held only thinking goes with it.
        return [each for each in kept if each.parts or each.raw is raw[each.index or 0]]

    def whole(self) -> list[Message] | None:
        """Every message, if they all fit. It stops reading once they can't."""
        history, room = self.history, self.max_tokens * (1 if self.adds_up else 2)
        for index in reversed(range(len(history))):
            room -= self.costs.tokens(history[index], is_current=False) - _MOST_SAVED_TOKENS
            if room < 0:
                return None
        self.all_units()  # This checks that each call has its result.
        messages = self.finished([history[at] for at in range(len(history))], is_trimmed=False)
        return messages if self.measure(messages) <= self.max_tokens else None

    def measure(self, messages: list[Message]) -> int:
        if (key := tuple(messages)) not in self._sizes:
            self._sizes[key] = (self._counter or self.costs.total)(messages)
        return self._sizes[key]

    def size(self, kept: Changes) -> int:
        return self.measure(self.messages(kept))

    def too_small(self, smallest: Changes) -> BudgetError:
        """The error for a budget that is too small. Huge texts are counted further, to make it
        exact."""
        costs, history = self._make_costs(EXACT_NEED_TOKENS + self.max_tokens), self.history
        measure = self._counter or costs.total
        systems = {index: WHOLE for index in history.systems if index in smallest}
        system = sum(costs.tokens(history[index]) for index in systems)
        needed = measure(self.messages(smallest))
        if system <= needed * shares.LARGE:  # In that budget, system text would not be shortened.
            needed = measure(self.messages(smallest | systems))
        sizes = {
            "of tools": costs.frame.tools,
            "of system text": costs.frame.system + system,
            "more kept for output": costs.envelope.output_room,
        }
        parts = ", ".join(f"{tokens:,} {name}" for name, tokens in sizes.items() if tokens)
        what = "the shortest valid request" + (f" (with {parts})" if parts else "")
        return BudgetError(needed, self.max_tokens, what)
