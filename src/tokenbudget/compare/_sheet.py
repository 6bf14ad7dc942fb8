"""The leaderboard's CSV, read however a spreadsheet saved it and written in one plain form."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import dataclass, field

from .._errors import BinaryFileError
from .._io import files, tables
from .._io.decoding import Decoding, with_advice
from .._support.escaping import cell

COLUMNS = ("Model ID", "Token Count", "Vocab Size", "Tokens/Word", "Chars/Token", "Timestamp")
#: Columns that a board gains once a row needs them.
UNKNOWN, ESTIMATE, LOSSY = "Unknown Tokens", "Estimate", "Drops Text"
MAX_BYTES = 10_000_000

_GROUPED = r"(\d{1,3}(?:[,. '’]\d{3})+)(?:[.,]0{1,2})?"
_DECIMAL = r"\d*\.?\d+(?:[eE][+-]?\d\d?)?"
_NONE = r"(?i)no?|none|n/a|false|falsch|faux|falso|[-–—]|0*[.,]?0*"
_SUMMARY = r"(?i)((grand |sub)?totals?|sum|average|mean):?"


@dataclass
class Board:
    """Rows are in the order of `header`: `COLUMNS`, then any that a person added."""

    header: list[str] = field(default_factory=lambda: [*COLUMNS])
    rows: list[list[str]] = field(default_factory=list)
    #: What a person wrote above the header, and the totals that they added below the rows.
    titles: list[list[str]] = field(default_factory=list)
    totals: list[list[str]] = field(default_factory=list)

    def put(self, figures: list[str], marks: dict[str, str]) -> None:
        """Add or replace a tokenizer's row, keeping any notes beside it."""
        for column, mark in marks.items():
            if mark and column not in self.header:
                for each in (*self.rows, *self.totals):
                    each.append("")
                self.header.append(column)
        old = [row for row in self.rows if _identity(row[0]) == _identity(figures[0])]
        notes = (dict.fromkeys(filter(None, cells)) for cells in zip(*old, strict=True))
        row = [*map("; ".join, notes)] or [""] * len(self.header)
        row[: len(figures)] = figures
        for column in marks.keys() & set(self.header):
            row[self.header.index(column)] = marks[column]
        self.rows = sorted([*(each for each in self.rows if each not in old), row], key=self.rank)

    def rank(self, row: list[str]) -> tuple[bool, int, str]:
        """Fewest tokens first, and those that lose text last."""
        return self.is_lossy(row), int(row[1]), row[0]

    def is_lossy(self, row: list[str]) -> bool:
        return bool(self.mark(row, UNKNOWN) or self.mark(row, LOSSY))

    def mark(self, row: list[str], column: str) -> str:
        """A cell of an optional column. It is empty if it says no, as a spreadsheet may write."""
        text = row[self.header.index(column)] if column in self.header else ""
        return "" if re.fullmatch(_NONE, text) else text

    def ranking(self) -> list[list[str]]:
        """Each tokenizer's latest row."""
        latest = {_identity(row[0]): row for row in sorted(self.rows, key=lambda row: row[5])}
        return sorted(latest.values(), key=self.rank)

    def dump(self) -> bytes:
        out = io.StringIO()
        table = [*self.titles, self.header, *self.rows, *self.totals]
        csv.writer(out, lineterminator="\n").writerows(map(cell, row) for row in table)
        # Excel reads a file with no BOM in the system's code page.
        return out.getvalue().encode("ascii" if out.getvalue().isascii() else "utf-8-sig")


def _identity(name: str) -> str:
    """Letter case tells two paths apart, but no two models or Hub ids."""
    is_path = name.endswith(".json") or name.startswith((".", "/", "~")) or name.count("/") > 1
    return name if is_path else name.casefold()


def parse(data: bytes, name: str) -> Board:
    if len(data) > MAX_BYTES:
        raise ValueError(f"{name} is over the 10 MB limit for a leaderboard.")
    with files.opened(io.BytesIO(data), name) as file:
        try:
            text = files.joined(file.text(Decoding()), MAX_BYTES, f"{name}, unpacked,")
        except BinaryFileError as error:
            raise ValueError(
                f"{name} is a binary file. If it is a workbook, save it as CSV."
            ) from error
        except ValueError as error:
            raise ValueError(with_advice(error, "save it as CSV UTF-8")) from error
    if not text.strip():
        return Board()
    lines = text.split("\n")[: tables.OPENING_LINES]
    found = tables.find_header(lines, lambda row: {*map(_folded, COLUMNS)} <= {*map(_folded, row)})
    if found is None:
        raise ValueError(
            f"{name} is not a leaderboard: it has no header with {', '.join(COLUMNS)}."
        )
    reader = csv.reader(io.StringIO(text), delimiter=found.delimiter, skipinitialspace=True)
    try:
        table = [(reader.line_num, [*map(_uncell, row)]) for row in reader]
    except csv.Error as error:
        raise ValueError(f"{name}, line {reader.line_num}: {error}") from error
    table = [(line, row) for line, row in table if any(row) and not row[0].startswith("sep=")]
    *titles, header = (row for line, row in table if line <= found.stop_line)
    return _board(name, titles, header, table[len(titles) + 1 :])


def _board(
    name: str, titles: list[list[str]], header: list[str], table: list[tuple[int, list[str]]]
) -> Board:
    width = max(len(row) for row in [header, *(row for _, row in table)])

    def padded(row: list[str]) -> list[str]:
        return row + [""] * (width - len(row))

    order = [[*map(_folded, header)].index(_folded(column)) for column in COLUMNS]
    columns = zip(padded(header), *(padded(row) for _, row in table), strict=True)
    order += [at for at, cells in enumerate(columns) if at not in order and any(cells)]
    board = Board([*COLUMNS, *(padded(header)[at] for at in order[len(COLUMNS) :])], [], titles)
    for line, raw in table:
        row, where = [padded(raw)[at] for at in order], f"{name}, line {line}"
        if re.fullmatch(_SUMMARY, row[0]):
            board.totals.append(row)
            continue
        if not row[0]:
            raise ValueError(f"{where}: the Model ID is empty.")
        for at in range(1, 5):
            if row[at] or at == 1:  # Claude has no vocabulary to give the size of.
                row[at] = _number(row[at], f"{where}: {COLUMNS[at]}", whole=at < 3)
        board.rows.append(row)
    board.rows.sort(key=board.rank)
    return board


def _number(text: str, where: str, *, whole: bool) -> str:
    """In a whole number, a separator before three digits groups thousands. Any other is a point."""
    plain = re.sub(r"\s", " ", text)
    if whole and (grouped := re.fullmatch(_GROUPED, plain)):
        plain = re.sub(r"\D", "", grouped[1])
    plain = plain.replace(",", ".")
    if re.fullmatch(_DECIMAL, plain) and (not whole or float(plain).is_integer()):
        return str(int(float(plain))) if whole else f"{float(plain):.3f}"
    raise ValueError(f"{where} is {text!r}, which is not a {'whole ' * whole}number.")


def _uncell(text: str) -> str:
    return text.strip().removeprefix("'")


def _folded(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()
