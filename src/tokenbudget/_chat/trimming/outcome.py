"""A trimmed history, and what happened to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..._support.lazy import cached_property
from ..caveats import Hidden
from ..counting.base import Costs
from ..message import Message
from ..sizes import RequestSize
from . import gaps
from .breakpoints import with_breakpoints
from .drafts import Drafts
from .editing import CLEARED_NOTE


class Trimmed:
    """A message that was added, such as the note for a gap, has no `index`."""

    def __init__(
        self, drafts: Drafts, messages: list[Message], extended: int | None = None
    ) -> None:
        self._drafts = drafts
        #: The message that gained recalled turns, and lost nothing.
        self.extended = extended
        self.history = drafts.history
        self.costs = drafts.costs
        self.messages = messages

    @cached_property
    def dropped(self) -> tuple[int, ...]:
        kept = {message.index for message in self.messages}
        return tuple(index for index in range(len(self.history)) if index not in kept)

    @cached_property
    def shortened(self) -> dict[int, Message]:
        raw, own = self.history.raw, (m for m in self.messages if m.index != self.extended)
        return {m.index: m for m in own if m.index is not None and m.raw is not raw[m.index]}

    @property
    def raws(self) -> list[Any]:
        return with_breakpoints(self.messages, self.history)

    @property
    def hidden(self) -> set[Hidden]:
        return {each for each in self.costs.caveats(self.messages) if isinstance(each, Hidden)}

    def with_text_in_gap(self, text: str) -> Trimmed:
        """For a history that was trimmed with no note."""
        kept, position = self.messages, gaps.place_of_gap(self.messages, self._drafts.first_steps)
        added = gaps.as_messages(text, kept, position)
        return Trimmed(self._drafts, [*kept[:position], *added, *kept[position:]], self.extended)

    def with_latest_words(self, extend: Callable[[Message], Message]) -> Trimmed:
        index = self.history.latest_words
        kept = [extend(each) if each.index == index is not None else each for each in self.messages]
        kept = self._drafts.finished(kept, is_trimmed=True)
        return Trimmed(self._drafts, kept, None if index in self.shortened else index)

    def reasons(self) -> dict[int, tuple[str, str]]:
        """What was done and why, for each message that was changed."""
        reasons = dict.fromkeys(self.dropped, ("dropped", "the oldest go first"))
        reasons |= dict.fromkeys(
            self._drafts.selection.skipped & {*self.dropped},
            ("dropped", "its calls take most of the budget"),
        )
        if self.extended is not None:
            reasons[self.extended] = "dropped turns quoted in it", "recall_tokens is set"
        return reasons | {index: self._reason(index, now) for index, now in self.shortened.items()}

    def _reason(self, index: int, now: Message) -> tuple[str, str]:
        options, read = self._drafts.options, self.history[index]
        if any(CLEARED_NOTE[:-1] in part.text[:64] for part in now.texts):
            return "result cleared", "old results go before old steps"
        if options.drop_thinking and now is read and now.role == "assistant":
            return "thinking removed", "drop_thinking is set"
        if read.thoughts and not now.thoughts:
            return "thinking removed", "a change before it made it invalid"
        if now is read:
            return "shortened", "it is over max_result_tokens, or the API's caps on media"
        return "shortened", "it is too large for the room that is left"


def size_of(costs: Costs, messages: Sequence[Message]) -> RequestSize:
    (system, tools, other), sizes = costs.sizes(messages)
    caveats = (c.value if isinstance(c, Hidden) else c for c in costs.caveats(messages))
    total = system + tools + other + sum(sizes)
    return RequestSize(total, system, tools, tuple(sizes), other, tuple(caveats))
