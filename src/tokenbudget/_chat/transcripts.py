"""Messages as plain text for a model to read, in which no text can pass for another speaker."""

from __future__ import annotations

import re
import unicodedata

from .access import to_json
from .message import Call, Fixed, Media, Message, Text

RECALLED_TAG = "recalled_earlier_messages"

_TAG = re.compile(rf"(?i)<(?=\W*{RECALLED_TAG})")
# Such as `user:`, `**System (Ann)**:`, `[result of grep, ref 3]` or a summary's heading.
_SPEAKER = re.compile(
    r"(?i)(?!> )[\W_]*(?:(?:user|human|assistant|model|system|developer|tool|result)"
    r"(?: of .{,80}?| ?\(.{,80}?\))?[\W_]{,4}(?::|, ?ref\b)|summary of the earlier messages)"
)
_LABEL_CHARS = 200


def quoted_text(text: str) -> str:
    """If any line reads like the start of a turn, every line gets `> `, as a quotation does."""
    lines = _TAG.sub("&lt;", text).splitlines(keepends=True)
    poses = any(_SPEAKER.match(_as_seen(line.lstrip()[:_LABEL_CHARS])) for line in lines)
    return "".join(f"> {line}" for line in lines) if poses else "".join(lines)


def _as_seen(text: str) -> str:
    """Without invisible characters, and with wide letters and colons as plain ones."""
    if text.isascii():
        return text
    plain = unicodedata.normalize("NFKC", text)
    return "".join(char for char in plain if unicodedata.category(char) != "Cf")


def label(name: object) -> str:
    """A name that came with a message, such as a tool's, without what could end its label."""
    return re.sub(r"[\s<>\[\]()=]+", " ", str(name)[:_LABEL_CHARS]).strip()


def spoken(message: Message) -> tuple[str, str]:
    """Its speaker, and all but its thinking and any system prompt in it."""
    shown = []
    for part in message.parts:
        if isinstance(part, Text) or (isinstance(part, Fixed) and not part.is_system):
            shown.append(part.text)
        elif isinstance(part, Call):
            shown.append(call_text(part))
        elif isinstance(part, Media):
            shown.append(f"[{part.kind}]")
    speaker = "result" if message.results and not message.speaks else message.role
    return speaker, "\n".join(filter(None, shown))


def turns_of(message: Message) -> list[tuple[str, str]]:
    """As `spoken`, but a user's words are apart from the results that come with them."""
    if message.role != "user" or not (message.results and message.speaks):
        return [spoken(message)]
    results = "\n".join(part.text for part in message.texts if part.result)
    return [("result", results), ("user", message.words)]


def call_text(call: Call) -> str:
    arguments = call.arguments if isinstance(call.arguments, str) else to_json(call.arguments)
    return f"Calls {call.name}({arguments})"
