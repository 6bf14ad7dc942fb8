"""Streams a corpus as chunks, with a sample held out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import chain, groupby, tee
from operator import itemgetter
from pathlib import Path

from .._engines.seams import Seams
from .._io.decoding import Decoding
from .._options import MAX_RUN_CHARS
from .._text import counting, streams
from ..documents._reading import Extract, read_pieces
from ._divisions import divisions
from ._word_counts import WordCounter

#: A file's place among the inputs, and some of its text.
_Piece = tuple[int, str]

_BLOCK_CHARS = 4096
_HOLD_OUT_EVERY = 20
_MOST_HELD_OUT_CHARS = 2_000_000


class Corpus:
    """Cuts fall on seams, so neither the words nor the held-out text depend on the chunk size."""

    def __init__(
        self,
        paths: list[Path],
        special_tokens: list[str],
        decoding: Decoding,
        progress: Callable[[int, int], None] | None,
        extract: Extract = None,
    ) -> None:
        self._paths = paths
        self._special_tokens = special_tokens
        self._decoding = decoding
        self._extract = extract
        self._progress = progress
        self._size = sum(path.stat().st_size for path in paths)
        self._read = 0
        self.held_out: list[str] = []

    def chunks(self, chunk_chars: int, cache: WordCounter | None = None) -> Iterator[list[str]]:
        """Divides the corpus as each release did, since a cache doesn't say which wrote it.

        The divisions run side by side until they differ. The input is read only once, since it may
        be a pipe.
        """
        every = divisions(self._special_tokens)
        rivals = [
            _Division(seams, pieces, self._special_tokens, chunk_chars)
            for seams, pieces in zip(every, tee(self._pieces(), len(every)), strict=True)
        ]
        while True:
            if not (cache and cache.has_cached_next()):
                del rivals[1:]
            chunks = [next(rival.chunks, None) for rival in rivals]
            chunk = chunks[0]
            if cache and any(other != chunk for other in chunks):
                chunk = next((c for c in chunks if c and cache.is_cached_next(c)), chunk)
                rivals = [rivals[chunks.index(chunk)]]
            if chunk is None:
                break
            yield chunk
        self.held_out = rivals[0].held_out

    def _on_read(self, size: int) -> None:
        self._read += size
        if self._progress:
            self._progress(self._read, self._size)

    def _pieces(self) -> Iterator[_Piece]:
        for at, path in enumerate(self._paths):
            pieces = read_pieces(path, self._decoding, self._extract, self._on_read)
            yield from ((at, piece) for piece in pieces)


class _Division:
    """The corpus's chunks and held-out text, by one release's seams."""

    def __init__(
        self, seams: Seams, pieces: Iterator[_Piece], special_tokens: list[str], chunk_chars: int
    ) -> None:
        self.held_out: list[str] = []
        texts = _training_texts(_blocks(seams, pieces), special_tokens, self.held_out)
        self.chunks = counting.batched(texts, len, chunk_chars)


def _training_texts(
    blocks: Iterator[str], special_tokens: list[str], held_out: list[str]
) -> Iterator[str]:
    """The blocks that aren't held out, divided at the special tokens in them."""
    special = re.compile("|".join(map(re.escape, sorted(special_tokens, key=len, reverse=True))))
    held_chars = 0
    for index, block in enumerate(blocks):
        texts = special.split(block) if special_tokens else [block]
        if index % _HOLD_OUT_EVERY == _HOLD_OUT_EVERY // 2 and held_chars < _MOST_HELD_OUT_CHARS:
            held_out += texts
            held_chars += len(block)
        else:
            yield from texts


def _blocks(seams: Seams, pieces: Iterator[_Piece]) -> Iterator[str]:
    for _, of_one_file in groupby(pieces, itemgetter(0)):
        texts = (text for _, text in of_one_file)
        # A short text gets short blocks, so that some are held out. Its length decides that, not
        # its file's size, which changes with the encoding.
        opening = streams.take(texts, 2 * _HOLD_OUT_EVERY * _BLOCK_CHARS)
        chars = min(max(len(opening) // (2 * _HOLD_OUT_EVERY), 32), _BLOCK_CHARS)
        segments = streams.segments(seams, chain([opening], texts), chars, MAX_RUN_CHARS)
        yield from (text for _, text in segments)
