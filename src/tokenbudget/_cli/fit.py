"""Write a copy of a data set in which every record fits.

It is JSON Lines, a JSON array, CSV, TSV or Parquet. A conversation's last answer is never cut, and
a record that can't fit is left out.
"""

from __future__ import annotations

import argparse
import codecs
import os
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO, Any

from .._errors import BudgetError
from .._io import disk, files
from .._loading import DEFAULT
from .._requests.calls import fit_example, size_of
from . import inputs, options, record_sizes, terminal
from .complaints import Complaints
from .data_sets.base import Record
from .data_sets.fields import Selector, columns_of
from .data_sets.opening import is_parquet, open_data_set

_ARCHIVES = (".gz", ".xz", ".bz2", ".zst")


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_file(parser)
    options.add_budget(parser, "the most tokens in a record")
    parser.add_argument("-o", "--output", required=True, type=Path, help="the file to write")
    options.add_tokenizer(parser)
    kinds = parser.add_mutually_exclusive_group(required=True)
    options.add_fields(kinds, "cut")
    kinds.add_argument("--requests", action="store_true", help="trim each record as a conversation")
    parser.add_argument("--skip-oversized", action="store_true", help="leave out all that is over")
    parser.set_defaults(tokenizer=None)


def run(args: argparse.Namespace) -> int:
    source = 0 if args.file == inputs.STDIN else args.file
    if args.output.exists() and os.path.samestat(os.stat(source), args.output.stat()):
        raise ValueError(f"{args.output} is the input, which is never overwritten")
    if not args.output.resolve().parent.is_dir() or args.output.is_dir():
        raise ValueError(f"{args.output} is a folder, or in one that doesn't exist")
    repairer = _Repairer(args)
    try:
        with ExitStack() as stack:
            progress = stack.enter_context(
                terminal.Progress("Fitting", inputs.total_bytes([args.file]))
            )
            pieces = stack.enter_context(closing(_text(args, stack, progress)))
            data = open_data_set(
                args.file, pieces, repairer.columns, progress.advance, holds_json=args.requests
            )
            data.rewrite(_output(args, stack), repairer, repairer.complain)
            repairer.finish()
    except ValueError as error:
        terminal.fail(error, inputs.display_name(args.file))
        return 2
    return repairer.report()


def _text(args: argparse.Namespace, stack: ExitStack, progress: terminal.Progress) -> files.Pieces:
    """With its line ends as they are."""
    file, name = stack.enter_context(inputs.open_bytes(args.file)), inputs.display_name(args.file)
    return files.read_text(
        file, args.encoding, "", name=name, refuse_nul=True, on_read=progress.advance
    )


def _output(args: argparse.Namespace, stack: ExitStack) -> IO[bytes]:
    stack.enter_context(disk.locked(args.output))
    out = stack.enter_context(disk.replacing(args.output))
    if args.output.suffix in _ARCHIVES and not is_parquet(args.file):
        from xopen import xopen

        out = stack.enter_context(xopen(out, "wb", threads=0, format=args.output.suffix[1:]))
    if os.path.isfile(args.file):  # Without its BOM, Excel would misread a table.
        with open(args.file, "rb") as source:
            out.write(codecs.BOM_UTF8 * (source.read(3) == codecs.BOM_UTF8))
    return out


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
        held, tok = self._sizer.read(value)
        if not self._is_over(size_of(held.request, tok, may_be_finished=True).tokens):
            return value
        fit = fit_example(held.request, self._args.max_tokens, tok)
        return held.put_back(fit.request, fit.dropped)

    def _fields(self, record: Record) -> Any:
        from .._chat.access import edited

        if (found := self._selector.of(record)) is None:
            return None
        texts = {place: text for selected in found for place, text in selected.items()}
        budget = self._args.max_tokens
        if not self._is_over(sum(self._tok.count(text, budget) for text in texts.values())):
            return record.value
        kept = self._tok.truncate_object(texts, budget, [[*selected] for selected in found])
        return edited(record.value, {at: text for at, text in kept.items() if text != texts[at]})

    def finish(self) -> None:
        """A field that no record has must not leave an empty file in the output's place."""
        if not self._args.requests:
            self._selector.finish()
            if self._selector.is_mistaken:
                raise ValueError("nothing was written")

    def report(self) -> int:
        counts, left_out, errors = self._counts, self._left_out, self._complaints.count
        self._complaints.finish()
        if left_out:
            numbers = ", ".join(map(str, left_out))
            terminal.say(
                f"too large, and left out: {self._unit}{'s' * (len(left_out) > 1)} {numbers}"
            )
        bad = f", {errors:,} bad" * bool(errors)
        print(
            f"{counts['kept']:,} kept whole, {counts['cut']:,} cut, {len(left_out):,} left out{bad}"
        )
        return 2 if errors else 0
