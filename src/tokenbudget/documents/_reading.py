"""Tells what kind of document a file is, and has that kind's reader read it."""

from __future__ import annotations

import io
import json
import re
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import IO, Any, Literal

from .._errors import BinaryFileError, InputTooLargeError, TokenBudgetError, missing_extra, summary
from .._io import files, signatures
from .._io.decoding import Decoding
from .._io.signatures import suffix_of
from .._support.escaping import fence_for, without_escapes
from ._limits import MAX_HTML_CHARS, MAX_UNPACKED_BYTES, TOO_LARGE, UnreadableError

#: Which documents are read as their text: PDF and Office files, or HTML, mail and notebooks too.
Extract = Literal["office", "all"] | None

_BINARY_KINDS = {signatures.PDF: "pdf", signatures.ZIP: "office", signatures.OLE: "office"}
_SUFFIXES = {"htm": "html", "html": "html", "xhtml": "html", "ipynb": "notebook"}
_SUFFIXES |= dict.fromkeys(("eml", "mht", "mhtml"), "mail")
_OFFICE_SUFFIXES = "pdf doc docx ppt pptx xls xlsx odt odp ods epub rtf".split()
# Only headers, up to one that no other text has.
_MAIL = re.compile(
    rb"(?i)(?:\xef\xbb\xbf)?(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?(?:mime-version|message-id|received):"
)
_HTML = re.compile(rb"(?is)\W{0,9}?(?:<\?xml.{,99}?>\s*)?(?:<!--.*?-->\s*)?<(?:!doctype html|html)")
_NOTEBOOK = re.compile(rb'(?s)\W{0,9}?\{\s*"(?:cells": ?\[|nbformat"|metadata".*"cell_type")')
_CONTROLS = re.compile("[\0-\x08\x0b\r-\x1f\x7f-\x9f\ufffe\uffff]")

_is_in_a_part = ContextVar("tokenbudget_is_in_a_part", default=False)


_INLINE_IMAGE = re.compile(r"data:image/[\w+.-]+;base64,[\w+/=]+")


def read_document(
    file: files.File, *, encoding: str | None = None, errors: str | None = None
) -> str:
    """A path's or an open binary file's text, as Markdown. Any other text file comes back as it is.

    >>> import io
    >>> read_document(io.BytesIO(b"<html><h1>Fares</h1>"))
    '# Fares\\n'

    Args:
        file: A PDF, Office, OpenDocument, RTF, EPUB, HTML, mail or notebook file.
        encoding, errors: As in `open`, for HTML and plain text.
    Returns: The text, with a form feed between pages or slides. Nothing is fetched, sent or run.
    Raises: `ValueError` for a file that is scanned, encrypted, damaged or too large, `OSError` if
        it can't be opened, and `MissingExtraError` without the `documents` extra.
    """
    return "".join(read_pieces(file, Decoding(encoding, errors), "all"))


def read_pieces(
    file: files.File,
    decoding: Decoding,
    extract: Extract,
    on_read: Callable[[int], None] | None = None,
) -> Generator[str, None, None]:
    """The text of a path or an open file, in pieces."""
    source: Any = file
    if hasattr(source, "read") and isinstance(source.read(0), str):
        yield from iter(partial(source.read, files.BLOCK_BYTES), "")
        return
    with files.opened(file, on_read=on_read) as opened:
        yield from pieces_of(opened, decoding, extract)


def kind_of(file: files.Opened, extract: Extract) -> str | None:
    """What it is read as, or `None` for plain text."""
    head = file.stream.head
    kind = (
        "office"
        if head.startswith(b"{\\rtf")
        else _BINARY_KINDS.get(signatures.binary_kind(head) or "")
    )
    suffix = suffix_of(file.name)
    # Wikis and web applications export pages under Office's suffixes.
    if kind or not extract or not (extract == "all" or suffix in _OFFICE_SUFFIXES):
        return extract and kind
    if not head and suffix in _OFFICE_SUFFIXES:
        return "empty"
    head = head.replace(b"\0", b"")  # As UTF-16 has between these letters.
    patterns = {"html": _HTML, "notebook": _NOTEBOOK, "mail": _MAIL}
    by_content = next((kind for kind, pattern in patterns.items() if pattern.match(head)), None)
    return _SUFFIXES.get(suffix, by_content)


