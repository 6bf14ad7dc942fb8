"""Cut a file or standard input to a number of tokens.

Only the result is written, with no added newline.
"""

from __future__ import annotations

import argparse
from functools import partial

from .. import _tooling
from .._io import files
from .._io.decoding import Decoding
from .._outline.boundaries import BOUNDARIES
from .._text.truncating import KEEPS
from .._tokenizer import TextTokenizer
from ..documents._reading import kind_of
from . import inputs, options, terminal

_TEXT_DEFAULTS = {"keep": "head", "marker": "", "boundary": "token"}


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument(
        "-n",
        "--max-tokens",
        type=int,
        required=True,
        metavar="N",
        help="the budget; a negative one removes that many tokens",
    )
    options.add_tokenizer(parser)
    parser.add_argument("--keep", choices=KEEPS, help="which end to keep (head)")
    parser.add_argument("--marker", type=options.utf8, help="text to put where text was removed")
    parser.add_argument("--boundary", choices=BOUNDARIES, help="where a cut may fall (token)")
    parser.add_argument(
        "--format", choices=("text", "json"), default="text", help="json shrinks JSON to valid JSON"
    )
    parser.set_defaults(**_TEXT_DEFAULTS)


def run(args: argparse.Namespace) -> int:
    style = {name: getattr(args, name) for name in _TEXT_DEFAULTS}
    if args.format == "json" and (style != _TEXT_DEFAULTS or args.max_tokens < 0):
        raise ValueError(
            "--keep, --marker, --boundary and a negative -n don't apply to --format json"
        )
    tok = options.tokenizer(args)
    try:
        if args.format == "json":
            text = inputs.read(args.file, args, inputs.MAX_JSON_CHARS)
            result = tok.truncate_json(text, args.max_tokens)
        else:
            result = tok.truncate(_read(tok, args), args.max_tokens, **style)
    except terminal.EXPECTED as error:
        terminal.fail(error, inputs.display_name(args.file))
        return 2
    terminal.write(result)
    return 0


def _read(tok: TextTokenizer, args: argparse.Namespace) -> str:
    if args.max_tokens < 0:
        return inputs.read(args.file, args)
    with (
        terminal.Progress("Reading", inputs.total_bytes([args.file])) as progress,
        inputs.opened(args.file, progress) as file,
    ):
        is_document = kind_of(file, inputs.extract_of(args))  # Its last bytes don't end its text.
        ending = file._replace(seekable=None) if is_document else file
        read_end = partial(files.read_end, ending, Decoding(args.encoding, args.errors))
        return _tooling.excerpt(
            tok, inputs.text_of(file, args), args.max_tokens, args.keep, read_end
        )
