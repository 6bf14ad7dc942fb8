"""Turns bytes into text: UTF-8, or what a BOM or the caller says. No encoding is guessed."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._support import checks

ENCODING_ADVICE = "name its encoding with --encoding (in Python, encoding=)"
_ERRORS_ADVICE = ", or pass over stray bytes with --errors replace"
_BOMS = (  # UTF-32's come first, since one begins with UTF-16's.
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_PIECE_CHARS = 1 << 15


@dataclass(frozen=True)
class Decoding:
    """The arguments of `open`, checked."""

    encoding: str | None = None
    errors: str | None = None
    newline: str | None = None

    def __post_init__(self) -> None:
        checks.choice(self.newline, "newline", (None, "", "\n", "\r", "\r\n"))
        try:
            io.TextIOWrapper(
                io.BytesIO(), checks.optional_string(self.encoding, "encoding") or "utf-8"
            )
        except LookupError:
            raise ValueError(
                f"encoding must name a text encoding, not {self.encoding!r}."
            ) from None
        try:
            codecs.lookup_error(checks.optional_string(self.errors, "errors") or "strict")
        except LookupError:
            raise ValueError(
                f'errors must be as in open, such as "replace", not {self.errors!r}.'
            ) from None

    def codec_for(self, head: bytes, default: str = "utf-8") -> tuple[str, bytes]:
        """The encoding of a file that starts so, and the BOM that comes before its text."""
        if self.encoding:
            return self.encoding, b""
        return next(((name, bom) for bom, name in _BOMS if head.startswith(bom)), (default, b""))

    def pieces(self, stream: Any, codec: str, name: str) -> Iterator[str]:
        text = io.TextIOWrapper(stream, codec, self.errors, self.newline)
        try:
            while piece := text.read(_PIECE_CHARS):
                yield piece
        except UnicodeError as error:
            offset = 0  # For the error about a missing BOM.
            if isinstance(error, UnicodeDecodeError):
                offset = stream.tell() - len(error.object) + error.start
            why = f"not valid {codec} at byte offset {offset}; {ENCODING_ADVICE}{_ERRORS_ADVICE}"
            raise ValueError(f"{name}: {why}") from error


def with_advice(error: Exception, advice: str) -> str:
    """The error's message, for a reader who has no `--encoding` to pass."""
    return str(error).replace(_ERRORS_ADVICE, "").replace(ENCODING_ADVICE, advice)
