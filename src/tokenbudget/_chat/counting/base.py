"""What all makers' rules share: a request is its frame, its messages, and their context."""

from __future__ import annotations

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from ..._models.models import Model
from ..._support.lazy import cached_property
from ..._text import counting
from .. import media as reading
from ..access import to_json
from ..envelope import Envelope
from ..message import TEXT_ONLY, Call, Caveat, Hidden, Media, Message, Thought
from .sizer import Sizer

# Ciphertext is base64 around text of about 3.6 bytes per token.
SEALED_TOKENS_PER_CHAR = 0.21
_OPAQUE_CHARS_PER_TOKEN = 20
# Allowances for a file or recording that is not in the body, or can't be read.
_UNSEEN_TOKENS = 3000
# For a format that we don't read, such as DOCX.
_PACKED_BYTES_PER_TOKEN = 12
_VIDEO_TOKENS_PER_SECOND = 300
_LOADED_TOOL_TOKENS = 16


class Frame(NamedTuple):
    """The tokens that are outside the list of messages."""

    system: int
    tools: int
    other: int


class Costs(ABC):
    """The rules of one model, for one request."""

    #: Whether a request's total is about the sum of its messages' own counts.
    adds_up = True
    page_tokens = 1575
    charges_pdf_text = True
    audio_tokens_per_second = 32
    #: What a hosted tool's own instructions take, which no request shows.
    hosted_tool_tokens = 0
    #: Whether reasoning from before the latest user message reaches the model.
    keeps_thoughts = True

    def __init__(self, sizer: Sizer, model: Model | None, envelope: Envelope) -> None:
        self.sizer = sizer
        self.count = sizer.count
        self.version = model.version if model else (0, 0)
        self.model = model
        self.name = model.name if model else ""
        self.envelope = envelope
        self.tools = [tool for tool in envelope.tools if not tool.is_deferred]
        #: Each message's tokens in an earlier turn, and in the current one, where thinking counts.
        self._earlier: dict[Message, int] = {}
        self._current: dict[Message, int] = {}
        self._last_sized: tuple[list[Message], Frame, list[int]] | None = None

    @abstractmethod
    def _frame(self) -> Frame: ...

    @abstractmethod
    def _body(self, message: Message) -> int:
        """A message's tokens, without its thoughts and media, wherever it stands."""

    @abstractmethod
    def _image(self, message: Message, image: Media) -> int: ...

    @abstractmethod
    def _caveats(self, messages: Sequence[Message]) -> list[str]:
        """Why these rules give only an estimate for this request."""

    def _context(self, messages: Sequence[Message]) -> int:
        """Extra tokens that depend on the order of the messages, such as for a change of role."""
        return 0

    def _thought(self, thought: Thought) -> int:
        return max(
            self.count(thought.text), math.ceil(thought.sealed_chars * SEALED_TOKENS_PER_CHAR)
        )

    @cached_property
    def frame(self) -> Frame:
        system, tools, other = self._frame()
        hosted = sum(tool.caveat == Hidden.HOSTED_TOOLS for tool in self.tools)
        return Frame(system, tools + hosted * self.hosted_tool_tokens, other)

    def tokens(self, message: Message, is_current: bool = True) -> int:
        """`is_current` says that the message comes after the user's latest words."""
        if message not in self._earlier:
            self._current[message], self._earlier[message] = self._count_message(message)
        return self._current[message] if is_current else self._earlier[message]

    def _count_message(self, message: Message) -> tuple[int, int]:
        later = self._body(message)
        if message.media or message.fixed:
            later += self.attached(message)
        if message.loaded_tools:
            later += self._loaded(message)
        current = later + sum(map(self._thought, message.thoughts)) if message.thoughts else later
        if message.expires:
            later = 0
        elif self.keeps_thoughts or message.role != "assistant":
            later = current
        return current, later

    def _loaded(self, message: Message) -> int:
        names = {loaded.name for loaded in message.loaded_tools}
        tools = (tool for tool in self.envelope.tools if tool.is_deferred and tool.name in names)
        shown = ([tool.name, tool.description, tool.schema, tool.examples] for tool in tools)
        return sum(self.count(to_json(each, spaced=True)) + _LOADED_TOOL_TOKENS for each in shown)

    def sizes(self, messages: Sequence[Message]) -> tuple[Frame, list[int]]:
        """The tokens outside the list, `_context` included, and each message's own tokens."""
        if self._last_sized is None or self._last_sized[0] != messages:
            self._last_sized = [*messages], *self._sizes_of(messages)
        return self._last_sized[1:]

    def _sizes_of(self, messages: Sequence[Message]) -> tuple[Frame, list[int]]:
        latest = len(messages) - 1
        while latest > 0 and not (messages[latest].role == "user" and messages[latest].speaks):
            latest -= 1
        sizes = [self.tokens(message, at >= latest) for at, message in enumerate(messages)]
        return self.frame._replace(other=self.frame.other + self._context(messages)), sizes

    def total(self, messages: Sequence[Message]) -> int:
        frame, sizes = self.sizes(messages)
        return sum(frame) + sum(sizes)

    def caveats(self, messages: Sequence[Message]) -> list[Caveat]:
        found: list[Caveat] = [
            *self.envelope.caveats,
            *(t.caveat for t in self.envelope.tools if t.caveat),
        ]
        if len(self.tools) < len(self.envelope.tools):
            found.append("deferred tools are left out, though the provider may load them")
        for message in (*self.envelope.system, *messages):
            found += message.caveats
            if message.thoughts:
                found.append("reasoning is estimated")
            for media in message.media:
                is_inline = bool(media.size or reading.content(media, 8))
                estimated = f"{media.kind} content is estimated"
                found.append(estimated if is_inline else Hidden[media.kind.upper()])
        return list(dict.fromkeys([*found, *self._caveats(messages)]))

    def escapes(self, message: Message) -> int:
        """The tokens that its results gain where a provider writes them out as JSON strings."""
        return 0

    def texts(self, message: Message) -> int:
        count, total = self.count, 0
        for part in message.texts:
            total += count(part.text)
        for fixed in message.fixed:
            total += count(fixed.text)
        return total

    def arguments(self, call: Call, each: int) -> int:
        """For a format that gives each argument a tag of its own, and quotes no text."""
        arguments, total = arguments_of(call), 0
        pairs = arguments.items() if isinstance(arguments, (dict, Mapping)) else [("", arguments)]
        for key, value in pairs:
            text = value if isinstance(value, str) else to_json(value, spaced=True)
            total += each + self.count(str(key)) + self.count(text)
        return total

    def attached(self, message: Message) -> int:
        total = sum(part.opaque_chars for part in message.fixed) // _OPAQUE_CHARS_PER_TOKEN
        for media in message.media:
            if media.kind == "image":
                total += self._image(message, media)
            else:
                key = (media.kind, media.detail, self.page_tokens, self.audio_tokens_per_second)
                total += self.sizer.cached(key, media.data, partial(self._file, media))
        return total

    def _file(self, media: Media) -> int:
        if media.kind != "file":
            rate = (
                self.audio_tokens_per_second if media.kind == "audio" else _VIDEO_TOKENS_PER_SECOND
            )
            seconds = reading.seconds(media)
            return _UNSEEN_TOKENS if seconds is None else math.ceil(seconds * rate)
        if (document := reading.document(media)) is None:
            return len(reading.content(media)) // _PACKED_BYTES_PER_TOKEN or _UNSEEN_TOKENS
        is_charged = self.charges_pdf_text or not document.pages
        tokens = counting.count(self.sizer.meter, document.text) if is_charged else 0
        pages = 0 if media.detail == TEXT_ONLY else document.pages
        return math.ceil(tokens * document.scale) + pages * self.page_tokens


def arguments_of(call: Call) -> Any:
    """A call's arguments as data, or as they are if they aren't JSON."""
    if not isinstance(call.arguments, str):
        return call.arguments
    try:
        return json.loads(call.arguments)
    except (ValueError, RecursionError):
        return call.arguments


def scaled(size: tuple[int, int], scale: float) -> tuple[float, float]:
    return round(size[0] * scale, 6), round(size[1] * scale, 6)
