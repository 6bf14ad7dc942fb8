"""One segment's tokens, with positions worked out only when asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Protocol

from .._support.lazy import cached_property
from .._support.spans import Span


class Ruler(Protocol):
    """Maps token indexes to positions in a text. It need not know the tokens' ids."""

    @property
    def size(self) -> int: ...

    def cut(self, index: int) -> Span:
        """The end of the text before token `index`, and the start of the text from it on."""


class Tokens:
    """Ids, and each one's span in characters. Spans may overlap or leave gaps."""

    def __init__(self, ids: Sequence[int], locate: Callable[[], Sequence[Span]]) -> None:
        self.ids = ids
        self._locate = locate

    @cached_property
    def spans(self) -> Sequence[Span]:
        return self._locate()

    @property
    def size(self) -> int:
        return len(self.ids)

    def cut(self, index: int) -> Span:
        spans = self.spans
        end = spans[index - 1][1] if index else 0
        start = spans[index][0] if index < len(spans) else end
        return min(end, start), max(end, start)


class ByteSource(Protocol):
    def decode_bytes(self, ids: Sequence[int]) -> bytes: ...
    def token_bytes(self, token: int) -> bytes: ...


class ByteTokens(Tokens):
    """Tokens whose bytes, joined, are exactly the text's UTF-8."""

    def __init__(self, ids: Sequence[int], text: str, source: ByteSource) -> None:
        self.ids = ids
        self._text = text
        self._source = source
        #: Tokens known to start a character, and its position.
        self._landmarks = {0: 0, len(ids): len(text)}

    @cached_property
    def spans(self) -> Sequence[Span]:
        sizes = map(len, map(self._source.token_bytes, self.ids))
        return char_spans(self._text, list(pairwise(accumulate(sizes, initial=0))))

    def cut(self, index: int) -> Span:
        # Cuts usually fall near an end of their segment or near each other, so little is decoded.
        near = 0
        for landmark in self._landmarks:
            if abs(landmark - index) < abs(near - index):
                near = landmark
        between = self.ids[near:index] if near <= index else self.ids[index:near]
        whole, split = _measure(self._source.decode_bytes(between))
        end = self._landmarks[near] + (whole if near <= index else -whole - split)
        if not split:
            self._landmarks[index] = end
        return end, end + split


def _measure(data: bytes) -> tuple[int, bool]:
    """How many whole characters `data` holds, and whether it also holds part of one."""
    try:
        return len(data.decode()), False
    except UnicodeDecodeError:
        return len(data.decode(errors="ignore")), True


_STARTS_CHARACTER = bytes(not 0x80 <= byte < 0xC0 for byte in range(256))


def char_spans(text: str, byte_spans: list[Span]) -> list[Span]:
    """Widen spans of UTF-8 bytes to the characters that they touch."""
    if text.isascii():
        return byte_spans
    starts = text.encode().translate(_STARTS_CHARACTER) + b"\1"
    begun = list(accumulate(starts, initial=0))
    return [(begun[start + 1] - 1, begun[end]) for start, end in byte_spans]
