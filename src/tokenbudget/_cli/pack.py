"""Fit a repository or a folder of documents into a budget, for a question if you have one.

Secrets are masked. In a folder, links and the files that are hidden, git-ignored or made for
secrets are skipped.
"""

from __future__ import annotations

import argparse

from .._io.decoding import Decoding
from .._support.escaping import json_text
from . import options, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a folder or a file")
    options.add_budget(parser, "the budget")
    options.add_tokenizer(parser, reads_text=False)
    options.add_encoding(parser)
    parser.add_argument("--query", type=options.utf8, help="keep what is relevant to this first")
    for name, meaning in (("include", "read only these"), ("exclude", "leave these out")):
        parser.add_argument(
            f"--{name}",
            action="append",
            default=[],
            metavar="PATTERN",
            help=f"{meaning}, as in .gitignore; repeatable",
        )
    parser.add_argument(
        "--no-mask-secrets", dest="masks", action="store_false", help="leave keys and passwords in"
    )
    parser.add_argument(
        "--json", action="store_true", help="print text, tokens, spans, skipped and masked"
    )


def run(args: argparse.Namespace) -> int:
    from .._shorten.pack.sources import Sources

    tok = options.tokenizer(args)
    with terminal.Progress("Packing", None) as progress:
        decoding = Decoding(args.encoding, args.errors)
        read = Sources(args.paths, args.include, args.exclude, decoding, progress.advance)
        packed = tok.pack(read.texts, args.max_tokens, query=args.query, mask_secrets=args.masks)
    for name, secrets in packed.masked.items():
        terminal.say(f"{name}: masked {secrets:,} secret{'s' * (secrets > 1)}")
    if args.json:
        print(json_text(vars(packed) | {"skipped": read.skipped}))
        return 0
    terminal.write(packed.text)
    shown = f"{len(packed.spans):,} of {len(read.texts):,} files"
    skipped = f"; {len(read.skipped):,} skipped, which --json lists" * bool(read.skipped)
    terminal.say(f"{'' if tok.exact else 'about '}{packed.tokens:,} tokens from {shown}{skipped}")
    return 0
