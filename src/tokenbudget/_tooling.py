"""What the command line and the optional tools need of a tokenizer, beyond its public methods."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ._engines import sources
from ._io import files
from ._outline.boundaries import Boundary
from ._text import truncating
from ._text.chunk import Chunk
from ._text.chunking import Format
from ._text.truncating import Keep
from ._tokenizer import TextTokenizer

# Such a text is held whole, and its structure can take thirty times as much.
_MAX_STRUCTURED_CHARS = 100_000_000


def stream_chunker(
    tok: TextTokenizer,
    max_tokens: int,
    overlap: int,
    boundary: Boundary,
    format: Format | None,
    context: bool = False,
) -> Callable[[Iterable[str]], Iterator[Chunk]]:
    """`chunk` for a text that arrives in pieces. The options are checked at once."""
    chunker = tok._chunker(max_tokens, overlap, boundary, format, context)
    if format is None:
        return chunker.stream_chunks
    what = "a text that is chunked by format"
    return lambda pieces: chunker.chunks(files.joined(pieces, _MAX_STRUCTURED_CHARS, what))


def excerpt(
    tok: TextTokenizer,
    pieces: Iterator[str],
    max_tokens: int,
    keep: Keep,
    read_end: Callable[[int], str | None],
) -> str:
    return truncating.excerpt(tok._meter, pieces, max_tokens, keep, read_end)


def vocab_size(tok: TextTokenizer) -> int | None:
    return getattr(tok._meter.engine, "vocab_size", None)


def unknown_tokens(tok: TextTokenizer, texts: Iterable[str]) -> int:
    """How many of the texts' tokens stand for text that the vocabulary can't spell."""
    meter = tok._meter
    unknown = getattr(meter.engine, "unknown_id", None)
    if unknown is None:
        return 0
    segments = (segment for text in texts for segment in meter.segments(text))
    return sum(meter.tokenize(segment).ids.count(unknown) for segment in segments)


def pretrained(tok: TextTokenizer) -> Any:
    return sources.pretrained_of(tok._source)


def drops_text(tok: TextTokenizer, texts: list[str]) -> bool:
    """Whether it can't tell the texts from others with less whitespace, case, accents or signs."""
    if vocab_size(tok) is None:
        return False
    ids, inner = tok.encode, [text.strip() for text in texts]
    if ids("a\n    b") == ids("a\n  b") and any(re.search(r"(?m)^[ \t]+\S", t) for t in texts):
        return True
    chars = (char for char in set().union(*inner) if char in "\n\t" or not char.isspace())
    return any(ids(f"a{char}b") == ids(f"a{plain}b") for char in chars for plain in _plainer(char))


def _plainer(char: str) -> set[str]:
    """What is left of a character once it is dropped, or has lost its case or its accents."""
    letters = unicodedata.normalize("NFD", char)
    bare = "".join(each for each in letters if not unicodedata.combining(each))
    return {"", " ", char.lower(), bare} - {char, letters}
