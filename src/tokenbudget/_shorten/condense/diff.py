"""A diff: every file's name, then whole changes, source before tests, docs and data."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import merge
from itertools import chain
from operator import attrgetter, itemgetter

from ..._support.escaping import without_escapes
from ..._support.spans import Span
from ..file_roles import FileRole, role_of
from .detecting import HUNK
from .ranking import BudgetShare, Ranking, line_starts
from .shares import SHARES

_OPENS_FILE = ("diff ", "Index: ", "Only in ")
_GENERATED_NOTE = re.compile(r"@generated|DO NOT EDIT|(?i:auto-?generated (?:file|by))")
# A line that is blank, imports or comments tells a reviewer least.
_NO_LOGIC = re.compile(
    r"""[-+]\s*(?:$|import\b|from \S+ import |use |using |#|//|/?\*|\"\"\"|\w+,\s*$|\W+$)"""
)
_SUBJECT_LINES = 6
# A longer change is shown a few lines of each side at a time, so that other files get their turn.
_LINES_AT_A_TIME = 8
# Full headers come first while they leave most of the budget for the changes.
_HEADERS_SHARE = 0.25


@dataclass
class _Change:
    """Lines that are removed, and the lines that are added in their place. Both are units."""

    removed: list[int] = field(default_factory=list)
    added: list[int] = field(default_factory=list)
    #: Its first line that is more than an import or a comment, on the added side if it has one.
    logic: int | None = None

    @property
    def first(self) -> int:
        return (self.removed or self.added)[0]


@dataclass
class _ChangedFile:
    start: int
    header: list[Span] = field(default_factory=list)
    #: Each hunk's first line.
    hunks: list[Span] = field(default_factory=list)
    changes: list[_Change] = field(default_factory=list)


