"""Divides a text into chunks that each fit a budget."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal

from .._engines.tokens import Ruler
from .._errors import BudgetError
from .._outline import boundaries, graphemes
from .._outline.boundaries import Boundary, visible_end, whitespace_end
from . import counting
from .chunk import Chunk
from .lookahead import Lookahead, fits
from .meter import Meter
from .truncating import retreat

Format = Literal["auto", "text", "markdown", "code"]
FORMATS: tuple[Format, ...] = ("auto", "text", "markdown", "code")

_BUFFER_CHARS = 1 << 20


# A character takes at most one token for each of its bytes.
_MOST_TOKENS_PER_CHAR = 4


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

    def chunks(self, text: str) -> Iterator[Chunk]:
        return _numbered(self._chunks(text))

    def _chunks(self, text: str, covered: int = 0) -> Iterator[Chunk]:
        """Chunks of a text whose first `covered` characters are overlap from an earlier chunk."""
        start, chars = 0, self._limit // 2
        while covered < len(text):
            self._begin_chunk(start)
            ahead = Lookahead(self._meter, text, start, self._limit, chars)
            end, size = self._end(ahead, covered - start)
            if start + end > covered:
                end, size = end_without_blank_chunk(ahead, covered - start, end, size)
                chunk = ahead.piece[:end]
                yield Chunk(chunk, start, start + end, size + self._meter.overhead)
                covered = start + end
                start += self._overlap_start(chunk, start, ahead.tokens, size)
                chars = ahead.next_chars
            elif start < covered:
                start = self._less_overlap(text, start, covered)
            else:
                covered = graphemes.around(text, start + 1)[1]
                yield from self._split_grapheme(text, start, covered)
                start = covered

    def stream_chunks(self, pieces: Iterable[str]) -> Iterator[Chunk]:
        """Chunks of a text that arrives in pieces, holding about a megabyte of it at a time."""
        return _numbered(self._stream_chunks(pieces))

    def _stream_chunks(self, pieces: Iterable[str]) -> Iterator[Chunk]:
        text, offset, covered, wanted = "", 0, 0, _BUFFER_CHARS
        for piece in pieces:
            text += piece
            if len(text) < wanted:
                continue
            found = list(self._chunks(text, covered))
            # The last chunks may have been shaped by the buffer's end, so they are made again.
            done = [c for c in found[:-2] if c.end + boundaries.CONTEXT_CHARS < len(text)]
            if done:
                yield from _shifted(done, offset)
                start = found[len(done)].start
                text, offset, covered = text[start:], offset + start, done[-1].end - start
            wanted = max(_BUFFER_CHARS, 2 * len(text))
        yield from _shifted(self._chunks(text, covered), offset)

    def _begin_chunk(self, start: int) -> None:
        """Called before each chunk. A subclass may change the limit."""

    def _end(self, ahead: Lookahead, covered: int) -> tuple[int, int]:
        """The chunk's end in the piece, and its count. An end up to `covered` means no room."""
        piece, tokens, limit = ahead.piece, ahead.tokens, self._limit
        if tokens.size <= limit:
            return len(piece), tokens.size
        full = limit - limit // 10
        high = tokens.cut(limit)[0]
        low = max(tokens.cut(full)[0], covered + 1, boundaries.whitespace_end(piece, 0) + 1)
        for kind in self._kinds:
            for gap in reversed(boundaries.gaps(piece, kind, low, high)):
                for end in reversed(gap):
                    if low <= end <= high and graphemes.around(piece, end)[0] == end:
                        size = ahead.count(end)
                        if full <= size <= limit:
                            return end, size
        return retreat(high, limit, lambda end: graphemes.around(piece, end)[0], ahead.count)

    def _less_overlap(self, text: str, start: int, covered: int) -> int:
        """A later start, for when the overlap leaves no room for what is next."""
        return covered

    def _overlap_start(self, chunk: str, offset: int, tokens: Ruler, size: int) -> int:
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
            ahead = Lookahead(meter, grapheme, done, self._limit, self._limit)
            piece, tokens = ahead.piece, ahead.tokens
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


def _numbered(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Sets each chunk's line and page, by counting on from the chunk before it."""
    line, page, last = 1, 1, Chunk("", 0, 0, 0)
    for chunk in chunks:
        passed = last.text[: chunk.start - last.start]
        line += passed.count("\n") + ("\r" in passed and passed.count("\r") - passed.count("\r\n"))
        page += passed.count("\f")
        chunk.line = line
        chunk.page = page + chunk.text.count("\f", 0, boundaries.whitespace_end(chunk.text, 0))
        yield (last := chunk)


def end_without_blank_chunk(ahead: Lookahead, covered: int, end: int, size: int) -> tuple[int, int]:
    r"""The chunk's `end` and `size`, moved if the next would be blank, which embedding APIs reject.

    "It rained\n" in chunks of two tokens would end with "\n". It becomes "It" and " rained\n".
    """
    meter, text, start, limit = ahead.meter, ahead.text, ahead.start, ahead.limit
    if not text[start + end : start + end + 1].isspace() or ahead.piece[:end].isspace():
        return end, size
    run_end = whitespace_end(text, start + end)
    is_last = run_end == len(text)
    # The next chunk has to get this far to hold anything visible.
    reach = run_end if is_last else graphemes.around(text, run_end + 1)[1]
    is_near = (reach - start - end + 1) * _MOST_TOKENS_PER_CHAR <= limit
    if not is_last and (is_near or fits(meter, text, start + end, reach, limit)):
        return end, size
    words_end = visible_end(ahead.piece, 0, end)
    for other in _other_ends(ahead, max(covered, 0), words_end):
        # Whitespace between two visible characters can be shared between two chunks.
        room = limit if is_last or other >= words_end else 2 * limit - 1
        is_whole = graphemes.around(ahead.piece, other)[0] == other
        is_enough = not (is_last and words_end <= other < len(text) - start)
        if is_whole and is_enough and fits(meter, text, start + other, reach, room):
            tokens = ahead.count(other)
            if tokens <= limit and ahead.piece[:other].strip():
                return other, tokens
    return end, size


def _other_ends(ahead: Lookahead, covered: int, words_end: int) -> Iterator[int]:
    """Ends to try: in the whitespace, then before the last word, then inside that word."""
    piece = ahead.piece
    furthest = ahead.tokens.cut(min(ahead.limit, ahead.tokens.size))[0]
    if piece[words_end:furthest].isspace():
        yield furthest
    words = boundaries.gaps(piece[:words_end], "word", covered, words_end)
    last_word = next((gap for gap in reversed(words) if gap[1] < words_end), ())
    last_grapheme = graphemes.around(piece, words_end - 1)[0]
    yield from (end for end in (*last_word, last_grapheme) if end > covered)
