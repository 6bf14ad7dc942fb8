"""Finds what stands out in a text that a program wrote, whatever format it is condensed as.

A log can be taken for Markdown or code, and a report can quote one. Its failures stay all the same.
"""

from __future__ import annotations

from collections import Counter
from itertools import accumulate, islice

from ..._support.spans import Span
from .detecting import is_monotonous, is_output
from .log_lines import FAILURE_POINTS, alarm_of, both_ends, kind_of

_DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)
_MOST_LINES = 100
# What follows a failure often explains it.
_LINES_AFTER_A_FAILURE = 3


def lines_standing_out(text: str) -> list[Span]:
    """Failures from the last up, then the only lines of their kind, then what follows failures."""
    if not is_output(text):
        return []
    shapes = text.translate(_DIGITS_ALIKE).split("\n")
    starts = accumulate((len(shape) + 1 for shape in shapes), initial=0)
    last_starts, times = dict(zip(shapes, starts, strict=False)), Counter(shapes)
    lines = {
        shape: (start, min(start + len(shape) + 1, len(text)))
        for shape, start in last_starts.items()
        if shape.strip()
    }
    failures = sorted(
        (span for span in lines.values() if _alarm(text, span) >= FAILURE_POINTS), reverse=True
    )[:_MOST_LINES]
    rare = _only_of_their_kind(times) if is_monotonous(text) else []
    return [*failures, *map(lines.__getitem__, rare), *(_with_details(text, s) for s in failures)]


def _only_of_their_kind(times: Counter[str]) -> list[str]:
    kinds, times_of_kind = {shape: kind_of(both_ends(shape)) for shape in times}, Counter[str]()
    for shape, kind in kinds.items():
        times_of_kind[kind] += times[shape]
    rare = (shape for shape, kind in kinds.items() if times_of_kind[kind] == 1 and shape.strip())
    return [*islice(rare, _MOST_LINES)]


def _alarm(text: str, line: Span) -> float:
    return alarm_of(both_ends(text[line[0] : line[1]].rstrip()))


def _with_details(text: str, line: Span) -> Span:
    start, end = line
    for _ in range(_LINES_AFTER_A_FAILURE):
        end = text.find("\n", end) + 1 or len(text)
    return start, end
