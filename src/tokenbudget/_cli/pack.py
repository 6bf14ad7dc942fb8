"""Fit a repository or a folder of documents into a budget, for a question if you have one.

Hidden and git-ignored files, private keys and links in a folder are skipped.
"""

from __future__ import annotations

import argparse

from .._support.escaping import json_text
from . import options, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a folder or a file")
    options.add_budget(parser, "the budget")
    options.add_tokenizer(parser, reads_text=False)
    parser.add_argument("--query", type=options.utf8, help="keep what is relevant to this first")
    for name, meaning in (("include", "read only these"), ("exclude", "leave these out")):
        parser.add_argument(
            f"--{name}",
            action="append",
            default=[],
            metavar="PATTERN",
            help=f"{meaning}, as in .gitignore; repeatable",
        )
    parser.add_argument("--json", action="store_true", help="print text, tokens, spans and skipped")


def run(args: argparse.Namespace) -> int:
    from .._shorten.pack.sources import Sources

    tok = options.tokenizer(args)
    with terminal.Progress("Packing", None) as progress:
        read = Sources(args.paths, args.include, args.exclude, progress.advance)
        packed = tok.pack(read.texts, args.max_tokens, query=args.query)
    if args.json:
        print(json_text(vars(packed) | {"skipped": read.skipped}))
        return 0
    terminal.write(packed.text)
    shown = f"{len(packed.spans):,} of {len(read.texts):,} files"
    skipped = f"; {len(read.skipped):,} skipped, which --json lists" * bool(read.skipped)
    terminal.say(f"{'' if tok.exact else 'about '}{packed.tokens:,} tokens from {shown}{skipped}")
    return 0
