"""Compare what a text costs under several tokenizers.

With no file on a terminal, a standard mixed sample is used. With no -t, a set that works offline.
"""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

from .._support.escaping import cell, json_text, visible
from . import inputs, options, terminal

if TYPE_CHECKING:
    from ..compare import Comparison

_BAR_CELLS = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="their counts are added up")
    parser.add_argument(
        "-t",
        "--tokenizer",
        action="append",
        metavar="NAME",
        help=f"{options.TOKENIZER_HELP}; repeatable",
    )
    options.add_encoding(parser)
    options.add_extract(parser)
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print a JSON list of rows")
    formats.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument(
        "--leaderboard",
        metavar="PATH",
        help="rank the tokenizers on the standard sample in this CSV file or hf://datasets/ path",
    )


def run(args: argparse.Namespace) -> int:
    from dataclasses import asdict

    from ..compare import compare, update_leaderboard

    texts, unread = _read(args)
    if unread and not texts:
        return 2
    rows = update_leaderboard(args.leaderboard, args.tokenizer) if args.leaderboard else None
    if texts or rows is None:
        rows = compare(texts or None, args.tokenizer)
    if args.json:
        print(json_text([asdict(row) for row in rows], indent=2))
    elif args.csv:
        import csv

        table = [[*asdict(rows[0])], *([*asdict(row).values()] for row in rows)]
        safe = (
            [cell(value) if isinstance(value, str) else value for value in row] for row in table
        )
        csv.writer(sys.stdout, lineterminator="\n").writerows(safe)
    else:
        _print_table(rows)
    for row in rows:
        if row.error:
            terminal.say(f"{row.tokenizer}: {row.error}")
    return 2 if unread or any(row.error for row in rows) else 0


def _read(args: argparse.Namespace) -> tuple[list[str], bool]:
    """The texts, and whether any file failed."""
    piped = not args.leaderboard and sys.stdin is not None and not sys.stdin.isatty()
    texts, unread = [], False
    for path in args.files or [inputs.STDIN] * piped:
        try:
            texts.append(inputs.read(path, args))
        except terminal.EXPECTED as error:
            terminal.fail(error, inputs.display_name(path))
            unread = True
    if not args.files and not any(texts) and not unread:
        terminal.say("no input, so this is the standard sample")
        return [], False
    return texts, unread


def _print_table(rows: list[Comparison]) -> None:
    from rich.table import Column, Table

    figures = ("Tokens", "Vocab", "Tok/word", "Chars/tok", "Ratio")
    columns = (Column(name, justify="right", no_wrap=True) for name in figures)
    table = Table(
        Column("Tokenizer", overflow="fold"),
        *columns,
        Column(style="cyan"),
        box=None,
        pad_edge=False,
    )
    most = max(row.tokens or 1 for row in rows)
    for row in rows:
        name = visible(row.tokenizer) + " *" * row.lossy
        if row.tokens is None:
            table.add_row(name, "failed")
            continue
        ratios = (row.tokens_per_word, row.chars_per_token, row.ratio)
        table.add_row(
            name,
            f"{'' if row.exact else '~'}{row.tokens:,}",
            f"{row.vocab_size:,}" if row.vocab_size else "-",
            *("-" if ratio is None else f"{ratio:.2f}" for ratio in ratios),
            "█" * round(_BAR_CELLS * row.tokens / most),
        )
    terminal.console().print(table)
    for row in rows:
        if row.unknown_tokens:
            print(
                f"* {visible(row.tokenizer)} turned some text into {row.unknown_tokens:,} unknown "
                "tokens, so it looks cheaper than it is."
            )
        elif row.lossy:
            name = visible(row.tokenizer)
            print(f"* {name} drops whitespace, case or characters, so it looks cheaper than it is.")
    if not all(row.exact for row in rows):
        print("~ is an estimate: that model's own tokenizer is not published.")
