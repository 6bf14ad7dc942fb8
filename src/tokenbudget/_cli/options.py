"""Arguments that several commands share."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable

from .._io.decoding import Decoding
from .._loading import DEFAULT, get_tokenizer
from .._tokenizer import TextTokenizer

TOKENIZER_HELP = "a model, an encoding, a Hub id, a folder or a tokenizer.json"


def at_least(minimum: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}")
        return int(text)

    return integer


def utf8(text: str) -> str:
    """Under an ASCII locale, Python hands over an argument's other bytes as surrogates."""
    return os.fsencode(text).decode(errors="replace") if not text.isprintable() else text


def _known(argument: str) -> Callable[[str], str]:
    def check(value: str) -> str:
        try:
            Decoding(**{argument: value})
        except ValueError:
            raise argparse.ArgumentTypeError(f"unknown text {argument} {value!r}") from None
        return value

    return check


def add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        type=_known("encoding"),
        help="the input's encoding (default: its BOM's, else UTF-8)",
    )
    parser.add_argument(
        "--errors",
        type=_known("errors"),
        help="replace or ignore invalid bytes, as in Python's open (default: an error)",
    )


def add_extract(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--extract",
        action="store_true",
        help="read HTML, notebooks, and the PDF and Office files in folders, as their text",
    )


def add_tokenizer(parser: argparse.ArgumentParser, *, reads_text: bool = True) -> None:
    parser.add_argument(
        "-t", "--tokenizer", default=DEFAULT, metavar="NAME", help=f"{TOKENIZER_HELP} ({DEFAULT})"
    )
    if reads_text:
        add_encoding(parser)
        add_extract(parser)


def add_budget(parser: argparse.ArgumentParser, meaning: str, minimum: int = 0) -> None:
    parser.add_argument(
        "-n", "--max-tokens", type=at_least(minimum), required=True, metavar="N", help=meaning
    )


def add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="default: standard input"
    )


def add_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="default: standard input")


def add_fields(parser: argparse._ActionsContainer, verb: str) -> None:
    parser.add_argument(
        "--field",
        type=utf8,
        action="append",
        metavar="PATH",
        help=f"{verb} this field of a data set, such as text or messages.*.content; repeatable",
    )


def tokenizer(args: argparse.Namespace) -> TextTokenizer:
    return get_tokenizer(args.tokenizer, slow_call_ms=None)
