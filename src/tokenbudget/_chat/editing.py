"""Makes shorter copies of one message. Thinking is never shortened, only removed."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from .._shorten.json import json_values
from .._shorten.json.outline import ELLIPSIS
from .._support.search import level_off
from .access import REMOVED, Keys, edited, is_list, to_json
from .counting.base import arguments_of
from .counting.sizer import Sizer
from .formats.reading import read_message
from .message import Call, Media, Message, Result, Text
from .message_text import MessageText

CLEARED_NOTE = "[Result cleared to save space]"
_REMOVED_REPLY = "[Reply removed to save space]"

# A note from an earlier trim, of which a part would say nothing.
_NOTE = re.compile(r'(?:\{"output":")?\[\w+ (?:cleared|removed) to save space[^\]]*\](?:"\})?')
_LONGEST_NOTE_CHARS = 200
# All that an observation holds is one result.
_OBSERVED = Result((), None)
# A path, a command or an id is no longer than this, and is never cut.
_SHORT_ARGUMENT_TOKENS = 48
_DEEPEST_ARGUMENT = 8


def cleared_note(ref: str) -> str:
    return f"{CLEARED_NOTE[:-1]}; recall ref {ref}]" if ref else CLEARED_NOTE


class Allowance(NamedTuple):
    """How far a message is cut. `None` is no limit."""

    #: For each of its results, and for all that its sender said.
    result_tokens: int | None = None
    spoken_tokens: int | None = None
    #: The positions of the results that become a note, and how many of their images do.
    cleared: frozenset[int] = frozenset()
    removed_images: int = 0
    #: Whether all of its media become notes, and whether all that its sender said does.
    removes_attachments: bool = False
    removes_words: bool = False
    is_dropped: bool = False

    @property
    def clears(self) -> bool:
        return bool(self.cleared) or self.removes_attachments

    def within(self, other: Allowance) -> Allowance:
        """One that cuts as much as both do."""
        if self is WHOLE or other.is_dropped:
            return other
        limits = (
            [n for n in pair if n is not None] for pair in zip(self[:2], other[:2], strict=True)
        )
        results, spoken = (min(pair, default=None) for pair in limits)
        flags: Any = map(max, self[3:], other[3:])
        return Allowance(results, spoken, self.cleared | other.cleared, *flags)


WHOLE, DROPPED = Allowance(), Allowance(is_dropped=True)


class MessageEditor:
    """The `spared` results are never cut. With `ref_of`, a cut says how to recall its result."""

    #: What a user's paste is condensed by.
    query = ""
    parses_huge_json = False
    #: Whether each call's arguments are held to `result_tokens` too.
    shortens_calls = False

    def __init__(
        self,
        sizer: Sizer,
        message: Message,
        *,
        is_observation: bool,
        ref_of: Callable[[Result, int], str] | None,
        spared: Container[Result],
    ) -> None:
        self._sizer = sizer
        self._message = message
        self._copies: dict[Allowance, Message] = {}
        self._results: dict[Result, list[MessageText]] = {result: [] for result in message.results}
        self._spoken: list[MessageText] = []
        observed = _OBSERVED if is_observation else None
        for part in message.texts:
            is_note = len(part.text) <= _LONGEST_NOTE_CHARS and _NOTE.fullmatch(part.text)
            if is_note or part.result in spared:
                continue
            if result := observed or part.result:
                ref = ref_of(result, message.index or 0) if ref_of else ""
                text = MessageText(sizer, part, is_condensed=True, ref=ref)
                self._results.setdefault(result, []).append(text)
            else:
                self._spoken.append(MessageText(sizer, part, is_condensed=message.role == "user"))
        self.images = [
            media._replace(result=media.result or observed)
            for media in message.media
            if (media.result or observed) and media.as_note
        ]

    @property
    def is_cheap(self) -> bool:
        texts = chain(self._spoken, *self._results.values())
        return not any(text.is_huge_json or text.is_huge_run for text in texts)

    def saving(self, allowance: Allowance) -> int:
        """About how many tokens of text it saves. Nothing is cut to find that out."""
        note = _REMOVED_REPLY if allowance.removes_words else ""
        total = self._saving(self._spoken, note, allowance.spoken_tokens)
        for position, texts in enumerate(self._results.values()):
            note = cleared_note(texts[0].ref) if texts and position in allowance.cleared else ""
            total += self._saving(texts, note, allowance.result_tokens)
        return total

    def _saving(self, texts: list[MessageText], note: str, max_tokens: int | None) -> int:
        count = self._sizer.count
        if not texts or (left := count(note) if note else max_tokens) is None:
            return 0
        return max(sum([count(text.part.text) for text in texts]) - left, 0)

    def at(self, allowance: Allowance) -> Message:
        if allowance not in self._copies:
            self._copies[allowance] = _with_edits(self._message, self._edits(allowance))
        return self._copies[allowance]

    def _edits(self, allowance: Allowance) -> dict[Keys, Any]:
        edits: dict[Keys, Any] = {}
        for position, (result, texts) in enumerate(self._results.items()):
            notes = {}
            if position in allowance.cleared:
                notes = self._replaced(texts, cleared_note(texts[0].ref if texts else ""))
                for image in self.images:
                    edits |= _as_note(image) if image.result is result else {}
            edits |= self._shortest(texts, notes, allowance.result_tokens)
        notes = self._replaced(self._spoken, _REMOVED_REPLY) if allowance.removes_words else {}
        edits |= self._shortest(self._spoken, notes, allowance.spoken_tokens)
        if self.shortens_calls and allowance.result_tokens is not None:
            for call in self._message.calls:
                edits |= _shortened_arguments(self._sizer, call, allowance.result_tokens)
        removed = self.images[: allowance.removed_images]
        for media in self._message.media if allowance.removes_attachments else removed:
            edits |= _as_note(media)
        return edits

    def _shortest(
        self, texts: list[MessageText], notes: dict[Keys, Any], max_tokens: int | None
    ) -> dict[Keys, Any]:
        """The notes, if there are any and the texts are allowed any tokens at all."""
        return notes if notes and max_tokens != 0 else self._sharing(texts, max_tokens)

    def _replaced(self, texts: list[MessageText], note: str) -> dict[Keys, Any]:
        """Text that is no longer than the note stays."""
        note_tokens = self._sizer.count(note) + len(texts)
        if sum([text.tokens(note_tokens) for text in texts]) <= note_tokens:
            return {}
        others = {text.part.path: text.as_note(ELLIPSIS) for text in texts[1:] if text.part.text}
        return others | {texts[0].part.path: texts[0].as_note(note)}

    def _sharing(self, texts: list[MessageText], max_tokens: int | None) -> dict[Keys, Any]:
        """Edits that make texts share some tokens. The largest are cut first, to a common size."""
        if max_tokens is None or not texts:
            return {}
        shares = level_off([(0, text.tokens(max_tokens)) for text in texts], max_tokens)
        query = self.query if texts is self._spoken else ""
        cuts = {
            text.part.path: text.at(share, query, parses_huge_json=self.parses_huge_json)
            for text, share in zip(texts, shares, strict=True)
        }
        return {path: value for path, value in cuts.items() if value is not None}


def _with_edits(message: Message, edits: Mapping[Keys, Any]) -> Message:
    return read_message(edited(message.raw, edits), message.index) if edits else message


def _as_note(media: Media) -> dict[Keys, Any]:
    note = f"[{media.kind.title()} removed to save space]"
    return {media.path: media.as_note(note)} if media.as_note else {}


def _shortened_arguments(sizer: Sizer, call: Call, max_tokens: int) -> dict[Keys, Any]:
    """Edits that make a call's long strings share some tokens. Every key stays."""
    arguments = arguments_of(call)
    texts = [MessageText(sizer, Text(path, text)) for path, text in _strings(arguments, ())]
    sizes = [text.tokens(max(max_tokens, _SHORT_ARGUMENT_TOKENS)) for text in texts]
    ranges = [(min(size, _SHORT_ARGUMENT_TOKENS), size) for size in sizes]
    shares = level_off(ranges, max_tokens - sum(least for least, _ in ranges))
    cuts = {text.part.path: text.at(share) for text, share in zip(texts, shares, strict=True)}
    if not (cuts := {path: text for path, text in cuts.items() if text is not None}):
        return {}
    shorter = edited(arguments, cuts)
    if arguments is not call.arguments:
        shorter = json_values.escape_surrogates(to_json(shorter))
    return {call.path: shorter, **{path: edited(arguments, cuts) for path in call.copies}}


def _strings(value: Any, path: Keys) -> Iterator[tuple[Keys, str]]:
    if isinstance(value, str):
        yield path, value
    elif (isinstance(value, Mapping) or is_list(value)) and len(path) < _DEEPEST_ARGUMENT:
        for key, member in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _strings(member, (*path, key))


def without_media(message: Message, paths: Container[Keys]) -> Message:
    gone = (media for media in message.media if media.path in paths)
    return _with_edits(message, {k: v for media in gone for k, v in _as_note(media).items()})


def without_thinking(message: Message) -> Message:
    removable = (thought for thought in message.thoughts if thought.is_removable)
    paths = (path for thought in removable for path in (thought.path, *thought.dependents))
    return _with_edits(message, dict.fromkeys(paths, REMOVED))
