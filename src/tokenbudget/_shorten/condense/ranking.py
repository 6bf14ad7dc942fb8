"""What a format tells the packer: which ranges of a text come first. It knows nothing of tokens."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from ..._outline import boundaries, graphemes
from ..._support.spans import Span

#: Says what share of the budget some ranges would take.
Share = Callable[[Iterable[Span]], float]

# A line's end, and the blank lines that go with it.
_LINE_END = re.compile(r"\n(?:\s*\n)?")
_LONGEST_SENTENCE = 600
# Thai and Lao have no full stop. They put a space between sentences, and none between words.
_ENDS_AT_SPACES = re.compile("[\u0e01-\u0eff]")


class Ranking:
    """The text divides into units, such as lines or sentences, each with the blanks after it."""

    #: Whether gaps are marked with their number of lines.
    has_lines = True
    #: The most of the budget that one range may take while others wait.
    most_share = 0.25
    #: Once this much of the budget is used, a range that doesn't fit ends the search.
    full_share = 0.97
    #: Whether a unit near a match for a query is likely to be about the same thing.
    flows = True

    def __init__(self, text: str, starts: Iterable[int]) -> None:
        self.text = text
        #: Where each unit starts, and last the text's end.
        self.edges = array("i", starts)
        if not self.edges or self.edges[-1] < len(text):
            self.edges.append(len(text))

    def order(self, share: Share) -> Iterable[Span]:
        """Ranges that cover the text, the most needed first. They may overlap."""
        return self.from_both_ends(0)

    def context(self, position: int) -> Sequence[Span]:
        """What must be shown with the text at this position, such as its heading."""
        return ()

    def around(self, match: Span) -> Span:
        """What a reader wants to see of a match for a query."""
        return match

    def shown(self, start: int, end: int) -> str:
        return self.text[start:end]

    def indent_at(self, position: int) -> str:
        """What must come before a mark here, so that it doesn't end the block that it is in."""
        return ""

    def closing(self, last: int) -> str:
        """What must follow a result whose last kept character is here."""
        return ""

    def __len__(self) -> int:
        return len(self.edges) - 1

    def unit(self, index: int) -> Span:
        return self.edges[index], self.edges[index + 1]

    def index_at(self, position: int) -> int:
        return min(bisect_right(self.edges, position), len(self)) - 1

    def units(self, start: int, end: int) -> Iterator[Span]:
        return pairwise(self.edges[self.index_at(start) : self.index_at(end - 1) + 2])

    def from_both_ends(self, first: int) -> Iterator[Span]:
        """The units from `first` on, so that the head and the tail grow alike."""
        edges, head, tail = self.edges, first, len(self)
        while head < tail:
            if edges[head] - edges[first] <= edges[-1] - edges[tail]:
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
        start = space + 1 if space >= 0 else _between_graphemes(text, start + step)
        yield start
        most_chars = 2 * step


def _between_graphemes(text: str, position: int) -> int:
    """Only what is near is read, so a huge run of accents costs no more than any other text."""
    near = max(position - 32, 0)
    return near + graphemes.around(text[near : position + 32], position - near)[1]
