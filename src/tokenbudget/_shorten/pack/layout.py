"""Many files as one text that the packer can cut: each under its name, in a fence."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from operator import attrgetter
from pathlib import PurePosixPath

from ..._io.signatures import suffix_of
from ..._outline.code import CodeOutline
from ..._outline.markdown import MarkdownOutline
from ..._outline.outline import Scope, ScopeKind, scopes_at
from ..._outline.yaml import YamlOutline
from ..._support.escaping import fence_for, visible
from ..._support.lazy import cached_property
from ..._support.spans import Span, SpanSet
from ..condense.ranking import Ranking, window_starts
from ..file_roles import FileRole, role_of
from ..options import format_of_name

# The retention benchmark's repositories set the longest. A small budget gets shorter ones, so that
# several fit.
_PASSAGE_CHARS = range(300, 1800)
# Where a passage may end, from best to worst: before a line that is at the margin, and so on.
_BREAKS = [
    re.compile(each)
    for each in (r"\n\r?\n(?=\S)|\n\f", r"\n\r?\n(?=(?: {1,4}|\t)\S)", r"\n\r?\n", r"\n")
]
_READ_AS_MARKDOWN = "doc docx ppt pptx xls xlsx odt odp ods rtf epub htm html ipynb".split()
# A longer signature or heading is a line of minified code.
_LONGEST_HEAD_CHARS = 400


@dataclass
class PackedFile:
    name: str
    text: str
    #: Its name and opening fence, and its closing fence, in the joined text.
    opening: Span
    closing: Span
    #: The indexes of its passages among all the units.
    passages: range

    @cached_property
    def role(self) -> FileRole:
        is_page_as_text = suffix_of(self.name) in ("htm", "html") and "</" not in self.text
        return max(role_of(self.name), FileRole.DOCS) if is_page_as_text else role_of(self.name)

    @cached_property
    def stem(self) -> str:
        """The name that code imports it by."""
        path = PurePosixPath(self.name)
        stem = path.name.partition(".")[0]
        return path.parent.name if stem in ("__init__", "index", "mod") else stem

    @cached_property
    def scopes(self) -> list[Scope]:
        """Its definitions, or its sections and tables. Only a file that is shown is outlined."""
        format = format_of_name(self.name)
        if format == "code":
            return [*CodeOutline(self.text).scopes]
        if format == "yaml":
            return YamlOutline(self.text).scopes
        if format == "markdown" or suffix_of(self.name) in _READ_AS_MARKDOWN:
            scopes = MarkdownOutline(self.text).scopes
            return [scope for scope in scopes if scope.kind is not ScopeKind.FRAMED]
        return []

    def lines(self, span: Span) -> Span:
        """The whole lines of a range of its own text, as a range of the joined text."""
        end = self.text.find("\n", span[1] - 1) + 1
        return self.opening[1] + span[0], self.opening[1] + end if end else self.closing[0]


class FilesLayout(Ranking):
    """Its units are each file's opening, passages and closing."""

    most_share = 1.0
    flows = False

    def __init__(self, texts: Mapping[str, str], max_tokens: int) -> None:
        longest = min(max(max_tokens // 2, _PASSAGE_CHARS.start), _PASSAGE_CHARS.stop)
        self.files: list[PackedFile] = []
        pieces: list[str] = []
        starts, position = list[int](), 0
        for name, text in texts.items():
            fence, line_end = fence_for(text), "\n" * (text[-1:] not in ("", "\n"))
            pieces += (opening := f"## {visible(name)}\n{fence}\n"), text, line_end, f"{fence}\n\n"
            body, first = position + len(opening), len(starts) + 1
            closing = body + len(text) + len(line_end)
            starts += position, *(body + start for start in _passage_starts(text, longest)), closing
            frame = (position, body), (closing, position := closing + len(pieces[-1]))
            self.files.append(PackedFile(name, text, *frame, range(first, len(starts) - 1)))
        super().__init__("".join(pieces), starts)

    def file_at(self, position: int) -> PackedFile:
        return self.files[
            bisect_right(self.files, (position, len(self.text)), key=attrgetter("opening")) - 1
        ]

    def context(self, position: int) -> Sequence[Span]:
        file = self.file_at(position)
        inside = position - file.opening[1]
        heads = (scope.head for scope in scopes_at(file.scopes, inside)) if inside > 0 else ()
        above = (file.lines(head) for head in heads if head[0] < inside)
        short = ((start, end) for start, end in above if end - start <= _LONGEST_HEAD_CHARS)
        return [file.opening, *short, file.closing]

    def kept_by_file(self, spans: Sequence[Span]) -> Iterator[tuple[PackedFile, list[Span]]]:
        """Each file that is shown, with the ranges of the joined text that are kept of its own."""
        kept, position = SpanSet(spans), 0
        for start, end in spans:
            while (position := max(position, start)) < end:
                file = self.file_at(position)
                gaps = SpanSet(kept.missing(body := (file.opening[1], file.closing[0])))
                yield file, [*gaps.missing(body)]
                position = file.closing[1]

    def excerpt(self, file: PackedFile, spans: Sequence[Span]) -> str:
        return self.write_between(file.opening[1], file.closing[0], spans)

    def write(self, spans: Sequence[Span]) -> str:
        return "".join(
            self.shown(*file.opening) + self.excerpt(file, own) + self.shown(*file.closing)
            for file, own in self.kept_by_file(spans)
        )

    def gap_line(self, lines: int, end: int) -> str:
        """It also says where the next excerpt starts."""
        gap, file = super().gap_line(lines, end), self.file_at(end)
        if end == file.closing[0]:
            return gap
        line = self._lines_before(end) - self._lines_before(file.opening[1]) + 1
        page = (
            f", page {file.text.count(chr(12), 0, end - file.opening[1] + 1) + 1}"
            if "\f" in file.text[:20_000]
            else ""
        )
        return f"{gap[:-1]}, then line {line}{page}]"

    def _lines_before(self, position: int) -> int:
        index = self.index_at(position)
        return self._line_counts[index] + self.text.count("\n", self.edges[index], position)

    @cached_property
    def _line_counts(self) -> list[int]:
        return [
            *accumulate((self.text.count("\n", *unit) for unit in pairwise(self.edges)), initial=0)
        ]


def _passage_starts(text: str, longest: int) -> Iterator[int]:
    start = 0
    while len(text) - start > longest:
        yield start
        low, high = start + longest * 2 // 5, start + longest
        found = next(filter(None, (each.search(text, low, high) for each in _BREAKS)), None)
        start = found.end() if found else [*window_starts(text, start, high + 1, longest)][1]
    if start < len(text):
        yield start