class DiffRanking(Ranking):
    shares = SHARES["diff"]
    flows = False

    def __init__(self, text: str) -> None:
        super().__init__(text, line_starts(text))
        self._files: list[_ChangedFile] = []
        self._read()

    def shown(self, start: int, end: int) -> str:
        return without_escapes(self.text[start:end])

    def _line(self, index: int) -> str:
        """The start of one line of the diff, without colour codes."""
        start, end = self.unit(index) if index < len(self) else (0, 0)
        return self.shown(start, min(end, start + 400))

    def _read(self) -> None:
        file, change = None, None
        removals_left = 0  # Inside a hunk, "--- a" may be the removal of "-- a".
        for index in range(len(self)):
            line, span = self._line(index), self.unit(index)
            is_pair = line.startswith("--- ") and self._line(index + 1).startswith("+++ ")
            is_new = is_pair and (not file or (file.hunks and removals_left <= 1))
            hunk = HUNK.match(line)
            if is_new or line.startswith(_OPENS_FILE) or (hunk and not file):
                self._files.append(file := _ChangedFile(span[0]))
            if file and hunk:
                file.hunks.append(span)
                removals_left, change = int(hunk[1] or 1), None
            elif file and not file.hunks:
                file.header.append(span)
            elif file and line.startswith(("+", "-")):
                is_added = line[0] == "+"
                removals_left -= not is_added
                if change is None or (change.added and not is_added):
                    file.changes.append(change := _Change())
                (change.added if is_added else change.removed).append(index)
                is_better = change.logic is None or (is_added and change.logic < change.added[0])
                if is_better and not _NO_LOGIC.match(line):
                    change.logic = index
            elif not line.startswith("\\"):
                removals_left, change = removals_left - 1, None

    def order(self, share: BudgetShare) -> Iterator[Span]:
        files = {role: list[_ChangedFile]() for role in FileRole}
        for file in self._files:
            files[self._role(file)].append(file)
        source, written = files[FileRole.SOURCE], [*chain(*[*files.values()][: FileRole.DATA])]
        names = [self._name(file) for file in chain(*files.values())]
        headers = [(file.start, file.header[:8][-1][1]) for file in self._files if file.header]

        yield from names
        if share(chain(names, self._changes(source))) <= 1:
            yield from self._changes(source)
        if share(headers) <= _HEADERS_SHARE:
            yield from headers
        yield from (self._first_sight(file) for file in written if file.changes)
        yield from self._subject()
        yield from self._changes(source)
        yield from self._lines_near(source, 1)
        yield from (self._first_sight(file) for file in files[FileRole.DATA] if file.changes)
        yield from self._changes(written[len(source) :])
        yield from headers
        for distance in (1, 2, 3):
            yield from self._lines_near(written, distance)
        yield from self.units(0, self._files[0].start) if names and self._files[0].start else ()
        yield from self._changes(files[FileRole.DATA])
        yield from self._changes(files[FileRole.GENERATED])
        yield from self.from_both_ends(0)

    def standing_out(self) -> Iterable[Span]:
        """In a real diff, a line that speaks of an error is a change like any other."""
        return () if self._files else super().standing_out()

    def _name(self, file: _ChangedFile) -> Span:
        """`+++ b/x` takes half of what `diff --git a/x b/x` does, and touches the first hunk."""
        for opening in ("+++ ", "--- ", "rename to "):
            for span in file.header[:8]:
                line = self._line(self.index_at(span[0]))
                if line.startswith(opening) and "/dev/null" not in line:
                    return span
        return self.unit(self.index_at(file.start))

    def _role(self, file: _ChangedFile) -> FileRole:
        """A file that is deleted has as little to review as one that is generated."""
        end = self.edges[file.changes[-1].first + 1] if file.changes else file.start
        opening = self.shown(file.start, min(end, file.start + 800))
        if "\n+++ /dev/null" in opening or _GENERATED_NOTE.search(opening):
            return FileRole.GENERATED
        name = self._line(self.index_at(self._name(file)[0])).partition("\t")[0]
        return role_of(name.strip().rpartition(" ")[2].strip('"'))

    def _first_sight(self, file: _ChangedFile) -> Span:
        logic = (change.logic for change in file.changes if change.logic is not None)
        return self.unit(next(logic, file.changes[0].first))

    def _subject(self) -> Iterator[Span]:
        """The opening of a commit's message."""
        before = self.index_at(self._files[0].start) if self._files else 0
        return map(self.unit, range(min(before, _SUBJECT_LINES)))

    def _changes(self, files: list[_ChangedFile]) -> Iterator[Span]:
        """The files take turns. Changes to logic come before those to imports and comments."""
        for has_logic in (True, False):
            turns = (enumerate(self._pieces(file, has_logic=has_logic)) for file in files)
            for _, sides in merge(*turns, key=itemgetter(0)):
                yield from sides

    def _pieces(self, file: _ChangedFile, *, has_logic: bool) -> Iterator[list[Span]]:
        """Each change whole, or a long one in pieces that have the same share of both its sides."""
        for change in (c for c in file.changes if (c.logic is not None) == has_logic):
            sides = change.removed, change.added
            pieces = -(-max(map(len, sides)) // _LINES_AT_A_TIME)
            if pieces == 1:
                sides = ([*change.removed, *change.added], [])
            for at in range(pieces):
                parts = (s[len(s) * at // pieces : len(s) * (at + 1) // pieces] for s in sides)
                yield [(self.edges[part[0]], self.edges[part[-1] + 1]) for part in parts if part]

    def _lines_near(self, files: list[_ChangedFile], distance: int) -> Iterator[Span]:
        for change in (change for file in files for change in file.changes):
            for near in (change.first - distance, (change.added or change.removed)[-1] + distance):
                if near >= 0 and self._line(near).startswith((" ", "\\")):
                    yield self.unit(near)

    def context(self, position: int) -> Sequence[Span]:
        """Its file's name, its hunk's header, and for an edited line, one from the other side."""
        at = bisect_right(self._files, position, key=attrgetter("start"))
        if not at:
            return ()
        file, index = self._files[at - 1], self.index_at(position)
        hunk = bisect_right(file.hunks, position, key=itemgetter(0))
        context = [self._name(file), *file.hunks[max(hunk - 1, 0) : hunk]]
        if before := bisect_right(file.changes, index, key=attrgetter("first")):
            change = file.changes[before - 1]
            for own, other in ((change.added, change.removed), (change.removed, change.added)):
                if own and other and own[0] <= index <= own[-1]:
                    share = (index - own[0]) / (own[-1] - own[0] + 1)
                    context.append(self.unit(other[int(share * len(other))]))
        return context
