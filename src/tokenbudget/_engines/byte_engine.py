"""The engine for vocabularies of byte strings: OpenAI's, and splintr's bundled ones."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Protocol

from .._support.spans import Span
from .base import TokenEngine
from .seams import Seams
from .tokens import ByteSource, ByteTokens, Tokens, char_spans


class Codec(ByteSource, Protocol):
    """Encodes any `str` as plain text. `token_bytes` raises `KeyError` for an unknown id."""

    def count(self, text: str) -> int: ...
    def count_without_gil(self, text: str) -> int: ...
    def encode(self, text: str) -> Sequence[int]: ...


class ByteEngine(TokenEngine):
    """Adds special tokens and positions to a codec.

    `lossless` says that the tokens' bytes always join to the text's. `spaced` has the special
    tokens that take in the whitespace after them.
    """

    def __init__(
        self,
        codec: Codec,
        seams: Seams,
        specials: Mapping[str, int],
        *,
        parse_special: bool,
        vocab_size: int,
        max_token_chars: int | None,
        lossless: bool = True,
        spaced: Collection[str] = (),
    ) -> None:
        self.codec = codec
        self.seams = seams
        self.vocab_size = vocab_size
        self.max_token_chars = max_token_chars
        self._lossless = lossless
        self._special_ids = dict(specials)
        self._special_bytes = {
            token: name.encode() for name, token in reversed([*specials.items()])
        }
        self._special: re.Pattern[str] | None = None
        if parse_special and specials:
            longest_first = sorted(specials, key=len, reverse=True)
            pattern = f"({'|'.join(map(re.escape, longest_first))})"
            if after := "|".join(f"(?<={re.escape(token)})" for token in spaced):
                pattern += rf"(?:(?:{after})[ \t-\r]+)?"
            self._special = re.compile(pattern)
            if max_token_chars:
                self.max_token_chars = max(max_token_chars, len(longest_first[0]))

    def count(self, text: str) -> int:
        if self._special is None:
            return self.codec.count(text)
        parts = self._special.split(text)
        return sum(map(self.codec.count, parts[::2])) + len(parts) // 2

    def count_without_gil(self, text: str) -> int:
        if self._special and self._special.search(text):
            return self.count(text)
        return self.codec.count_without_gil(text)

    def _encode(self, text: str) -> Sequence[int]:
        if self._special is None:
            return self.codec.encode(text)
        ids: list[int] = []
        for index, part in enumerate(self._special.split(text)):
            ids += [self._special_ids[part]] if index % 2 else self.codec.encode(part)
        return ids

    def _tokenize(self, text: str) -> Tokens:
        ids = self._encode(text)
        if not self._lossless:
            return Tokens(ids, partial(self._align, text, ids))
        return ByteTokens(ids, text, self if self._special else self.codec)

    def _align(self, text: str, ids: Sequence[int]) -> list[Span]:
        """Token offsets, where the pattern skips some text or SentencePiece adds a space."""
        if "▁" in text and self.codec.encode("a▁") == self.codec.encode("a "):
            text = text.replace("▁", " ")  # SentencePiece decodes both as a space.
        data, end, spans = text.encode(), 0, []
        starts_segment = self.seams.needs_lead
        for token in ids:
            piece = self.token_bytes(token)
            special = token in self._special_bytes
            if starts_segment and not special:
                piece = piece.removeprefix(b" ")
            starts_segment = special and self.seams.needs_lead
            start = max(data.find(piece, end), end)
            end = min(start + len(piece), len(data))
            spans.append((start, end))
        return char_spans(text, spans)

    def token_bytes(self, token: int) -> bytes:
        return self._special_bytes.get(token) or self.codec.token_bytes(token)

    def decode_bytes(self, ids: Sequence[int]) -> bytes:
        return b"".join(map(self.token_bytes, ids))

    def decode(self, ids: Sequence[int]) -> str:
        text = self.decode_bytes(ids).decode(errors="replace")
        return text.removeprefix(" ") if self.seams.needs_lead else text
