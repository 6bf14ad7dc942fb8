"""Reads files as people save them, a block at a time."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, NamedTuple

from .._errors import BinaryFileError, InputTooLargeError
from .._support import checks
from . import signatures
from .decoding import ENCODING_ADVICE, Decoding
from .signatures import ARCHIVE_SUFFIXES

File = str | os.PathLike[str] | IO[str] | IO[bytes]

BLOCK_BYTES = 1 << 16
MAX_LINE_CHARS = 100_000_000
EXTRACT_ADVICE = "extract its text first, with --extract (in Python, extract=True)"

_ADVICE = dict.fromkeys((signatures.PDF, signatures.ZIP, signatures.OLE), f"; {EXTRACT_ADVICE}")
_ADVICE[signatures.PARQUET] = "; name it as a file, with --field or --requests"
_UNIT_BYTES = {"utf-8": 1, "utf-16-le": 2, "utf-16-be": 2, "utf-32-le": 4, "utf-32-be": 4}


class _Stream(io.RawIOBase):
    """Bytes whose `head` was read ahead, since a pipe can't be rewound. It closes nothing."""

    def __init__(self, read: Callable[[int], bytes], head: bytes = b"", offset: int = 0) -> None:
        while len(head) < signatures.HEAD_BYTES and (more := read(BLOCK_BYTES)):
            head += more
        self.head = head
        self._read = read
        self._offset = offset
        self.position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._offset + self.position

    def readinto(self, buffer: Any) -> int:
        size = len(buffer)
        data = self.head[self.position : self.position + size] or self._read(size)
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


class Opened(NamedTuple):
    """A file's bytes, decompressed."""

    name: str
    stream: _Stream
    #: The file itself, if it is not compressed and can be read again from its start.
    seekable: IO[bytes] | None

    def text(self, decoding: Decoding, *, is_named: bool = True) -> Iterator[str]:
        """A binary file is refused, unless the user named both it and its encoding."""
        codec, bom = decoding.codec_for(self.stream.head)
        if not (is_named and decoding.encoding):
            _refuse_binary(self.stream.head, codec, self.name)
        self.stream.position = len(bom)
        yield from decoding.pieces(self.stream, codec, self.name)


@contextmanager
def opened(
    file: File, name: str | None = None, on_read: Callable[[int], None] | None = None
) -> Iterator[Opened]:
    """A path or an open binary file, which is left open. `on_read` is given each read's size."""
    with ExitStack() as stack:
        if isinstance(file, (str, os.PathLike)):
            name, file = name or os.fsdecode(file), stack.enter_context(open(file, "rb"))
        if not hasattr(file, "read"):
            raise checks.wrong_type("file", "a path or an open file", file)
        source: Any = file

        def read(size: int) -> bytes:
            block: bytes = source.read(size)
            if on_read and block:
                on_read(len(block))
            return block

        stream = _Stream(read)
        archive = signatures.archive_kind(stream.head) or "gzip" * (name or "").endswith(".gz")
        name = name or str(getattr(file, "name", "the file"))
        if archive:
            yield Opened(name, _decompressed(stream, archive, name, stack), None)
        else:
            can_seek = hasattr(source, "seekable") and source.seekable()
            yield Opened(
                name, stream, source if can_seek and source.tell() == len(stream.head) else None
            )


def _decompressed(stream: _Stream, kind: str, name: str, stack: ExitStack) -> _Stream:
    from xopen import xopen

    # With threads, xopen would start other programs.
    archive = xopen(io.BufferedReader(stream), "rb", threads=0, format=ARCHIVE_SUFFIXES[kind])
    stack.callback(archive.close)

    def read(size: int) -> bytes:
        try:
            return archive.read(size)
        except Exception as error:  # Each codec has errors of its own.
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise ValueError(f"{name}: broken {kind} archive ({error})") from error

    return _Stream(read)


def _refuse_binary(head: bytes, codec: str, name: str) -> None:
    if kind := signatures.binary_kind(head):
        raise BinaryFileError(f"{name}: binary file ({kind}){_ADVICE.get(kind, '')}")
    if b"\0" in head and "\0" in head.decode(codec, "ignore"):
        raise BinaryFileError(
            f"{name}: binary file (a NUL at byte offset {head.index(0)}); "
            f"if it is text, such as UTF-16 with no BOM, {ENCODING_ADVICE}"
        )


def read_end(file: Opened, decoding: Decoding, size: int) -> str | None:
    """The text of a file's last `size` bytes, or `None` if only reading from the start will do."""
    codec, raw = decoding.codec_for(file.stream.head)[0], file.seekable
    if raw is None or codec not in _UNIT_BYTES:
        return None
    position = raw.tell()
    try:
        if (start := raw.seek(0, os.SEEK_END) - size) <= position:
            return None
        raw.seek(start := start - start % _UNIT_BYTES[codec])
        # The first bytes may be the end of a character.
        first = raw.read(8)
        steps = range(0, 4, _UNIT_BYTES[codec])
        whole = (n for n in steps if first[n : n + 4].decode(codec, "replace")[:1] != "\ufffd")
        raw.seek(start := start + next(whole, 0))
        return "".join(decoding.pieces(_Stream(raw.read, offset=start), codec, file.name))
    finally:
        raw.seek(position)


def joined(pieces: Iterable[str], max_chars: int, what: str) -> str:
    """The pieces as one text, refused as soon as they pass the limit."""
    held, chars = [], 0
    for piece in pieces:
        held.append(piece)
        chars += len(piece)
        if chars > max_chars:
            raise InputTooLargeError(f"{what} is over the limit of {max_chars:,} characters")
    return "".join(held)


def lines(pieces: Iterable[str]) -> Iterator[str]:
    """Lines with their ends: LF, CRLF or CR. U+2028 and the like end none, as JSON may hold
    them."""
    held: list[str] = []
    number, chars = 1, 0
    for piece in pieces:
        held.append(piece)
        if (chars := chars + len(piece.partition("\n")[0])) > MAX_LINE_CHARS:
            raise InputTooLargeError(
                f"line {number} is over the limit of {MAX_LINE_CHARS:,} characters"
            )
        if "\n" in piece or "\r" in piece:
            # The last line is held back, since it may go on, or its CR may be half of a CRLF.
            *whole, last = io.StringIO("".join(held), newline="")
            yield from whole
            held, number, chars = [last], number + len(whole), len(last)
    yield from io.StringIO("".join(held), newline="")
