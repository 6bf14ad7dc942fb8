"""Timing, checking and printing."""

from __future__ import annotations

import gc
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import tiktoken

from tokenbudget import TextTokenizer
from tokenbudget.compare._comparison import standard_sample

from . import corpora

#: Has words that are in no vocabulary, so that tables built on first use count as loading.
WARM_UP = "Zxqv wyrmlg ыфвъ 鬱鬰 🦩."


@dataclass(frozen=True)
class Scale:
    """`tiny` runs everything once on a few KB, which proves only that the benchmarks work."""

    tiny: bool

    @property
    def rounds(self) -> int:
        return 1 if self.tiny else 5

    def pick(self, full: int, tiny: int) -> int:
        return tiny if self.tiny else full

    def corpus(self, name: str) -> str:
        return standard_sample() * 12 if self.tiny else _corpus(name)

    def mixed(self, chars: int) -> str:
        """Equal parts of every corpus."""
        share = chars // len(corpora.SOURCES)
        parts = (self.corpus(name) for name in corpora.SOURCES)
        return "\n".join((part * (share // len(part) + 1))[:share] for part in parts)


_corpus = cache(corpora.load)


class Timing(NamedTuple):
    first: float
    warm: float
    answer: Any


def fresh(name: str, **options: Any) -> TextTokenizer:
    """A tokenizer that has seen no text. `get_tokenizer` would share one."""
    tok = TextTokenizer(fresh_tiktoken(name), slow_call_ms=None, **options)
    tok.truncate(WARM_UP * 40, 9, boundary="sentence")
    return tok


def fresh_tiktoken(name: str) -> tiktoken.Encoding:
    encoding = tiktoken.get_encoding(name)  # It keeps no cache of words.
    encoding.encode_ordinary(WARM_UP)
    return encoding


def clock(call: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    answer = call()
    return time.perf_counter() - started, answer


def race(rounds: int, *makers: Callable[[], Callable[[], Any]], warm: bool = False) -> list[Timing]:
    """Each contender's best time. A maker loads it afresh, off the clock. They take turns."""
    gc.freeze()  # The peers' modules would otherwise slow every collection.
    runs: list[list[Timing]] = [[] for _ in makers]
    for _ in range(rounds):
        for make, timings in zip(makers, runs, strict=True):
            call = make()
            gc.collect()
            first, answer = clock(call)
            timings.append(Timing(first, clock(call)[0] if warm else first, answer))
    return [
        Timing(min(t.first for t in run), min(t.warm for t in run), run[0].answer) for run in runs
    ]


def agree(what: str, *answers: Any) -> None:
    if any(answer != answers[0] for answer in answers):
        raise SystemExit(f"The answers differ for {what}: {answers!r:.300}")


def run_python(program: str) -> tuple[float, float, str]:
    """A new interpreter's seconds, its peak memory in MB (on Linux), and what it printed."""
    peak = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    command = [sys.executable, "-c", program + peak]
    seconds, out = clock(lambda: subprocess.check_output(command, text=True))
    *printed, kilobytes = out.split()
    return seconds, int(kilobytes) * 1024 / 1e6, " ".join(printed)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def times(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio < 2 else f"{ratio:.1f}×"


def versus(job: str, peer: str, ours: float, theirs: float) -> list[str]:
    """A row under `VERSUS`."""
    return [job, duration(ours), peer, duration(theirs), times(theirs / ours)]


VERSUS = ["Job", "tokenbudget", "Peer", "Peer's time", "Speed-up"]


def table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
