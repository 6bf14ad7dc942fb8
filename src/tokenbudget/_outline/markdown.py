"""Markdown: sections, then the blocks that markdown-it-py finds, and then prose."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from .._support.spans import Span, SpanSet
from .boundaries import visible_end, whitespace_end
from .outline import Outline, Scope, ScopeKind, scopes_at
from .units import PROSE, VERBATIM, Group, TextUnit, Unit

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# CommonMark would read the last line of a page's YAML settings as a heading.
_FRONT_MATTER = re.compile(r"\ufeff?---[ \t]*\r?\n(?=[\w#]).*?\n---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_UNDERLINE = re.compile(r"[\r\n][ \t>]*[-=]+[ \t]*(?![^\r\n])")
_INNER_ROWS = re.compile(r"(?m)^(?:\|.*\n){3}((?:\|.*\n)+)(?=\|)")
_PLAIN_LINES = re.compile(r"(?m)^(?:(?![ \t>]*(?:#|===|---|\|)|.*(?:```|~~~|-->|</)).*\n)+")
_CONTAINERS = ("bullet_list_open", "ordered_list_open", "list_item_open", "blockquote_open")
_VERBATIM_BLOCKS = ("fence", "code_block", "table_open")


@cache
def _parser(*, has_underlines: bool) -> Any:
    from markdown_it import MarkdownIt

    # Only blocks matter. A link's definition would leave no token, so it is read as a paragraph.
    unused = ["inline", "text_join", "reference"]
    if not has_underlines:
        unused.append("lheading")  # It reads every paragraph a second time.
    return MarkdownIt("commonmark").enable("table").disable(unused)


def _skipped(text: str, start: int, scopes_only: bool) -> Iterator[Span]:
    """Lines that the parser need not see. It takes about 40 microseconds over each."""
    yield from (found.span(1) for found in _INNER_ROWS.finditer(text, start))
    for found in _PLAIN_LINES.finditer(text, start) if scopes_only else ():
        first, last = text.index("\n", found.start()) + 1, text.rfind("\n\n", *found.span()) + 1
        yield first, max(first, last)


class _Container(Group):
    """A section, a list, an item or a quote."""

    def __init__(self, start: int, end: int, level: int = 0) -> None:
        super().__init__(start, end)
        #: A section's heading level, 0 for the whole document.
        self.level = level
        self.blocks: list[Unit] = []

    def _divide(self) -> list[Unit]:
        return self.blocks


@dataclass(eq=False)
class MarkdownScope(Scope):
    #: What a line must open with to be inside it, such as "> " for a fence in a quote.
    margin: str = ""
    #: The line that would close a fence which the text leaves open.
    missing_foot: str = ""


class MarkdownOutline(Outline):
    """With `scopes_only`, most paragraphs and lists are passed over, which is far quicker."""

    def __init__(self, text: str, *, scopes_only: bool = False) -> None:
        super().__init__(text)
        self.root = root = _Container(0, visible_end(text, 0, len(text)))
        self.scopes: list[MarkdownScope] = []
        #: Every heading's level and lines, also in a list or a quote, where it opens no section.
        self.headings: list[tuple[int, Span]] = []
        #: Where each block starts that holds no others, and whether it is made of sentences.
        self.blocks: list[tuple[int, bool]] = []
        self._titles: dict[Scope, str] = {}
        self._open_sections: list[tuple[_Container, MarkdownScope | None]] = [(root, None)]
        body = found.end() if (found := _FRONT_MATTER.match(text)) else 0
        if body:
            root.blocks.append(TextUnit(text, 0, visible_end(text, 0, body), VERBATIM))
            self.blocks.append((0, False))
            last_line = text.rfind("\n", 0, body - 1) + 1
            self._add(ScopeKind.FRAMED, body, (0, text.index("\n") + 1), (last_line, body))
        parsed = [*SpanSet(_skipped(text, body, scopes_only)).missing((body, len(text)))]
        # A line that is skipped counts as part of the one above it.
        self._lines = [line.start() for span in parsed for line in _LINE.finditer(text, *span)]
        self._lines += [len(text)] * 2
        parser = _parser(has_underlines=_UNDERLINE.search(text, body) is not None)
        self._read(
            parser.parse("".join(text[start:end] for start, end in parsed).removeprefix("\ufeff"))
        )
        self._sections = [*self._titles]

    def _read(self, tokens: list[Any]) -> None:
        containers: list[_Container] = []
        for at, token in enumerate(tokens):
            # Deeper tokens are the insides of a paragraph, a heading or a table.
            if token.level > len(containers) or token.type == "inline":
                continue
            if token.nesting < 0:
                del containers[token.level :]
            elif (unit := self._unit(token)).end > unit.start or token.type in _CONTAINERS:
                if unit.leads:
                    level, lines = int(token.tag[1]), self._span(*token.map)
                    self.headings.append((level, lines))
                    if not containers:
                        self._open_section(level, lines, tokens[at + 1].content)
                (containers[-1] if containers else self._open_sections[-1][0]).blocks.append(unit)
                if isinstance(unit, _Container):
                    containers.append(unit)
                else:
                    self._add_block(token)

    def _span(self, first_line: int, stop_line: int) -> Span:
        return self._lines[first_line], self._lines[stop_line]

    def _unit(self, token: Any) -> Unit:
        start, end = self._span(*token.map)
        end = visible_end(self.text, start, end)
        if token.type in _CONTAINERS:
            return _Container(start, end)
        is_verbatim = token.type in _VERBATIM_BLOCKS
        unit = TextUnit(self.text, start, end, VERBATIM if is_verbatim else PROSE)
        unit.leads, unit.reads_in_part = token.type == "heading_open", not is_verbatim
        return unit

    def _add_block(self, token: Any) -> None:
        first, stop = token.map
        end, head, foot = (
            self._lines[stop],
            self._span(first, first + 1),
            self._span(stop - 1, stop),
        )
        self.blocks.append((head[0], token.type == "paragraph_open"))
        if token.type == "table_open":
            self._add(ScopeKind.TABLE, end, self._span(first, first + 2))
        elif token.type == "html_block":
            self._add(ScopeKind.FRAMED, end, head, foot)
        elif token.type == "fence":
            is_closed = stop - first - 1 > len(_LINE.findall(token.content))
            fence = self._add(ScopeKind.FRAMED, end, head, foot if is_closed else None)
            before_fence = self.text[head[0] : self.text.index(token.markup, head[0])]
            fence.margin = re.sub(r"[^\t>]", " ", before_fence)
            fence.missing_foot = "" if is_closed else fence.margin + token.markup

    def _add(
        self, kind: ScopeKind, end: int, head: Span, foot: Span | None = None
    ) -> MarkdownScope:
        scope = MarkdownScope(kind, head[0], end, self._open_sections[-1][1], head, foot)
        self.scopes.append(scope)
        return scope

    def _open_section(self, level: int, heading: Span, title: str) -> None:
        sections, start = self._open_sections, heading[0]
        while (scope := sections[-1][1]) and sections[-1][0].level >= level:
            closed, scope.end = sections.pop()[0], start
            closed.end = visible_end(self.text, closed.start, start)
            closed.leads = all(block.leads for block in closed.blocks)
        scope = self._add(ScopeKind.SECTION, len(self.text), heading)
        self._titles[scope] = " ".join(title.split())
        sections[-1][0].blocks.append(section := _Container(start, self.root.end, level))
        sections.append((section, scope))

    def headings_of(self, start: int, end: int) -> tuple[str, ...]:
        sections = self._sections
        at = bisect_right(sections, start, key=lambda section: section.start)
        position = max(start, sections[at - 1].head[1]) if at else start
        while at < len(sections) and sections[at].start < end:
            if sections[at].start > whitespace_end(self.text, position):
                break
            position, at = sections[at].head[1], at + 1
        return tuple(map(self._titles.__getitem__, sections[at - 1].path)) if at else ()

    def _heads_at(self, position: int) -> list[Span]:
        scopes = scopes_at(self.scopes, position)
        return [scope.head for scope in scopes if scope.kind is not ScopeKind.FRAMED]
