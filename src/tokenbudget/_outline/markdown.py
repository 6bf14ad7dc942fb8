"""Markdown: sections, then their blocks, and then prose."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from .._support.lazy import cached_property
from .._support.spans import Span
from .boundaries import visible_end, whitespace_end
from .markdown_blocks import BlockKind, Blocks
from .outline import Outline, Scope, ScopeKind, scopes_at
from .units import PROSE, VERBATIM, Group, TextUnit, Unit

# CommonMark would read the last line of a page's YAML settings as a heading.
_FRONT_MATTER = re.compile(r"\ufeff?---[ \t]*\r?\n(?=[\w#]).*?\n---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_FENCE = re.compile(r"`+|~+")
_AROUND_A_TITLE = re.compile(r"\A#{1,6}(?!\S)|(?<!\S)#+\Z|\n[ \t]*[-=]+\Z")
_VERBATIM_KINDS = (BlockKind.FENCE, BlockKind.INDENTED_CODE, BlockKind.TABLE)
_LEADING_KINDS = bytes([BlockKind.SECTION, BlockKind.HEADING])
# What is nested deeper divides as plain lines, which bounds the recursion.
_MAX_DEPTH = 32


@dataclass(eq=False, slots=True)
class MarkdownScope(Scope):
    #: What a line must open with to be inside it, such as "> " for a fence in a quote.
    margin: str = ""
    #: The line that would close a fence which the text leaves open.
    missing_foot: str = ""


class MarkdownOutline(Outline):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        # Lines are found in this copy, whose characters have the same places.
        self._with_line_feeds = re.sub(r"\r(?!\n)", "\n", text) if "\r" in text else text
        self._front_matter_end = found.end() if (found := _FRONT_MATTER.match(text)) else 0
        self.blocks = Blocks(text, self._front_matter_end or text.startswith("\ufeff"))

    def line_start(self, position: int) -> int:
        return self._with_line_feeds.rfind("\n", 0, position) + 1

    def _line_end(self, position: int) -> int:
        return self._with_line_feeds.find("\n", position) + 1 or len(self.text)

    def _lines_of(self, block: int) -> Span:
        start, end = self.line_start(self.blocks.starts[block]), self.blocks.ends[block]
        if self.text[end - 1] == "\n":
            return start, end
        # The parser may count the margin of the next line as a part of the block.
        last_line = self.line_start(end)
        is_margin = last_line > start and not self.text[last_line:end].strip(" \t>")
        return start, last_line if is_margin else self._line_end(end)

    def headings(self) -> Iterator[Span]:
        """Outer ones first. Those in a list or a quote count too, though they open no section."""
        for level in range(1, 7):
            block = -1
            while (block := self.blocks.levels.find(level, block + 1)) >= 0:
                if self.blocks.kinds[block] == BlockKind.HEADING:
                    yield self._lines_of(block)

    def leaves(self) -> Iterator[tuple[int, bool]]:
        """Where each block starts that holds no others, and whether it is made of sentences."""
        if self._front_matter_end:
            yield 0, False
        container, paragraph = BlockKind.CONTAINER, BlockKind.PARAGRAPH
        for kind, start in zip(self.blocks.kinds, self.blocks.starts, strict=True):
            if kind > container:
                yield self.line_start(start), kind == paragraph

    @cached_property
    def scopes(self) -> list[MarkdownScope]:
        scopes: list[MarkdownScope] = []
        if end := self._front_matter_end:
            head, foot = (0, self._line_end(0)), (self.line_start(end - 1), end)
            scopes.append(MarkdownScope(ScopeKind.FRAMED, 0, end, None, head, foot))
        section: Scope | None = None
        framed = (BlockKind.HTML, BlockKind.TABLE, BlockKind.FENCE)
        for block, kind in enumerate(self.blocks.kinds):
            if kind == BlockKind.SECTION:
                head = self._lines_of(block + 1)
                while section and section.end <= self.blocks.starts[block]:
                    section.end, section = head[0], section.parent
                end = self.blocks.ends[block]
                scopes.append(MarkdownScope(ScopeKind.SECTION, head[0], end, section, head))
                section = scopes[-1]
            elif kind in framed:
                scopes.append(self._block_scope(block, section))
        return scopes

    def _block_scope(self, block: int, section: Scope | None) -> MarkdownScope:
        kind, (start, end) = self.blocks.kinds[block], self._lines_of(block)
        head, foot = (start, self._line_end(start)), (self.line_start(end - 1), end)
        if kind == BlockKind.TABLE:
            header = start, self._line_end(head[1])
            return MarkdownScope(ScopeKind.TABLE, start, end, section, header)
        scope = MarkdownScope(ScopeKind.FRAMED, start, end, section, head, foot)
        if kind == BlockKind.FENCE and (fence := _FENCE.search(self.text, *head)):
            scope.margin = re.sub(r"[^\t>]", " ", self.text[start : fence.start()])
            last_line = self.text[foot[0] : end].strip(" \t\r\n>")
            if foot == head or not (fence[0] in last_line and _FENCE.fullmatch(last_line)):
                scope.foot, scope.missing_foot = None, scope.margin + fence[0]
        return scope

    @cached_property
    def root(self) -> Unit:
        end = visible_end(self.text, 0, len(self.text))
        return _Container(self, 0, end, range(len(self.blocks.kinds)), 0)

    def units(self, blocks: range, depth: int) -> Iterator[Unit]:
        """The outermost of some blocks, whose own parts are found only when they are needed."""
        text, kinds = self.text, self.blocks.kinds
        if self._front_matter_end and not depth:
            yield TextUnit(text, 0, visible_end(text, 0, self._front_matter_end), VERBATIM)
        for block, after in self.blocks.outermost(blocks.start, blocks.stop):
            kind, (start, lines_end) = kinds[block], self._lines_of(block)
            if (end := visible_end(text, start, lines_end)) == start:
                continue
            unit: Unit
            if kind <= BlockKind.CONTAINER and depth < _MAX_DEPTH:
                unit = _Container(self, start, end, range(block + 1, after), depth + 1)
                has_more = kinds[after - 1] != BlockKind.HEADING or lines_end == len(text)
                unit.leads = not (has_more or kinds[block:after].strip(_LEADING_KINDS))
            else:
                is_verbatim = kind in _VERBATIM_KINDS
                unit = TextUnit(text, start, end, VERBATIM if is_verbatim else PROSE)
                unit.leads, unit.reads_in_part = kind == BlockKind.HEADING, not is_verbatim
            yield unit

    @cached_property
    def _sections(self) -> list[MarkdownScope]:
        return [scope for scope in self.scopes if scope.kind is ScopeKind.SECTION]

    def headings_of(self, start: int, end: int) -> tuple[str, ...]:
        sections = self._sections
        at = bisect_right(sections, start, key=lambda section: section.start)
        position = max(start, sections[at - 1].head[1]) if at else start
        while at < len(sections) and sections[at].start < end:
            if sections[at].start > whitespace_end(self.text, position):
                break
            position, at = sections[at].head[1], at + 1
        return tuple(map(self._title, sections[at - 1].path)) if at else ()

    def _title(self, section: Scope) -> str:
        lines = self._with_line_feeds[slice(*section.head)].lstrip("\ufeff").strip()
        return " ".join(_AROUND_A_TITLE.sub("", lines).split())

    def _heads_at(self, position: int) -> list[Span]:
        scopes = scopes_at(self.scopes, position)
        return [scope.head for scope in scopes if scope.kind is not ScopeKind.FRAMED]


class _Container(Group):
    """The document, a section, a list, an item or a quote."""

    def __init__(
        self, outline: MarkdownOutline, start: int, end: int, blocks: range, depth: int
    ) -> None:
        super().__init__(start, end)
        self._outline, self._blocks, self._depth = outline, blocks, depth

    def _divide(self) -> list[Unit]:
        return [*self._outline.units(self._blocks, self._depth)]
