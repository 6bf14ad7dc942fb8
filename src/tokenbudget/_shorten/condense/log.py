"""A log: failures and tracebacks with the lines around them, and the end.

Each line gets a score from what it says, how rare it is, and how near it is to where the run ended.
A score then spreads to the lines around it, further down than up, since details follow a headline.
"""

from __future__ import annotations

import json
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import compress, repeat

from ..._support.spans import Span
from .. import record_order
from . import log_lines
from .detecting import JSON_LINES
from .log_lines import GRAVE_POINTS, PASSED, alarm_of, both_ends, kind_of
from .ranking import BudgetShare, Ranking
from .shares import SHARES

_BAD_END = re.compile(
    r"(?i)(?:exited with|exit (?:code|status):?)(?: code| status)? [1-9]|^##\[error\]|job failed"
)
# What a runner says last, after its own clean-up.
_FAREWELL = re.compile(r"Done\. Your build")
_FOREIGN_FRAME = re.compile(
    r"/rustc/|\d: (?:core|std)::|node_modules/|node:internal|(?:site|dist)-packages/|/gems/"
    r"|/lib/python\d|at (?:javax?|jakarta|jdk|sun|kotlinx?|scala|System|Microsoft)\."
)
# Where a frame's code is from: its package on the JVM or .NET, and elsewhere its file.
_FRAME_ORIGIN = re.compile(
    r"\s+(?:at (?:[\w.@]*/)*(\w+\.\w+)\.[\w.$<>`]+\(|File \"([^\"]+)|(?:at|from) .*?([^\s(:]+):\d)"
)
_NUMBER = re.compile(r"\d[\da-fA-F-]*")

# Points for being the last line before a failed step ends, and for being unique in a repetitive
# log. These and the numbers below were set on the LogChunks projects that the retention benchmark
# doesn't hold out.
_END_POINTS, _RARE_POINTS = 5.0, 3.0
# The lines over which nearness to an end halves, and over which an alarm comes to count for less.
_END_REACH, _ALARM_REACH = 25, 600
_FAR_ALARM, _CLEAN_UP_ALARM = 0.4, 0.25
# How much of a score is left one line further on.
_FADE_DOWN, _FADE_UP = 0.9, 0.75
# An indented line goes on with the one above it, as a traceback's frames do.
_FADE_IN_BLOCK = 0.96
# The share of its score that a frame in a library's code keeps.
_FOREIGN = 0.7
# The share that a line keeps if it only says that a test passed.
_PASS = 0.4
# The share that a verbatim repeat keeps, and the line length that halves a score.
_DUPLICATE, _HALVING_CHARS = 0.6, 1000
# A line with a lower score is routine, and gives way to what a query asks for.
_NOTABLE_POINTS = 1.0
# After this many lines of one shape, the rest reuse their score without being matched.
_READINGS = 3


class LogRanking(Ranking):
    shares = SHARES["log"]
    counts_earlier_marks = True

    def __init__(self, text: str) -> None:
        self._is_stamped = log_lines.is_stamped(text)
        starts = array("i")
        lines: list[str] = []
        for found in re.finditer(r"[^\n]+", text):
            line = log_lines.cleaned(found[0], stamped=self._is_stamped)
            if line and not line.isspace():
                starts.append(found.start() if lines else 0)
                lines.append(both_ends(line))
        super().__init__(text, starts or [0])
        scores = _scores(lines or [" "])
        self._order = array(
            "i", sorted(range(len(scores) - 1, -1, -1), key=scores.__getitem__, reverse=True)
        )
        notable = self._order[: sum(map(_NOTABLE_POINTS.__le__, scores))]
        records = record_order.unusual(self._json_lines()) if JSON_LINES.match(text) else []
        self._standing_out = array("i", record_order.mixed(notable, records, beside_matches=False))

    def _json_lines(self) -> list[object]:
        values: list[object] = [None] * min(len(self), record_order.MOST_RECORDS)
        for at in range(len(values)):
            with suppress(ValueError, RecursionError):
                values[at] = json.loads(self.text[slice(*self.unit(at))].lstrip("\ufeff"))
        return values

    def order(self, share: BudgetShare) -> Iterator[Span]:
        yield self.unit(len(self) - 1)
        yield from map(self.unit, self._order)

    def standing_out(self) -> Iterable[Span]:
        return map(self.unit, self._standing_out)

    def shown(self, start: int, end: int) -> str:
        raw = self.text[start:end].split("\n")
        lines = [log_lines.cleaned(line, stamped=self._is_stamped) for line in raw]
        kept = "\n".join(compress(lines, map(str.strip, lines)))
        ends_line = not raw[-1] or (end < len(self.text) and not lines[-1].strip() and len(raw) > 1)
        return kept + "\n" if kept and ends_line else kept


