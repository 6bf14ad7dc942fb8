"""What a format tells the packer: which ranges of a text come first."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, islice, pairwise

from ..._outline import boundaries
from ..._outline.cut_points import outside_numbers
from ..._support.lazy import cached_property
from ..._support.spans import Span
from .detecting import CUE_TIMES, is_monotonous, is_output
from .log_lines import FAILURE_POINTS, alarm_of, both_ends, kind_of
from .shares import SHARES

#: Says what share of the budget some ranges would take.
BudgetShare = Callable[[Iterable[Span]], float]

MARK = "[…]"
_GAP_LINE = re.compile(r"\[… (\d{1,9}) lines\](?=\r?\n|\Z)")
# A line's end, and the blank lines that go with it.
_LINE_END = re.compile(r"\n(?:\s*\n)?")
_LONGEST_SENTENCE = 600
# Thai and Lao have no full stop. They put a space between sentences, and none between words.
_ENDS_AT_SPACES = re.compile("[\u0e01-\u0eff]")


# A cue's number or id, if it has one, and its times.
_CUE_HEAD = re.compile(rf"(?m)^\ufeff?(?:[\w/-]*\d[\w/-]*\r?\n)?{CUE_TIMES}.*\n")


_DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)
_MOST_LINES = 100
# What follows a failure often explains it.
_LINES_AFTER_A_FAILURE = 3


class Ranking:
    """The text divides into units, such as lines or sentences, each with the blanks after it."""

    shares = SHARES["other"]
    #: Whether gaps are marked with their number of lines.
    has_lines = True
    #: The most of the budget that one range may take while others wait.
    most_share = 0.25
    #: Once this much of the budget is used, a range that doesn't fit ends the search.
    full_share = 0.97
    #: Whether a unit near a match for a query is likely to be about the same thing.
    flows = True
    is_searchable = True
    #: Whether a line such as "[… 40 lines]" is from an earlier cut. A document may just quote one.
    counts_earlier_marks = False

    def __init__(self, text: str, starts: Iterable[int]) -> None:
        self.text = text
        #: The packer's counts of ranges, kept from one budget to the next.
        self.span_tokens: dict[Span, int] = {}
        #: Where each unit starts, and last the text's end.
        self.edges = array("i", starts)
        if not self.edges or self.edges[-1] < len(text):
            self.edges.append(len(text))

    def order(self, share: BudgetShare) -> Iterable[Span]:
        """Ranges that cover the text, the most needed first. They may overlap."""
        return self.from_both_ends(0)

    def standing_out(self) -> Iterable[Span]:
        """Failures, and the lines or rows that are unlike the rest."""
        return self._found_standing_out

    @cached_property
    def _found_standing_out(self) -> list[Span]:
        return [*self._unusual_records(), *lines_standing_out(self.text)]

    def _unusual_records(self) -> Iterable[Span]:
        return ()

    def context(self, position: int) -> Sequence[Span]:
        """What must be shown with the text at this position, such as its heading."""
        return ()

    def around(self, match: Span) -> Span:
        """What a reader wants to see of a match for a query."""
        return match

    def shown(self, start: int, end: int) -> str:
        return self.text[start:end]

    def margin_at(self, position: int) -> str:
        """What must come before a mark here, so that it doesn't end the block that it is in."""
        return ""

    def closing(self, last: int) -> str:
        """What must follow a result whose last kept character is here."""
        return ""

    def write(self, spans: Sequence[Span]) -> str:
        """The ranges, with a mark in each gap."""
        text = self.write_between(0, len(self.text), spans)
        if closing := spans and self.closing(spans[-1][1] - 1):
            return text + "\n" * (not text.endswith("\n")) + closing
        return text

    def write_between(self, position: int, stop: int, spans: Sequence[Span]) -> str:
        pieces: list[str] = []
        for start, end in spans:
            pieces += self.mark(position, start), self.shown(start, end)
            position = end
        return "".join(pieces) + self.mark(position, stop)

    def mark(self, start: int, end: int) -> str:
        """Whole lines are counted on a line of their own. Part of a line never joins another."""
        if start == end:
            return ""
        text, is_last = self.text, end == len(self.text)
        starts_line = start == 0 or text[start - 1] in "\n\f"
        ends_line = is_last or text[end - 1] in "\n\f"
        breaks = text.count("\n", start, end - is_last) + is_last
        if not (self.has_lines and breaks):
            after = "\n" if ends_line else " " * (not self.has_lines)
            return MARK + after * (not is_last)
        marked = _GAP_LINE.finditer(text, start, end) if self.counts_earlier_marks else ()
        earlier = sum(int(found[1]) - 1 for found in marked)
        lines, margin = breaks - (not starts_line) + earlier, self.margin_at(start)
        marks = [MARK] * (not starts_line) + [margin + self.gap_line(lines, end)] * bool(lines)
        return "\n".join(marks) + "\n" * (not is_last) + (margin + MARK) * (not ends_line)

    def gap_line(self, lines: int, end: int) -> str:
        """The mark for whole lines that are left out before `end`."""
        return f"[… {lines} line{'s' * (lines != 1)}]"

    def usual_mark(self) -> str:
        """What the packer estimates a gap by."""
        return self.gap_line(12, 0) + "\n" if self.has_lines else MARK

    def __len__(self) -> int:
        return len(self.edges) - 1

    def unit(self, index: int) -> Span:
        return self.edges[index], self.edges[index + 1]

    def index_at(self, position: int) -> int:
        return min(bisect_right(self.edges, position), len(self)) - 1

    def units(self, start: int, end: int) -> Iterator[Span]:
        return pairwise(self.edges[self.index_at(start) : self.index_at(end - 1) + 2])

    def whole_units(self, span: Span) -> Span:
        """The range, widened to the edges of its units."""
        return self.edges[self.index_at(span[0])], self.edges[self.index_at(span[1] - 1) + 1]

    def from_both_ends(self, first: int, stop: int | None = None) -> Iterator[Span]:
        """The units from `first` to `stop`, so that the head and the tail grow alike."""
        edges, head, tail = self.edges, first, len(self) if stop is None else stop
        end = edges[tail]
        while head < tail:
            if edges[head] - edges[first] <= end - edges[tail]:
                yield self.unit(head)
                head += 1
            else:
                tail -= 1
                yield self.unit(tail)


