"""Opens the files that a command is given, or standard input."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO

from .._io import files
from .terminal import Progress

STDIN = "-"
#: Limits for the commands that hold a whole input. Parsed JSON takes ten times its text.
MAX_WHOLE_CHARS = 1_000_000_000
MAX_JSON_CHARS = 250_000_000


def display_name(path: str) -> str:
    return "standard input" if path == STDIN else path


def total_bytes(paths: list[str]) -> int | None:
    return None if STDIN in paths else sum(os.path.getsize(p) for p in paths if os.path.isfile(p))


@contextmanager
def open_bytes(path: str) -> Iterator[IO[bytes]]:
    if path != STDIN:
        with open(path, "rb") as file:
            yield file
    elif sys.stdin is None:
        raise ValueError("standard input is closed")
    else:
        yield sys.stdin.buffer


@contextmanager
def open_text(
    path: str, encoding: str | None, progress: Progress | None = None
) -> Iterator[Iterator[str]]:
    with open_bytes(path) as file, closing(pieces_of(file, path, encoding, progress)) as pieces:
        yield pieces


def pieces_of(
    file: IO[bytes], path: str, encoding: str | None, progress: Progress | None = None
) -> files.Pieces:
    advance = progress.advance if progress else None
    return files.read_text(
        file, encoding, name=display_name(path), refuse_nul=True, on_read=advance
    )


def read(path: str, encoding: str | None, max_chars: int = MAX_WHOLE_CHARS) -> str:
    with open_text(path, encoding) as pieces:
        return files.joined(pieces, max_chars, display_name(path))


def field_values(pieces: Iterator[str], field: str) -> Iterator[str]:
    """One field of each record of JSON Lines. Blank lines are passed over, and null is empty."""
    for number, line in enumerate(files.lines(pieces), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=float)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"line {number} is not JSON: {error.msg} (column {error.colno})"
            ) from error
        except RecursionError:
            raise ValueError(f"line {number} is nested too deeply") from None
        if not isinstance(record, dict) or field not in record:
            raise ValueError(f"line {number} has no field {field!r}")
        if not isinstance(record[field], str | None):
            raise ValueError(f"line {number}: the field {field!r} is not text")
        yield record[field] or ""
