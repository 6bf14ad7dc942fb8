"""Summaries of what was dropped. Each is found again by a hash of all that precedes its cut."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._chat.access import plain, to_json
from .._chat.formats.reading import read_message, survey
from .._chat.formats.registry import format_of
from .._chat.formats.requests import Request
from .._chat.message import Call, Fixed, Media, Message, Text
from .._support.levelling import level_off
from .._tokenizer import TextTokenizer
from .learning import Recent

_HEADING = "Summary of the earlier messages:\n"
# Turns must alternate, so the user's summary may need one of these before or after it.
_BEFORE, _AFTER = "(Earlier messages were removed.)", "(Noted.)"
#: What those three and their messages take, at most.
FRAME_TOKENS = 45
_LEAST_MESSAGE_TOKENS = 8


class Summary(NamedTuple):
    text: str
    #: It covers the messages before this index, but for those that stayed then.
    cut: int
    stayed: frozenset[int]


class Wanted(NamedTuple):
    """The arguments for the caller's `summarize`."""

    transcript: str
    max_tokens: int


class Summariser:
    """For one attempt at one request."""

    def __init__(self, known: Recent[Summary], read: Request, dropped: Sequence[int]) -> None:
        self._known = known
        self._raws = read.messages
        self._keys = _keys_of_prefixes(read)
        found = (known.get(key) for key in reversed(self._keys))
        self._earlier = earlier = next(filter(None, found), Summary("", 0, frozenset()))
        self._new = [index for index in dropped if index >= earlier.cut or index in earlier.stayed]

    def wanted(self, tok: TextTokenizer, budget: int, max_tokens: int) -> Wanted | None:
        """`None` if the summary so far covers all that was dropped."""
        if not self._new:
            return None
        earlier = _HEADING + self._earlier.text + "\n\n" if self._earlier.text else ""
        lines = [_as_text(read_message(self._raws[index], index)) for index in self._new]
        room = max(budget - tok.count(earlier) - 2 * len(lines), 0)
        sizes = tok.count_batch(lines, room)
        shares = level_off(
            [(min(size, _LEAST_MESSAGE_TOKENS), size) for size in sizes],
            max(room - _LEAST_MESSAGE_TOKENS * len(lines), 0),
        )
        cut = (
            tok.truncate(line, n, keep="both", marker=" […] ")
            for line, n in zip(lines, shares, strict=True)
        )
        transcript = tok.truncate(earlier + "\n\n".join(cut), budget, keep="both", marker="\n[…]\n")
        return Wanted(transcript, max_tokens)

    def text(self, answer: str | None) -> str:
        """The summary to send, given the answer to what was wanted, if there is one."""
        earlier = self._earlier
        if self._new and answer is None:
            return ""
        if answer is not None:
            cut = max(earlier.cut, self._new[-1] + 1)
            stayed = earlier.stayed.union(range(earlier.cut, cut)).difference(self._new)
            # Its key may be that of the summary before it, if only a message that had stayed went.
            self._known.put(self._keys[cut - 1], earlier := Summary(answer, cut, stayed))
        return self._known.keep(self._keys[earlier.cut - 1], earlier).text


def _keys_of_prefixes(read: Request) -> list[bytes]:
    running, keys = hashlib.sha256(), []
    running.update(repr([message.raw for message in read.envelope.system]).encode(errors="replace"))
    for raw in read.messages:
        running.update(ascii(plain(raw)).encode())
        keys.append(running.digest())
    return keys


def _as_text(message: Message) -> str:
    shown = []
    for part in message.parts:
        if isinstance(part, (Text, Fixed)):
            shown.append(part.text)
        elif isinstance(part, Call):
            arguments = (
                part.arguments if isinstance(part.arguments, str) else to_json(part.arguments)
            )
            shown.append(f"Calls {part.name}({arguments})")
        elif isinstance(part, Media):
            shown.append(f"[{part.kind}]")
    speaker = "result" if message.results and not message.speaks else message.role
    return f"{speaker}: " + "\n".join(filter(None, shown))


def placed(kept: Sequence[Any], position: int, summary: str) -> list[Any]:
    """The messages that put a summary at that place among those kept, as a user's."""
    roles = survey(kept)[0]
    before = next((role for role in roles[:position][::-1] if role != "system"), "assistant")
    after = next((role for role in roles[position:] if role != "system"), None)
    turns = [("assistant", _BEFORE)] * (before != "assistant") + [("user", _HEADING + summary)]
    turns += [("assistant", _AFTER)] * (after == "user")
    example = kept[min(position, len(kept) - 1)]
    write = format_of(example, None).write
    return [write(example, role, text) for role, text in turns]
