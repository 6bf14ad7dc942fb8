"""CSV, TSV or a Markdown table: the header, and then whole rows from both ends."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ..._io.tables import DELIMITERS
from ..._support.spans import Span
from ..record_order import MOST_RECORDS, standing_out
from .detecting import QUOTED_CELL, RULE
from .ranking import BudgetShare, Ranking, line_starts

_RULE = re.compile(RULE, re.MULTILINE)
_DELIMITER = re.compile(f"[{DELIMITERS}]")
# All that a row with no values is made of. Spreadsheets save thousands of those.
_PADDING = DELIMITERS + ' "\r\n'
_EMPTY_ROW = re.compile(f"[{_PADDING}]*")
# A title, or a note to a spreadsheet, may come above the header.
_MOST_TITLES = 3


class TableRanking(Ranking):
    most_share = 0.5
    full_share = 0.9
    flows = False
    counts_earlier_marks = True

    def __init__(self, text: str) -> None:
        super().__init__(text, _row_starts(text))
        rows = range(min(_MOST_TITLES + 2, len(self)))
        ruled = (row for row in rows if _RULE.match(text, *self.unit(row)))
        divided = (
            row for row in rows if _DELIMITER.search(self.shown(*self.unit(row)).rstrip(_PADDING))
        )
        self._header_rows = next(ruled, next(divided, 0)) + 1
        self._header = 0, self.edges[self._header_rows]

    def order(self, share: BudgetShare) -> Iterator[Span]:
        yield self._header
        end = len(self.text.rstrip(_PADDING))
        rows = self.from_both_ends(self._header_rows, self.index_at(max(end - 1, 0)) + 1)
        yield from (row for row in rows if not _EMPTY_ROW.fullmatch(self.text, *row))

    def standing_out(self) -> Iterable[Span]:
        return map(self.whole_units, super().standing_out())

    def _unusual_records(self) -> Iterator[Span]:
        header = self.shown(*self.unit(max(self._header_rows - 1, 0)))
        delimiter = max(DELIMITERS, key=header.count)
        rows = islice(map(self.unit, range(self._header_rows, len(self))), MOST_RECORDS)
        filled = [row for row in rows if not _EMPTY_ROW.fullmatch(self.text, *row)]
        cells = [_cells(self.shown(*row), delimiter) for row in filled]
        return map(filled.__getitem__, standing_out(cells))

    def context(self, position: int) -> Sequence[Span]:
        return [self._header]


def _row_starts(text: str) -> Iterator[int]:
    """A line that starts inside a quoted cell starts no row."""
    cells = map(re.Match.span, QUOTED_CELL.finditer(text))
    opens = closes = 0
    for start in line_starts(text):
        while closes <= start:
            opens, closes = next(cells, (len(text), len(text) + 1))
        if start <= opens:
            yield start


def _cells(row: str, delimiter: str) -> list[str]:
    """They are only compared, so a quoted one is replaced by its hash."""
    if '"' in row:
        row = QUOTED_CELL.sub(lambda cell: str(hash(cell[0])), row)
    return [*map(str.strip, row.split(delimiter))]


def unusual_rows(text: str, table: Span) -> Iterator[Span]:
    """For a table that is a part of a longer text."""
    start, end = table
    rows = TableRanking(text[start:end])._unusual_records()
    return ((start + first, start + last) for first, last in rows)
