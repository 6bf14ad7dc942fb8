"""Counting whole documents, and the worst cases."""

from __future__ import annotations

import base64
import os
import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import fastokens
import gigatoken
import toktok
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from tokenbudget import TextTokenizer

from . import corpora
from .harness import (
    VERSUS,
    WARM_UP,
    Scale,
    agree,
    fresh,
    fresh_tiktoken,
    race,
    table,
    times,
    versus,
)
from .offline import cache_file

Call = Callable[[], object]


def _tiktoken(name: str, text: str) -> Call:
    encoding = fresh_tiktoken(name)
    return lambda: len(encoding.encode_ordinary(text))


def _ours(name: str, text: str, **options: str) -> Call:
    return partial(fresh(name, **options).count, text)


def _toktok(name: str, text: str) -> Call:
    toktok._CACHE.clear()
    toktok.batch_count([WARM_UP], name)
    return lambda: toktok.batch_count([text], name)[0]


def _gigatoken(name: str, text: str, *, batch: bool) -> Call:
    ranks = cache_file(Path(os.environ["TIKTOKEN_CACHE_DIR"]), name)
    tokenizer = gigatoken.Tokenizer.from_tiktoken(ranks, name.removesuffix("_base"))
    call = (
        (lambda text: len(tokenizer.encode_batch([text])[0]))
        if batch
        else lambda text: len(tokenizer.encode(text))
    )
    call(WARM_UP)
    return partial(call, text)


def documents(scale: Scale) -> None:
    peers = ["tiktoken", "toktok-rs", "gigatoken"]
    header = [
        "Corpus",
        "MB/s",
        *peers,
        *(f"{peer}, warm" for peer in peers),
        "`reference` to tiktoken",
    ]
    for name in ("cl100k_base", "o200k_base"):
        table(
            f"Count a document with {name}: speed-up over each peer",
            header,
            _documents(scale, name),
        )


def _documents(scale: Scale, name: str) -> Iterator[list[str]]:
    figures = []
    for corpus in list(corpora.SOURCES)[: scale.pick(99, 1)]:
        text = scale.corpus(corpus)
        makers = [_ours, partial(_ours, engine="reference"), _tiktoken, _toktok]
        makers += [partial(_gigatoken, batch=batch) for batch in (False, True)]
        timings = race(scale.rounds, *(partial(make, name, text) for make in makers), warm=True)
        agree(corpus, *(timing.answer for timing in timings))
        ours, reference, tik, tok, *giga = timings
        first = [tik.first, tok.first, min(timing.first for timing in giga)]
        warm = [tik.warm, tok.warm, min(timing.warm for timing in giga)]
        speed = len(text.encode()) / 1e6 / ours.first
        ratios = [
            *(t / ours.first for t in first),
            *(t / ours.warm for t in warm),
            tik.first / reference.first,
        ]
        figures.append([speed, *ratios])
        yield [corpus, f"{speed:.0f}", *map(times, ratios)]
    speed, *ratios = map(geometric_mean, zip(*figures, strict=True))
    yield ["**geometric mean**", f"{speed:.0f}", *(f"**{times(ratio)}**" for ratio in ratios)]


def hugging_face(scale: Scale) -> None:
    models = [
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "google-t5/t5-small",
        "FacebookAI/xlm-roberta-base",
        "google-bert/bert-base-uncased",
    ]
    names = list(corpora.SOURCES)[: scale.pick(99, 1)]
    rows = (_hugging_face(scale, model, names) for model in models[: scale.pick(99, 1)])
    table(
        "Count a document: speed-up over tokenizers' `encode`",
        ["Model", *names],
        rows,
    )


