"""Runs several tokenizers over the same text."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from importlib.resources import files

from .. import _tooling
from .._errors import TokenBudgetError
from .._loading import get_tokenizer
from .._public import public
from .._support import checks

Names = Iterable[str | os.PathLike[str]]


OFFLINE = (
    "cl100k_base", "o200k_base", "llama3", "qwen3", "deepseek_v3",
    "mistral_v3", "gemma3", "glm4", "kimi_k2", "llama2",
)  # fmt: skip


@public(__package__)
@dataclass(frozen=True)
class Comparison:
    """One tokenizer's figures. If it failed, they are `None` and `error` says why.

    >>> compare("Hello, world!", ["gpt-4"])[0].tokens_per_word
    2.0

    Attributes:
        ratio: Its tokens over the fewest of any that keeps the text.
        lossy: It drops whitespace, case or characters, or has `unknown_tokens`, and so looks
            cheaper than it is.
        exact: If false, its figures are estimates.
    """

    tokenizer: str
    tokens: int | None = None
    vocab_size: int | None = None
    tokens_per_word: float | None = None
    chars_per_token: float | None = None
    ratio: float | None = None
    unknown_tokens: int | None = None
    error: str | None = None
    exact: bool = field(default=True, repr=False)
    lossy: bool = field(default=False, repr=False)


def compare(
    text: str | Iterable[str] | None = None, tokenizers: Names | None = None
) -> list[Comparison]:
    """One row per tokenizer, fewest tokens first and failures last.

    >>> [(row.tokenizer, row.tokens) for row in compare("Привет, мир!", ["gpt-4", "gpt-4o"])]
    [('gpt-4o', 5), ('gpt-4', 7)]

    Args:
        text: One text, or several whose counts are added up. The default is a standard sample.
        tokenizers: Names or paths. The default is a set that works offline.
    Returns: A list of `Comparison`. Those that lose text follow those that don't.
    Raises: `TypeError` for a bad argument. A tokenizer that fails to load gets a row with `error`.
    """
    text = standard_sample() if text is None else text
    given = [text] if isinstance(text, str) else checks.items(text, "text")
    texts = [checks.text(each) for each in given]
    names = OFFLINE if tokenizers is None else checks.items(tokenizers, "tokenizers")
    words = sum(1 for each in texts for _ in re.finditer(r"\S+", each))
    rows = [_measure(name, texts, words) for name in dict.fromkeys(names)]
    rows.sort(key=lambda row: (row.tokens is None, row.lossy, row.tokens or 0))
    best = next((row.tokens for row in rows if row.tokens), None)
    return [replace(r, ratio=r.tokens / best) if best and r.tokens else r for r in rows]


def _measure(name: str | os.PathLike[str], texts: list[str], words: int) -> Comparison:
    try:
        tok = get_tokenizer(name, slow_call_ms=None)
        tokens = sum(tok.count_batch(texts))
    except TokenBudgetError as error:
        return Comparison(os.fspath(name), error=str(error))
    unknown_tokens = _tooling.unknown_tokens(tok, texts)
    return Comparison(
        os.fspath(name),
        tokens,
        _tooling.vocab_size(tok),
        tokens / words if words else None,
        sum(map(len, texts)) / tokens if tokens else None,
        unknown_tokens=unknown_tokens,
        exact=tok.exact,
        lossy=unknown_tokens > 0 or _tooling.drops_text(tok, texts),
    )


def standard_sample() -> str:
    return (files(__package__) / "sample.txt").read_text(encoding="utf-8")
