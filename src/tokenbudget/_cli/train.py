"""Train a byte-level BPE vocabulary, and compare it with cl100k_base.

If it is interrupted, the same command resumes from the cache.
"""

from __future__ import annotations

import argparse

from .._support.escaping import visible
from . import options, terminal

_NUMBERS = {
    "max_vocabulary": "the most tokens, bytes and special tokens included (32000)",
    "max_iterations": "the most merges (no limit)",
    "merge_threshold": "merge only pairs that occur at least this often (2)",
    "chunk_size": "characters per cached chunk (4000000)",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-i",
        "--input-file",
        action="append",
        required=True,
        metavar="FILE",
        help="text; repeatable",
    )
    parser.add_argument(
        "-o", "--output-file", default="tokenizer.json", metavar="FILE", help="(tokenizer.json)"
    )
    parser.add_argument(
        "-c",
        "--cache-dir",
        metavar="FOLDER",
        help="default: beside the output, until the run succeeds",
    )
    for name, text in _NUMBERS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, metavar="N", help=text)
    parser.add_argument(
        "--special-token", action="append", type=options.utf8, metavar="TEXT", help="repeatable"
    )
    options.add_encoding(parser)
    options.add_extract(parser)


def run(args: argparse.Namespace) -> int:
    from ..train import train

    with terminal.Progress("Counting words", None) as bar:

        def progress(done: int, total: int) -> None:
            if done < total:
                bar.update(done, total)
            else:
                bar.hide()  # The trainer draws its own bars next.

        report = train(
            args.input_file,
            args.output_file,
            cache_dir=args.cache_dir,
            special_tokens=args.special_token or (),
            encoding=args.encoding,
            errors=args.errors,
            extract=args.extract,
            progress=progress,
            **{name: getattr(args, name) for name in _NUMBERS if getattr(args, name) is not None},
        )
    if report.resumed_chunks:
        print(f"Resumed {report.resumed_chunks} of {report.chunks} chunks from the cache.")
    print(f"Wrote {visible(args.output_file)} with {report.vocab_size:,} tokens.")
    if report.saving is None:
        print("The corpus is too small to hold any out for a comparison with cl100k_base.")
    else:
        print(
            f"On {report.held_out_chars:,} held-out characters: {report.tokens:,} tokens, against "
            f"{report.cl100k_tokens:,} for cl100k_base ({report.saving:.1%} saved)."
        )
    return 0
