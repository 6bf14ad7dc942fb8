"""Parses the arguments, runs a command, and turns failures into one line and an exit status."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from .. import __version__
from . import chunk, compare, condense, count, fit, model, pack, show, terminal, train, truncate, ui

_COMMANDS = (count, truncate, condense, pack, fit, chunk, show, compare, model, train, ui)
_EPILOG = """examples:
  tokenbudget count README.md docs/
  git diff | tokenbudget condense -n 4000
  tokenbudget pack . -n 30000 --query "Why is the retry skipped?"
  tokenbudget compare notes.txt -t gpt-4o -t llama3

exit status: 0 on success, 1 if an input is over count's --max, 2 on an error"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tokenbudget",
        description="Count tokens, and make text fit a language model's context window.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"tokenbudget {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        summary = (command.__doc__ or "").strip()
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(name, help=summary.partition("\n")[0], description=summary)
        command.configure(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    terminal.prepare()
    args = _parser().parse_args(argv)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except terminal.EXPECTED as error:
        if not terminal.is_from_writing(error):
            terminal.fail(error)
            return 2
        # Python flushes again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError) and getattr(args, "max", None) is None:
            return 0  # As after `| head`. A check of --max that was cut short has not passed.
        terminal.fail(error, getattr(error, "filename", None) or "the output")
        return 2
    return status
