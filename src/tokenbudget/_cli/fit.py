"""Write a copy of a data set in which every record fits.

It is JSON Lines, a JSON array, CSV, TSV or Parquet. A conversation's last answer is never cut, and
a record that can't fit is left out.
"""

from __future__ import annotations

import argparse
import codecs
import os
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from .._errors import BudgetError
from .._io import disk, files
from .._io.decoding import Decoding
from .._io.signatures import ARCHIVE_SUFFIXES, suffix_of
from .._loading import DEFAULT
from .._shorten.options import CONDENSE_FORMATS
from .._text.truncating import KEEPS
from . import inputs, options, record_sizes, terminal
from .data_sets.base import DataSet, Output, Record
from .data_sets.fields import Selector, columns_of
from .data_sets.opening import is_parquet, open_data_set
from .input_files import Complaints

_DATA_SUFFIXES = ("jsonl", "ndjson", "json", "csv", "tsv", "parquet", "xlsx", "xls")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_file(parser)
    options.add_budget(parser, "the most tokens in a record")
    parser.add_argument("-o", "--output", required=True, type=Path, help="the file to write, or -")
    options.add_tokenizer(parser)
    kinds = parser.add_mutually_exclusive_group(required=True)
    options.add_fields(kinds, "cut")
    kinds.add_argument("--requests", action="store_true", help="trim each record as a conversation")
    cuts = parser.add_mutually_exclusive_group()
    cuts.add_argument("--keep", choices=KEEPS, help="which end of a field to keep (head)")
    cuts.add_argument("--format", choices=CONDENSE_FORMATS, help="condense each field as this")
    parser.add_argument("--skip-oversized", action="store_true", help="leave out all that is over")
    parser.set_defaults(tokenizer=None)


def run(args: argparse.Namespace) -> int:
    if args.requests and (args.keep or args.format):
        raise ValueError("--keep and --format apply to --field, not to --requests")
    source = 0 if args.file == inputs.STDIN else args.file
    if args.output.is_file() and os.path.samestat(os.stat(source), args.output.stat()):
        raise ValueError(f"{args.output} is the input, which is never overwritten")
    if not args.output.resolve().parent.is_dir() or args.output.is_dir():
        raise ValueError(f"{args.output} is a folder, or in one that doesn't exist")
    repairer, to_stdout = _Repairer(args), _is_stdout(args.output)
    try:
        with ExitStack() as stack:
            progress = stack.enter_context(
                terminal.Progress("Fitting", inputs.total_bytes([args.file]))
            )
            file = stack.enter_context(inputs.opened(args.file, progress))
            pieces = inputs.text_of(file, args, newline="")
            data = open_data_set(
                args.file, pieces, repairer.columns, progress.advance, holds_json=args.requests
            )
            _check_name(args, data)
            out = sys.stdout.buffer if to_stdout else _opened_output(args.output, stack)
            data.rewrite(_in_its_encoding(out, file, args), repairer, repairer.complain)
            repairer.finish()
    except ValueError as error:
        terminal.fail(error, inputs.display_name(args.file))
        return 2
    return repairer.report(sys.stderr if to_stdout else sys.stdout)


def _is_stdout(path: Path) -> bool:
    return str(path) == "-" or (path.exists() and os.path.samestat(path.stat(), os.stat(1)))


def _check_name(args: argparse.Namespace, data: DataSet) -> None:
    suffix, allowed = suffix_of(args.output.name), (*data.suffixes, suffix_of(args.file))
    is_archive = args.output.suffix[1:] in ARCHIVE_SUFFIXES.values()
    if (suffix in _DATA_SUFFIXES and suffix not in allowed) or (
        is_archive and is_parquet(args.file)
    ):
        raise ValueError(
            f"a copy keeps its format, so name it .{allowed[0]}, not {args.output.name}"
        )


def _opened_output(path: Path, stack: ExitStack) -> IO[bytes]:
    stack.enter_context(disk.locked(path))
    out = stack.enter_context(disk.replacing(path))
    if path.suffix[1:] in ARCHIVE_SUFFIXES.values():
        from xopen import xopen

        out = stack.enter_context(xopen(out, "wb", threads=0, format=path.suffix[1:]))
    return out


def _in_its_encoding(out: IO[bytes], source: files.Opened, args: argparse.Namespace) -> Output:
    codec, bom = Decoding(args.encoding).codec_for(source.stream.head)
    encode = codecs.getincrementalencoder(codec)(args.errors or "strict").encode
    out.write(bom)
    return Output(out, lambda text: out.write(encode(text)))


class _Repairer:
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._counts: Counter[str] = Counter()
        self._complaints = Complaints()
        self._left_out: list[int] = []
        self._unit = "line"
        if args.requests:
            self._sizer = record_sizes.RequestSizer(args.tokenizer and options.tokenizer(args))
            self.columns = self._sizer.columns
        else:
            args.tokenizer = args.tokenizer or DEFAULT
            self._tok, self._selector = options.tokenizer(args), Selector(args.field, self.complain)
            self.columns = columns_of(args.field)

    def complain(self, problem: str) -> None:
        self._complaints.add(self._args.file, problem)

    def __call__(self, record: Record) -> Any:
        try:
            value = self._request(record.value) if self._args.requests else self._fields(record)
        except BudgetError:
            self._left_out.append(record.number)
            self._unit = record.unit
            return None
        except record_sizes.FAULTS as error:
            if not self._args.requests:
                raise
            self.complain(record_sizes.fault_in(record, error))
            return None
        if value is not None:
            self._counts["kept" if value is record.value else "cut"] += 1
        return value

    def _is_over(self, tokens: int) -> bool:
        if tokens > self._args.max_tokens and self._args.skip_oversized:
            raise BudgetError(tokens, self._args.max_tokens)
        return bool(tokens > self._args.max_tokens)

    def _request(self, value: Any) -> Any:
        held, fitting, trimming = self._sizer.read(value)
        if not self._is_over(fitting.size().tokens):
            return value
        fit = fitting.result(fitting.trim(self._args.max_tokens, trimming), self._args.max_tokens)
        return held.put_back(fit.request, fit.dropped)

    def _fields(self, record: Record) -> Any:
        from .._chat.access import edited
        from .._fields.rule import Rule

        if (found := self._selector.of(record)) is None:
            return None
        texts = {place: text for selected in found for place, text in selected.items()}
        budget = self._args.max_tokens
        if not self._is_over(sum(self._tok.count(text, budget) for text in texts.values())):
            return record.value
        rules = dict.fromkeys(texts, Rule(self._args.keep, format=self._args.format))
        kept = self._tok.truncate_object(texts, budget, [[*each] for each in found], rules=rules)
        return edited(record.value, {at: text for at, text in kept.items() if text != texts[at]})

    def finish(self) -> None:
        """A field that no record has must not leave an empty file in the output's place."""
        if not self._args.requests:
            self._selector.finish()
            if self._selector.is_mistaken:
                raise ValueError("nothing was written")

    def report(self, file: IO[str]) -> int:
        counts, left_out, errors = self._counts, self._left_out, self._complaints.count
        self._complaints.finish()
        if left_out:
            numbers = ", ".join(map(str, left_out))
            terminal.say(
                f"too large, and left out: {self._unit}{'s' * (len(left_out) > 1)} {numbers}"
            )
        bad = f", {errors:,} bad" * bool(errors)
        kept = f"{counts['kept']:,} kept whole, {counts['cut']:,} cut"
        print(f"{kept}, {len(left_out):,} left out{bad}", file=file)
        return 2 if errors else 0
