"""Count the tokens of files, folders or standard input.

In a folder, hidden, git-ignored and binary files are skipped. --extract reads its documents.
"""

from __future__ import annotations

import argparse
import math
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import accumulate
from typing import IO, Any

from .._loading import DEFAULT
from .._support.escaping import json_text, visible
from . import inputs, options, record_sizes, terminal
from .data_sets.base import Complain, Record
from .data_sets.fields import columns_of
from .data_sets.opening import open_data_set
from .input_files import InputFiles

_BARS = 10
_BAR_CELLS = 40


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_files(parser)
    options.add_tokenizer(parser)
    parser.add_argument(
        "--max",
        type=options.at_least(0),
        metavar="N",
        help="exit with 1 if an input, or with --stats a record, has more tokens",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    kinds = parser.add_mutually_exclusive_group()
    options.add_fields(kinds, "count")
    kinds.add_argument(
        "--requests",
        action="store_true",
        help="count each record as a chat request, for its own model unless -t is given",
    )
    parser.add_argument("--stats", action="store_true", help="describe the records' sizes")
    parser.set_defaults(tokenizer=None)


def run(args: argparse.Namespace) -> int:
    if args.stats and not (args.field or args.requests):
        raise ValueError("--stats describes records, so it needs --field or --requests")
    if args.tokenizer is None and not args.requests:
        args.tokenizer = DEFAULT
    with ExitStack() as stack:
        spool = None
        if args.json and args.stats and args.max is not None:
            import tempfile

            spool = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))
        return _Count(args, spool).run()


class _Count:
    """`spool` takes the JSON of the lines that are over `--max`, which can be millions."""

    def __init__(self, args: argparse.Namespace, spool: IO[str] | None) -> None:
        self._args = args
        self._spool = spool
        self._tok = None if args.tokenizer is None else options.tokenizer(args)
        self._sizes: Callable[[Iterator[Record], Complain], record_sizes.Sizes] | None = None
        if args.requests:
            self._sizes = sizer = record_sizes.RequestSizer(self._tok)
            self._columns = sizer.columns
        elif args.field and self._tok:
            self._sizes = partial(record_sizes.of_fields, self._tok, args.field)
            self._columns = columns_of(args.field)
        self._rows: list[dict[str, Any]] = []
        self._distribution = Distribution()
        self._estimates = 0
        self._is_over = False
        self._inputs = InputFiles(args, "Counting", self._failed)
        self._width = len(str(self._inputs.total_bytes or 10**6)) * self._inputs.is_several

    def run(self) -> int:
        self._inputs.read_each(self._count)
        if self._args.max is not None and not self._rows:
            raise ValueError("no file could be counted, so --max has checked nothing")
        total = sum(row["tokens"] or 0 for row in self._rows)
        if self._args.json:
            self._print_json(total)
        elif self._args.stats:
            self._print_stats()
        elif self._inputs.is_several:
            print(f"{total:{self._width}} total")
        for row in () if self._args.stats else self._rows:
            self._check(row["file"], row["tokens"] or 0)
        if self._estimates:
            counts = self._distribution.sizes.total() or len(self._rows)
            terminal.say(f"estimated, not exact: {self._estimates:,} of {counts:,} counts")
        return 2 if self._inputs.has_errors else int(self._is_over)

    def _failed(self, path: str, message: str) -> None:
        self._rows.append({"file": path, "tokens": None, "error": message})

    def _count(self, path: str, pieces: Iterator[str]) -> None:
        args, row = self._args, dict[str, Any](file=path, tokens=0)

        def complain(problem: str) -> None:
            message = self._inputs.complain(path, problem)
            row.setdefault("error", message)

        if self._sizes:
            advance = self._inputs.progress.advance
            data = open_data_set(path, pieces, self._columns, advance, holds_json=args.requests)
            for line, tokens, is_exact in self._sizes(data.records(complain), complain):
                row["tokens"] += tokens
                self._distribution.sizes[tokens] += 1
                self._estimates += not is_exact
                if args.stats:
                    self._check(path, tokens, line)
        elif self._tok:
            row["tokens"] = self._tok.count_stream(pieces)
            self._estimates += not self._tok.exact
        self._rows.append(row)
        if not (args.json or args.stats):
            label = f" {visible(path)}" if args.files else ""
            self._inputs.progress.print(f"{row['tokens']:{self._width}}{label}")

    def _check(self, path: str, tokens: int, line: int | None = None) -> None:
        if self._args.max is None or tokens <= self._args.max:
            return
        if self._spool:
            entry = json_text({"file": path, "line": line, "tokens": tokens})
            self._spool.write(", " * self._is_over + entry)
        else:
            where = inputs.display_name(path) + (f": line {line}" if line else "")
            terminal.say(f"{where}: {tokens} tokens is over --max {self._args.max}")
        self._is_over = True

    def _print_json(self, total: int) -> None:
        report = {"tokenizer": self._args.tokenizer, "files": self._rows, "total": total}
        if self._inputs.skipped:
            report["skipped"] = self._inputs.skipped
        if self._estimates:
            report["estimates"] = self._estimates
        if self._args.stats:
            report["stats"] = self._distribution.figures()
        if self._spool is None:
            print(json_text(report))
            return
        import shutil

        print(json_text(report).removesuffix("}"), end=', "over": [')
        self._spool.seek(0)
        shutil.copyfileobj(self._spool, sys.stdout)
        print("]}")

    def _print_stats(self) -> None:
        for name, figure in self._distribution.figures().items():
            print(f"{name:8}{'-' if figure is None else format(figure, ','):>12}")
        if sys.stdout.isatty():
            print("", *self._distribution.histogram(), sep="\n")


class Distribution:
    def __init__(self) -> None:
        #: How many records have each size.
        self.sizes: Counter[int] = Counter()

    def figures(self) -> dict[str, int | float | None]:
        """A percentile is the smallest size that at least that share of the records is within."""
        sizes, records = sorted(self.sizes), self.sizes.total()
        total = sum(size * times for size, times in self.sizes.items())
        if not records:
            return {"records": 0, "total": 0} | dict.fromkeys("mean median p95 p99 max".split())
        within = list(accumulate(self.sizes[size] for size in sizes))

        def ranked(rank: int) -> int:
            return sizes[bisect_left(within, rank)]

        middle = ranked((records + 1) // 2) + ranked(records // 2 + 1)
        return {
            "records": records,
            "total": total,
            "mean": round(total / records, 2),
            "median": middle / 2 if middle % 2 else middle // 2,
            "p95": ranked(math.ceil(records * 95 / 100)),
            "p99": ranked(math.ceil(records * 99 / 100)),
            "max": sizes[-1],
        }

    def histogram(self) -> Iterator[str]:
        """Bars of one width up to the 99th percentile, and one for the outliers."""
        if not self.sizes:
            return
        least, most = min(self.sizes), max(self.sizes)
        width = (int(self.figures()["p99"] or 0) - least) // _BARS + 1
        bars: Counter[int] = Counter()
        for size, times in self.sizes.items():
            bars[min((size - least) // width, _BARS)] += times
        digits = len(f"{most:,}")
        for bar in range(max(bars) + 1):
            low = least + bar * width
            high = most if bar == max(bars) else low + width - 1
            cells = "█" * math.ceil(_BAR_CELLS * bars[bar] / max(bars.values()))
            yield f"{low:>{digits},} to {high:>{digits},} │{cells} {bars[bar]:,}"
