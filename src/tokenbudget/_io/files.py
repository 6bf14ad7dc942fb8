"""Reads files as people save them, a block at a time."""

from __future__ import annotations

import codecs
import io
import os
import re
from collections.abc import Callable, Generator, Iterator
from itertools import chain
from typing import IO, Any

from .._errors import TokenBudgetError
from .._support import checks, log

File = str | os.PathLike[str] | IO[str] | IO[bytes]
Pieces = Generator[str, None, None]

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


class BinaryFileError(TokenBudgetError, ValueError):
    """The file has a NUL near its start."""


def check_encoding(encoding: str | None) -> str | None:
    if encoding is not None:
        checks.string(encoding, "encoding")
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError(f"encoding must name a text encoding, not {encoding!r}.") from None
    return encoding


def sniff(head: bytes) -> tuple[str, int]:
    """The encoding that a file's first bytes declare, else UTF-8, and the size of the BOM."""
    return next(((name, len(bom)) for bom, name in _BOMS if head.startswith(bom)), ("utf-8", 0))


def read_text(
    file: File,
    encoding: str | None = None,
    newline: str | None = None,
    *,
    name: str | None = None,
    text_only: bool = False,
    on_read: Callable[[int], None] | None = None,
) -> Pieces:
    """The text of a path or an open file, in pieces. An open file is left open.

    `text_only` refuses a binary file. `on_read` hears of the bytes read, before any unzipping.
    """
    if isinstance(file, (str, os.PathLike)):
        with open(file, "rb") as opened:
            yield from read_text(
                opened,
                encoding,
                newline,
                name=os.fsdecode(file),
                text_only=text_only,
                on_read=on_read,
            )
        return
    if not hasattr(file, "read"):
        raise checks.wrong_type("file", "a path or an open file", file)
    blocks = _blocks(file, on_read)
    head = next(blocks, b"")
    if isinstance(head, str):
        yield from chain([head], blocks)
        return
    while len(head) < 4 and (more := next(blocks, b"")):
        head += more
    zipped = head.startswith(GZIP_MAGIC) or (name or "").endswith(".gz")
    name = name or str(getattr(file, "name", "the file"))
    if zipped:
        blocks = _gunzip(chain([head], blocks), name)
        head = next(blocks, b"")
    codec, skip = (encoding, 0) if encoding else sniff(head)
    if text_only and b"\0" in head and "\0" in head[skip:].decode(codec, "ignore"):
        raise BinaryFileError(f"{name}: binary file (if it is UTF-16 with no BOM, use --encoding)")
    pieces = decode(chain([head[skip:]], blocks), codec, name, offset=skip, lenient=not encoding)
    yield from pieces if newline is not None else unify_newlines(pieces)


def _blocks(file: IO[Any], on_read: Callable[[int], None] | None) -> Iterator[Any]:
    while block := file.read(BLOCK_BYTES):
        if on_read:
            on_read(len(block))
        yield block


class _Reader(io.RawIOBase):
    """Blocks as a stream again, for gzip. A pipe can't be rewound to the bytes already seen."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._block = io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        data = self._block.read(size)
        while len(data) < size and (block := next(self._blocks, b"")):
            self._block = io.BytesIO(block)
            data += self._block.read(size - len(data))
        return data


def _gunzip(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=_Reader(blocks), mode="rb") as archive:
            while block := archive.read(BLOCK_BYTES):
                yield block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{name}: broken gzip archive ({error})") from error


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
            at = 0  # A bare UnicodeError is about a missing BOM.
            if isinstance(error, UnicodeDecodeError):
                at = offset - len(error.object) + error.start
            if not lenient or codec != "utf-8":
                raise ValueError(f"{name}: not valid {codec} at byte offset {at}") from error
            log.warn(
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


def lines(pieces: Iterator[str]) -> Iterator[str]:
    """Lines without their ends. Only LF ends one: JSON strings may hold U+2028 and the like."""
    held: list[str] = []
    for piece in pieces:
        *ended, rest = piece.split("\n")
        for line in ended:
            yield "".join([*held, line])
            held = []
        held.append(rest)
    yield "".join(held)
