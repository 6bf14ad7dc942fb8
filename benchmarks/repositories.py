"""How often `pack` shows every line that a real fix changed, with three lines on either side.

A repository has `id`, `texts` and `tasks`. A task has a `query`, `files` (each path's index in
`texts`), and `needed`: for each path, the first and last lines of each change, from 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate
from statistics import mean

from tokenbudget import get_tokenizer

from .harness import table

BUDGETS = (8000, 32_000)
#: The repositories that the ranking's weights were chosen on.
TUNED = ("click", "requests", "flask")

tok = get_tokenizer(slow_call_ms=None)


def packed(files: dict[str, str], query: str, budget: int) -> dict:
    return tok.pack(files, budget, query=query).spans


def alphabetical(files: dict[str, str], query: str, budget: int) -> dict:
    spans = {}
    for name in sorted(files):
        spans[name] = [(0, len(kept := tok.truncate(files[name], budget)))]
        budget = max(budget - tok.count(f"{name}\n{kept}"), 0)
    return spans


def is_shown(task: dict, files: dict[str, str], spans: dict) -> bool:
    for name, changes in task["needed"].items():
        starts = [0, *accumulate(len(line) + 1 for line in files[name].split("\n"))]
        for first, last in changes:
            start = starts[min(max(first - 4, 0), len(starts) - 1)]
            end = min(starts[min(last + 3, len(starts) - 1)], len(files[name]))
            if not any(a <= start and end <= b for a, b in spans.get(name, ())):
                return False
    return True


def results(repository: dict, method) -> Iterator[list[bool]]:
    for task in repository["tasks"]:
        files = {name: repository["texts"][at] for name, at in task["files"].items()}
        yield [is_shown(task, files, method(files, task["query"], n)) for n in BUDGETS]


def repositories(by_kind: dict[str, list[dict]]) -> None:
    methods, rows = {"`pack`": packed, "Files in alphabetical order": alphabetical}, []
    found = [
        (
            kind,
            repository["id"].rpartition("/")[2] in TUNED,
            [[*results(repository, m)] for m in methods.values()],
        )
        for kind, listed in by_kind.items()
        for repository in listed
    ]
    groups = {kind: [each for own, _, each in found if own == kind] for kind in by_kind}
    for kind in by_kind:
        held_out = [each for own, is_tuned, each in found if own == kind and not is_tuned]
        groups[f"{kind}, held-out repositories"] = held_out
    groups["Both, repositories tuned on"] = [each for _, is_tuned, each in found if is_tuned]
    for name, group in groups.items():
        tasks = [[task for each in group for task in each[at]] for at in range(len(methods))]
        cells = (" / ".join(f"{mean(at):.0%}" for at in zip(*each, strict=True)) for each in tasks)
        rows.append([name, str(len(tasks[0])), *cells])
    table(
        "Tasks with every changed line shown, at 8,000 / 32,000 tokens",
        ["Queries", "Tasks", *methods],
        rows,
    )
