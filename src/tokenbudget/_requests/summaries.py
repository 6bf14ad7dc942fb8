"""Summaries of what was dropped. Each is stored under a hash of all the messages that it covers.

System text is in neither the hash nor the transcript, so a clock in it changes nothing.
"""

from __future__ import annotations

import hashlib
import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator, MutableMapping
from contextlib import suppress
from typing import Any, NamedTuple

from .._chat.formats.reading import read_message
from .._chat.transcripts import quoted_text, spoken, turns_of
from .._chat.trimming.gaps import gap_line
from .._chat.trimming.outcome import Trimmed
from .._support import log
from .._support.cache import Cache
from .._support.forks import ForkSafeLock
from .._support.search import largest_fitting
from .._tokenizer import TextTokenizer

_HEADING = "Summary of the earlier messages:\n"
#: The most that the heading, a line for a gap and the messages around them take.
FRAME_TOKENS = 55
_VERSION = 1
_SIGNPOST = ":signpost"
_CACHED_ENTRIES = 8192


class Store:
    """A value is JSON: `{"version": 1, "summary": "…"}`. One of another version is passed over.

    A summary of 13 messages (binary 1101) also leaves a signpost at 8, at 12 and at 13. So a binary
    search finds the longest summary of a history. A store that fails counts as an empty one.
    """

    def __init__(self, mapping: MutableMapping[str, str] | None) -> None:
        self._mapping: Any = Cache[str](_CACHED_ENTRIES) if mapping is None else mapping
        self._lock = ForkSafeLock()  # A shelf isn't safe in threads.

    def find(self, keys: list[str], needed: int) -> tuple[int, str]:
        """A summary and the number of messages that it covers. `keys` has a key for each number."""
        try:
            with self._lock:
                for length in filter(None, self._candidates(keys, needed)):
                    if (summary := self._read(keys[length - 1], "summary")) is not None:
                        return length, str(summary)
        except Exception as error:
            log.warn("The store of summaries could not be read: %r", error)
        return 0, ""

    def _candidates(self, keys: list[str], needed: int) -> Iterator[int]:
        yield needed
        length = earlier = 0
        for bit in reversed(range(len(keys).bit_length())):
            if (further := length + 2**bit) <= len(keys):
                before = self._read(keys[further - 1] + _SIGNPOST, "before")
                length, earlier = (length, earlier) if before is None else (further, before)
        yield from (length, earlier)
        # Summaries that have no signposts are found by listing the keys.
        if isinstance(self._mapping, Iterable):
            lengths = {key: length for length, key in enumerate(keys, 1)}
            yield from sorted((lengths.get(key, 0) for key in self._mapping), reverse=True)

    def _read(self, key: str, member: str) -> Any:
        stored = self._mapping.get(key)
        with suppress(ValueError, TypeError, KeyError):
            if stored and (value := json.loads(stored))["version"] == _VERSION:
                return value[member]
        return None

    def put(self, keys: list[str], length: int, before: int, summary: str) -> None:
        """`before` is the length of the summary that this one was built on."""
        posts = {length >> bit << bit for bit in range(length.bit_length())}
        signpost = json.dumps({"version": _VERSION, "before": before})
        try:
            with self._lock:
                self._mapping[keys[length - 1]] = json.dumps(
                    {"version": _VERSION, "summary": summary}
                )
                for post in sorted(post for post in posts if post > before):
                    self._mapping[keys[post - 1] + _SIGNPOST] = signpost
        except Exception as error:
            log.warn("The store of summaries could not be written: %r", error)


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
        self._history, running = trimmed.history, hashlib.sha256()
        indexes = [index for index, role in enumerate(self._history.roles) if role != "system"]
        self._needed = bisect_right(indexes, trimmed.dropped[-1])
        self._messages = [read_message(self._history.raw[index], index) for index in indexes]
        self._keys = []
        for message in self._messages:
            running.update(": ".join(spoken(message)).encode(errors="surrogatepass") + b"\xff")
            self._keys.append(f"tokenbudget:{running.hexdigest()}")
        #: How many messages the text covers. More than are needed will do, as a cut can move back.
        self._covered, self._text = store.find(self._keys, self._needed)
        #: How many it will cover once the answer comes.
        self._asked = self._covered

    def wanted(self) -> Wanted | None:
        """As many whole messages as one call holds. One that is too long alone is condensed."""
        if self._covered >= self._needed:
            return None
        tok, parts = self._tok, [_HEADING + quoted_text(self._text)] if self._text else []
        whole_room = room = max(
            self._transcript_tokens - sum(map(tok.count, parts)), self._max_tokens
        )
        self._asked = self._covered
        for message in self._messages[self._covered : self._needed]:
            turns = turns_of(message)
            if self._history.is_observation(message):
                turns = [("result", text) for _, text in turns]
            if (room := room - tok.count(whole := _written(turns), whole_room) - 1) >= 0:
                parts.append(whole)
            elif self._asked == self._covered:
                parts.append(self._condensed(turns, whole_room))
            else:
                break
            self._asked += 1
        return Wanted("\n\n".join(parts), self._max_tokens)

    def _condensed(self, turns: list[tuple[str, str]], max_tokens: int) -> str:
        def draft(tokens: int) -> str:
            return _written([(who, self._tok.condense(text, tokens).text) for who, text in turns])

        return largest_fitting(draft, self._tok.count, max_tokens, 0, max_tokens, max_tokens) or ""

    def add(self, answer: str) -> None:
        if not answer.strip():
            raise ValueError("summarize returned an empty text.")
        before, self._covered, self._text = self._covered, self._asked, self._cut(answer)
        self._store.put(self._keys, self._covered, before, self._text)

    def _cut(self, text: str) -> str:
        return self._tok.truncate(text, self._max_tokens, marker="…", boundary="word")

    @property
    def text(self) -> str:
        """The last good summary, and a line for any messages that it doesn't cover."""
        if not self._text:
            return ""
        text, missing = _HEADING + self._cut(quoted_text(self._text)), self._needed - self._covered
        return f"{text}\n{gap_line(missing)}" if missing > 0 else text


def _written(turns: list[tuple[str, str]]) -> str:
    return "\n\n".join(f"{speaker}: {quoted_text(text)}" for speaker, text in turns)
