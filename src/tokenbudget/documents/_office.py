"""Word, PowerPoint, Excel, OpenDocument, RTF and EPUB files as Markdown."""

from __future__ import annotations

import io
import re
import zipfile

import anydoc

from .._errors import BinaryFileError, InputTooLargeError
from ._anydoc import converted
from ._limits import ENCRYPTED, MAX_UNPACKED_BYTES, TOO_LARGE, UnreadableError
from ._parts import Placeholders, ReadPart, complete
from ._spelling_out import Archive, spelled_out_rtf
from ._symbols import PRIVATE_SIGNS

# The names of streams, in files that have Office's old container.
_REFUSED_STREAMS = {
    "__substg1.0_": "it is an Outlook message, which can't be read. Save it as text or HTML",
    "EncryptedPackage": ENCRYPTED,
}
_BODIES = re.compile(r"word/document\.xml|ppt/slides/[^/]+\.xml|content\.xml|.*html?")
# Text in another alphabet, read as Western, becomes words of nothing but accented letters.
_MISREAD = re.compile(r"\b[À-ÿ]{5,}\b")
# A paragraph with text, or a picture or object that is really there.
_CONTENT = re.compile(
    rb"<(?:\w+:)?(?:t|p|blip|imagedata|image|img|object|textpath)\b"
    rb"[^>]*(?:>\s*[^<\s]|embed|href|src|:id|string)"
)
_NO_TEXT = "it has only pictures, drawings or hidden text, which aren't read"


def markdown_of_office(data: bytes, read_part: ReadPart) -> str:
    if data.startswith(b"PK"):
        text = _of_archive(data, read_part)
    elif data.startswith(b"{"):
        text = _of_rtf(data)
    else:
        text = _of_old_format(data, read_part)
    return text.translate(PRIVATE_SIGNS) if re.search("[\uf020-\uf0ff]", text) else text


def _of_archive(data: bytes, read_part: ReadPart) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as zipped:
        # zipfile unpacks no more than an entry declares.
        if sum(entry.file_size for entry in zipped.infolist()) > MAX_UNPACKED_BYTES:
            raise InputTooLargeError(TOO_LARGE)
        if anydoc.format_from_bytes(data) is None:
            raise BinaryFileError("binary file (a ZIP archive that is no document)")
        archive, placeholders = Archive(zipped), Placeholders()
        archive.spell_out()
        complete(archive, placeholders, read_part)
        text = placeholders.filled(converted(archive.copy() or data))
        bodies = () if text.strip() else filter(_BODIES.fullmatch, zipped.namelist())
        if any(archive.holds(name, _CONTENT) for name in bodies):
            raise UnreadableError(_NO_TEXT)
    return text


def _of_rtf(data: bytes) -> str:
    plain = re.sub(rb"(?s)\\[\\{}]", b"", data)
    if re.search(rb"\\bin\d", plain):  # Its bytes may look like braces.
        is_whole = plain.rstrip(b"\0\r\n ").endswith(b"}")
    else:
        is_whole = plain.count(b"{") <= plain.count(b"}")
    if not is_whole:
        raise ValueError("it is cut short")
    return converted(spelled_out_rtf(data))


def _of_old_format(data: bytes, read_part: ReadPart) -> str:
    from office_oxide import OfficeOxideError

    from . import _legacy

    kind = anydoc.format_from_bytes(data)
    if kind == "doc":
        try:
            text = _of_archive(_legacy.as_docx(data), read_part)
        except OfficeOxideError:
            return converted(data)  # It reads the file, or names what is wrong with it.
        is_before_unicode = "Table".encode("utf-16-le") not in data  # A newer stream's name.
        if is_before_unicode and _MISREAD.search(text):
            raise UnreadableError("it is a Word 95 file in an unknown alphabet. Save it as DOCX")
        return text
    if kind == "ppt":
        if not (text := converted(data)).strip():
            raise UnreadableError("it has no text, or is from PowerPoint 95. Save it as PPTX")
        return _legacy.in_slides(text, data)
    if kind is None:
        for stream, why in _REFUSED_STREAMS.items():
            if stream.encode("utf-16-le") in data:
                raise UnreadableError(why)
        return converted(data)
    workbook = _legacy.with_powers(data)
    text = converted(data) if workbook is data else _of_archive(workbook, read_part)
    if not text.strip() and _legacy.has_drawings(data):
        raise UnreadableError(_NO_TEXT)
    return text
