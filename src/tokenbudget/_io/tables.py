"""Finds the header and the delimiter of a CSV or TSV file, as spreadsheets save them."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

DELIMITERS = ",\t;|"
#: A title or a note may come above the header.
OPENING_LINES = 20


class Row(NamedTuple):
    cells: list[str]
    delimiter: str
    #: How many lines there are up to its end. A quoted cell may hold a line break.
    stop_line: int

    @property
    def width(self) -> int:
        return max((at + 1 for at, cell in enumerate(self.cells) if cell), default=0)


def opening_rows(lines: Sequence[str]) -> Iterator[list[Row]]:
    """The rows as each delimiter divides them, with the commonest delimiter first."""
    for delimiter in sorted(DELIMITERS, key=lambda each: -sum(each in line for line in lines)):
        reader, rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), []
        with suppress(csv.Error):
            for cells in reader:
                rows.append(
                    Row([" ".join(cell.split()) for cell in cells], delimiter, reader.line_num)
                )
        yield [row for row in rows if row.width]


def find_header(lines: Sequence[str], has_names: Callable[[list[str]], object]) -> Row | None:
    """The row with the wanted names. A title such as `Reviews,,` is too narrow to be it."""
    for rows in opening_rows(lines):
        usual_width = sorted(row.width for row in rows)[len(rows) // 2] if rows else 0
        named = [row for row in rows if has_names(row.cells)]
        full = (row for row in named if row.width >= usual_width and all(row.cells[1 : row.width]))
        if header := next(full, None):
            return header
        if usual_width > 1 or len(rows) == 1:  # This is the delimiter, so no other need be tried.
            return next((row for row in named if row.width > 1), None)
    return None