def pieces_of(
    file: files.Opened, decoding: Decoding, extract: Extract, *, is_named: bool = True
) -> Iterator[str]:
    if (kind := kind_of(file, extract)) is None:
        yield from file.text(decoding, is_named=is_named)
        return
    try:
        yield from map(partial(_CONTROLS.sub, ""), _read(kind, file, decoding))
    except ImportError as error:
        raise missing_extra("documents", f"Reading {file.name}") from error
    except (BinaryFileError, InputTooLargeError, UnreadableError) as error:
        message = f"{file.name}: {str(error).removeprefix(f'{file.name}: ')}"
        raise (type(error) if isinstance(error, TokenBudgetError) else ValueError)(
            message
        ) from error
    except Exception as error:  # Each library has errors of its own.
        if isinstance(error, MemoryError) or str(error).startswith(f"{file.name}: "):
            raise
        raise ValueError(f"{file.name}: the file is damaged ({summary(error)})") from error


def _read(kind: str, file: files.Opened, decoding: Decoding) -> Iterator[str]:
    if kind == "empty":
        raise ValueError("it is empty")
    if kind == "mail":
        from ._mail import markdown_of_mail

        with _seekable(file) as whole:
            yield markdown_of_mail(whole.read())
    elif kind == "notebook":
        yield from cells(files.joined(file.text(decoding), MAX_UNPACKED_BYTES, "it"))
    elif kind == "html":
        from ._html import labelled_encoding, markdown_of_html

        codec, bom = decoding.codec_for(file.stream.head, labelled_encoding(file.stream.head))
        file.stream.position = len(bom)
        page = decoding.pieces(file.stream, codec, file.name)
        yield markdown_of_html(files.joined(page, MAX_HTML_CHARS, "it"))
    elif kind == "office":
        from ._office import markdown_of_office

        with _seekable(file) as whole:
            yield markdown_of_office(whole.read(), _read_part)
    else:
        from ._pdf import pages

        with _seekable(file) as whole:
            yield from pages(whole)


def _read_part(name: str, data: bytes) -> str:
    """A file that is embedded in a document. One more inside that could multiply without end."""
    if _is_in_a_part.get():
        raise UnreadableError("it has embedded files inside an embedded file")
    part: Any = io.BytesIO(data)
    part.name, token = name, _is_in_a_part.set(True)
    try:
        return read_document(part)
    finally:
        _is_in_a_part.reset(token)


@contextmanager
def _seekable(file: files.Opened) -> Iterator[IO[bytes]]:
    """A pipe or an archive is first copied to disk."""
    if file.seekable:
        file.seekable.seek(0)
        yield file.seekable
        return
    with tempfile.TemporaryFile() as copy:
        while block := file.stream.read(1 << 20):
            if copy.tell() + len(block) > MAX_UNPACKED_BYTES:
                raise InputTooLargeError(TOO_LARGE)
            copy.write(block)
        copy.seek(0)
        yield copy


def cells(text: str) -> Iterator[str]:
    notebook = json.loads(text)
    language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] != "code":
            yield _INLINE_IMAGE.sub("image", source).rstrip() + "\n\n"
            continue
        yield _fenced(source, language)
        yield from map(_output, cell.get("outputs", ()))


def _output(output: dict[str, Any]) -> str:
    data = output.get("data", {})
    if any(kind.startswith("image/") for kind in data):
        return "[Image]\n\n"
    text = output.get("text") or data.get("text/markdown") or data.get("text/plain")
    return _fenced("".join(text) if text else "\n".join(output.get("traceback", ())), "output")


def _fenced(text: str, language: str) -> str:
    fence = fence_for(text)
    text = without_escapes(text).rstrip()
    return f"{fence}{language}\n{text}\n{fence}\n\n" if text else ""
