"""Makes shorter copies of one message. Thinking is never shortened, only removed."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

from ..._shorten.json import json_values
from ..._shorten.json.outline import ELLIPSIS
from ..._support.levelling import level_off
from ..access import REMOVED, Keys, edited, is_list, to_json
from ..counting.base import arguments_of
from ..counting.sizer import Sizer
from ..formats.reading import read_message
from ..message import Call, Media, Message, Result, Text, ref_of
from .texts import MessageText

CLEARED_NOTE = "[Result cleared to save space]"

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
    #: How many of its results, from the first, become a note, and how many of their images.
    cleared_results: int = 0
    removed_images: int = 0
    #: Whether the media that its sender attached become notes.
    removes_attachments: bool = False
    parses_huge_json: bool = False
    #: Whether each call's arguments are held to `result_tokens` too.
    shortens_calls: bool = False


class MessageEditor:
    """`query` is what a user's paste is condensed by. The `spared` results are never cut.

    If it `gives_refs`, a result that is cut says how the recall tool can read it back.
    """

    def __init__(
        self,
        sizer: Sizer,
        message: Message,
        *,
        is_observation: bool,
        query: str,
        gives_refs: bool,
        spared: Container[Result],
    ) -> None:
        self._sizer = sizer
        self._message = message
        self._copies: dict[Allowance, Message] = {}
        self._results: dict[Result, list[MessageText]] = {result: [] for result in message.results}
        self._spoken: list[MessageText] = []
        observed = _OBSERVED if is_observation else None
        for part in message.texts:
            if len(part.text) <= _LONGEST_NOTE_CHARS and _NOTE.fullmatch(part.text):
                continue
            if part.result in spared:
                continue
            if result := observed or part.result:
                ref = ref_of(result, message.index) if gives_refs else ""
                text = MessageText(
                    sizer, part._replace(result=result) if observed else part, ref=ref
                )
                self._results.setdefault(result, []).append(text)
            else:
                is_paste = message.role == "user"
                self._spoken.append(MessageText(sizer, part, is_paste=is_paste, query=query))
        self.images = [
            media._replace(result=media.result or observed)
            for media in message.media
            if (media.result or observed) and media.as_note
        ]

    @property
    def _texts(self) -> list[MessageText]:
        return [*self._spoken, *(text for texts in self._results.values() for text in texts)]

    @property
    def is_cheap(self) -> bool:
        return not any(text.is_huge_json or text.is_huge_run for text in self._texts)

    def at(self, allowance: Allowance) -> Message:
        if allowance not in self._copies:
            self._copies[allowance] = _with_edits(self._message, self._edits(allowance))
        return self._copies[allowance]

    def _edits(self, allowance: Allowance) -> dict[Keys, Any]:
        edits: dict[Keys, Any] = {}
        for position, (result, texts) in enumerate(self._results.items()):
            cleared = self._cleared(result, texts) if position < allowance.cleared_results else {}
            edits |= cleared
            if allowance.result_tokens is not None and not (
                texts and texts[0].part.path in cleared
            ):
                edits |= _sharing(texts, allowance.result_tokens, allowance)
        if allowance.spoken_tokens is not None and self._spoken:
            edits |= _sharing(self._spoken, allowance.spoken_tokens, allowance)
        if allowance.shortens_calls and allowance.result_tokens is not None:
            for call in self._message.calls:
                edits |= _shortened_arguments(self._sizer, call, allowance.result_tokens)
        removed = self.images[: allowance.removed_images]
        for media in self._message.media if allowance.removes_attachments else removed:
            edits |= _as_note(media)
        return edits

    def _cleared(self, result: Result, texts: list[MessageText]) -> dict[Keys, Any]:
        """Text that is no longer than the note stays."""
        edits: dict[Keys, Any] = {}
        for image in self.images:
            if image.result is result:
                edits |= _as_note(image)
        note = cleared_note(texts[0].ref if texts else "")
        note_tokens = self._sizer.count(note) + len(texts)
        if sum([text.tokens(note_tokens) for text in texts]) > note_tokens:
            edits |= {
                text.part.path: text.as_note(ELLIPSIS) for text in texts[1:] if text.part.text
            }
            edits[texts[0].part.path] = texts[0].as_note(note)
        return edits


def _with_edits(message: Message, edits: Mapping[Keys, Any]) -> Message:
    return read_message(edited(message.raw, edits), message.index) if edits else message


def _as_note(media: Media) -> dict[Keys, Any]:
    note = f"[{media.kind.title()} removed to save space]"
    return {media.path: media.as_note(note)} if media.as_note else {}


def _sharing(texts: list[MessageText], max_tokens: int, allowance: Allowance) -> dict[Keys, Any]:
    """Edits that make texts share some tokens. The largest are cut first, to a common size."""
    shares = level_off([(0, text.tokens(max_tokens)) for text in texts], max_tokens)
    cuts = {
        text.part.path: text.at(share, parses_huge_json=allowance.parses_huge_json)
        for text, share in zip(texts, shares, strict=True)
    }
    return {path: value for path, value in cuts.items() if value is not None}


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
