"""A PDF's text and filled form fields, by PDFium."""

from __future__ import annotations

import ctypes
import logging
import re
import threading
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any

import pypdfium2
from pypdfium2 import raw

from .._support.lazy import cached_property
from ._limits import UnreadableError
from ._spelling_out import shifted

# PDFium must never be in two threads at once, even for different files.
_lock = threading.RLock()
_WRONG_PASSWORD = 4
_DAMAGED = "[This page is damaged, and can't be read]"
# Their advice on XFA, and on each flaw that they work around, would go to standard error.
for _library in ("pypdfium2", "pypdf"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
# PDFium puts U+FFFE in place of a hyphen and a line break within a word.
_BROKEN_WORD = re.compile(r"\b(\w+)\ufffe(?=(\w+))")
_COMPOUND = re.compile(r"\b\w+-(?=(\w+))")
_MAY_BE_A_POWER = re.compile(r"\d+[-−+]?\d+\b")
# As a share of a digit's height. A superscript is raised by about half of it.
_LEAST_RISE = 0.25


class _Pdf:
    def __init__(self, file: IO[bytes]) -> None:
        with _lock:
            try:
                self._document = pypdfium2.PdfDocument(file)
            except pypdfium2.PdfiumError as error:
                if getattr(error, "err_code", None) == _WRONG_PASSWORD:
                    raise UnreadableError("the PDF is encrypted, and needs a password") from error
                raise
            self.size = len(self._document)
            if self._document.get_formtype() == raw.FORMTYPE_XFA_FULL and self.size == 1:
                self.close()  # Its one page only says to use another program.
                raise UnreadableError("it is an XFA form. Print it to a PDF from Adobe's reader")
            self._document.init_forms()
        self._file = file
        self._pages: list[str] = []

    def text(self, index: int) -> str:
        """A word that is broken over two lines keeps its hyphen if it has one elsewhere."""

        def mended(found: re.Match[str]) -> str:
            return found[1] + "-" * (f"{found[1]}-{found[2]}".lower() in self._compounds)

        text = self._pages[index] if self._pages else self._read(index)
        return _BROKEN_WORD.sub(mended, text) if "\ufffe" in text else text

    @cached_property
    def _compounds(self) -> set[str]:
        self._pages = [*map(self._read, range(self.size))]
        found = (each for page in self._pages for each in _COMPOUND.finditer(page))
        return {(each[0] + each[1]).lower() for each in found}

    def _read(self, index: int) -> str:
        with _lock, closing(self._document[index]) as page, closing(page.get_textpage()) as words:
            fields = dict.fromkeys(self._fields(page)) if self._document.formenv else ()
            text = _with_powers(words)
            if not (text or raw.FPDFPage_CountObjects(page)) and self._is_damaged(index):
                text = _DAMAGED
            return re.sub(r"\r\n?|\f", "\n", "\n".join([text, *fields]))

    @cached_property
    def _second_reader(self) -> Any:
        from pypdf import PdfReader

        return PdfReader(self._file)

    def _is_damaged(self, index: int) -> bool:
        """To PDFium, a page whose drawing can't be decoded is the same as a blank one."""
        from pypdf.generic import ArrayObject, StreamObject

        try:
            page = self._second_reader.pages[index]
            contents = page.get("/Contents", ArrayObject()).get_object()
            for stream in contents if isinstance(contents, list) else [contents]:
                stream = stream.get_object()
                if stream.get("/Filter") in ("/FlateDecode", ["/FlateDecode"]) and (
                    packed := StreamObject.get_data(stream)
                ):
                    zlib.decompress(packed)
                if re.search(
                    rb"[^\s -~]|\bT[jJ]\b", re.sub(rb"\(\s*\)\s*Tj", b"", stream.get_data())
                ):
                    return True
        except Exception:  # A damaged PDF can raise anything.
            return True
        return False

    def _fields(self, page: Any) -> Iterator[str]:
        for at in range(raw.FPDFPage_GetAnnotCount(page)):
            field = raw.FPDFPage_GetAnnot(page, at)
            label = self._string(raw.FPDFAnnot_GetFormFieldAlternateName, field)
            name = label or self._string(raw.FPDFAnnot_GetFormFieldName, field)
            value = self._string(raw.FPDFAnnot_GetFormFieldValue, field)
            value = self._chosen(field) or value
            raw.FPDFPage_CloseAnnot(field)
            if value:
                yield f"{name}: {value}"

    def _chosen(self, field: Any) -> str:
        """A list's value is a code for export, and its label is what the form shows."""
        form = self._document.formenv
        options = range(raw.FPDFAnnot_GetOptionCount(form, field))
        chosen = (at for at in options if raw.FPDFAnnot_IsOptionSelected(form, field, at))
        return ", ".join(self._string(raw.FPDFAnnot_GetOptionLabel, field, at) for at in chosen)

    def _string(self, get: Any, *about: Any) -> str:
        """PDFium first says how many bytes it needs."""
        buffer = (ctypes.c_ushort * (get(self._document.formenv, *about, None, 0) // 2 + 1))()
        get(self._document.formenv, *about, buffer, ctypes.sizeof(buffer))
        return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")

    def close(self) -> None:
        with _lock:
            self._document.close()


def _with_powers(words: Any) -> str:
    """A page's text. PDFium gives 10⁶ as 106, but knows that the 6 stands higher."""
    x, y = ctypes.c_double(), ctypes.c_double()

    def index_of(position: int) -> int:
        """PDFium counts in UTF-16, and has characters that the text leaves out."""
        units = position + bisect_left(astral, position)
        return int(raw.FPDFText_GetCharIndexFromTextIndex(words, units))

    def baseline(position: int) -> float:
        raw.FPDFText_GetCharOrigin(words, index_of(position), x, y)
        return y.value

    def spelled(number: re.Match[str]) -> str:
        start, end = number.span()
        if (high := baseline(end - 1)) <= (low := baseline(start)):
            return number[0]
        _, bottom, _, top = words.get_charbox(index_of(start))
        is_rotated = raw.FPDFText_GetCharAngle(words, index_of(start)) > 0.01
        if is_rotated or high - low < _LEAST_RISE * (top - bottom):
            return number[0]
        base = next(at for at in range(start, end) if baseline(at) > (low + high) / 2) - start
        return number[0][:base] + shifted(number[0][base:], is_raised=True)

    text = words.get_text_range()
    astral = [found.start() for found in re.finditer("[\U00010000-\U0010ffff]", text)]
    return _MAY_BE_A_POWER.sub(spelled, text)


def pages(file: IO[bytes]) -> Iterator[str]:
    """Each after a form feed, but the first."""
    held, has_text = "", False
    with closing(_Pdf(file)) as pdf:
        for index in range(pdf.size):
            held += "\n\f" * bool(index) + pdf.text(index)
            if has_text := has_text or bool(held.strip()):
                yield held
                held = ""
    if not has_text:
        raise UnreadableError("the PDF has no text, so it is probably scanned, and needs OCR")
