"""What introduces a project: a map of its files, the README's prose, and then outlines."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from heapq import heappop, heappush, merge
from itertools import groupby
from operator import attrgetter

from ..._io.signatures import suffix_of
from ..._outline.definitions import Definition
from ..._outline.outline import Scope, ScopeKind
from ..._support.escaping import visible
from ..._support.search import largest_fitting
from ..._support.spans import Span
from ..condense.ranking import BudgetShare, lines_standing_out
from ..condense.shares import ONE_OUTLINE, README
from ..file_roles import FileRole, role_of
from ..options import format_of_name
from ..relevance import telling_words
from .layout import FilesLayout, PackedFile

_LOG_SUFFIXES = ("", "log", "out", "txt")
# An import, or a link's address.
_REFERENCE = re.compile(
    r"""\n[ \t#]*(?:import|from|use|using|mod|include|require|require_relative|autoload)\b.{,200}"""
    r"""|(?:require\(|from ['"]|\]\().{,99}"""
)
_PARAGRAPH = re.compile(r"(?:[^\S\n]*\S.*\n?)+\s*")
# An image or a badge, a tag, a link's definition, or a directive of reStructuredText.
_DECORATION = re.compile(
    r"!\[[^\]\n]{,200}\]|\]\([^)\n]{,500}\)|\]\[[^\]\n]{,200}\]|[(\[][^\s)\]]{,500}[)\]](?=\])"
    r"|<[^<>]{1,500}>|&\w+;|^\[[^\]\n]{,200}\]: .*|^\.\. .*|^ +:[\w-]+:.*|\|[\w -]{1,40}\|(?=\s)",
    re.MULTILINE,
)
_PRIVATE = re.compile(r"\bprivate\b|[\s.][_#][^\W_]")
# A longer signature is shown by its first line, until all of the outlines are in.
_LONGEST_SIGNATURE_CHARS = 160
_BRIEF_MARK = "…"
_OVERVIEW_WORDS = frozenset(
    """all app application architecture base brief briefly code codebase describe directory explain
    folder give help here high intro introduce introduction level library main organised organized
    overall overview package please project purpose repo repository structure structured summarise
    summarize summary tell through tour understand walk work works""".split()
)


def asks_for_overview(query: str) -> bool:
    """Whether a query names nothing to search for, like "Explain this repo"."""
    return {*telling_words(query)} <= _OVERVIEW_WORDS


class FilesRanking(FilesLayout):
    """In an overview, source code is mostly signatures, so a gap in it is marked by "…" alone."""

    def __init__(
        self, texts: Mapping[str, str], max_tokens: int, *, is_overview: bool = False
    ) -> None:
        super().__init__(texts, max_tokens)
        self._outlined = {name for name in texts if is_overview and format_of_name(name) == "code"}

    def gap_line(self, lines: int, end: int) -> str:
        is_outlined = self.file_at(end).name in self._outlined
        return _BRIEF_MARK if is_outlined else super().gap_line(lines, end)

    def usual_mark(self) -> str:
        return _BRIEF_MARK + "\n" if self._outlined else super().usual_mark()

    def standing_out(self) -> Iterator[Span]:
        """In the files that may be logs, unless they are in a folder of tests, docs or data."""
        for file in self.files:
            folder = file.name.rpartition("/")[0] + "/"
            if suffix_of(file.name) in _LOG_SUFFIXES and role_of(folder) is FileRole.SOURCE:
                yield from map(file.lines, lines_standing_out(file.text))

    def readme_prose(self) -> Iterator[Span]:
        """The paragraphs of the topmost README, without those that are only badges or logos."""
        readmes = (file for file in self.files if file.stem.lower() == "readme")
        if readme := min(readmes, key=lambda file: file.name.count("/"), default=None):
            for paragraph in _PARAGRAPH.finditer(readme.text):
                if re.search(r"\w", _DECORATION.sub("", paragraph[0])):
                    yield readme.lines(paragraph.span())

    def order(self, share: BudgetShare) -> Iterator[Span]:
        yield from _within(README, self.readme_prose(), share)
        yield from self.order_of(self.files, share)

    def order_of(self, files: Iterable[PackedFile], share: BudgetShare) -> Iterator[Span]:
        """These files' outlines, the main ones first, and then their bodies."""
        files = [file for file in files if file.passages]
        references = _references(files)
        files.sort(key=lambda file: (file.role, -_importance(file, references[file.name])))
        written = [file for file in files if file.role < FileRole.DATA]
        for _, alike in groupby(written, attrgetter("role")):
            yield from self._outlines([*alike], share)
        for _, alike in groupby(files, attrgetter("role")):
            # The files take turns, so that a long one doesn't keep the others out.
            yield from (self.unit(at) for _, _, at in merge(*map(_in_turn, enumerate(alike))))

    def _outlines(self, files: list[PackedFile], share: BudgetShare) -> Iterator[Span]:
        """One file's after another's. What is over a file's share waits for the others.

        Documents are equals, so each first shows only its title, or how it opens.
        """
        for file in files:
            if file.role is FileRole.DOCS:
                yield (
                    file.lines(file.scopes[0].head) if file.scopes else self.unit(file.passages[0])
                )
            else:
                scopes = sorted(file.scopes, key=lambda scope: _rank(scope, file.text))
                yield from _within(ONE_OUTLINE, map(file.lines, map(_brief_head, scopes)), share)
        for file in files:
            yield from (file.lines(getattr(s, "signature", s.head)) for s in file.scopes)


