"""Has anydoc write a document as Markdown, and says why it can't."""

from __future__ import annotations

import re

import anydoc

from .._errors import BinaryFileError, InputTooLargeError, summary
from ._limits import ENCRYPTED, UnreadableError

# anydoc gives a table an empty header unless its first row is marked as one.
_EMPTY_HEADER = re.compile(r"(?m)^\|(?:  \|)+\n(\|(?: --- \|)+\n)(\|.*\n)")


def converted(data: bytes) -> str:
    try:
        # Its other choice for `ocr` would upload a scanned PDF.
        return _EMPTY_HEADER.sub(r"\2\1", anydoc.to_markdown_bytes(data, ocr="reject"))
    except anydoc.EncryptedError as error:
        raise UnreadableError(ENCRYPTED) from error
    except anydoc.ResourceLimitError as error:
        raise InputTooLargeError(
            f"it is too large or too deeply nested ({summary(error)})"
        ) from error
    except anydoc.UnsupportedError as error:
        raise BinaryFileError("binary file (damaged, or no document that can be read)") from error
