"""What the text layer needs from a tokenizer."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

from .._support.spans import Span
from .seams import Seams
from .tokens import Ruler, Tokens


class Engine(ABC):
    """Counts segments of text. Its methods take any `str` and add no special tokens.

    This is all that counting, truncating and chunking need.
    """

    seams: Seams
    #: An upper bound on the characters in one token, or `None` if there is no such bound.
    max_token_chars: int | None = None
    #: What `add_special_tokens` puts before and after a text.
    prefix_ids: Sequence[int] = ()
    suffix_ids: Sequence[int] = ()

    @abstractmethod
    def count(self, text: str) -> int: ...

    def count_without_gil(self, text: str) -> int:
        """`count` for worker threads. It may have more overhead, and lets other threads run."""
        return self.count(text)

    @abstractmethod
    def measure(self, text: str) -> Ruler:
        """Counts the text, and can then find the position of any token in it."""


class TokenEngine(Engine):
    """An engine that also knows the tokens: their ids, and where each one is."""

    vocab_size: int
    unknown_id: int | None = None

    def measure(self, text: str) -> Ruler:
        return self.tokenize(text)

    def encode(self, text: str) -> Sequence[int]:
        return self.tokenize(text).ids

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str:
        """Raises `KeyError` with the first id that is not in the vocabulary."""

    @abstractmethod
    def _tokenize(self, text: str) -> Tokens:
        """`tokenize` for a text with no surrogates."""

    def tokenize(self, text: str) -> Tokens:
        mended = mend(text)
        tokens = self._tokenize(mended)
        if len(mended) == len(text):
            return tokens

        def locate() -> list[Span]:
            chars = re.finditer("(?s)[\ud800-\udbff][\udc00-\udfff]|.", text)
            position = [char.start() for char in chars] + [len(text)]
            return [(position[start], position[end]) for start, end in tokens.spans]

        return Tokens(tokens.ids, locate)


def mend(text: str) -> str:
    """Join surrogate pairs and replace lone ones with U+FFFD, as tiktoken does."""
    if not text.isascii():
        try:
            text.encode("utf-32")
        except UnicodeEncodeError:
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text
