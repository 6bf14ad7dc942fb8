"""What comes first with no query: the README's opening, then outlines, and then bodies."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from heapq import merge
from itertools import groupby, takewhile
from operator import attrgetter

from ..._outline.outline import Scope, ScopeKind
from ..._support.spans import Span
from ..._support.suffixes import suffix_of
from ..condense.ranking import BudgetShare
from ..condense.standing_out import lines_standing_out
from ..file_roles import FileRole, role_of
from .layout import FilesLayout, PackedFile

_README_SHARE = 0.1
_LOG_SUFFIXES = ("", "log", "out", "txt")
# An import, or a link's address.
_REFERENCE = re.compile(
    r"""\n[ \t#]*(?:import|from|use|using|mod|include)\b.{,200}"""
    r"""|(?:require\(|from ['"]|\]\().{,99}"""
)


class FilesRanking(FilesLayout):
    def standing_out(self) -> Iterator[Span]:
        """In the files that may be logs, unless they are in a folder of tests, docs or data."""
        for file in self.files:
            folder = file.name.rpartition("/")[0] + "/"
            if suffix_of(file.name) in _LOG_SUFFIXES and role_of(folder) is FileRole.SOURCE:
                yield from map(file.lines, lines_standing_out(file.text))

    def order(self, share: BudgetShare) -> Iterator[Span]:
        files = [file for file in self.files if file.passages]
        readmes = (file for file in files if file.stem.lower() == "readme")
        if readme := min(readmes, key=lambda file: file.name.count("/"), default=None):
            first, *others = map(self.unit, readme.passages)
            yield first
            yield from takewhile(lambda unit: share([(first[0], unit[1])]) <= _README_SHARE, others)
        references = _references(files)
        files.sort(key=lambda file: (file.role, -references[file.name]))
        written = [file for file in files if file.role < FileRole.DATA]
        for _, alike in groupby(written, attrgetter("role")):
            yield from self._outlines([*alike])
        for _, alike in groupby(files, attrgetter("role")):
            # The files take turns, so that a long one doesn't keep the others out.
            yield from (self.unit(at) for _, _, at in merge(*map(_in_turn, enumerate(alike))))

    def _outlines(self, files: list[PackedFile]) -> Iterator[Span]:
        """Every file's top level, and then what is nested. A document shows how it opens."""
        for is_nested in (False, True):
            for file in files:
                heads = (
                    getattr(s, "signature", s.head)
                    for s in file.scopes
                    if _is_nested(s) == is_nested
                )
                yield from map(file.lines, heads)
                if not (file.scopes or is_nested) and file.role is FileRole.DOCS:
                    yield self.unit(file.passages[0])


def _is_nested(scope: Scope) -> bool:
    """A page's title doesn't count as a level."""
    return len(scope.path) > (2 if scope.kind is ScopeKind.SECTION else 1)


def _in_turn(ranked: tuple[int, PackedFile]) -> Iterator[tuple[int, int, int]]:
    place, file = ranked
    return ((turn, place, at) for turn, at in enumerate(file.passages))


def _references(files: list[PackedFile]) -> dict[str, float]:
    """How many other files import or link to each. Files of one name share that number."""
    stems, referrers = Counter(file.stem for file in files), Counter[str]()
    for file in files:
        words = re.findall(r"[\w-]+", " ".join(_REFERENCE.findall("\n" + file.text)))
        referrers.update(stems.keys() & {*words} - {file.stem})
    return {file.name: referrers[file.stem] / stems[file.stem] for file in files}
