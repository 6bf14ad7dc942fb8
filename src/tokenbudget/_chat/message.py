"""One neutral view of a message: its parts, in order. Only the files in `formats` make one.

A part's `path` leads from the original message to its value, so that an edit can be written back.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, Final, Literal, NamedTuple

from .._errors import MalformedMessageError
from .access import Keys

Role = Literal["system", "user", "assistant", "tool"]

#: The `detail` of a document whose pages are not also shown as images.
TEXT_ONLY = "text"


class Hidden(Enum):
    """Content that the provider counts and we can't see."""

    STORED_CONTEXT = "the provider holds part of the context"
    EDITED_CONTEXT = "the provider may compact the context"
    STORED_ITEM = "the provider holds the content of some items"
    HOSTED_TOOLS = "hosted tools add content that can't be seen"
    IMAGE = "image content is not in the request"
    FILE = "file content is not in the request"
    AUDIO = "audio content is not in the request"
    VIDEO = "video content is not in the request"

    @property
    def has_no_bound(self) -> bool:
        """Whether it may be any size, so that cutting the messages may never be enough."""
        return self not in (Hidden.STORED_ITEM, Hidden.HOSTED_TOOLS, Hidden.IMAGE)


Caveat = str | Hidden

AS_JSON = "a tool with no recognised schema is counted as its JSON"


class Stay(Enum):
    """Why a message stays in a history however old it is."""

    #: It adds tools, or changes settings, for all that follows.
    IN_EFFECT = 1
    #: It sums up what came before. Only the latest stays.
    SUMMARY = 2


class Link(Enum):
    """How a message is tied to its neighbours, where an API gives one answer as several items."""

    #: It is one of those items.
    FRAGMENT = 1
    #: The next item needs it, as a call needs its reasoning.
    LEADS_ON = 2
    #: It leads on, and points to something stored, which may be the call of a later result.
    REFERENCE = 3


class Result(NamedTuple):
    """The answer to a call. Its content is the parts that name it as their `result`.

    With no `id`, it answers by position. It is `optional` if the provider may hold its call.
    """

    path: Keys
    id: Any
    name: str = ""
    optional: bool = False


# Calls and texts are the commonest parts, and slots are quicker to read than a tuple's fields.
@dataclass(slots=True)
class Call:
    """`arguments` is the JSON text or the value at `path`. An `optional` call needs no result."""

    path: Keys
    id: Any
    name: str
    arguments: Any
    optional: bool = False
    #: Other paths at which the message holds the same arguments, as data.
    copies: tuple[Keys, ...] = ()


@dataclass(slots=True)
class Text:
    """Text that may be shortened. If the message holds data there, `load` reads it from JSON."""

    path: Keys
    text: str
    result: Result | None = None
    load: Callable[[str], Any] | None = None


class Fixed(NamedTuple):
    """Text that is never shortened, with the characters of base64 that were taken out of it."""

    path: Keys
    text: str
    opaque_chars: int = 0
    #: Whether its sender said it, and it is no label or result.
    is_spoken: bool = False
    #: Whether it is a system prompt, in a message of another role.
    is_system: bool = False


class Thought(NamedTuple):
    """Reasoning, which is never shortened. `drop_thinking` takes what `is_removable`."""

    path: Keys
    text: str
    sealed_chars: int = 0
    is_removable: bool = False
    #: The paths of ids that an API accepts only beside this reasoning.
    dependents: tuple[Keys, ...] = ()


class Media(NamedTuple):
    """`data` is bytes, base64 or a data URL, or else empty. `as_note` gives text for its place."""

    path: Keys
    kind: Literal["image", "audio", "video", "file"]
    data: str | bytes
    detail: str | None = None
    result: Result | None = None
    as_note: Callable[[str], Any] | None = None
    #: An image's width and height, if it comes with no data to read them from.
    size: tuple[int, int] | None = None


class Attachment(NamedTuple):
    """A document, which the model is shown under a heading. Its texts are under its path."""

    path: Keys
    #: The pieces that are numbered for the model, if it is told to cite them.
    cited_by: Literal["block", "sentence"] | None = None


