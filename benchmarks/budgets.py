"""Truncating, chunking and fitting."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import partial
from statistics import mean

import chonkie
import semchunk
import tiktoken
from langchain_core.messages import convert_to_messages, trim_messages
from semantic_text_splitter import TextSplitter

from . import corpora
from .harness import (
    VERSUS,
    Scale,
    agree,
    duration,
    fresh,
    fresh_tiktoken,
    race,
    table,
    times,
    versus,
)

NAME = "cl100k_base"


def count(text: str) -> int:
    return len(tiktoken.get_encoding(NAME).encode_ordinary(text))


def truncating(scale: Scale) -> None:
    header = [
        "Corpus",
        "Head",
        "Speed-up",
        "Tail",
        "Speed-up",
        "Head, over `decode(encode(text)[:n])`",
    ]
    title = "Truncate to 4,000 tokens: speed-up over tiktoken encoding only the kept text"
    table(
        title,
        header,
        (_truncating(scale, corpus) for corpus in list(corpora.SOURCES)[: scale.pick(99, 1)]),
    )
    table(
        "The same call on 100 MB and on 100 KB",
        ["Call", "100 KB", "100 MB", "Ratio"],
        _sizes(scale),
    )


def _truncating(scale: Scale, corpus: str) -> list[str]:
    text, encoding, row, best = scale.corpus(corpus), fresh_tiktoken(NAME), [corpus], {}
    for keep in ("head", "tail"):
        kept = fresh(NAME).truncate(text, 4000, keep=keep)
        ours, theirs = race(
            scale.rounds,
            lambda keep=keep: partial(fresh(NAME).truncate, text, 4000, keep=keep),
            lambda kept=kept: partial(encoding.encode_ordinary, kept),
        )
        is_slice = text.startswith(kept) if keep == "head" else text.endswith(kept)
        agree(corpus, True, is_slice, 3980 <= len(theirs.answer) <= 4000)
        row += [duration(ours.first), times(theirs.first / ours.first)]
        best[keep] = ours.first
    (naive,) = race(1, lambda: lambda: encoding.decode(encoding.encode_ordinary(text)[:4000]))
    return [*row, f"{naive.first / best['head']:.0f}×"]


def _sizes(scale: Scale) -> Iterator[list[str]]:
    tok, small = fresh(NAME), scale.corpus("prose")[:100_000]
    large = small * scale.pick(1000, 2)
    calls: dict[str, Callable[[str], object]] = {
        "`truncate`": lambda text: tok.truncate(text, 4000),
        "`truncate`, tail": lambda text: tok.truncate(text, 4000, keep="tail"),
        "`count`, ceiling": lambda text: tok.count(text, 4000),
        "`truncate_object`": lambda text: tok.truncate_object(
            {"a": text, "b": text, "c": "Why?"}, 4000
        ),
    }
    for job, call in calls.items():
        on_small, on_large = race(
            scale.rounds * 4, *(lambda t=t, call=call: partial(call, t) for t in (small, large))
        )
        agree(job, on_small.answer, on_large.answer)
        yield [
            job,
            duration(on_small.first),
            duration(on_large.first),
            times(on_large.first / on_small.first),
        ]


def chunking(scale: Scale) -> None:
    text = scale.mixed(scale.pick(820_000, 9000))
    encoding = fresh_tiktoken(NAME)

    def pieces(split: Callable[[str], object]) -> Callable[[], list[str]]:
        return lambda: [getattr(chunk, "text", chunk) for chunk in split(text)]

    makers = {
        "tokenbudget": lambda: pieces(partial(fresh(NAME).chunk, max_tokens=512)),
        "semchunk": lambda: pieces(semchunk.chunkerify(encoding, 512)),
        "semantic-text-splitter": lambda: pieces(
            TextSplitter.from_tiktoken_model("gpt-4", 512).chunks
        ),
        "chonkie, recursive": lambda: pieces(chonkie.RecursiveChunker(encoding, 512).chunk),
        "chonkie, sentence": lambda: pieces(chonkie.SentenceChunker(encoding, 512).chunk),
        "chonkie, token": lambda: pieces(chonkie.TokenChunker(encoding, 512).chunk),
    }
    timings, rows = race(scale.rounds, *makers.values()), []
    agree("chunks", "".join(timings[0].answer), text)
    for library, (seconds, _, chunks) in zip(makers, timings, strict=True):
        sizes = [*map(count, chunks)]
        faults = sum(size > 512 for size in sizes), sum("\ufffd" in chunk for chunk in chunks)
        rows.append(
            [
                library,
                duration(seconds),
                times(seconds / timings[0].first),
                f"{mean(sizes) / 512:.0%}",
                *map(str, faults),
            ]
        )
    header = ["Library", "Time", "Our speed-up", "Mean fill", "Over the limit", "With U+FFFD"]
    table(
        f"Chunk {len(text.encode()) / 1e6:.1f} MB into 512 tokens",
        header,
        rows,
    )


def structures(scale: Scale) -> None:
    table("Chat, JSON and fields", VERSUS, _structures(scale))


def _structures(scale: Scale) -> Iterator[list[str]]:
    prose = scale.corpus("prose")

    def history(length: int) -> list[dict[str, str]]:
        turns = (prose[(at := n * 300 % (len(prose) - 300)) : at + 300] for n in range(length))
        return [
            {"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)
        ]

    def exact_counter(messages: list) -> int:
        return 3 + sum(4 + count(message.content) for message in messages)

    chat = history(500)
    options = {
        "max_tokens": 8000,
        "token_counter": exact_counter,
        "strategy": "last",
        "start_on": "human",
    }
    ours, theirs = race(
        scale.rounds,
        lambda: partial(fresh(NAME).truncate_messages, chat, 8000),
        lambda: partial(trim_messages, convert_to_messages(chat), **options),
    )
    agree("trimming", [m["content"] for m in ours.answer], [m.content for m in theirs.answer])
    yield versus(
        "Trim 500 messages to 8,000 tokens",
        "LangChain `trim_messages`",
        ours.first,
        theirs.first,
    )

    long = history(scale.pick(9500, 100)) + chat
    whole, part = race(
        scale.rounds,
        *(lambda m=m: partial(fresh(NAME).truncate_messages, m, 8000) for m in (long, ours.answer)),
    )
    agree("a long history", whole.answer, part.answer)
    yield versus(
        f"Trim {len(long):,} messages", "the same, on the kept ones", whole.first, part.first
    )

    records = [
        {
            "id": n,
            "score": n / 7,
            "user": {"name": f"user{n}", "admin": False},
            "body": prose[n % 9999 : n % 9999 + 400],
        }
        for n in range(scale.pick(64_000, 50))
    ]
    payload = json.dumps({"items": records, "status": "ok"})
    del records
    ours, theirs = race(
        min(scale.rounds, 3),
        lambda: partial(fresh(NAME).truncate_json, payload, 1000),
        lambda: lambda: json.loads(payload)["status"],
    )
    agree("JSON", json.loads(ours.answer)["status"], theirs.answer)
    yield versus(
        f"`truncate_json`, {len(payload) / 1e6:.0f} MB to 1,000 tokens",
        "`json.loads` alone",
        ours.first,
        theirs.first,
    )

    for size in (scale.pick(2000, 20), scale.pick(20_000, 200)):
        fields = {n: prose[n * 40 : n * 40 + 40] for n in range(size)}
        ours, theirs = race(
            scale.rounds,
            lambda fields=fields: partial(fresh(NAME).truncate_object, fields, 6 * len(fields)),
            lambda fields=fields: lambda: [*map(count, fields.values())],
        )
        agree("fields", True, sum(map(count, ours.answer.values())) <= 6 * size)
        yield versus(
            f"`truncate_object`, {size:,} tiny fields",
            "tiktoken counting them once",
            ours.first,
            theirs.first,
        )
