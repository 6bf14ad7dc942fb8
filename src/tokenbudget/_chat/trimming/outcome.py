"""A trimmed history: what happened to it, and whether it passes its API's caps on media."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import Any

from ..._models.models import caps_of
from ..._support import log
from ..._support.lazy import cached_property
from ..access import Keys
from ..counting.base import Costs
from ..editing import CLEARED_NOTE
from ..formats.reading import read_message
from ..message import Hidden, Media, Message
from ..sizes import RequestSize
from . import gaps
from .drafts import Drafts
from .mending import with_breakpoints

# What a token of text may take in a body, with its escapes.
_BYTES_PER_TOKEN = 6


class Trimmed:
    """A message that was added, such as the note for a gap, has no `index`."""

    def __init__(self, drafts: Drafts, messages: list[Message], reasons: dict[int, str]) -> None:
        self._drafts = drafts
        self._reasons = reasons
        self.history = drafts.history
        self.costs = drafts.costs
        self.messages = messages
        #: The message that gained recalled turns, and lost nothing.
        self.extended: int | None = None

    @property
    def tokens(self) -> int:
        return self._drafts.measure(self.messages)

    @cached_property
    def dropped(self) -> tuple[int, ...]:
        kept = {message.index for message in self.messages}
        return tuple(index for index in range(len(self.history)) if index not in kept)

    @cached_property
    def shortened(self) -> dict[int, Message]:
        raw, own = self.history.raw, [m for m in self.messages if m.index != self.extended]
        return {m.index: m for m in own if m.index is not None and m.raw is not raw[m.index]}

    @property
    def raws(self) -> list[Any]:
        return with_breakpoints(self.messages, self.history, self.costs.envelope)

    @property
    def hidden(self) -> set[Hidden]:
        return {each for each in self.costs.caveats(self.messages) if isinstance(each, Hidden)}

    def with_text_in_gap(self, text: str) -> Trimmed:
        """A copy with a text, such as a summary, where messages went. The trim must have added no
        note."""
        kept, position = self.messages, gaps.place_of_gap(self.messages, self._drafts.first_step)
        added = gaps.as_messages(text, kept, position)
        trimmed = Trimmed(self._drafts, [*kept[:position], *added, *kept[position:]], self._reasons)
        trimmed.extended = self.extended
        return trimmed

    def with_latest_words(self, extend: Callable[[Message], Message], full: Trimmed) -> Trimmed:
        """A copy in which the user's latest message is extended. It is measured under `full`'s
        budget."""
        index = self.history.latest_words
        kept = [extend(each) if each.index == index is not None else each for each in self.messages]
        trimmed = Trimmed(full._drafts, self._drafts.finished(kept, is_trimmed=True), self._reasons)
        trimmed.extended = None if index in self.shortened else index
        return trimmed

    def warn(self) -> None:
        """Logs a warning if system text or the user's latest message was shortened."""
        history = self.history
        for index, now in self.shortened.items():
            is_system = now.role == "system"
            if (is_system or index == history.latest_words) and (now.words != history[index].words):
                what = "System text" if is_system else "The user's latest message"
                log.warn("%s was shortened, as it is too large for the budget.", what)

    def reasons(self) -> dict[int, tuple[str, str]]:
        """What was done and why, for each message that was changed."""
        whys = self._drafts.reasons | self._reasons
        reasons = {at: ("dropped", whys.get(at, "the oldest go first")) for at in self.dropped}
        for index, now in self.shortened.items():
            was = read_message(self.history.raw[index], index)
            why = whys.get(index, "a change before it made it invalid")
            reasons[index] = _change_between(was, now), why
        if self.extended is not None:
            reasons[self.extended] = "dropped turns quoted in it", "recall_tokens is set"
        return reasons


def _change_between(was: Message, now: Message) -> str:
    old, new = ([part.text for part in each.texts] for each in (was, now))
    if any(CLEARED_NOTE[:-1] in text[:64] for text in {*new} - {*old}):
        return "result cleared"
    if len(now.media) < len(was.media):
        return "media removed"
    return "thinking removed" if was.thoughts and not now.thoughts and old == new else "shortened"


def size_of(costs: Costs, messages: Sequence[Message]) -> RequestSize:
    (system, tools, other), sizes = costs.sizes(messages)
    caveats = (c.value if isinstance(c, Hidden) else c for c in costs.caveats(messages))
    total = system + tools + other + sum(sizes)
    return RequestSize(total, system, tools, tuple(sizes), other, tuple(caveats))


def excess(trimmed: Trimmed, pinned: Container[int]) -> dict[int, list[Keys]]:
    """For each message, the media that must become a note. The oldest go first."""
    every = [(message.index or 0, media) for message in trimmed.messages for media in message.media]
    model, envelope = trimmed.costs.model, trimmed.costs.envelope
    if not (caps := every and caps_of(model, on_bedrock=envelope.is_on_bedrock)):
        return {}
    images = sum(media.kind == "image" for _, media in every) - caps.images
    size = trimmed.tokens * _BYTES_PER_TOKEN + sum(_bytes(media) for _, media in every) - caps.bytes
    found: dict[int, list[Keys]] = {}
    for index, media in every:
        helps = (images > 0 and media.kind == "image") or (size > 0 and _bytes(media))
        if helps and media.as_note and index not in pinned:
            found.setdefault(index, []).append(media.path)
            images -= media.kind == "image"
            size -= _bytes(media)
    return found


def _bytes(media: Media) -> int:
    """Its size in the request's body, as base64."""
    return len(media.data) if isinstance(media.data, str) else len(media.data) * 4 // 3
