"""Makes shorter copies of one message. Thinking is never touched."""

from __future__ import annotations

from collections.abc import Container
from typing import Any, NamedTuple

from ..._shorten.json.outline import ELLIPSIS
from ..._support.levelling import level_off
from ..access import REMOVED, Keys, edited
from ..counting.sizer import Sizer
from ..formats.reading import read_message
from ..message import Media, Message, Result
from .slots import Slot, shortened_arguments

CLEARED_NOTE = "[Result cleared to save space]"
IMAGE_NOTE = "[Image removed to save space]"

# From an earlier trim. A part of one would say nothing.
_NOTES = frozenset(form for n in (CLEARED_NOTE, IMAGE_NOTE) for form in (n, f'{{"output":"{n}"}}'))
_LONGEST_NOTE = max(map(len, _NOTES))
_OBSERVED = Result((), None)


class Allowance(NamedTuple):
    """How far a message is cut. Tokens are per result, or per spoken text. `None` is no limit."""

    result_tokens: int | None = None
    spoken_tokens: int | None = None
    #: How many of its results, from the first, become a note, and how many of their images.
    cleared_results: int = 0
    removed_images: int = 0
    #: Whether JSON that is too large to parse cheaply is parsed all the same.
    at_any_cost: bool = False
    #: Whether each call's arguments are held to `result_tokens` too.
    shortens_calls: bool = False


class MessageShortener:
    """All that an observation holds is one result."""

    def __init__(self, sizer: Sizer, message: Message, *, is_observation: bool) -> None:
        self._sizer = sizer
        self._message = message
        self._copies: dict[Allowance, Message] = {}
        self._slots: dict[Result | None, list[Slot]] = {result: [] for result in message.results}
        observed = _OBSERVED if is_observation else None
        for part in message.texts:
            if len(part.text) > _LONGEST_NOTE or part.text not in _NOTES:
                part = part._replace(result=observed) if observed else part
                self._slots.setdefault(part.result, []).append(Slot(sizer, part))
        self._spoken = self._slots.pop(None, [])
        self.images = [
            media._replace(result=media.result or observed)
            for media in message.media
            if (media.result or observed) and media.as_note
        ]

    @property
    def is_cheap(self) -> bool:
        slots = [*self._spoken, *(slot for group in self._slots.values() for slot in group)]
        return not any(slot.is_huge_json or slot.is_huge_run for slot in slots)

    def at(self, allowance: Allowance) -> Message:
        if allowance not in self._copies:
            message, edits = self._message, self._edits(allowance)
            self._copies[allowance] = (
                read_message(edited(message.raw, edits), message.index) if edits else message
            )
        return self._copies[allowance]

    def _edits(self, allowance: Allowance) -> dict[Keys, Any]:
        edits: dict[Keys, Any] = {}
        for position, (result, slots) in enumerate(self._slots.items()):
            if position < allowance.cleared_results:
                edits |= self._cleared(result, slots)
            if allowance.result_tokens is not None and not any(s.part.path in edits for s in slots):
                edits |= _shared(slots, allowance.result_tokens, allowance)
        for slot in self._spoken if allowance.spoken_tokens is not None else ():
            edits |= _shared([slot], allowance.spoken_tokens or 0, allowance)
        if allowance.shortens_calls and allowance.result_tokens is not None:
            for call in self._message.calls:
                edits |= shortened_arguments(self._sizer, call, allowance.result_tokens)
        for image in self.images[: allowance.removed_images]:
            edits |= _as_note(image)
        return edits

    def _cleared(self, result: Result | None, slots: list[Slot]) -> dict[Keys, Any]:
        """Text that is no longer than the note stays."""
        edits: dict[Keys, Any] = {}
        for image in self.images:
            if image.result is result:
                edits |= _as_note(image)
        note_tokens = self._sizer.unbounded.count(CLEARED_NOTE) + len(slots)
        if sum(slot.tokens(note_tokens) for slot in slots) > note_tokens:
            edits |= {slot.part.path: slot.as_note(ELLIPSIS) for slot in slots if slot.part.text}
            edits[slots[0].part.path] = slots[0].as_note(CLEARED_NOTE)
        return edits


def _as_note(media: Media) -> dict[Keys, Any]:
    return {media.path: media.as_note(IMAGE_NOTE)} if media.as_note else {}


def _shared(slots: list[Slot], tokens: int, allowance: Allowance) -> dict[Keys, Any]:
    """Texts that share some tokens. The largest are cut first, down to a common size."""
    shares = level_off([(0, slot.tokens(tokens)) for slot in slots], tokens)
    pairs = zip(slots, shares, strict=True)
    cuts = {
        slot.part.path: slot.at(share, at_any_cost=allowance.at_any_cost) for slot, share in pairs
    }
    return {path: value for path, value in cuts.items() if value is not None}


def without_media(message: Message, gone: Container[Keys]) -> Message:
    edits: dict[Keys, Any] = {}
    for media in message.media:
        edits |= _as_note(media) if media.path in gone else {}
    return read_message(edited(message.raw, edits), message.index) if edits else message


def without_thinking(message: Message) -> Message:
    edits = {thought.path: REMOVED for thought in message.thoughts if thought.is_removable}
    if not edits:
        return message
    return read_message(edited(message.raw, edits), message.index)
