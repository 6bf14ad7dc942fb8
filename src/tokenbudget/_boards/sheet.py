"""The leaderboard's CSV, read however a spreadsheet saved it and written in one plain form."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import dataclass, field

from .._io import files
from .._support.escaping import cell

COLUMNS = ("Model ID", "Token Count", "Vocab Size", "Tokens/Word", "Chars/Token", "Timestamp")
MAX_BYTES = 10_000_000

_GROUPED = r"(\d{1,3}(?:[,. '’]\d{3})+)(?:[.,]0{1,2})?"
_DECIMAL = r"\d*\.?\d+(?:[eE][+-]?\d\d?)?"


@dataclass
class Board:
    """Rows are in the order of `header`: `COLUMNS`, then any that a person added."""

    header: list[str] = field(default_factory=lambda: [*COLUMNS])
    rows: list[list[str]] = field(default_factory=list)
    #: What a person wrote above the header.
    titles: list[list[str]] = field(default_factory=list)

    def put(self, row: list[str]) -> None:
        """Add or replace a tokenizer's row, keeping any notes beside it."""
        old = next((other for other in self.rows if other[0] == row[0]), [""] * len(self.header))
        self.rows = [other for other in self.rows if other[0] != row[0]] + [row + old[len(row) :]]
        self.rows.sort(key=lambda each: (int(each[1]), each[0]))

    def dump(self) -> bytes:
        out = io.StringIO()
        table = [*self.titles, self.header, *self.rows]
        csv.writer(out, lineterminator="\n").writerows(map(cell, row) for row in table)
        # Excel reads a file with no BOM in the system's code page.
        return out.getvalue().encode("ascii" if out.getvalue().isascii() else "utf-8-sig")


def parse(data: bytes, name: str) -> Board:
    if len(data) > MAX_BYTES:
        raise ValueError(f"{name} is over the 10 MB limit for a leaderboard.")
    pieces = files.read_text(io.BytesIO(data), name=name, refuse_nul=True)
    text = files.joined(pieces, MAX_BYTES, f"{name}, unpacked,")
    if not text.strip():
        return Board()
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            table = [(reader.line_num, [*map(_uncell, row)]) for row in reader]
        except csv.Error as error:
            raise ValueError(f"{name}, line {reader.line_num}: {error}") from error
        table = [(line, row) for line, row in table if any(row) and not row[0].startswith("sep=")]
        for at, (_, row) in enumerate(table):
            if {*map(_folded, COLUMNS)} <= {*map(_folded, row)}:
                return _board(name, [title for _, title in table[:at]], row, table[at + 1 :])
    raise ValueError(f"{name} is not a leaderboard: it has no header with {', '.join(COLUMNS)}.")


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
        if not row[0]:
            raise ValueError(f"{where}: the Model ID is empty.")
        for at in range(1, 5):
            row[at] = _number(row[at], f"{where}: {COLUMNS[at]}", whole=at < 3)
        board.rows.append(row)
    return board


def _number(text: str, where: str, *, whole: bool) -> str:
    """In a whole number, a separator before three digits groups thousands. Any other is a point."""
    plain = re.sub(r"\s", " ", text)
    if whole and (grouped := re.fullmatch(_GROUPED, plain)):
        plain = re.sub(r"\D", "", grouped[1])
    plain = plain.replace(",", ".")
    if re.fullmatch(_DECIMAL, plain) and (not whole or float(plain).is_integer()):
        return str(int(float(plain))) if whole else f"{float(plain):.3f}"
    if not plain and not whole:
        return ""
    raise ValueError(f"{where} is {text!r}, which is not a {'whole ' * whole}number.")


def _uncell(text: str) -> str:
    return text.strip().removeprefix("'")


def _folded(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()