def _hugging_face(scale: Scale, model: str, names: list[str]) -> list[str]:
    source = AutoTokenizer.from_pretrained(model).backend_tokenizer.to_str()
    row = [model.partition("/")[2]]
    for corpus in names:
        text = scale.corpus(corpus)[:2_000_000]

        def ours(text: str = text) -> Call:
            tok = TextTokenizer(Tokenizer.from_str(source), slow_call_ms=None)
            tok.count(WARM_UP * 12_000)  # Enough for a large vocabulary to be accelerated.
            return partial(tok.count, text)

        def theirs(text: str = text) -> Call:
            tokenizer = Tokenizer.from_str(source)
            tokenizer.encode_special_tokens = True
            return lambda: len(tokenizer.encode(text, add_special_tokens=False))

        mine, other = race(1, ours, theirs)
        agree(f"{model} on {corpus}", mine.answer, other.answer)
        row.append(times(other.first / mine.first))
    return row


def against_fastokens(scale: Scale) -> None:
    model, names = "HuggingFaceTB/SmolLM2-135M-Instruct", list(corpora.SOURCES)[: scale.pick(99, 1)]
    source = AutoTokenizer.from_pretrained(model).backend_tokenizer.to_str()

    def ours(text: str) -> Call:
        tok = TextTokenizer(Tokenizer.from_str(source), slow_call_ms=None)
        tok.count(WARM_UP)
        return partial(tok.count, text)

    def theirs(text: str) -> Call:
        tokenizer = fastokens.Tokenizer.from_json_str(source)
        tokenizer.encode_ordinary(WARM_UP)
        return lambda: len(tokenizer.encode_ordinary(text))

    first, warm = ["First pass"], ["Warm"]
    for corpus in names:
        makers = (partial(make, scale.corpus(corpus)) for make in (ours, theirs))
        mine, other = race(scale.rounds, *makers, warm=True)
        agree(f"fastokens on {corpus}", mine.answer, other.answer)
        first.append(times(other.first / mine.first))
        warm.append(times(other.warm / mine.warm))
    table("Count a document with SmolLM2: speed-up over fastokens", ["", *names], [first, warm])


def worst_cases(scale: Scale) -> None:
    table("Short texts and worst cases, cl100k_base", VERSUS, _worst_cases(scale))


def _worst_cases(scale: Scale) -> Iterator[list[str]]:
    chars, name = scale.pick(2_000_000, 20_000), "cl100k_base"
    prose, rng = scale.corpus("prose")[:chars], random.Random(0)
    texts = {
        "Prose with its spaces removed": "".join(prose.split()),
        "Base64": base64.b64encode(rng.randbytes(chars * 3 // 4)).decode(),
        "One run of a letter": "q" * chars,
        "One run of random letters": "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=chars)),
        "One run of spaces": " " * (chars // 4) + "x",
        "`<\\|` before every word": prose.replace(" ", " <|"),
        "`<\\|endoftext\\|>` on every line": prose.replace("\n", "<|endoftext|>\n"),
    }
    for job, text in texts.items():
        ours, theirs = race(
            min(scale.rounds, 3), partial(_ours, name, text), partial(_tiktoken, name, text)
        )
        agree(job, ours.answer, theirs.answer)
        yield versus(job, "tiktoken", ours.first, theirs.first)

    encode, lines = fresh_tiktoken(name).encode_ordinary, prose.splitlines()
    sentences = ["The quick brown fox jumps over the lazy dog."] * scale.pick(50_000, 100)
    timed = TextTokenizer(fresh_tiktoken(name))
    ours, theirs = race(
        scale.rounds,
        lambda: lambda: [timed.count(text) for text in sentences],
        lambda: lambda: [len(encode(text)) for text in sentences],
    )
    agree("a sentence", ours.answer, theirs.answer)
    yield versus(
        "One sentence, timer on",
        "tiktoken",
        ours.first / len(sentences),
        theirs.first / len(sentences),
    )
    ours, theirs = race(
        scale.rounds,
        lambda: partial(fresh(name).count_batch, lines),
        lambda: lambda: [len(encode(line)) for line in lines],
    )
    agree("a batch", ours.answer, theirs.answer)
    yield versus(f"`count_batch` of {len(lines):,} lines", "tiktoken", ours.first, theirs.first)
