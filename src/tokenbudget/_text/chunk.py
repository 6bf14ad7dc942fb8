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
    """A slice of a text: `text[start:end]`, which counts `tokens` on its own."""

    #: The Markdown headings above its start, its own opening ones included. It is not a field.
    headings: tuple[str, ...] = ()
    #: With `context=True`, what to put before `text`. `tokens` then counts both.
    context: str = ""
    #: The line that it starts on, and the page of its first words, by form feeds. Both are from 1.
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
