"""Divide files or standard input into chunks, written as JSON Lines.

Each line has text, start, end, tokens, line, page and last_page, and where they apply, file, field,
headings and context. In a data set, line is the record's and text_line the chunk's.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, cast

from .. import _tooling
from .._outline.boundaries import BOUNDARIES
from .._shorten.options import format_of_name
from .._support.escaping import json_text
from .._support.paths import value_at
from .._text.chunk import Chunk
from .._text.chunking import FORMATS, Format
from . import options
from .data_sets import fields
from .data_sets.opening import open_data_set
from .input_files import InputFiles

_OWN_KEYS = (
    *Chunk._fields,
    "file",
    "line",
    "text_line",
    "page",
    "last_page",
    "field",
    "headings",
    "context",
)


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_files(parser)
    options.add_budget(parser, "the most tokens in a chunk, overlap included", 1)
    options.add_tokenizer(parser)
    parser.add_argument(
        "--overlap",
        type=options.at_least(0),
        default=0,
        metavar="M",
        help="the most tokens to repeat from the chunk before (0)",
    )
    cuts = parser.add_mutually_exclusive_group()
    cuts.add_argument("--boundary", choices=BOUNDARIES, help="where to cut (sentence)")
    cuts.add_argument(
        "--format",
        choices=FORMATS,
        help="keep this format's units whole (default: by the file's suffix)",
    )
    parser.add_argument(
        "--context",
        action="store_true",
        help="give each chunk its headings, table header or signatures, within the limit",
    )
    options.add_fields(parser, "chunk")
    parser.add_argument(
        "--copy",
        type=options.utf8,
        action="append",
        default=[],
        metavar="PATH",
        help="copy this field of a record, such as its id, into each of its chunks; repeatable",
    )


def run(args: argparse.Namespace) -> int:
    if args.context and args.boundary:
        raise ValueError("--context follows a text's structure, so leave out --boundary")
    if args.copy and not args.field:
        raise ValueError("--copy copies the fields of records, so it needs --field")
    tok, files = options.tokenizer(args), InputFiles(args, "Chunking")

    @cache
    def chunker(format: Format | None) -> Callable[[Iterable[str]], Iterator[Chunk]]:
        boundary: Any = args.boundary or "sentence"
        return _tooling.stream_chunker(
            tok, args.max_tokens, args.overlap, boundary, format, args.context
        )

    def write(pieces: Iterable[str], format: Format | None, origin: dict[str, Any]) -> None:
        for chunk in chunker(format)(pieces):
            # In a data set, `line` is the record's.
            row = chunk._asdict() | origin | {"text_line" if args.field else "line": chunk.line}
            row |= {"page": chunk.page, "last_page": chunk.last_page}
            row |= {"headings": chunk.headings} if format in ("markdown", "auto") else {}
            row |= {"context": chunk.context} if args.context else {}
            files.progress.print(json_text(row))

    def read(path: str, pieces: Iterator[str]) -> None:
        file = {"file": path} if files.is_several else {}
        if not args.field:
            write(pieces, _format_for(args, path), file)
            return
        may_be_many = len(args.field) > 1 or "*" in args.field[0]
        complain, columns = partial(files.complain, path), fields.columns_of(args.field + args.copy)
        data = open_data_set(path, pieces, columns, files.progress.advance)
        never_found = {*args.copy}
        for record, texts in fields.selections(data.records(complain), args.field, complain):
            copies = {each: value_at(tuple(each.split(".")), record.value) for each in args.copy}
            never_found -= {each for each, value in copies.items() if value is not None}
            origin = file | {"line": record.number} | {_copy_key(k): v for k, v in copies.items()}
            for place, text in texts.items():
                field = {"field": fields.path_text(place)} if may_be_many else {}
                write([text], _format_for(args, ""), origin | field)
        for each in sorted(never_found):
            complain(f"no record has the field {each!r}, which --copy names")

    chunker(_format_for(args, ""))  # This checks the options before any file is read.
    files.read_each(read)
    return 2 if files.has_errors else 0


def _format_for(args: argparse.Namespace, path: str) -> Format | None:
    by_suffix = None if args.boundary else format_of_name(path)
    default = by_suffix if by_suffix in ("markdown", "code") else "auto" if args.context else None
    return cast("Format | None", args.format or default)


def _copy_key(path: str) -> str:
    return f"record.{path}" if path in _OWN_KEYS else path
