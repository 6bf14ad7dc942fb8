"""How much of what a reader needs survives a cut, on labelled logs and questions.

The folder has `logchunks`, `logdx`, `chroma` and `xquad`, each as `.jsonl.xz`. A log has `id`,
`text` and the `needed` lines. A corpus has `text` and `questions`, each a `query` and its `needed`
ranges.
"""

from __future__ import annotations

import json
import lzma
import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean

from tokenbudget import Rule, get_tokenizer

from .conversations import conversations
from .harness import table
from .outlines import outlines
from .repositories import repositories
from .runs import agents_runs

BUDGETS = (500, 2000)
#: The corpora that the ranking's weights were chosen on.
TUNED_CORPORA = ("state_of_the_union", "wikitexts")

tok = get_tokenizer(slow_call_ms=None)
# LogChunks' labels have lost the escape character of their colour codes.
_NOISE = re.compile(r"\x1b?\[[0-9;]*[mK]|\d{4}-\d\d-\d\dT[\d:]{8}\.\d{7}Z|\s")
_ERROR_WORDS = re.compile(r"(?i)error|fail|fatal|exception|panic|traceback")


def read(folder: Path, name: str) -> list[dict]:
    with lzma.open(folder / f"{name}.jsonl.xz", "rt", encoding="utf-8", newline="\n") as file:
        return [json.loads(line) for line in file]


def is_held_out(log: dict) -> bool:
    """Half of LogChunks' projects, by a hash of their names, and all of LogDx but its dev logs."""
    first, second = log["id"].split("/")[:2]
    return zlib.crc32(second.encode()) % 4 > 1 if "@" in second else "dev" not in (first, second)


def has_every_line(log: dict, kept: str) -> bool:
    kept = _NOISE.sub("", kept)
    return all(_NOISE.sub("", line) in kept for line in log["needed"])


def grep(text: str, budget: int) -> str:
    """`grep -C3` for error words, and the last of its output."""
    lines = text.split("\n")
    hits = (at for at, line in enumerate(lines) if _ERROR_WORDS.search(line))
    near = sorted({n for at in hits for n in range(max(at - 3, 0), min(at + 4, len(lines)))})
    return tok.truncate("\n".join(lines[at] for at in near), budget, keep="tail")


def asked(query: str, text: str, budget: int) -> str:
    return tok.condense(text, budget, query=query).text


LOG_METHODS: dict[str, Callable[[str, int], str]] = {
    "`condense`": lambda text, budget: tok.condense(text, budget).text,
    "`fit`, no rules": lambda text, budget: tok.fit({"log": text}, budget).value["log"],
    "Asked why it failed": partial(asked, "Why did the build fail?"),
    "Asked for a review": partial(asked, "Review this pull request: update the test dependencies"),
    "`truncate`, tail": lambda text, budget: tok.truncate(text, budget, keep="tail"),
    "`truncate`, both ends": lambda text, budget: tok.truncate(text, budget, keep="both"),
    "`grep -C3`": grep,
}


class Bm25:
    """The usual retrieval: 200-token chunks, the best of them first."""

    def __init__(self, text: str) -> None:
        self._chunks = [*tok.chunk(text, 200)]
        self._words = [Counter(re.findall(r"\w+", chunk.text.lower())) for chunk in self._chunks]
        self._holders = Counter(word for words in self._words for word in words)
        self._usual = mean(words.total() for words in self._words)

    def _score(self, words: Counter[str], query: set[str]) -> float:
        size, length = len(self._words), 1.2 * (0.25 + 0.75 * words.total() / self._usual)
        return sum(
            math.log((size + 1) / (self._holders[w] + 0.5)) * words[w] / (words[w] + length)
            for w in query & words.keys()
        )

    def spans(self, query: str, budget: int) -> Iterator[tuple[int, int]]:
        asked = set(re.findall(r"\w+", query.lower()))
        scores = [self._score(words, asked) for words in self._words]
        for _, chunk in sorted(zip(scores, self._chunks, strict=True), key=lambda pair: -pair[0]):
            if (budget := budget - chunk.tokens) < 0:
                return
            yield chunk.start, chunk.end


def share_kept(needed: list[list[int]], spans: list[tuple[int, int]]) -> float:
    kept = sum(max(min(b, d) - max(a, c), 0) for a, b in needed for c, d in spans)
    return kept / sum(end - start for start, end in needed)


def question_methods(text: str) -> dict[str, Callable]:
    chunks = [*tok.chunk(text, 200)]

    def as_a_list(query: str, budget: int) -> list[tuple[int, int]]:
        """The chunk that was shortened doesn't count."""
        docs, rules = [chunk.text for chunk in chunks], {"docs": Rule(query=query)}
        kept = {*tok.truncate_object({"docs": docs}, budget, rules=rules)["docs"]}
        return [(chunk.start, chunk.end) for chunk in chunks if chunk.text in kept]

    return {
        "`condense`": lambda query, budget: tok.condense(text, budget, query=query).spans,
        "Chunks with `Rule(query=...)`": as_a_list,
        "`truncate`": lambda query, budget: [(0, len(tok.truncate(text, budget)))],
        "Chunks with BM25": Bm25(text).spans,
    }


def _cell(shares: Callable[[int], Iterator[float]]) -> str:
    return " / ".join(f"{mean(shares(budget)):.0%}" for budget in BUDGETS)


def _log_rows(folder: Path) -> Iterator[list[str]]:
    chunks, dx = read(folder, "logchunks"), read(folder, "logdx")
    for name, logs in {
        "LogChunks, held-out projects": [*filter(is_held_out, chunks)],
        "LogChunks, projects tuned on": [log for log in chunks if not is_held_out(log)],
        "LogDx, held out": [*filter(is_held_out, dx)],
        "LogDx, all": dx,
    }.items():
        cells = (
            _cell(
                lambda n, cut=cut, logs=logs: (has_every_line(g, cut(g["text"], n)) for g in logs)
            )
            for cut in LOG_METHODS.values()
        )
        yield [name, str(len(logs)), *cells]


def _question_rows(folder: Path) -> Iterator[list[str]]:
    chroma, shares = read(folder, "chroma"), {}
    groups = {
        "Chroma, all five": chroma,
        "Chroma, the three held out": [c for c in chroma if c["id"] not in TUNED_CORPORA],
        **{f"XQuAD, {corpus['id']}": [corpus] for corpus in read(folder, "xquad")},
    }
    for name, corpora in groups.items():
        for corpus in (corpus for corpus in corpora if corpus["id"] not in shares):
            shares[corpus["id"]] = [
                {
                    n: [share_kept(q["needed"], [*cut(q["query"], n)]) for q in corpus["questions"]]
                    for n in BUDGETS
                }
                for cut in question_methods(corpus["text"]).values()
            ]
        by_method = zip(*(shares[corpus["id"]] for corpus in corpora), strict=True)
        cells = (_cell(lambda n, m=m: (s for each in m for s in each[n])) for m in by_method)
        yield [name, str(sum(len(corpus["questions"]) for corpus in corpora)), *cells]


def retention(folder: Path) -> None:
    at = "at 500 / 2,000 tokens"
    table(
        f"Logs with every labelled line kept, {at}",
        ["Data", "Logs", *LOG_METHODS],
        _log_rows(folder),
    )
    header = ["Data", "Questions", *question_methods("Any text.")]
    table(f"Answer text kept, {at}", header, _question_rows(folder))
    outlines(folder)
    repositories({"Issues": read(folder, "issues"), "Commit messages": read(folder, "commits")})
    conversations(read(folder, "locomo"))
    agents_runs(read(folder, "runs"))
