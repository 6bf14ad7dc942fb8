"""A Lark grammar, matched by llguidance."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

from ._masks import Mask
from ._vocabulary import Vocabulary


class _GuidanceVocabulary:
    """The vocabulary as llguidance wants it, so that both engines see the same bytes."""

    bos_token_id = None

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._ids = vocabulary.ids_by_bytes
        self._longest = max(map(len, self._ids))
        self.eos_token_id = vocabulary.eos
        ids = range(vocabulary.width)
        self.tokens = [vocabulary.tokens.get(token, b"<special %d>" % token) for token in ids]
        self.special_token_ids = [token for token in ids if token not in vocabulary.tokens]

    def __call__(self, data: bytes) -> list[int]:
        """Longest tokens first. llguidance asks this only of text that the grammar forces."""
        ids = []
        while size := next((n for n in range(self._longest, 0, -1) if data[:n] in self._ids), 0):
            ids.append(self._ids[data[:size]][-1])
            data = data[size:]
        return ids


@lru_cache(maxsize=4)
def _tokenizer(vocabulary: Vocabulary) -> LLTokenizer:
    return LLTokenizer(TokenizerWrapper(_GuidanceVocabulary(vocabulary)))


class Grammar:
    def __init__(self, grammar: str, vocabulary: Vocabulary) -> None:
        self._width = vocabulary.width
        self._start = LLMatcher(
            _tokenizer(vocabulary), LLMatcher.grammar_from_lark(grammar), log_level=0
        )
        self._start.compute_bitmask()
        if self._start.is_error():
            raise ValueError(f"grammar is invalid or unsupported: {self._start.get_error()[:1000]}")

    def start(self) -> LLMatcher:
        return self._start.deep_copy()

    def fork(self, state: LLMatcher) -> LLMatcher:
        return state.deep_copy()

    def advance(self, state: LLMatcher, token: int) -> LLMatcher | None:
        return state if 0 <= token < self._width and state.consume_token(token) else None

    def mask(self, state: LLMatcher, tokens_left: int | None) -> Mask:
        bits = np.unpackbits(np.frombuffer(state.compute_bitmask(), np.uint8), bitorder="little")
        if state.is_error():
            raise ValueError(
                f"The grammar can't go on from this output: {state.get_error()[:1000]}"
            )
        return Mask(np.flatnonzero(bits[: self._width]), self._width)
