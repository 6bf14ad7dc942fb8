"""Divide files or standard input into chunks, written as JSON Lines.

Each line has text, start, end and tokens, and where they apply,
file, line, field, headings and context.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from .. import _tooling
from .._outline.boundaries import BOUNDARIES
from .._support.escaping import json_text
from .._text.chunking import FORMATS
from . import options
from .data_sets import fields
from .data_sets.opening import open_data_set
from .input_files import InputFiles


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
    cuts.add_argument(
        "--boundary", choices=BOUNDARIES, default="sentence", help="where to cut (sentence)"
    )
    cuts.add_argument("--format", choices=FORMATS, help="keep this format's units whole")
    parser.add_argument(
        "--context",
        action="store_true",
        help="give each Markdown chunk its headings and its table's header, within the limit",
    )
    options.add_fields(parser, "chunk")


def run(args: argparse.Namespace) -> int:
    if args.context and args.format != "markdown":
        raise ValueError("--context gives headings and headers, so it needs --format markdown")
    chunker = _tooling.stream_chunker(
        options.tokenizer(args),
        args.max_tokens,
        args.overlap,
        args.boundary,
        args.format,
        args.context,
    )
    corpus = InputFiles(args, "Chunking")

    def write(pieces: Iterable[str], origin: dict[str, Any]) -> None:
        for chunk in chunker(pieces):
            headings = {"headings": chunk.headings} if args.format == "markdown" else {}
            context = {"context": chunk.context} if args.context else {}
            corpus.progress.print(json_text(chunk._asdict() | origin | headings | context))

    def read(path: str, pieces: Iterator[str]) -> None:
        file = {"file": path} if corpus.is_several else {}
        if not args.field:
            write(pieces, file)
            return
        may_be_many = len(args.field) > 1 or "*" in args.field[0]
        complain = partial(corpus.complain, path)
        data = open_data_set(path, pieces, fields.columns_of(args.field), corpus.progress.advance)
        for record, texts in fields.selections(data.records(complain), args.field, complain):
            for place, text in texts.items():
                field = {"field": fields.path_text(place)} if may_be_many else {}
                write([text], file | {"line": record.number} | field)

    corpus.read_each(read)
    return 2 if corpus.has_errors else 0
