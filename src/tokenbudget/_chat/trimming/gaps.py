"""Puts a note, or a summary, where messages were dropped."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ..access import to_json
from ..counting.base import Costs, arguments_of
from ..formats.reading import format_of, read_message
from ..history import History
from ..message import Call, Message
from ..transcripts import label, quoted_text

# Turns must alternate, so the user's note may need one of these before or after it.
_BEFORE, _AFTER = "(Earlier messages were removed.)", "(Noted.)"
#: About what the note takes with those two, and with no list of calls.
BARE_TOKENS = 40
_SHORT_ARGUMENT_CHARS = 80
_MOST_ARGUMENTS = 4


def gap_line(messages: int) -> str:
    return f"[… {messages} earlier message{'s' * (messages != 1)}]"


def place_of_gap(kept: Sequence[Message], first_step: int | None) -> int:
    """The position after the last gap.

    A user's message starts a new turn, so it goes before a step that has to open its turn.
    """
    indexes = [-1, *(message.index or 0 for message in kept)]
    gaps = [at for at in range(len(kept)) if indexes[at + 1] - indexes[at] > 1]
    position = gaps[-1] if gaps else len(kept)
    return next((at for at in range(position) if indexes[at + 1] == first_step), position)


def as_messages(text: str, kept: Sequence[Message], position: int) -> list[Message]:
    """The messages that put a text at that position, as the user's."""
    spoken = (message.role for message in reversed(kept[:position]) if message.role != "system")
    before = next(spoken, "assistant")
    after = next((message.role for message in kept[position:] if message.role != "system"), None)
    turns = [("assistant", _BEFORE)] * (before != "assistant") + [("user", text)]
    turns += [("assistant", _AFTER)] * (after == "user")
    example = kept[min(position, len(kept) - 1)].raw
    write = format_of(example, None).write
    return [read_message(write(example, role, text), None) for role, text in turns]


def note(
    history: History,
    costs: Costs,
    kept: Sequence[Message],
    position: int,
    max_tokens: int,
    lists_calls: bool,
) -> list[Message]:
    """How many messages went, and then their latest calls. It is empty if even the number is
    more than `max_tokens`."""
    lines = [gap_line(len(history) - len(kept))]
    bare = as_messages(lines[0], kept, position)
    if (room := max_tokens - sum(map(costs.tokens, bare))) < 0:
        return []
    for line in _dropped_calls(history, kept) if lists_calls else ():
        if (room := room - costs.count(line) - 1) < 0:
            break
        lines.insert(1, line)
    return as_messages("\n".join(lines), kept, position) if len(lines) > 1 else bare


def tokens_for(dropped: Message, costs: Costs) -> int:
    """What a message's calls add to the note."""
    return sum(costs.count(_described(call)) + 1 for call in dropped.calls if call.name)


def _dropped_calls(history: History, kept: Sequence[Message]) -> Iterator[str]:
    """A line for each call that was dropped, newest first."""
    indexes = {message.index for message in kept}
    for index in range(len(history) - 1, -1, -1) if history.task is not None else ():
        if index not in indexes and history.roles[index] == "assistant":
            yield from (_described(call) for call in history[index].calls[::-1] if call.name)


def _described(call: Call) -> str:
    """Such as `read_file(path="a.py", content=…)`."""
    arguments = arguments_of(call)
    shown = []
    for key, value in (
        [*arguments.items()][:_MOST_ARGUMENTS] if isinstance(arguments, Mapping) else ()
    ):
        text = to_json(value[: _SHORT_ARGUMENT_CHARS + 1] if isinstance(value, str) else value)
        shown.append(f"{label(key)}={text if len(text) <= _SHORT_ARGUMENT_CHARS else '…'}")
    # JSON leaves Unicode's own line breaks as they are.
    return quoted_text(" ".join(f"{label(call.name)}({', '.join(shown)})".splitlines()))
