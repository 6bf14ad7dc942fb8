"""What a format tells the packer: which ranges of a text come first."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from ..._outline import boundaries
from ..._outline.cut_points import outside_numbers
from ..._support.lazy import cached_property
from ..._support.spans import Span
from .shares import SHARES
from .standing_out import lines_standing_out

#: Says what share of the budget some ranges would take.
BudgetShare = Callable[[Iterable[Span]], float]

MARK = "[…]"
_GAP_LINE = re.compile(r"\[… (\d{1,9}) lines\](?=\r?\n|\Z)")
# A line's end, and the blank lines that go with it.
_LINE_END = re.compile(r"\n(?:\s*\n)?")
_LONGEST_SENTENCE = 600
# Thai and Lao have no full stop. They put a space between sentences, and none between words.
_ENDS_AT_SPACES = re.compile("[\u0e01-\u0eff]")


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
