"""A text's ids, and the text in one piece per token."""

from __future__ import annotations

import operator
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import overload

from .._support import checks
from .meter import Meter

# Small segments keep a single look-up cheap.
_SEGMENT_CHARS = 1 << 13


def encode(meter: Meter, text: str) -> list[int]:
    """The ids, with any added special tokens."""
    meter.require_ids()
    ids = list(meter.prefix_ids)
    for segment in meter.segments(text):
        ids += meter.encode(segment)
    ids += meter.suffix_ids
    return ids


class TokenCollection(Sequence[str]):
    """The pieces of `TextTokenizer.split`, made when they are asked for.

    >>> pieces = tok.split_and_slice("One two three")
    >>> len(pieces), pieces[-1], pieces.offsets[-1]
    (3, ' three', (7, 13))

    It holds the text and a count for each few KB of it, and nothing per token.
    """

    def __init__(self, meter: Meter, text: str) -> None:
        meter.require_ids()
        self._meter = meter
        self._text = text
        spans = meter.spans(text, _SEGMENT_CHARS)
        counted = [(span, meter.count(meter.segment(text, *span))) for span in spans]
        self._spans = [span for span, tokens in counted if tokens]
        sizes = (tokens for _, tokens in counted if tokens)
        self._firsts = list(accumulate(sizes, initial=len(meter.prefix_ids)))
        self._recent: dict[int, list[int]] = {}

    def __len__(self) -> int:
        return self._firsts[-1] + len(self._meter.suffix_ids)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self._piece(i) for i in range(len(self))[index]]
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"Token {index} is out of range: there are {len(self)}.")
        return self._piece(index % len(self))

    def __iter__(self) -> Iterator[str]:
        return (self._text[start:end] for start, end in pairwise(self._edges()))

    def __repr__(self) -> str:
        return f"<TokenCollection of {len(self)} tokens>"

    @property
    def ids(self) -> list[int]:
        """The token ids, as `encode` gives them. Each use makes a new list."""
        return encode(self._meter, self._text)

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each piece's start and end in the text. Each use makes a new list."""
        return list(pairwise(self._edges()))

    def slice(self, start: int, end: int | None = None) -> list[str]:
        """The pieces from `start` up to `end`, which clamp as in a list slice.

        >>> tok.split_and_slice("One two three").slice(0, 2)
        ['One', ' two']

        Returns: A list of strings.
        """
        stop = None if end is None else checks.integer(end, "end")
        return self[checks.integer(start, "start") : stop]

    def _piece(self, index: int) -> str:
        return self._text[self._end(index - 1) : self._end(index)]

    def _end(self, index: int) -> int:
        if index < self._firsts[0] or not self._spans:
            return 0
        if index >= self._firsts[-1]:
            return len(self._text)
        at = bisect_right(self._firsts, index) - 1
        ends = self._recent.get(at)
        if ends is None:
            ends = self._ends_in(at)
            self._recent = {**dict(list(self._recent.items())[-1:]), at: ends}
        return ends[index - self._firsts[at]]

    def _edges(self) -> Iterator[int]:
        return chain(
            [0] * (1 + len(self._meter.prefix_ids)),
            chain.from_iterable(map(self._ends_in, range(len(self._spans)))),
            [len(self._text) if self._spans else 0] * len(self._meter.suffix_ids),
        )

    def _ends_in(self, at: int) -> list[int]:
        """Token ends. A shared character goes to the later token, and the last gets the rest."""
        offset, stop = self._spans[at]
        spans = self._meter.tokenize(self._meter.segment(self._text, offset, stop)).spans
        ends = [offset + min(end, start) for (_, end), (start, _) in pairwise(spans)]
        ends.append(len(self._text) if at == len(self._spans) - 1 else offset + spans[-1][1])
        return list(accumulate(ends, max))
