"""Chunking by structure: how many units that would fit whole are split."""

from __future__ import annotations

import ast
import inspect
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path

import yaml
from markdown_it import MarkdownIt
from semantic_text_splitter import MarkdownSplitter, TextSplitter

from . import corpora
from .budgets import NAME, count
from .harness import Scale, agree, duration, fresh, race, table, times

LIMIT = 256
Spans = Iterator[tuple[int, int]]


def _line_starts(text: str) -> list[int]:
    return [0, *accumulate(map(len, re.findall(r".*\n|.+", text)))]


def markdown_blocks(text: str, *kinds: str) -> Spans:
    starts = _line_starts(text)
    for token in MarkdownIt("commonmark").enable("table").parse(text):
        if token.type in (kinds or ("fence", "table_open")):
            yield starts[token.map[0]], starts[token.map[1]]


def python_functions(text: str) -> Spans:
    starts = _line_starts(text)
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first = min(each.lineno for each in (node, *node.decorator_list))
            yield starts[first - 1], starts[node.end_lineno]


def yaml_entries(text: str) -> Spans:
    """Each key with its value, where that takes several lines."""
    nodes = [node for node in yaml.compose_all(text) if node]
    for node in nodes:
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            nodes.append(last := value)
            while isinstance(last, yaml.CollectionNode) and last.value and not last.flow_style:
                last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
            if last.end_mark.line > key.start_mark.line:
                yield key.start_mark.index - key.start_mark.column, last.end_mark.index


def matches(pattern: str) -> Callable[[str], Spans]:
    return lambda text: (found.span() for found in re.finditer(pattern, text))


paragraphs = matches(r"(?m)(?:^.*\S.*\n?)+")
#: A corpus, its format, what its units are called, and an independent way to find them.
CASES = [
    ("Markdown", "markdown", "fences and tables", markdown_blocks),
    ("English", "text", "paragraphs", paragraphs),
    (
        "Japanese",
        "text",
        "sentences",
        matches(r"(?<=。)[^。.!?！？)）」\"\n]+(?:\n[^。.!?！？\n]+)?。"),
    ),
    ("Python", "code", "functions", python_functions),
    (
        "JavaScript",
        "code",
        "functions",
        matches(r"(?m)^( *).*\bfunction\b.*\{\n(?:\1 .*\n|\n)*\1\}"),
    ),
    ("Go", "code", "functions", matches(r"(?ms)^func [^\n]*\{\n.*?^\}")),
    ("YAML", "code", "entries", yaml_entries),
]


def units_that_fit(text: str, spans: Spans, limit: int = LIMIT) -> list[tuple[int, int]]:
    found = []
    for start, end in spans:
        unit = text[start:end].rstrip()
        if count(unit) <= limit:
            found.append((start + len(unit) - len(unit.lstrip()), start + len(unit)))
    return found


def split_units(units: list[tuple[int, int]], chunks: list[tuple[int, str]]) -> int:
    """How many of the units no chunk holds whole. A chunk is its start and its text."""
    starts = [start for start, _ in chunks]
    holders = (chunks[bisect_right(starts, start) - 1] for start, _ in units)
    return sum(at + len(text) < end for (at, text), (_, end) in zip(holders, units, strict=True))


def _files(scale: Scale, corpus: str) -> list[str]:
    if not scale.tiny:
        return corpora.documents(corpus)
    if corpus == "Python":
        return [inspect.getsource(corpora)]
    return [(Path(__file__).parent.parent / "README.md").read_text(encoding="utf-8")]


def _row(scale: Scale, corpus: str, format: str, what: str, find: Callable[[str], Spans]) -> list:
    files = _files(scale, corpus)

    def ours(format: str | None) -> Callable[[], list]:
        chunk = fresh(NAME).chunk
        return lambda: [[(c.start, c.text) for c in chunk(t, LIMIT, format=format)] for t in files]

    def theirs() -> Callable[[], list]:
        splitter = MarkdownSplitter if format == "markdown" else TextSplitter
        chunk = splitter.from_tiktoken_model("gpt-4", LIMIT).chunk_indices
        return lambda: [chunk(text) for text in files]

    timings = race(min(scale.rounds, 3), lambda: ours(format), lambda: ours(None), theirs)
    agree(corpus, ["".join(text for _, text in chunks) for chunks in timings[0].answer], files)
    units = [units_that_fit(text, find(text)) for text in files]
    splits = [sum(map(split_units, units, timing.answer)) for timing in timings]
    # By the number of chunks, since the peer drops the whitespace between them.
    fills = [sum(map(count, files)) / LIMIT / sum(map(len, timing.answer)) for timing in timings]
    return [
        f"{corpus} {what}",
        f"{sum(map(len, units)):,}",
        *(f"{split:,}" for split in splits),
        f"{fills[0]:.0%}",
        f"{fills[2]:.0%}",
        duration(timings[0].first),
        times(timings[2].first / timings[0].first),
    ]


def structure(scale: Scale) -> None:
    header = ["Units", "That fit", "Split", "With no `format`", "By the peer"]
    table(
        f"Chunk by structure into {LIMIT} tokens, beside semantic-text-splitter",
        [*header, "Fill", "The peer's", "Time", "Speed-up"],
        (_row(scale, *case) for case in (CASES[:4] if scale.tiny else CASES)),
    )
