"""A PDF's text and filled form fields, by PDFium."""

from __future__ import annotations

import ctypes
import re
import threading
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
            self._document.init_forms()
            self.size = len(self._document)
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
            return re.sub(r"\r\n?|\f", "\n", "\n".join([_with_powers(words), *fields]))

    def _fields(self, page: Any) -> Iterator[str]:
        for at in range(raw.FPDFPage_GetAnnotCount(page)):
            field = raw.FPDFPage_GetAnnot(page, at)
            label = self._string(raw.FPDFAnnot_GetFormFieldAlternateName, field)
            name = label or self._string(raw.FPDFAnnot_GetFormFieldName, field)
            value = self._string(raw.FPDFAnnot_GetFormFieldValue, field)
            raw.FPDFPage_CloseAnnot(field)
            if value:
                yield f"{name}: {value}"

    def _string(self, get: Any, field: Any) -> str:
        """PDFium first says how many bytes it needs."""
        buffer = (ctypes.c_ushort * (get(self._document.formenv, field, None, 0) // 2 + 1))()
        get(self._document.formenv, field, buffer, ctypes.sizeof(buffer))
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
