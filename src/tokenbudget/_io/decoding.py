"""Turns a stream of bytes into text."""

from __future__ import annotations

import codecs
import io
import threading
from collections.abc import Iterator
from typing import Any

from .._support import checks, log

NEWLINES = (None, "", "\n", "\r", "\r\n")
_BOMS = (  # UTF-32's come first, since one begins with UTF-16's.
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_STRAY_BYTES = "tokenbudget.windows-1252"

# An error handler is global and is told nothing of the file, so each read leaves a callback here.
_reading = threading.local()


def _as_windows_1252(error: Any) -> tuple[str, int]:
    """Windows shows its five unassigned bytes as the control characters of the same number."""
    _reading.on_stray_bytes(error)
    stray = error.object[error.start : error.end]
    return "".join(bytes([b]).decode("cp1252", "ignore") or chr(b) for b in stray), error.end


codecs.register_error(_STRAY_BYTES, _as_windows_1252)


def check_encoding(encoding: str | None) -> str | None:
    if encoding is not None:
        checks.string(encoding, "encoding")
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError(f"encoding must name a text encoding, not {encoding!r}.") from None
    return encoding


def declared(head: bytes) -> tuple[str, int]:
    """The encoding that a file's first bytes declare, else UTF-8, and the size of the BOM."""
    return next(((name, len(bom)) for bom, name in _BOMS if head.startswith(bom)), ("utf-8", 0))


def decode(
    stream: Any, codec: str, newline: str | None, *, name: str, lenient: bool, chars: int
) -> Iterator[str]:
    """Pieces of `chars`. If `lenient`, bytes that aren't UTF-8 are Windows-1252, with a warning."""
    warned = False

    def offset(error: UnicodeError) -> int:
        if not isinstance(error, UnicodeDecodeError):
            return 0  # It is about a missing BOM.
        return int(stream.tell()) - len(error.object) + error.start

    def warn(error: UnicodeError) -> None:
        nonlocal warned
        if not warned:
            warned = True
            log.warn(
                "%s: not UTF-8 at byte offset %d, so such bytes are read as Windows-1252. "
                "Name another with --encoding (in Python, encoding=).",
                name,
                offset(error),
            )

    errors = _STRAY_BYTES if lenient and codec == "utf-8" else "strict"
    text = io.TextIOWrapper(stream, codec, errors, newline)
    while True:
        _reading.on_stray_bytes = warn
        try:
            piece = text.read(chars)
        except UnicodeError as error:
            raise ValueError(f"{name}: not valid {codec} at byte offset {offset(error)}") from error
        finally:
            _reading.on_stray_bytes = None
        if not piece:
            return
        yield piece
