"""Builds and measures the histories that a trim could end with."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice, takewhile
from typing import Any, NamedTuple

from ..._errors import EXACT_NEED_TOKENS
from ..._models.caps import binds_thinking
from ..._support.search import largest_fitting
from ..access import Keys
from ..caveats import Hidden
from ..counting.base import Costs
from ..formats.reading import read_message
from ..history import History
from ..message import Message, Result
from ..recall_tool import RECALL_NAME
from . import editing, gaps
from .editing import Allowance, MessageEditor
from .must_stay import Reason
from .options import TrimOptions
from .selection import Extras, Selection

Measure = Callable[[Sequence[Message]], int]
#: A message's index, and the position of a result in it.
ResultAt = tuple[int, int]

#: A `counter` may charge less than this tokenizer does, so a text may keep this many budgets.
MOST_BUDGETS = 16
# The most that its place among others can take off a message's own tokens.
_MOST_SAVED_TOKENS = 6
# Enough of a reply for the user's next words to make sense.
_BRIEF_REPLY_TOKENS = 50
_MOST_STEP_MESSAGES = 32


class Trim(NamedTuple):
    """One way to trim a history: where it is cut, and what is done to the messages that stay."""

    #: How many units stay before the last one.
    older_units: int = 0
    #: The results before this place become a note.
    cleared_before: ResultAt = (0, 0)
    #: The most tokens for a large result or message.
    large_tokens: int | None = None
    #: Whether the last step's results stay whole.
    spares_final: bool = False
    extras: Extras = Extras.ALL
    #: Allowances that outrank all of that, by index.
    special: tuple[tuple[int, Allowance], ...] = ()


class Drafts:
    """With a `counter`, that decides what fits, and the costs only say where to ask it.

    `make_costs` takes the most tokens of any one text that are worth counting. `lost_media` has,
    for some messages, the paths of media that become a note in any case.
    """

    def __init__(
        self,
        raw: Sequence[Any],
        max_tokens: int,
        options: TrimOptions,
        make_costs: Callable[[int], Costs],
        counter: Measure | None,
        lost_media: Mapping[int, Collection[Keys]],
    ) -> None:
        self.max_tokens = max_tokens
        self.options = options
        self._make_costs = make_costs
        self.costs = costs = make_costs(max_tokens)
        self.pinned = options.pinned(raw)
        self.offers_recall = any(tool.name == RECALL_NAME for tool in costs.envelope.tools)
        self._counter = counter
        self._lost_media = lost_media
        #: The messages that have been found large.
        self.large: set[int] = set()
        self._editors: dict[int, MessageEditor] = {}
        self._drafts: dict[Trim, list[Message]] = {}
        self._sizes: dict[tuple[Message, ...], int] = {}
        self._thoughtless: dict[Message, Message] = {}
        self._notes: dict[tuple[object, ...], list[Message]] = {}
        envelope, is_claude = costs.envelope, bool(costs.model and costs.model.maker == "claude")
        is_dealt_with = envelope.has_block_binding or options.provider_drops_thinking
        self._removes_stale_thinking = binds_thinking(costs.model) and not is_dealt_with
        is_prepared = options.drop_thinking or options.max_result_tokens is not None or lost_media
        self.history = History(
            raw,
            self._prepared if is_prepared else None,
            is_continued=Hidden.STORED_CONTEXT in envelope.caveats,
            observations=options.observations,
        )
        self.selection = Selection(
            self.history,
            self.pinned,
            envelope.api,
            max_tokens,
            lambda index: costs.tokens(self.history[index]),
            lambda index: self.tokens(self.editor(index).at(self.brief_allowance(index))),
            thinks_once=is_claude
            and not binds_thinking(costs.model)
            and envelope.thinking in (None, "on"),
        )
        required = self.selection.required.items()
        self.first_steps = {index for index, why in required if why is Reason.THINKING}

    @property
    def adds_up(self) -> bool:
        """Whether a draft's size is about the sum of its messages' `tokens`."""
        return self._counter is None and self.costs.adds_up

    def _prepared(self, message: Message) -> Message:
        """What is done even to a history that fits."""
        if self.options.drop_thinking:
            message = editing.without_thinking(message)
        if message.media:
            message = editing.without_media(message, self._lost_media.get(message.index or 0, ()))
        cap, history = self.options.max_result_tokens, self.history
        if cap is None or message.index in self.pinned or not history.holds_results(message):
            return message
        return self._editor_of(message, "").at(Allowance(cap))

    def _editor_of(self, message: Message, query: str) -> MessageEditor:
        return MessageEditor(
            self.costs.sizer,
            message,
            is_observation=self.history.is_observation(message),
            query=query,
            gives_refs=self.offers_recall,
            spared=self._fresh_recalls(message) if self.offers_recall else (),
        )

    def _fresh_recalls(self, message: Message) -> list[Result]:
        """Its answers from the recall tool, if the model has yet to read them and they are
        small."""
        roles, raw, index = self.history.roles, self.history.raw, message.index or 0
        if not message.results or any(
            roles[at] == "assistant" for at in range(index + 1, len(roles))
        ):
            return []
        step = takewhile(lambda at: roles[at] != "user", range(index - 1, -1, -1))
        earlier = (read_message(raw[at], at) for at in islice(step, _MOST_STEP_MESSAGES))
        ids = [call.id for each in earlier for call in each.calls if call.name == RECALL_NAME]
        answers = (part for part in message.texts if part.result and part.result.id in ids[:3])
        return [
            p.result
            for p in answers
            if p.result and self.costs.count(p.text) <= self.max_tokens // 6
        ]

    def editor(self, index: int) -> MessageEditor:
        if index not in self._editors:
            history, message = self.history, self.history[index]
            is_paste = message.role == "user" and not history.is_observation(message)
            self._editors[index] = self._editor_of(message, history.question if is_paste else "")
        return self._editors[index]

    def tokens(self, message: Message) -> int:
        """What a message takes in a trimmed history, wherever it stands."""
        is_stale = message.thoughts and self._removes_stale_thinking
        return self.costs.tokens(self._without_thinking(message) if is_stale else message)

    def _without_thinking(self, message: Message) -> Message:
        if message not in self._thoughtless:
            self._thoughtless[message] = editing.without_thinking(message)
        return self._thoughtless[message]

    def is_large(self, index: int, trim: Trim) -> bool:
        message, most = self.history[index], trim.large_tokens
        if most is None or self.costs.tokens(message) <= most:
            return False
        if index in self.pinned or message.role == "system":
            return False
        self.large.add(index)
        return True

    def allowance(self, index: int, trim: Trim) -> Allowance:
        selection, (before, position) = self.selection, trim.cleared_before
        cleared = self.history.results_in(index) if index < before else position * (index == before)
        large = trim.large_tokens if self.is_large(index, trim) else None
        is_final, is_required = index in selection.final, index in selection.required
        allowance = Allowance(
            None if is_final and trim.spares_final else large,
            large,
            cleared,
            parses_huge_json=is_required,
            shortens_calls=self._shortens_calls(index),
        )
        if large is None or is_required:
            return allowance
        attached = self.costs.attached(self.history[index])
        return allowance._replace(removes_attachments=attached > large)

    def _shortens_calls(self, index: int) -> bool:
        """Calls that still wait for their results are about to be run, so they stay whole."""
        if not (self.options.shorten_calls and self.history[index].calls):
            return False
        final = self.selection.final
        return index not in final or any(self.history[later].results for later in final)

    def message(self, index: int, trim: Trim) -> Message:
        message = self.history[index]
        is_cleared = index <= trim.cleared_before[0] and self.history.holds_results(message)
        if not (is_cleared or self.is_large(index, trim)) or index in self.pinned:
            return message
        return self.editor(index).at(self.allowance(index, trim))

    def brief_allowance(self, index: int) -> Allowance:
        message = self.history[index]
        if message.role == "system":
            return Allowance()
        if message.role == "user":
            spoken = self.max_tokens // (4 if index == self.history.task else 8)
        else:
            spoken = min(_BRIEF_REPLY_TOKENS, self.max_tokens // 20)
        cleared = self.history.results_in(index)
        is_heavy = bool(message.media) and self.costs.attached(message) > spoken
        return Allowance(None, spoken, cleared, removes_attachments=is_heavy)

    def messages(self, trim: Trim) -> list[Message]:
        if trim not in self._drafts:
            indexes, brief = self.selection.kept(trim.older_units, trim.extras)
            special = {index: self.brief_allowance(index) for index in brief} | dict(trim.special)
            kept = [*map(self.history.__getitem__, indexes)]
            cleared, large, tokens = (
                trim.cleared_before[0],
                trim.large_tokens or 0,
                self.costs.tokens,
            )
            for at, (index, message) in enumerate(zip(indexes, kept, strict=True)):
                if index in special:
                    kept[at] = self.editor(index).at(special[index])
                elif (
                    index <= cleared and (message.role != "assistant" or message.results)
                ) or tokens(message) > large:
                    kept[at] = self.message(index, trim)
            if self.options.marks and trim.extras and len(kept) < len(self.history):
                position = gaps.place_of_gap(kept, self.first_steps)
                kept[position:position] = self._note(kept, position, trim.extras)
            self._drafts[trim] = self.finished(kept, is_trimmed=True)
        return self._drafts[trim]

    def _note(self, kept: list[Message], position: int, extras: Extras) -> list[Message]:
        key = len(kept), position, kept[min(position, len(kept) - 1)].index, extras
        if key not in self._notes:
            max_tokens, lists_calls = self.max_tokens // 20, extras is Extras.ALL
            self._notes[key] = gaps.note(
                self.history, self.costs, kept, position, max_tokens, lists_calls=lists_calls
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
        return [
            message for message in kept if message.parts or message.raw is raw[message.index or 0]
        ]

    def whole(self) -> list[Message] | None:
        """Every message, if they all fit. It stops reading at the first that can't."""
        history, total = self.history, 0
        for index in range(len(history) - 1, -1, -1) if self.adds_up else ():
            is_current = index >= (history.latest_words or 0)
            total += self.costs.tokens(history[index], is_current=is_current) - _MOST_SAVED_TOKENS
            if total > self.max_tokens:
                return None
        self.selection.all_units()  # This checks that each call has its result.
        messages = self.finished([history[i] for i in range(len(history))], is_trimmed=False)
        return messages if self._measure(messages) <= self.max_tokens else None

    def _measure(self, messages: list[Message]) -> int:
        if (key := tuple(messages)) not in self._sizes:
            self._sizes[key] = (self._counter or self.costs.total)(messages)
        return self._sizes[key]

    def size(self, trim: Trim) -> int:
        return self._measure(self.messages(trim))

    def exact_size(self, trim: Trim) -> int:
        """For an error. Texts that are over the budget alone are counted on."""
        measure = self._counter or self._make_costs(EXACT_NEED_TOKENS + self.max_tokens).total
        return measure(self.messages(trim))

    def largest(self, trim_at: Callable[[int], Trim], texts: int = 1) -> Trim | None:
        """The trim at the most tokens per text that fits, for about that many texts."""
        budget, most = self.max_tokens, MOST_BUDGETS * self.max_tokens
        return largest_fitting(trim_at, self.size, budget, 0, most, 0, max(texts, 1), budget // 500)
