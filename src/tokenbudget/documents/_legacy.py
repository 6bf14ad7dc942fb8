"""Office's old formats, where anydoc alone loses powers, text boxes and the ends of slides."""

from __future__ import annotations

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import office_oxide
import xlrd

from ._spelling_out import shifted
from ._symbols import as_shown

# By the `escapement` of a font in a workbook, whether it is raised.
_ESCAPEMENTS = {1: True, 2: False}
_LIST_MARK = re.compile(r"^[\s>]*(?:-|\w{1,4}[.)]) ")


def as_docx(doc: bytes) -> bytes:
    return _saved(doc, "doc", "docx")


def _saved(data: bytes, kind: Any, suffix: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"copy.{suffix}")
        office_oxide.Document.from_bytes(data, kind).save_as(path)
        return path.read_bytes()


def with_powers(xls: bytes) -> bytes:
    """The workbook, or if a cell has a power or a symbol, an XLSX copy that shows them."""
    try:
        book = xlrd.open_workbook(file_contents=xls, formatting_info=True, logfile=io.StringIO())
    except Exception:  # anydoc reads some workbooks that xlrd refuses, and names the others' fault.
        return xls
    if not (cells := [*_respelled_cells(book)]):
        return xls
    copy = office_oxide.EditableDocument.from_bytes(_saved(xls, "xls", "xlsx"), "xlsx")
    for cell in cells:
        copy.set_cell(*cell)
    return copy.to_bytes()


def has_drawings(xls: bytes) -> bool:
    """By the header of the record that describes each picture, chart or text box."""
    return re.search(rb"(?s)\x5d\0..\x15\0\x12\0", xls) is not None


def _respelled_cells(book: Any) -> Iterator[tuple[int, str, str]]:
    for number, sheet in enumerate(book.sheets()):
        for (row, column), runs in sheet.rich_text_runlist_map.items():
            text, shown = sheet.cell_value(row, column), ""
            runs = [(0, book.xf_list[sheet.cell_xf_index(row, column)].font_index), *runs]
            for (start, index), (end, _) in zip(runs, [*runs[1:], (len(text), 0)], strict=True):
                font = book.font_list[index]
                run, is_raised = (
                    as_shown(text[start:end], font.name),
                    _ESCAPEMENTS.get(font.escapement),
                )
                shown += run if is_raised is None else shifted(run, is_raised=is_raised)
            if shown != text:
                yield number, xlrd.cellname(row, column), shown


def in_slides(markdown: str, ppt: bytes) -> str:
    """anydoc's text of a PPT file, which is the fuller one, mended by office-oxide's.

    That knows which slide each line is on, which slides are hidden, and what is raised.
    """
    slides: list[Any] = []
    with suppress(office_oxide.OfficeOxideError):
        slides = office_oxide.Document.from_bytes(ppt, "ppt").to_ir()["sections"]
    if not slides:
        return markdown
    unmatched = ["|".join(map(_letters, map(_plain, _paragraphs(slide)))) for slide in slides]
    pages, at = [""] * len(slides), 0
    for line in markdown.splitlines(keepends=True):
        cells = [*filter(None, map(_letters, re.split(r"\||<br>", _LIST_MARK.sub("", line))))]
        if key := max(cells, key=len, default=""):
            following = (
                later for later in range(at + 1, len(slides)) if unmatched[later].strip("|")
            )
            nearby = (at, *(next(following, at) for _ in range(2)))
            at = next((each for each in nearby if key in unmatched[each]), at)
            unmatched[at] = unmatched[at].replace(key, "", 1)
        pages[at] += line
    shown = (pair for pair in zip(pages, slides, strict=True) if not pair[1].get("hidden"))
    texts = [_respelled(page, slide).strip("\n") for page, slide in shown]
    return "\n\f".join(texts) + "\n"


def _letters(text: str) -> str:
    return re.sub(r"\]\([^)]*\)|[\W_]", "", text)


def _plain(runs: list[Any]) -> str:
    return "".join(run["text"] for run in runs)


def _paragraphs(node: Any) -> Iterator[list[Any]]:
    """The runs of each paragraph, wherever it is in office-oxide's tree."""
    children = (
        [*node.values()] if isinstance(node, dict) else node if isinstance(node, list) else []
    )
    if runs := [each for each in children if isinstance(each, dict) and each.get("type") == "text"]:
        yield runs
    for child in children:
        yield from _paragraphs(child)


def _respelled(page: str, slide: Any) -> str:
    for runs in _paragraphs(slide):
        shown = "".join(map(_as_shown, runs)).strip()
        if shown != (plain := _plain(runs).strip()):
            # Markdown may have put marks for emphasis, and escapes, between any two characters.
            pattern = r"[*\\~]*".join(
                r"\s+" if c == " " else re.escape(c) for c in " ".join(plain.split())
            )
            page = re.sub(
                rf"(?<!\w)\**{pattern}\**(?!\w)", shown.replace("\\", "\\\\"), page, count=1
            )
    return page


def _as_shown(run: dict[str, Any]) -> str:
    text, position = as_shown(run["text"], run.get("font_name") or ""), run.get("vertical_align")
    if position not in ("superscript", "subscript"):
        return text
    return shifted(text, is_raised=position == "superscript")
