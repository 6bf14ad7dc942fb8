"""A diff: every file's name, then each file's changes in turn, and then their context."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import merge
from operator import attrgetter, itemgetter

from ..._support.spans import Span
from .ranking import Ranking, Share, line_starts

HUNK = re.compile(r"@@+ -\d+(?:,(\d{1,9}))? (?:-\S+ )*\+\d+(?:,(\d{1,9}))? @@")
_OPENS_FILE = ("diff ", "Index: ", "Only in ")
_GENERATED_NAME = re.compile(
    r"(?:[-.]lock(?:\.json|\.ya?ml|b)?|shrinkwrap\.json|go\.sum|\.min\.\w+|\.map|\.snap|\.svg"
    r"|\.pb\.\w+|_pb2\w*\.pyi?|[._]generated\.\w+|\.g\.\w+)(?:\s|$)"
    r"|/(?:dist|vendor|node_modules|generated|__snapshots__)/"
)
_GENERATED_NOTE = re.compile(r"@generated|DO NOT EDIT|(?i:auto-?generated (?:file|by))")
# Full headers come first while they leave most of the budget for the changes.
_HEADERS_SHARE = 0.4
# A change that only imports, or has no words, is a poor first sight of a file.
_TELLING = re.compile(r"[-+]\s*(?!import |from \S+ import |#include|use |using )\W*\w+\W+\w")
_SUBJECT_LINES = 6


@dataclass
class _File:
    start: int
    #: Its header's lines, its hunks' first lines, and the units that it adds or removes.
    header: list[Span] = field(default_factory=list)
    hunks: list[Span] = field(default_factory=list)
    changes: list[int] = field(default_factory=list)


class Diff(Ranking):
    def __init__(self, text: str) -> None:
        super().__init__(text, line_starts(text))
        self._files: list[_File] = []
        #: Whether files get their short names, once the packer has said how much room there is.
        self._is_tight = False
        self._read()

    def _read(self) -> None:
        text, file = self.text, None
        removals_left = 0  # Inside a hunk, "--- a" may be the removal of "-- a".
        for index, (start, end) in enumerate(self.units(0, len(text))):
            is_pair = text.startswith("--- ", start) and text.startswith("+++ ", end)
            is_new = is_pair and (not file or (file.hunks and removals_left <= 1))
            if is_new or text.startswith(_OPENS_FILE, start):
                self._files.append(file := _File(start))
            hunk = HUNK.match(text, start)
            if hunk and not file:
                self._files.append(file := _File(start))
            if file and hunk:
                file.hunks.append((start, end))
                removals_left = int(hunk[1] or 1)
            elif file and not file.hunks:
                file.header.append((start, end))
            elif file:
                removals_left -= text[start] != "+"
                if text[start] in "+-":
                    file.changes.append(index)

    def order(self, share: Share) -> Iterator[Span]:
        files = self._files
        written, minor = ([f for f in files if self._is_minor(f) == m] for m in (False, True))
        headers = [(f.start, f.header[:8][-1][1]) for f in files if f.header]
        first_sights = [self._first_sight(file) for file in written if file.changes]
        # "diff --git a/x b/x" takes twice what "+++ b/x" does.
        sights = [*first_sights, *(self._hunk_at(start) for start, _ in first_sights)]
        self._is_tight = share([*(self._full_name(file) for file in files), *sights]) > 1

        yield from map(self._name, (*written, *minor))
        if share(headers) <= _HEADERS_SHARE:
            yield from headers
        yield from first_sights
        yield from self._subject()
        yield from self._in_turn(written)
        yield from headers
        for distance in (1, 2, 3):
            yield from self._near_changes(written, distance)
        yield from self.units(0, files[0].start) if files and files[0].start else ()
        yield from self._in_turn(minor)
        yield from self.from_both_ends(0)

    def _name(self, file: _File) -> Span:
        return self._short_name(file) if self._is_tight else self._full_name(file)

    def _full_name(self, file: _File) -> Span:
        is_plain = self.text.startswith("--- ", file.start)
        return self._short_name(file) if is_plain else self.unit(self.index_at(file.start))

    def _short_name(self, file: _File) -> Span:
        for opening in ("+++ ", "--- ", "rename to "):
            for line in file.header:
                if self.text.startswith(opening, line[0]) and "/dev/null" not in self.shown(*line):
                    return line
        return self.unit(self.index_at(file.start))

    def _is_minor(self, file: _File) -> bool:
        header = self.text[file.start : file.header[:8][-1][1]] if file.header else ""
        if "+++ /dev/null" in header or _GENERATED_NAME.search(header[:2000]):
            return True
        opening = file.hunks[0][0] if file.hunks else len(self.text)
        end = min(opening + 400, self.edges[file.changes[-1] + 1] if file.changes else 0)
        return bool(_GENERATED_NOTE.search(self.text, opening, end))

    def _first_sight(self, file: _File) -> Span:
        first = [*map(self.unit, file.changes[:30])]
        telling = [span for span in first if _TELLING.match(self.text, span[0], span[0] + 200)]
        return next((s for s in telling if self.text[s[0]] == "+"), (telling or first)[0])

    def _subject(self) -> Iterable[Span]:
        """The opening of a commit's message."""
        before = self.index_at(self._files[0].start) if self._files else 0
        return map(self.unit, range(min(before, _SUBJECT_LINES)))

    def _in_turn(self, files: list[_File]) -> Iterator[Span]:
        turns = merge(*(enumerate(file.changes) for file in files), key=itemgetter(0))
        return (self.unit(index) for _, index in turns)

    def _near_changes(self, files: list[_File], distance: int) -> Iterator[Span]:
        for index in (index for file in files for index in file.changes):
            for near in (index - distance, index + distance):
                if 0 <= near < len(self) and self.text[self.edges[near]] in " \\":
                    yield self.unit(near)

    def _file_at(self, position: int) -> _File:
        at = bisect_right(self._files, position, key=attrgetter("start"))
        return self._files[at - 1] if at else _File(0)

    def _hunk_at(self, position: int) -> Span:
        hunks = self._file_at(position).hunks
        at = bisect_right(hunks, position, key=itemgetter(0))
        return hunks[at - 1] if at else (0, 0)

    def context(self, position: int) -> Sequence[Span]:
        file = self._file_at(position)
        return (self._name(file), self._hunk_at(position)) if file.header or file.hunks else ()
