"""Opens the files that a command is given, or standard input."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .._io import files
from .._io.decoding import Decoding
from ..documents._reading import Extract, pieces_of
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
def opened(path: str, progress: Progress | None = None) -> Iterator[files.Opened]:
    if path == STDIN and sys.stdin is None:
        raise ValueError("standard input is closed")
    source = sys.stdin.buffer if path == STDIN else path
    with files.opened(source, display_name(path), progress.advance if progress else None) as file:
        yield file


def extract_of(args: argparse.Namespace, *, is_named: bool = True) -> Extract:
    """A PDF or Office file that the user named needs no flag. No document is a data set."""
    if getattr(args, "field", None) or getattr(args, "requests", False):
        return None
    return "all" if args.extract else "office" if is_named else None


def text_of(
    file: files.Opened,
    args: argparse.Namespace,
    newline: str | None = None,
    *,
    is_named: bool = True,
) -> Iterator[str]:
    decoding = Decoding(args.encoding, args.errors, newline)
    return pieces_of(file, decoding, extract_of(args, is_named=is_named), is_named=is_named)


def read(
    path: str,
    args: argparse.Namespace,
    max_chars: int = MAX_WHOLE_CHARS,
    newline: str | None = None,
) -> str:
    with opened(path) as file:
        return files.joined(text_of(file, args, newline), max_chars, file.name)
