"""JSON Lines, a JSON array of records, and indented JSON values that are a record each."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ..._io import files
from ..inputs import MAX_JSON_CHARS
from .base import DECODER, Complain, Output, Record, Repair, written_like

_BETWEEN = re.compile(r"\s*([,\]]?)\s*")
_NEXT_LINE = re.compile(r"(\r?\n)([ \t]*)")


class JsonLines:
    suffixes: tuple[str, ...] = ("jsonl", "ndjson", "json")

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces

    def _lines(self, complain: Complain) -> Iterator[tuple[Record, str]]:
        for number, line in enumerate(files.lines(self._pieces), 1):
            try:
                if not line.isspace():
                    yield Record(number, DECODER.decode(line.rstrip("\r\n"))), line
            except json.JSONDecodeError as error:
                complain(f"line {number} is not JSON: {error.msg} (column {error.colno})")
            except RecursionError:
                complain(f"line {number} is nested too deeply")

    def records(self, complain: Complain) -> Iterator[Record]:
        return (record for record, _ in self._lines(complain))

    def rewrite(self, out: Output, repair: Repair, complain: Complain) -> None:
        for record, line in self._lines(complain):
            if (value := repair(record)) is not None:
                text = line.rstrip("\r\n")
                end = line[len(text) :] or "\n"
                out.write((text if value is record.value else written_like(text, value)) + end)


class JsonDocument:
    suffixes: tuple[str, ...] = ("json",)

    def __init__(self, pieces: Iterator[str]) -> None:
        self._text = files.joined(pieces, MAX_JSON_CHARS, "JSON (unlike JSON Lines)")
        self._is_array = self._text.lstrip().startswith("[")
        opening: Any = re.match(r"\s*\[?\s*", self._text)
        self._first = opening.end()

    def _items(self) -> Iterator[tuple[Record, int, int]]:
        """Each record, and where its text is."""
        text, number = self._text, 0
        between: Any = _BETWEEN.match(text, self._first)
        try:
            while between[1] != "]" if self._is_array else between.end() < len(text):
                if bool(number and self._is_array) != bool(between[1]):
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, between.start())
                value, end = DECODER.raw_decode(text, start := between.end())
                yield Record(number := number + 1, value, "record"), start, end
                between = _BETWEEN.match(text, end)
            if between.end() < len(text):
                raise json.JSONDecodeError("Extra data", text, between.end())
        except json.JSONDecodeError as error:
            raise ValueError(
                f"line {error.lineno} is not JSON: {error.msg} (column {error.colno})"
            ) from error
        except RecursionError:
            raise ValueError(f"record {number + 1} is nested too deeply") from None

    def records(self, complain: Complain) -> Iterator[Record]:
        return (record for record, _, _ in self._items())

    def rewrite(self, out: Output, repair: Repair, complain: Complain) -> None:
        text, position, has_written = self._text, self._first, False
        margin = text[:position].rpartition("\n")[2].replace("[", "")
        out.write(text[:position])
        for record, start, end in self._items():
            if (value := repair(record)) is not None:
                item = text[start:end]
                if value is not record.value and (line := _NEXT_LINE.search(item)):
                    item = written_like(item, value, line[2].removeprefix(margin))
                    item = item.replace("\n", line[1] + margin)
                elif value is not record.value:
                    item = written_like(item, value)
                out.write(text[position:start] * has_written + item)
                has_written = True
            position = end
        out.write(text[position:])
