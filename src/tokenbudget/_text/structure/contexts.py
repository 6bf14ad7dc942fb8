"""Chunks that each carry what they stand under: their headings, and a table's header."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..._outline.boundaries import CONTEXT_CHARS
from .. import counting
from ..chunking import Chunk
from ..meter import Meter
from .packing import Packer
from .units import Document

# A character can take this many tokens, and a chunk must be able to hold one.
_LEAST_TEXT_TOKENS = 4


class ContextPacker(Packer):
    """Each chunk's limit is what its context leaves."""

    def __init__(
        self, meter: Meter, max_tokens: int, overlap: int, read: Callable[[str], Document]
    ) -> None:
        super().__init__(meter, max_tokens, overlap, read)
        self._whole_limit = self._limit
        self._context = ""

    def chunks(self, text: str, covered: int = 0) -> Iterator[Chunk]:
        for chunk in super().chunks(text, covered):
            if self._context:
                tokens = counting.count(self._meter, self._context + chunk.text)
                if tokens <= self._whole_limit:
                    chunk = chunk._replace(tokens=tokens + self._meter.overhead)
                    chunk.context = self._context
            yield chunk

    def _begin_chunk(self, start: int) -> None:
        lines, count = self._document.context_of(start), self._meter.engine.count
        most = min(self._whole_limit // 2, self._whole_limit - _LEAST_TEXT_TOKENS)
        while lines and counting.count(self._meter, "".join(lines), most) > most:
            del lines[0]
        self._context = context = "".join(lines)
        # Joined to the text, it can take a token more than it does alone.
        opening = self._text[start : start + CONTEXT_CHARS]
        taken = max(count(context), count(context + opening) - count(opening)) if context else 0
        self._limit = max(self._whole_limit - taken, 1)
