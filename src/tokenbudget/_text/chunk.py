"""The record that `chunk` gives."""

from typing import Any, NamedTuple

from .._public import public


class _ChunkFields(NamedTuple):
    text: str
    start: int
    end: int
    tokens: int


@public()
class Chunk(_ChunkFields):
    """A slice of a text: `text[start:end]`, which counts `tokens` on its own.

    >>> next(tok.chunk("It rained. We left.", 4))
    Chunk(text='It rained.', start=0, end=10, tokens=4)

    Attributes:
        line, page, last_page: Where it lies, counted from 1. Form feeds divide the pages.
        headings: The Markdown headings above its start, its own opening ones included.
        context: With `context=True`, what to put before `text`. `tokens` then counts both.
    """

    headings: tuple[str, ...] = ()
    context: str = ""
    line: int = 1
    page: int = 1

    @property
    def last_page(self) -> int:
        """The page of its last words."""
        return self.page + self.text.strip().count("\f")

    def _replace(self, /, **changes: Any) -> "Chunk":
        chunk = super()._replace(**changes)
        vars(chunk).update(vars(self))
        return chunk

    __replace__ = _replace  # type: ignore[assignment, misc, unused-ignore]
