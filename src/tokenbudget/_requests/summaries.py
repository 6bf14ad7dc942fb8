"""Summaries of what was dropped. Each is stored under a hash of all the messages that it covers.

System text is in neither the hash nor the transcript, so a clock in it changes nothing.
"""

from __future__ import annotations

import hashlib
import json
import threading
from bisect import bisect_right
from collections.abc import MutableMapping
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from .._chat.formats.reading import read_message
from .._chat.transcripts import as_text
from .._chat.trimming.gaps import gap_line
from .._chat.trimming.outcome import Trimmed
from .._support.cache import Cache
from .._tokenizer import TextTokenizer

_HEADING = "Summary of the earlier messages:\n"
#: The most that the heading, a line for a gap and the messages around them take.
FRAME_TOKENS = 55
_VERSION = 1
_CACHED_SUMMARIES = 1024


class Store:
    """A value is JSON: `{"version": 1, "summary": "…"}`. One of another version is passed over."""

    def __init__(self, mapping: MutableMapping[str, str] | None) -> None:
        self._mapping = Cache[str](_CACHED_SUMMARIES) if mapping is None else mapping
        self._lock = threading.Lock()  # A shelf isn't safe in threads.

    def get(self, key: str) -> str | None:
        with self._lock:
            stored = self._mapping.get(key)
        with suppress(ValueError, TypeError, KeyError):
            if stored and (value := json.loads(stored))["version"] == _VERSION:
                return str(value["summary"])
        return None

    def put(self, key: str, summary: str) -> None:
        with self._lock:
            self._mapping[key] = json.dumps({"version": _VERSION, "summary": summary})


class Wanted(NamedTuple):
    """The arguments for the caller's `summarize`."""

    transcript: str
    max_tokens: int


class Summary:
    """Of one request's messages, up to the last that was dropped. It catches up a call at a time.

    A transcript has at most `transcript_tokens`, and the summary `max_tokens`.
    """

    def __init__(
        self,
        store: Store,
        trimmed: Trimmed,
        tok: TextTokenizer,
        transcript_tokens: int,
        max_tokens: int,
    ) -> None:
        self._store = store
        self._tok = tok
        self._transcript_tokens = transcript_tokens
        self._max_tokens = max_tokens
        history, running = trimmed.history, hashlib.sha256()
        spoken = [index for index, role in enumerate(history.roles) if role != "system"]
        self._needed = needed = bisect_right(spoken, trimmed.dropped[-1])
        self._lines = [as_text(read_message(history.raw[index], index)) for index in spoken]
        self._keys = []
        for line in self._lines:
            running.update(line.encode(errors="surrogatepass") + b"\xff")
            self._keys.append(f"tokenbudget:{running.hexdigest()}")
        # One that covers more will do, since a cut can move back a little.
        lengths = chain(range(max(needed, 1), len(spoken) + 1), range(needed - 1, 0, -1))
        stored = ((length, store.get(self._keys[length - 1])) for length in lengths)
        #: How many lines the text covers, and how many it will once the answer comes.
        self._covered, self._text = next(
            ((n, text) for n, text in stored if text is not None), (0, "")
        )
        self._asked = self._covered

    def wanted(self) -> Wanted | None:
        """As many whole messages as one call holds. One that is too long alone is condensed."""
        if self._covered >= self._needed:
            return None
        tok, parts = self._tok, [_HEADING + self._text] if self._text else []
        whole_room = room = max(
            self._transcript_tokens - sum(map(tok.count, parts)), self._max_tokens
        )
        self._asked = self._covered
        for line in self._lines[self._covered : self._needed]:
            if (room := room - tok.count(line, whole_room) - 1) >= 0:
                parts.append(line)
            elif self._asked == self._covered:
                parts.append(tok.condense(line, whole_room).text)
            else:
                break
            self._asked += 1
        return Wanted("\n\n".join(parts), self._max_tokens)

    def add(self, answer: str) -> None:
        if not answer.strip():
            raise ValueError("summarize returned an empty text.")
        self._covered, self._text = self._asked, self._cut(answer)
        self._store.put(self._keys[self._covered - 1], self._text)

    def _cut(self, text: str) -> str:
        return self._tok.truncate(text, self._max_tokens, marker="…", boundary="word")

    @property
    def text(self) -> str:
        """The last good summary, and a line for any messages that it doesn't cover."""
        missing = max(self._needed - self._covered, 0)
        return self._text and _HEADING + self._cut(self._text) + f"\n{gap_line(missing)}" * bool(
            missing
        )
