"""Word, PowerPoint, Excel, OpenDocument, RTF and EPUB files as Markdown, by anydoc."""

from __future__ import annotations

import io
import re
import zipfile

import anydoc

from .._errors import BinaryFileError, InputTooLargeError, summary
from ._limits import MAX_UNPACKED_BYTES, TOO_LARGE, UnreadableError
from ._spelling_out import spelled_out_archive, spelled_out_rtf

# The names of streams, in files that have Office's old container.
_REFUSED_STREAMS = {
    "__substg1.0_": "it is an Outlook message, which can't be read. Save it as text or HTML",
    "EncryptedPackage": "it is encrypted, and needs a password",
}
# anydoc gives a table an empty header unless its first row is marked as one.
_EMPTY_HEADER = re.compile(r"(?m)^\|(?:  \|)+\n(\|(?: --- \|)+\n)(\|.*\n)")


def markdown_of_office(data: bytes) -> str:
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # zipfile unpacks no more than an entry declares.
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputTooLargeError(TOO_LARGE)
            if anydoc.format_from_bytes(data) is None:
                raise BinaryFileError("binary file (a ZIP archive that is no document)")
            return converted(spelled_out_archive(archive) or data)
    if data.startswith(b"{"):
        return converted(spelled_out_rtf(data))
    if anydoc.format_from_bytes(data) is None:
        for stream, why in _REFUSED_STREAMS.items():
            if stream.encode("utf-16-le") in data:
                raise UnreadableError(why)
    return converted(data)


def converted(data: bytes) -> str:
    try:
        # Its other choice for `ocr` would upload a scanned PDF.
        return _EMPTY_HEADER.sub(r"\2\1", anydoc.to_markdown_bytes(data, ocr="reject"))
    except anydoc.EncryptedError as error:
        raise UnreadableError(_REFUSED_STREAMS["EncryptedPackage"]) from error
    except anydoc.ResourceLimitError as error:
        raise InputTooLargeError(
            f"it is too large or too deeply nested ({summary(error)})"
        ) from error
    except anydoc.UnsupportedError as error:
        raise BinaryFileError("binary file (damaged, or no document that can be read)") from error