def line_starts(text: str, start: int = 0, end: int | None = None) -> Iterator[int]:
    """Of the lines that aren't blank. The first line counts in any case."""
    end = len(text) if end is None else end
    yield start
    yield from filter(end.__gt__, map(re.Match.end, _LINE_END.finditer(text, start, end)))


def sentence_starts(text: str, start: int, end: int) -> Iterator[int]:
    """What runs on with no sentence's end is divided at lines, and then at spaces."""
    for _, after in boundaries.following(text, "sentence", start, end):
        is_thai = _ENDS_AT_SPACES.search(text, start, min(start + 20, after))
        most_chars = _LONGEST_SENTENCE // 3 if is_thai else _LONGEST_SENTENCE
        if after - start > most_chars:
            for line in pairwise([*line_starts(text, start, after), after]):
                yield from window_starts(text, *line, most_chars)
        elif after > start:
            yield start
        start = max(start, after)


def window_starts(text: str, start: int, end: int, most_chars: int) -> Iterator[int]:
    """A range that is longer than `most_chars` is divided into pieces of about a third of that."""
    step = most_chars // 3
    yield start
    while end - start > most_chars:
        space = text.find(" ", start + step, start + 2 * step)
        start = space + 1 if space >= 0 else _cut_point_after(text, start + step)
        yield start
        most_chars = 2 * step


def _cut_point_after(text: str, position: int) -> int:
    """Only what is near is read, so a huge run of accents costs no more than any other text."""
    near = max(position - 32, 0)
    return near + outside_numbers(text[near : position + 32], position - near)[1]


class ProseRanking(Ranking):
    has_lines = False
    most_share = 0.5
    full_share = 0.9

    def __init__(self, text: str) -> None:
        super().__init__(text, sentence_starts(text, 0, len(text)))


class SubtitlesRanking(Ranking):
    """VTT or SRT. The mark for a gap gives the time at which the talk goes on."""

    def __init__(self, text: str) -> None:
        starts = (found.start() for found in _CUE_HEAD.finditer(text))
        super().__init__(text, dict.fromkeys([0, *starts]))

    def shown(self, start: int, end: int) -> str:
        return re.sub(r"\n\s*\n", "\n", _CUE_HEAD.sub("", self.text[start:end]))

    def gap_line(self, lines: int, end: int) -> str:
        gap, cue = super().gap_line(lines, end), _CUE_HEAD.match(self.text, end)
        return f"{gap[:-1]}, then {cue['time']}]" if cue else gap


# A log can be taken for Markdown or code, and a report can quote one, so every format uses this.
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
