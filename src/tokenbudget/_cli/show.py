"""Print a text with its tokens in alternating colours.

Control characters are escaped. Without colour, a bar separates the tokens.
"""

from __future__ import annotations

import argparse
import sys
from itertools import cycle

from .._support.escaping import visible
from . import inputs, options, terminal

# Black on cyan, yellow, green and magenta.
_COLOURS = ("\x1b[30;46m", "\x1b[30;43m", "\x1b[30;42m", "\x1b[30;45m")
_RESET = "\x1b[0m"


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_file(parser)
    options.add_tokenizer(parser)


def run(args: argparse.Namespace) -> int:
    pieces = options.tokenizer(args).split_and_slice(inputs.read(args.file, args))
    colours = cycle(_COLOURS) if terminal.use_colour() else None
    for index, piece in enumerate(pieces):
        # A newline is drawn as a symbol, so that its token has a colour, and then printed.
        *ended, last = map(visible, piece.split("\n"))
        lines = [*(f"{line}\\n" for line in ended), last]
        if colours is None:
            sys.stdout.write("│" * bool(index) + "\n".join(lines))
        elif piece:
            colour = next(colours)
            sys.stdout.write("\n".join(line and colour + line + _RESET for line in lines))
    if pieces and not pieces[-1].endswith("\n"):
        print()
    return 0
