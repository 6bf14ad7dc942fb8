"""Keep what a reader needs from a log, a diff, code, a table or a document.

Every gap is marked. Only the result is written, with no added newline.
"""

from __future__ import annotations

import argparse

from .._shorten.options import CONDENSE_FORMATS, MAX_CONDENSED_CHARS, format_of_name
from .._support.escaping import json_text
from . import inputs, options, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_file(parser)
    options.add_budget(parser, "the budget")
    options.add_tokenizer(parser)
    parser.add_argument(
        "--format", choices=CONDENSE_FORMATS, help="default: by the file's suffix, else its content"
    )
    parser.add_argument("--query", type=options.utf8, help="keep what is relevant to this first")
    parser.add_argument("--json", action="store_true", help="print text, tokens, format and spans")


def run(args: argparse.Namespace) -> int:
    tok = options.tokenizer(args)
    try:
        # A lone CR stays, since in a log it means that a progress bar was drawn again.
        text = inputs.read(args.file, args, MAX_CONDENSED_CHARS, "").replace("\r\n", "\n")
        format = args.format or format_of_name(args.file)
        kept = tok.condense(text, args.max_tokens, format=format, query=args.query)
    except terminal.EXPECTED as error:
        terminal.fail(error, inputs.display_name(args.file))
        return 2
    if args.json:
        print(json_text(vars(kept)))
    else:
        terminal.write(kept.text)
    return 0
