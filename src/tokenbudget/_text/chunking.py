"""Divides a text into chunks that each fit a budget."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .._engines.tokens import Ruler
from .._errors import BudgetError
from . import boundaries, counting, graphemes
from .boundaries import Boundary
from .meter import Meter
from .truncating import retreat

_BUFFER_CHARS = 1 << 20


class Chunk(NamedTuple):
    """A slice of a text: `text[start:end]`, which counts `tokens` on its own."""

    text: str
    start: int
    end: int
    tokens: int


class Chunker:
    """Each chunk is tokenized as the separate text that it will be, so long runs stay linear."""

    def __init__(self, meter: Meter, max_tokens: int, overlap: int, boundary: Boundary) -> None:
        self._meter = meter
        self._limit = meter.room(max_tokens)
        self._overlap = min(overlap, self._limit - 1)
        self._kinds = boundaries.from_coarsest(boundary)
        if boundary == "sentence":
            # Code and tables have no sentences, and a line's end is the best of their word ends.
            self._kinds = ("sentence", "line", "word")

    def chunks(self, text: str, covered: int = 0) -> Iterator[Chunk]:
        """Chunks of a text whose first `covered` characters are overlap from an earlier chunk."""
        start, chars = 0, self._limit // 2
        while covered < len(text):
            piece, tokens = self._read(text, start, chars)
            end, size = self._end(piece, tokens, covered - start)
            if start + end > covered:
                chunk = piece[:end]
                yield Chunk(chunk, start, start + end, size + self._meter.overhead)
                covered = start + end
                start += self._overlap_start(chunk, tokens, size)
                chars = end * 11 // 10
            elif start < covered:
                start = covered  # The overlap leaves no room for the next grapheme.
            else:
                covered = graphemes.around(text, start + 1)[1]
                yield from self._split_grapheme(text, start, covered)
                start = covered

    def stream_chunks(self, pieces: Iterable[str]) -> Iterator[Chunk]:
        """Chunks of a text that arrives in pieces, holding about a megabyte of it at a time."""
        text, offset, covered, wanted = "", 0, 0, _BUFFER_CHARS
        for piece in pieces:
            text += piece
            if len(text) < wanted:
                continue
            found = list(self.chunks(text, covered))
            # The last chunks may have been shaped by the buffer's end, so they are made again.
            done = [c for c in found[:-2] if c.end + boundaries.CONTEXT_CHARS < len(text)]
            if done:
                yield from _shifted(done, offset)
                start = found[len(done)].start
                text, offset, covered = text[start:], offset + start, done[-1].end - start
            wanted = max(_BUFFER_CHARS, 2 * len(text))
        yield from _shifted(self.chunks(text, covered), offset)

    def _read(self, text: str, start: int, chars: int) -> tuple[str, Ruler]:
        """A slice with tokens to spare, or the rest of the text."""
        while True:
            piece = text[start : start + chars + boundaries.CONTEXT_CHARS]
            if len(piece) > self._meter.segment_chars:
                for _ in self._meter.spans(piece):
                    pass  # Raises on a run past max_run_chars.
            tokens = self._meter.engine.measure(piece)
            if tokens.size > self._limit + 8 or start + len(piece) == len(text):
                return piece, tokens
            wanted = len(piece) * (self._limit + 8) * 6 // (5 * tokens.size + 1)
            chars = min(max(wanted, len(piece) * 5 // 4), len(piece) * 16)

    def _end(self, piece: str, tokens: Ruler, covered: int) -> tuple[int, int]:
        """Where the chunk that starts `piece` ends, and its count."""
        meter, limit = self._meter, self._limit
        if tokens.size <= limit:
            return len(piece), tokens.size
        full = limit - limit // 10
        high, low = tokens.cut(limit)[0], max(tokens.cut(full)[0], covered + 1)

        def count(end: int) -> int:
            """What lies before a seam counts the same in any chunk, so only the edge is read."""
            seam = meter.engine.seams.last(piece, 1, end - 1)
            if seam is None:
                return meter.engine.count(piece[:end])
            settled = tokens.size - meter.count(meter.segment(piece, seam, len(piece)))
            return settled + meter.count(meter.segment(piece, seam, end))

        for kind in self._kinds:
            for gap in reversed(boundaries.gaps(piece, kind, low, high)):
                for end in reversed(gap):
                    if low <= end <= high and graphemes.around(piece, end)[0] == end:
                        size = count(end)
                        if full <= size <= limit:
                            return end, size
        return retreat(high, limit, lambda end: graphemes.around(piece, end)[0], count)

    def _overlap_start(self, chunk: str, tokens: Ruler, size: int) -> int:
        """Where in a chunk the next one starts: at a boundary, if that keeps half the overlap."""
        overlap = min(self._overlap, size - 1)
        if overlap <= 0:
            return len(chunk)
        count = self._meter.engine.count
        low = max(tokens.cut(min(size - overlap, tokens.size))[0], 1)
        high = tokens.cut(min(size - (overlap + 1) // 2, tokens.size))[1]
        for kind in self._kinds:
            for _, start in boundaries.gaps(chunk, kind, low, high):
                whole = start <= high and graphemes.around(chunk, start)[0] == start
                if whole and 0 < count(chunk[start:]) <= overlap:
                    return start
        depth, _ = retreat(
            max(len(chunk) - low, 0),
            overlap,
            lambda depth: len(chunk) - graphemes.around(chunk, len(chunk) - depth)[1],
            lambda depth: count(chunk[len(chunk) - depth :]),
        )
        return len(chunk) - depth

    def _split_grapheme(self, text: str, start: int, stop: int) -> Iterator[Chunk]:
        """Chunks of one grapheme: itself if it fits, else runs of its code points."""
        meter, grapheme, done = self._meter, text[start:stop], 0
        while done < len(grapheme):
            piece, tokens = self._read(grapheme, done, self._limit)
            end = len(piece) if tokens.size <= self._limit else tokens.cut(self._limit)[0]
            while (size := counting.count(meter, piece[: max(end, 1)])) > self._limit:
                if end <= 1:
                    what = f"the character U+{ord(piece[0]):04X} at index {start + done}"
                    raise BudgetError(size + meter.overhead, self._limit + meter.overhead, what)
                end -= 1
            end = max(end, 1)
            yield Chunk(piece[:end], start + done, start + done + end, size + meter.overhead)
            done += end


def _shifted(chunks: Iterable[Chunk], offset: int) -> Iterator[Chunk]:
    return (c._replace(start=c.start + offset, end=c.end + offset) for c in chunks)