def _is_bad_end(line: str) -> bool:
    may_be = (
        "xit" in line or "rror]" in line or "ob failed" in line
    )  # This quick check saves most lines a search.
    return may_be and bool(_BAD_END.search(line)) and not _FAREWELL.match(line)


def _lines_to_an_end(lines: list[str]) -> Iterator[int]:
    """For each line from the last up, its distance to a failed step's end, or the log's.

    Lines after the last failed step are clean-up, and get -1.
    """
    ends = {at for at, line in enumerate(lines) if _is_bad_end(line)} or {len(lines) - 1}
    distance = -1
    for at in reversed(range(len(lines))):
        distance = 0 if at in ends else distance + (distance >= 0)
        yield distance


def _weight_of_place(distance: int, alarm: float) -> float:
    """An error long before the end was probably recovered from, unless it is fatal."""
    if distance < 0:
        return _CLEAN_UP_ALARM
    nearness = 1 if alarm == GRAVE_POINTS else 1 / (1 + distance / _ALARM_REACH)
    return _FAR_ALARM + (1 - _FAR_ALARM) * nearness


def _scores(lines: list[str]) -> array[float]:
    """A line's shape is its text without its numbers. Of its repeats, the last counts most."""
    shapes = [hash(_NUMBER.sub("0", line)) for line in lines]
    examples = dict(zip(shapes, lines, strict=True))
    kinds = {shape: hash(kind_of(line)) for shape, line in examples.items()}
    times, seen = Counter(map(kinds.__getitem__, shapes)), Counter[int]()
    # A service's log repeats a few kinds of line, so a rare one matters wherever it is.
    monotony = max(1 - 10 * len(times) / len(lines), 0)
    alarms: dict[int, float] = {}
    later: set[str] = set()
    own, nearness, novelty = array("f"), array("f"), array("f")
    upward = zip(reversed(lines), reversed(shapes), _lines_to_an_end(lines), strict=True)
    for line, shape, distance in upward:
        nth = seen[shape] = seen[shape] + 1
        alarm = alarms[shape] = alarm_of(line) if nth <= _READINGS else alarms[shape]
        points = alarm * max(_weight_of_place(distance, alarm), monotony) if alarm else 0
        if monotony:  # In a log that repeats itself, errors that come often are routine.
            alike = times[kinds[shape]]
            points = points * alike ** (-monotony / 8) + _RARE_POINTS * monotony / alike
            points *= 1 - monotony / 2 * (alarm < GRAVE_POINTS)
        own.append(points * nth ** -(0.2 + monotony / 2))
        ending = 0 if distance < 0 else _END_POINTS / (1 + distance / _END_REACH)
        nearness.append(ending * (1 - monotony / 2))
        is_duplicate = len(line) > 30 and line in later
        later.add(line)
        fresh = max(1 - monotony, 1 / nth, 0.3) * (_DUPLICATE if is_duplicate else 1)
        fresh *= _PASS if ending > 0.5 and PASSED.search(line) else 1
        fresh *= _FOREIGN if line[0] in " \t" and _FOREIGN_FRAME.search(line) else 1
        novelty.append(fresh / (1 + len(line) / _HALVING_CHARS))
    downward = (_FADE_IN_BLOCK if line[0] in " \t" else _FADE_DOWN for line in lines)
    from_above, from_below = _spread(own[::-1], downward)[::-1], _spread(own, repeat(_FADE_UP))
    for at, trace_start in _first_frames(lines):
        from_above[~at] = max(from_above[~at], from_above[~trace_start] * _FADE_IN_BLOCK)
    parts = zip(map(max, from_above, from_below), nearness, novelty, strict=True)
    return array("f", ((alarm + ending) * fresh for alarm, ending, fresh in parts))[::-1]


def _first_frames(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The first frame from each origin in a stack trace, with the line that opens the trace.

    That finds an application's one frame, however many of a framework's come before it.
    """
    trace_start, origins = 0, set[str]()
    for at, line in enumerate(lines):
        if line[0] not in " \t":
            trace_start = at
            origins.clear()
        elif (frame := _FRAME_ORIGIN.match(line)) and frame[frame.lastindex or 0] not in origins:
            origins.add(frame[frame.lastindex or 0])
            if not _FOREIGN_FRAME.search(line):
                yield at, trace_start


def _spread(scores: array[float], fades: Iterable[float]) -> array[float]:
    spread, carried = array("f"), 0.0
    for score, fade in zip(scores, fades, strict=False):
        spread.append(carried := max(score, carried * fade))
    return spread
