"""What a format states about itself, and the reader through which it makes a `Message`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .. import access
from ..access import Keys
from ..envelope import Envelope
from ..message import Caveat, Fixed, Link, Message, Part, Result, Role, Stay, Text, Tool, malformed

_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{256,}=*")


class Reader:
    """Gathers the parts of one message.

    Gateways and frameworks mix formats in a message, so its blocks may be in any of `formats`.
    """

    def __init__(self, raw: Any, index: int | None, role: Role, formats: Formats = ()) -> None:
        self.formats = formats
        self.raw = raw
        self.index = index
        self.role = role
        self.parts: list[Part] = []
        self.add = self.parts.append
        self.name = ""
        self.api: str | None = None
        self.link: Link | None = None
        self.caveats: tuple[Caveat, ...] = ()
        self.expires = False

    def done(self) -> Message:
        return Message(
            self.raw, self.index, self.role, tuple(self.parts),
            self.name, self.api, self.link, self.caveats, self.expires,
        )  # fmt: skip

    def add_data(self, path: Keys, value: Any, result: Result, load: Callable[[str], Any]) -> None:
        self.add(Text(path, self.json(value, is_result=True), result, load))

    def add_result(self, path: Keys, id: Any, name: str = "", *, optional: bool = False) -> Result:
        self.add(result := Result(path, id, name, optional))
        return result

    def add_unknown(
        self, path: Keys, record: Any, kind: object, *, is_spoken: bool = False
    ) -> None:
        """Charge its JSON as text, and any base64 in it by size."""
        text = self.json(record)
        kept = _BASE64.sub("", text)
        self.add(Fixed(path, kept, len(text) - len(kept), is_spoken))
        self.caveats += (f"{kind!s:.40} content is counted as its JSON",)

    def json(self, value: Any, *, is_result: bool = False) -> str:
        try:
            return access.to_json(value, is_result=is_result)
        except (TypeError, ValueError, RecursionError) as error:
            raise self.malformed(f"it holds data that has no JSON ({error})") from None

    def string(self, record: Any, key: str, *, optional: bool = False) -> str:
        value = record.get(key) if type(record) is dict else access.get(record, key)
        if isinstance(value, str):
            return value
        if value is None and optional:
            return ""
        raise self.malformed(f"{key!r} must be a str, not {type(value).__name__}")

    def malformed(self, why: str) -> ValueError:
        return malformed(self.index, why)


#: Reads a block of a kind that it knows, at a path and perhaps in a result. It says whether it did.
BlockReader = Callable[[Reader, Any, Any, Keys, Result | None], bool]


class ApiRules(NamedTuple):
    """What an API asks of a history, beyond that each call has its result."""

    #: The user and the assistant must take turns.
    alternates: bool = False
    #: A system message must come after a user's message, and before the assistant's.
    ties_systems: bool = False


class Messages(NamedTuple):
    """How a format's own messages are recognised and read."""

    claims: Callable[[Any], object]
    #: A message's role and whether it lasts, which is all that is read of one that is dropped.
    glance: Callable[[Any, int], tuple[Role, Stay | None]]
    read: Callable[[Any, int | None, Formats], Message]
    #: Makes a message like an example, from "user" or "assistant" and a text.
    write: Callable[[Any, str, str], Any]


class Requests(NamedTuple):
    """How an API's own requests are recognised and read."""

    #: The key of its list of messages.
    list_key: str
    claims: Callable[[Mapping[str, Any]], object]
    listed_tools: Callable[[Mapping[str, Any]], Any]
    #: The key of its system text, if that is a string or a list of blocks.
    system_key: str | None
    read_options: Callable[[Mapping[str, Any], Envelope], None]
    #: If its list may have other shapes: the messages, and a function that restores the shape.
    as_messages: Callable[[Any], tuple[list[Any], Any]] | None = None


class Breakpoints(NamedTuple):
    """How a message marks the end of a prefix for the provider to cache."""

    #: A message's breakpoint, or `None`.
    find: Callable[[Any], Any]
    #: A copy of a message with that breakpoint, or `None` if it has no place for one.
    add: Callable[[Any, Any], Any]


class Format(NamedTuple):
    """One API or framework. Several share Chat Completions' messages, and add blocks or keys."""

    name: str
    messages: Messages | None = None
    read_block: BlockReader | None = None
    #: Reads the keys that it adds to a message of Chat Completions.
    read_extras: Callable[[Reader], None] | None = None
    read_tool: Callable[[Any], list[Tool] | None] | None = None
    rules: ApiRules = ApiRules()
    #: The input tokens that an answer or a stream's event reports, cached ones included.
    read_usage: Callable[[Any], int | None] | None = None
    breakpoints: Breakpoints | None = None
    requests: Requests | None = None
    #: Read the options and the tools that it adds to a request which has `messages`.
    read_chat_options: Callable[[Mapping[str, Any], Envelope], None] | None = None
    chat_tools: Callable[[Mapping[str, Any]], list[Any]] | None = None


Formats = tuple[Format, ...]


def reported(usage: Any, key: str, *cached_keys: str) -> int | None:
    """A count in a usage record, plus the counts of cached tokens that it leaves out."""
    counts = [access.either(usage, each) for each in (key, *cached_keys)]
    return sum(n for n in counts if type(n) is int) if type(counts[0]) is int else None


def note_block(**block: str) -> Callable[[str], Any]:
    """For `Media.as_note`: a text block with these other keys."""
    return lambda note: {**block, "text": note}
