"""Streams a corpus as chunks, with a sample held out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from .._engines import patterns
from .._engines.seams import Seams, pairs_in
from .._io import files
from .._options import MAX_RUN_CHARS
from .._text import counting, streams
from ._word_counts import PATTERN

_BLOCK_CHARS = 4096
_HOLD_OUT_EVERY = 20
_MOST_HELD_OUT_CHARS = 2_000_000


class Corpus:
    """Cuts fall on seams, so neither the words nor the held-out text depend on the chunk size."""

    def __init__(
        self,
        paths: list[Path],
        special_tokens: list[str],
        encoding: str | None,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self._paths = paths
        self._special_tokens = special_tokens
        self._encoding = encoding
        self._progress = progress
        self._size = sum(path.stat().st_size for path in paths)
        self._read = 0
        self.held_out: list[str] = []

    def chunks(self, chars: int) -> Iterator[list[str]]:
        return counting.batched(self._training_texts(), len, chars)

    def _on_read(self, size: int) -> None:
        self._read += size
        if self._progress:
            self._progress(self._read, self._size)

    def _training_texts(self) -> Iterator[str]:
        """The blocks that aren't held out, divided at the special tokens in them."""
        longest_first = sorted(self._special_tokens, key=len, reverse=True)
        special = re.compile("|".join(map(re.escape, longest_first)))
        held_chars = 0
        for index, block in enumerate(self._blocks()):
            texts = special.split(block) if longest_first else [block]
            if (
                index % _HOLD_OUT_EVERY == _HOLD_OUT_EVERY // 2
                and held_chars < _MOST_HELD_OUT_CHARS
            ):
                self.held_out += texts
                held_chars += len(block)
            else:
                yield from texts

    def _blocks(self) -> Iterator[str]:
        seams = Seams(patterns.rules_for(PATTERN), pairs_in(self._special_tokens).__contains__)
        for path in self._paths:
            pieces = files.read_text(path, self._encoding, refuse_nul=True, on_read=self._on_read)
            # A short text gets short blocks, so that some are held out. Its length decides that,
            # not its file's size, which changes with the encoding.
            opening = streams.take(pieces, 2 * _HOLD_OUT_EVERY * _BLOCK_CHARS)
            chars = min(max(len(opening) // (2 * _HOLD_OUT_EVERY), 32), _BLOCK_CHARS)
            segments = streams.segments(seams, chain([opening], pieces), chars, MAX_RUN_CHARS)
            yield from (text for _, text in segments)
