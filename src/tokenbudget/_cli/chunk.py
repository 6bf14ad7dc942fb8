"""Divide a file or standard input into chunks, written as JSON Lines.

Each line has text, start, end and tokens.
"""

from __future__ import annotations

import argparse

from .. import _tooling
from .._support.escaping import json_text
from .._text.boundaries import BOUNDARIES
from . import inputs, options, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument(
        "-n",
        "--max-tokens",
        type=options.at_least(1),
        required=True,
        metavar="N",
        help="the most tokens in a chunk, overlap included",
    )
    options.add_tokenizer(parser)
    parser.add_argument(
        "--overlap",
        type=options.at_least(0),
        default=0,
        metavar="M",
        help="the most tokens to repeat from the chunk before (0)",
    )
    parser.add_argument(
        "--boundary", choices=BOUNDARIES, default="sentence", help="where to cut (sentence)"
    )


def run(args: argparse.Namespace) -> int:
    chunker = _tooling.stream_chunker(
        options.tokenizer(args), args.max_tokens, args.overlap, args.boundary
    )
    with (
        terminal.Progress("Chunking", inputs.total_bytes([args.file])) as progress,
        inputs.open_text(args.file, args.encoding, progress) as pieces,
    ):
        for chunk in chunker(pieces):
            progress.print(json_text(chunk._asdict()))
    return 0
