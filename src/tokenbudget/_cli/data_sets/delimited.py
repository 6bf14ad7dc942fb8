"""CSV and TSV, as spreadsheets save them."""

from __future__ import annotations

import csv
import io
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ..._io import files, tables
from .base import DECODER, Complain, Output, Record, Repair, written_like


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def header_in(lines: list[str], columns: list[str]) -> tables.Row | None:
    wanted = {*map(_folded, columns)}
    return tables.find_header(lines, lambda cells: wanted.intersection(map(_folded, cells)))


class Delimited:
    """With `holds_json`, a cell that is a JSON list or object is read as that."""

    def __init__(self, pieces: Iterator[str], columns: list[str], *, holds_json: bool) -> None:
        csv.field_size_limit(files.MAX_LINE_CHARS)
        self._holds_json = holds_json
        self._lines = files.lines(pieces)
        opening = [*islice(self._lines, tables.OPENING_LINES)]
        if (header := header_in(opening, columns)) is None:
            rows = next(tables.opening_rows(opening))[:5]
            names = ", ".join(map(repr, max(rows, key=lambda row: row.width).cells if rows else ()))
            raise ValueError(f"it has no column {columns[0]!r}. Its columns are: {names:.500}")
        self._delimiter = header.delimiter
        self.suffixes: tuple[str, ...] = ("tsv",) if header.delimiter == "\t" else ("csv",)
        self._above = opening[: header.stop_line]
        #: Lines that have been taken from the file, but are yet to be parsed.
        self._ahead = deque(opening[header.stop_line :])
        # A column goes by the name that it was asked for with, in whatever letter case it is.
        asked = {_folded(name): name for name in columns if name not in header.cells}
        self._names = [asked.get(_folded(name), name) for name in header.cells]
        if twice := [name for name in columns if self._names.count(name) > 1]:
            raise ValueError(f"it has two columns named {twice[0]!r}")

    def _rows(self, complain: Complain) -> Iterator[tuple[Record, list[str], str]]:
        """Each record, its cells and its text."""
        read: list[str] = []

        def next_line() -> str:
            read.append(self._ahead.popleft() if self._ahead else next(self._lines, ""))
            return read[-1]

        is_spaced, number = f"{self._delimiter} " in self._above[-1], len(self._above) + 1
        while True:
            number += len([*filter(None, read)])
            read.clear()
            reader = csv.reader(
                iter(next_line, ""),
                delimiter=self._delimiter,
                skipinitialspace=is_spaced,
                strict=True,
            )
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if not self._is_plain_row(read[0]):
                    complain(f"line {number} has a quote that is stray or never closed ({error})")
                    continue
                self._ahead.extendleft(filter(None, read[:0:-1]))
                del read[1:]
                cells = read[0].rstrip("\r\n").split("\t")
            if len(read) > 1 and len(cells) > 1 and all(map(self._is_plain_row, read)):
                complain(
                    f"line {number} has a cell that opens with a quote, so the {len(read)} lines "
                    "from there may be one row or several. Quote that cell, and double its quotes"
                )
            elif any(cells[len(self._names) :]):
                complain(f"line {number} has {len(cells)} cells, under {len(self._names)} names")
            elif any(map(str.strip, cells)):
                cells += [""] * (len(self._names) - len(cells))
                value = dict(zip(self._names, map(self._value_of, cells), strict=False))
                yield Record(number, value), cells, "".join(read)

    def _is_plain_row(self, line: str) -> bool:
        """Many programs write TSV with no quoting, so a quote in it is just a character."""
        return self._delimiter == "\t" and line.count("\t") + 1 == len(self._names)

    def _value_of(self, cell: str) -> Any:
        if self._holds_json and cell.startswith(("[", "{")):
            with suppress(ValueError, RecursionError):
                return DECODER.decode(cell)
        return cell

    def records(self, complain: Complain) -> Iterator[Record]:
        return (record for record, _, _ in self._rows(complain))

    def rewrite(self, out: Output, repair: Repair, complain: Complain) -> None:
        out.write("".join(self._above))
        for record, cells, text in self._rows(complain):
            if (value := repair(record)) is record.value:
                out.write(text)
            elif value is not None:
                row = text.rstrip("\r\n")
                is_unquoted = row == self._delimiter.join(cells)
                for at, name in enumerate(self._names):
                    if (new := value[name]) is not record.value[name]:
                        cells[at] = new if isinstance(new, str) else written_like(cells[at], new)
                out.write(self._joined(cells, is_unquoted) + text[len(row) :])

    def _joined(self, cells: list[str], is_unquoted: bool) -> str:
        if is_unquoted and not {self._delimiter, "\r", "\n"}.intersection("".join(cells)):
            return self._delimiter.join(cells)
        csv.writer(row := io.StringIO(), delimiter=self._delimiter).writerow(cells)
        return row.getvalue().removesuffix("\r\n")
