"""Reads files as people save them, a block at a time."""

from __future__ import annotations

import codecs
import io
import os
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO, Any

from .. import _checks, _log

File = str | os.PathLike[str] | IO[str] | IO[bytes]

BLOCK_BYTES = 1 << 16
GZIP_MAGIC = b"\x1f\x8b"
NEWLINES = (None, "", "\n", "\r", "\r\n")
_BOMS = (  # UTF-32's come first, since one begins with UTF-16's.
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
# Windows shows its five unassigned bytes as the control characters of the same number.
_WINDOWS_1252 = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(128, 256)
}


def check_encoding(encoding: str | None) -> str | None:
    if encoding is not None:
        _checks.string(encoding, "encoding")
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError(f"encoding must name a text encoding, not {encoding!r}.") from None
    return encoding


def sniff(head: bytes) -> tuple[str, int]:
    """The encoding that a file's first bytes declare, else UTF-8, and the size of the BOM."""
    return next(((name, len(bom)) for bom, name in _BOMS if head.startswith(bom)), ("utf-8", 0))


def read_text(
    file: File, encoding: str | None = None, newline: str | None = None, name: str | None = None
) -> Generator[str, None, None]:
    """The text of a path or an open file, in pieces. An open file is left open."""
    with ExitStack() as stack:
        if isinstance(file, (str, os.PathLike)):
            stream: IO[Any] = stack.enter_context(open(file, "rb"))
        elif hasattr(file, "read"):
            stream = file
        else:
            raise _checks.wrong_type("file", "a path or an open file", file)
        name = name or str(getattr(stream, "name", "the file"))
        head = stream.read(BLOCK_BYTES)
        if isinstance(head, str):
            yield from chain([head], iter(lambda: stream.read(BLOCK_BYTES), ""))
            return
        while 0 < len(head) < 4 and (more := stream.read(BLOCK_BYTES)):
            head += more
        read: Callable[[int], bytes] = stream.read
        if head.startswith(GZIP_MAGIC) or (
            name.endswith(".gz") and isinstance(file, (str, os.PathLike))
        ):
            read = _gunzip(head, stream, name)
            head = read(BLOCK_BYTES)
        codec, skip = (encoding, 0) if encoding else sniff(head)
        blocks = chain([head[skip:]], iter(lambda: read(BLOCK_BYTES), b""))
        pieces = decode(blocks, codec, name, offset=skip, lenient=encoding is None)
        yield from pieces if newline is not None else unify_newlines(pieces)


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe can't seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def read(self, size: int = -1) -> bytes:
        return self._head.read(size) or self._rest.read(size)


def _gunzip(head: bytes, rest: IO[bytes], name: str) -> Callable[[int], bytes]:
    import gzip
    import zlib

    archive = gzip.GzipFile(fileobj=_Rewound(head, rest), mode="rb")

    def read(size: int) -> bytes:
        try:
            return archive.read(size)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{name}: broken gzip archive ({error})") from error

    return read


def decode(
    blocks: Iterator[bytes], codec: str, name: str, *, offset: int, lenient: bool
) -> Iterator[str]:
    """If `lenient`, bytes that aren't UTF-8 are read as Windows-1252, with one warning."""
    decoder = codecs.getincrementaldecoder(codec)()
    for block in chain(filter(None, blocks), [b""]):
        state = decoder.getstate()
        offset += len(block)
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            bad = isinstance(error, UnicodeDecodeError)
            at = offset - len(error.object) + error.start if bad else 0  # type: ignore[attr-defined]
            if not lenient or codec != "utf-8":
                raise ValueError(f"{name}: not valid {codec} at byte offset {at}") from error
            _log.warn(
                "%s: not UTF-8 at byte offset %d, so such bytes are read as Windows-1252. "
                "Name another with --encoding (in Python, encoding=).",
                name,
                at,
            )
            decoder.setstate(state)
            decoder.errors = "surrogateescape"
            text = decoder.decode(block, final=not block)
        if decoder.errors != "strict":
            text = re.sub("[\udc80-\udcff]", lambda found: _WINDOWS_1252[ord(found[0])], text)
        yield text


def unify_newlines(pieces: Iterator[str]) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    yield from map(newlines.decode, pieces)
    yield newlines.decode("", final=True)
