"""Messages as plain text, for a summariser to read."""

from __future__ import annotations

from .access import to_json
from .message import Call, Fixed, Media, Message, Text


def as_text(message: Message) -> str:
    """Its speaker, and then all but its thinking and any system prompt in it."""
    shown = []
    for part in message.parts:
        if isinstance(part, Text) or (isinstance(part, Fixed) and not part.is_system):
            shown.append(part.text)
        elif isinstance(part, Call):
            shown.append(call_text(part))
        elif isinstance(part, Media):
            shown.append(f"[{part.kind}]")
    speaker = "result" if message.results and not message.speaks else message.role
    return f"{speaker}: " + "\n".join(filter(None, shown))


def call_text(call: Call) -> str:
    arguments = call.arguments if isinstance(call.arguments, str) else to_json(call.arguments)
    return f"Calls {call.name}({arguments})"