def _within(most: float, spans: Iterable[Span], share: BudgetShare) -> Iterator[Span]:
    """The first ranges, up to the one that passes this share of the budget."""
    for span in spans:
        yield span
        if (most := most - share([span])) <= 0:
            return


def _rank(scope: Scope, text: str) -> tuple[bool, int]:
    """What others can call comes before what is private or local, and outer before inner."""
    is_local = any(outer.kind is ScopeKind.FUNCTION for outer in scope.path[:-1])
    is_private = any(_PRIVATE.search(text[slice(*s.head)].partition("(")[0]) for s in scope.path)
    return is_local or is_private, len(scope.path)


def _brief_head(scope: Scope) -> Span:
    start, end = scope.signature if isinstance(scope, Definition) else scope.head
    return (start, end) if end - start <= _LONGEST_SIGNATURE_CHARS else scope.head


def _importance(file: PackedFile, references: float) -> float:
    """The files that a project's history changes most are its largest and its most imported."""
    size = len(file.text) if format_of_name(file.name) == "code" else 1
    return size * math.log(math.e + references)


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


class FileMap:
    """A folder is its path with a slash at its end, and the top one is ""."""

    def __init__(self, names: Sequence[str], count: Callable[[str], int]) -> None:
        self._count = count
        self._entries: dict[str, dict[str, None]] = defaultdict(dict)
        self._files: Counter[str] = Counter()
        for name in names:
            folders = ["", *(name[: at + 1] for at, char in enumerate(name[:-1]) if char == "/")]
            self._files.update(folders)
            for folder, entry in zip(folders, [*folders[1:], name], strict=True):
                self._entries[folder][entry] = None

    def whole(self) -> str:
        return self._text([*self._files])

    def folded(self, max_tokens: int) -> str:
        """Opens source before other folders, and then the shallowest, as far as they fit."""
        opened: list[str] = []
        waiting, room = [(0, 0, "")], max_tokens - self._count(self._text([]))
        while waiting:
            *_, folder = heappop(waiting)
            entries = self._entries[folder]
            lines = "".join(map(self._line, entries)) if len(entries) <= room else None
            if lines and (cost := self._count(lines) - self._count(self._line(folder))) <= room:
                opened.append(folder)
                room -= cost
                for inner in filter(self._files.__contains__, entries):
                    heappush(waiting, (role_of(inner), inner.count("/"), inner))
        most = len(opened)
        return (
            largest_fitting(
                lambda n: self._text(opened[:n]), self._count, max_tokens, 0, most, most
            )
            or ""
        )

    def _text(self, opened: list[str]) -> str:
        return f"# Files\n{''.join(self._lines({*opened}))}\n"

    def _lines(self, opened: set[str]) -> Iterator[str]:
        pending = [""]
        while pending:
            if (entry := pending.pop()) in opened:
                pending += filter(None, reversed(self._entries[entry]))
            else:
                yield self._line(entry)

    def _line(self, entry: str) -> str:
        if files := self._files[entry]:
            return f"{visible(entry) or './'} ({files:,} file{'s' * (files > 1)})\n"
        return visible(entry) + "\n"