class LoadedTool(NamedTuple):
    """A reference that has the provider show one of the request's deferred tools."""

    path: Keys
    name: str


class Tool(NamedTuple):
    """With no recognised schema, it has a `caveat`, and `raw` is counted as JSON."""

    name: str
    description: str = ""
    schema: Any = None
    raw: Any = None
    caveat: Caveat | None = None
    #: The API whose form it is in, if that says which one is meant.
    api: str | None = None
    is_deferred: bool = False
    examples: Any = None


class AddedTool(NamedTuple):
    path: Keys
    tool: Tool


Part = Text | Fixed | Call | Result | Thought | Media | Attachment | AddedTool | LoadedTool


class Message:
    """It is never changed: edit its raw form, and read that again.

    Calls and reasoning have the role "assistant", and results alone may be "tool".
    """

    def __init__(
        self,
        raw: Any,
        index: int | None,
        role: Role,
        parts: tuple[Part, ...],
        name: str,
        api: str | None,
        link: Link | None,
        caveats: tuple[Caveat, ...],
        expires: bool,
    ) -> None:
        #: What the caller passed, and its place in their list. Text outside the list has no place.
        self.raw: Final = raw
        self.index: Final = index
        self.role: Final = role
        self.parts: Final = parts
        self.name: Final = name
        #: The API that alone takes this message, if there is one.
        self.api: Final = api
        self.link: Final = link
        self.caveats: Final = caveats
        #: Whether the model stops seeing it once the user has spoken again.
        self.expires: Final = expires
        # The rest follow from `parts`.
        self.texts: tuple[Text, ...] = ()
        self.fixed: tuple[Fixed, ...] = ()
        self.calls: tuple[Call, ...] = ()
        self.results: tuple[Result, ...] = ()
        self.thoughts: tuple[Thought, ...] = ()
        self.media: tuple[Media, ...] = ()
        self.attachments: tuple[Attachment, ...] = ()
        self.added_tools: tuple[AddedTool, ...] = ()
        self.loaded_tools: tuple[LoadedTool, ...] = ()
        #: Whether it holds text that is no tool's result, and isn't empty.
        self.has_words = False
        for part in parts:
            # An agent's step reads hundreds of messages, and nearly every part is one of these.
            if type(part) is Text:
                self.texts += (part,)
                if part.result is None and part.text:
                    self.has_words = True
            elif type(part) is Call:
                self.calls += (part,)
            elif type(part) is Result:
                self.results += (part,)
            else:
                view = _OTHER_VIEWS[type(part)]
                setattr(self, view, (*getattr(self, view), part))

    @property
    def where(self) -> str:
        return where(self.index)

    @property
    def speaks(self) -> bool:
        """Whether it holds words or media that are no tool's result."""
        for text in self.texts:
            if text.result is None:
                return True
        if not (self.media or self.fixed):
            return False
        return any(m.result is None for m in self.media) or any(f.is_spoken for f in self.fixed)

    @property
    def words(self) -> str:
        """Its text that is no tool's result."""
        return "\n".join([part.text for part in self.texts if part.result is None])

    @property
    def system_prompts(self) -> int:
        return sum(part.is_system for part in self.fixed)

    @property
    def tools(self) -> list[Tool]:
        return [added.tool for added in self.added_tools]


_OTHER_VIEWS: dict[type, str] = {
    Fixed: "fixed",
    Thought: "thoughts",
    Media: "media",
    Attachment: "attachments",
    AddedTool: "added_tools",
    LoadedTool: "loaded_tools",
}


def ref_of(result: Result, index: int, first_uses: Mapping[Any, int]) -> str:
    """What `recall` knows a result by: its call's id, or else its message's index.

    Some models reuse ids. `first_uses` has the message of each id's first result.
    """
    if not isinstance(result.id, str):
        return str(index)
    return result.id if first_uses[result.id] == index else f"{result.id}#{index}"


def where(index: int | None) -> str:
    return "system" if index is None else f"messages[{index}]"


def malformed(index: int | None, why: str) -> ValueError:
    return MalformedMessageError(f"{where(index)} is malformed: {why}.")
