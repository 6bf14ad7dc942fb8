"""What the command line and the optional tools need of a tokenizer, beyond its public methods."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ._engines import sources
from ._io import files
from ._outline.boundaries import Boundary
from ._text import excerpts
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
    return excerpts.excerpt(tok._meter, pieces, max_tokens, keep, read_end)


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
    """Whether it can't tell the texts from others with fewer line ends, indents or characters."""
    if vocab_size(tok) is None:
        return False
    ids, inner = tok.encode, [text.strip() for text in texts]
    if ids("a\nb") in (ids("a b"), ids("ab")) and any("\n" in text for text in inner):
        return True
    if ids("a\n    b") == ids("a\n  b") and any(re.search(r"(?m)^[ \t]+\S", t) for t in texts):
        return True
    without = ids("ab"), ids("a b")
    return any(ids(f"a{char}b") in without for char in set().union(*texts) if not char.isspace())
