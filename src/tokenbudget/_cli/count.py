"""Count the tokens of files, folders or standard input.

In a folder, hidden, git-ignored and binary files are skipped.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from typing import Any

from .._io.files import BinaryFileError
from .._support.escaping import json_text, visible
from .._text import counting
from .._tokenizer import TextTokenizer
from . import inputs, options, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="default: standard input")
    options.add_tokenizer(parser)
    parser.add_argument(
        "--max",
        type=options.at_least(0),
        metavar="N",
        help="exit with 1 if an input has more tokens",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--field", type=options.utf8, metavar="NAME", help="count this field of JSON Lines"
    )


def run(args: argparse.Namespace) -> int:
    tok = options.tokenizer(args)
    rows: list[dict[str, Any]] = []

    def failed(error: Exception, path: str) -> None:
        terminal.say(message := terminal.describe(error, inputs.display_name(path)))
        rows.append({"file": path, "tokens": None, "error": message})

    found = list(_expand(args.files or [inputs.STDIN], lambda error: failed(error, error.filename)))
    size = inputs.total_bytes([path for path, _ in found])
    several = len(args.files) > 1 or any(map(os.path.isdir, args.files))
    width = len(str(size or 10**6)) if several else 0
    with terminal.Progress("Counting", size) as progress:
        for path, named in found:
            try:
                with inputs.open_text(path, args.encoding, progress) as pieces:
                    tokens = _count(tok, pieces, args.field)
            except terminal.EXPECTED as error:
                if named or not isinstance(error, BinaryFileError):
                    failed(error, path)
                continue
            rows.append({"file": path, "tokens": tokens})
            if not args.json:
                progress.print(f"{tokens:{width}} {visible(path)}" if args.files else str(tokens))
    total = sum(row["tokens"] or 0 for row in rows)
    if args.json:
        print(json_text({"tokenizer": args.tokenizer, "files": rows, "total": total}))
    elif several:
        print(f"{total:{width}} total")
    over = [row for row in rows if args.max is not None and (row["tokens"] or 0) > args.max]
    for row in over:
        terminal.say(
            f"{inputs.display_name(row['file'])}: {row['tokens']} tokens is over --max {args.max}"
        )
    return 2 if any("error" in row for row in rows) else int(bool(over))


def _expand(paths: list[str], on_error: Any) -> Iterator[tuple[str, bool]]:
    """Each file, and whether the user named it."""
    for path in paths:
        if path != inputs.STDIN and os.path.isdir(path):
            from .folders import walk

            yield from ((file, False) for file in walk(path, on_error))
        else:
            yield path, True


def _count(tok: TextTokenizer, pieces: Iterator[str], field: str | None) -> int:
    if field is None:
        return tok.count_stream(pieces)
    batches = counting.batched(inputs.field_values(pieces, field), len, 1 << 22)
    return sum(sum(tok.count_batch(batch)) for batch in batches)
