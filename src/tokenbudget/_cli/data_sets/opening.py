"""Tells which kind of data set a file is."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice

from ..._errors import BinaryFileError
from ..._io import signatures
from ..._io.files import EXTRACT_ADVICE, lines
from ..._io.signatures import suffix_of
from ..._io.tables import OPENING_LINES
from ..._text.streams import take
from .base import DataSet
from .json_records import JsonDocument, JsonLines

# In JSON Lines, the first line may be an array too, but then it is whole, and another follows.
_DOCUMENT = re.compile(r"\s*(?:\[\s*[{\n]|\{(?:[ \t]*|.*[\[{])\r?\n\s)")
_ARRAY_LINES = re.compile(r"\s*\[.*\]\r?\n\s*[\[{]")


def open_data_set(
    path: str,
    pieces: Iterator[str],
    columns: list[str],
    advance: Callable[[int], None],
    *,
    holds_json: bool = False,
) -> DataSet:
    """`pieces` is its text, which is never asked for if it is Parquet."""
    if is_parquet(path):
        from .parquet import Parquet

        return Parquet(path, columns, advance)
    try:
        opening = take(pieces, 20_000)
    except BinaryFileError as error:
        advice = "it is no data set, so save its rows as CSV"
        raise BinaryFileError(str(error).replace(EXTRACT_ADVICE, advice)) from None
    pieces = chain([opening], pieces)
    is_table = suffix_of(path) in ("csv", "tsv") and opening.strip()
    if is_table or not opening.lstrip().startswith(("{", "[")):
        from .delimited import Delimited, header_in

        if is_table or header_in([*islice(lines([opening]), OPENING_LINES)], columns):
            return Delimited(pieces, columns, holds_json=holds_json)
    is_document = _DOCUMENT.match(opening) and not _ARRAY_LINES.match(opening)
    return JsonDocument(pieces) if is_document else JsonLines(pieces)


def is_parquet(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return signatures.binary_kind(file.read(16)) == signatures.PARQUET
