"""Source code: signatures, outer ones first; then documentation, imports and whole bodies."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from ..._support.spans import Span
from ..._text.structure.code import Line, lines_of
from .ranking import Ranking, Share, line_starts
from .signatures import Kind, kind_of

_IMPORT = re.compile(
    r"(?:import|from \S+ import|package|(?:pub )?use|using|require(?:_relative|_once)?"
    r"|#\s*include)\b"
    r"|(?:const|let|var) .{1,80} = require\("
)
_TRAILING_COMMENT = re.compile(r"\s+(?://|# |/\*).*")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']{0,2}'")
# In C, what a function returns may stand on the line above its name.
_TYPE_ALONE = re.compile(r"(?:template ?<.*|\w[\w:<>,*& ]*(?:\([\w *]+\))?)(?<![,:])$")
_NO_BLOCK = re.compile(r"[{)]|#|\w+:$|where\b")
_WORD = re.compile(r"\w\w(?<!<\w\w)(?<!\w\w\w)(?<!</\w\w)")
_LONGEST_SIGNATURE_LINES = 40
_READ_CHARS = 300
_LONGEST_BODY_SHOWN_CHARS = 3000
# Minified code has no lines to go by.
_ENDLESS_LINE = re.compile(r"(?m)^[^\n]{100000}")


@dataclass
class _Definition:
    kind: Kind
    #: False for an alias, or a function that is only declared.
    has_body: bool
    indent: int
    #: The lines that name the definitions around it, and last its own.
    path: tuple[Span, ...]
    #: Its whole signature, the first line of its documentation, and all of it.
    signature: Span
    summary: Span | None
    start: int
    end: int
    parent: _Definition | None


class Code(Ranking):
    def __init__(self, text: str) -> None:
        super().__init__(text, line_starts(text))
        self._definitions: list[_Definition] = []
        self._imports: list[Span] = []
        self._read([] if _ENDLESS_LINE.search(text) else lines_of(text))

    def _read(self, lines: list[Line]) -> None:
        inside: _Definition | None = None
        last = -1
        for at, line in enumerate(lines):
            if at <= last:
                continue
            while inside and line.indent <= inside.indent and not _NO_BLOCK.match(line.code):
                is_its_end = line.indent == inside.indent and re.match(r"\}|end\b", line.code)
                inside.end = self._span(line, line)[1] if is_its_end else self._start_of(lines, at)
                inside = inside.parent
            code = _bare(line)
            if inside is None and _IMPORT.match(code):
                self._imports.append(self._span(line, lines[_last_of_statement(lines, at)]))
            elif code:
                end = _last_of_statement(lines, at)
                whole = " ".join(map(_bare, lines[at : end + 1])) if end > at else code
                following = lines[end + 1].code if end + 1 < len(lines) else ""
                in_function = inside is not None and inside.kind is Kind.FUNCTION
                if kind := kind_of(code, whole, following, in_function=in_function):
                    self._definitions.append(inside := self._define(kind, lines, at, end, inside))
                    last = end

    def _define(
        self, kind: Kind, lines: list[Line], at: int, last: int, parent: _Definition | None
    ) -> _Definition:
        line, first = lines[at], at
        above = lines[at - 1]
        is_near = at and above.indent == line.indent and line.start - above.end <= 2
        if is_near and above.code != "end" and _TYPE_ALONE.match(_bare(above)):
            first -= 1
        signature, start = self._span(lines[first], lines[last]), self._start_of(lines, first)
        body = lines[last + 1 : last + 2]
        if body and re.match(r"[rR]?(?:\"\"\"|\'\'\')", body[0].code):
            summary = self._first_words(body[0].start, body[0].end)
        else:
            summary = self._first_words(start, signature[0])
        path = (*(parent.path if parent else ()), self._span(line, line))
        has_body = (
            any(b.indent > line.indent or b.code[0] == "{" for b in body)
            or lines[last].code.endswith("}")
            or "=>" in lines[last].code
        )
        return _Definition(
            kind, has_body, line.indent, path, signature, summary, start, len(self.text), parent
        )

    def _span(self, first: Line, last: Line) -> Span:
        return self.edges[self.index_at(first.start)], self.unit(self.index_at(last.end - 1))[1]

    def _start_of(self, lines: list[Line], at: int) -> int:
        """With the comments and decorators just above it."""
        while at and lines[at].start - lines[at - 1].end <= 2:
            if not (lines[at - 1].is_comment or lines[at - 1].code.startswith(("@", "["))):
                break
            at -= 1
        return self.edges[self.index_at(lines[at].start)]

    def _first_words(self, start: int, end: int) -> Span | None:
        """The first line that says something: not `/**` or `<summary>` alone."""
        units = self.units(start, end) if end > start else ()
        return next((unit for unit in units if _WORD.search(self.text, *unit)), None)

    def order(self, share: Share) -> Iterator[Span]:
        outer_first = sorted(self._definitions, key=lambda each: len(each.path))
        signatures = [definition.signature for definition in outer_first]
        if share(signatures) > 1:
            bodies_first = sorted(outer_first, key=lambda each: not each.has_body)
            yield from (definition.path[-1] for definition in bodies_first)
        yield from signatures
        yield from (definition.summary for definition in outer_first if definition.summary)
        yield from self._imports
        # Short ones first, so that as many as possible are whole.
        bodies = [
            (d.start, d.end) for d in outer_first if d.end - d.start <= _LONGEST_BODY_SHOWN_CHARS
        ]
        yield from sorted(bodies, key=lambda body: body[1] - body[0])
        yield from self.units(0, len(self.text)) if bodies else self.from_both_ends(0)

    def _innermost(self, position: int) -> _Definition | None:
        at = bisect_right(self._definitions, position, key=attrgetter("start"))
        found = self._definitions[at - 1] if at else None
        while found and found.end <= position:
            found = found.parent
        return found

    def context(self, position: int) -> Sequence[Span]:
        if (found := self._innermost(position)) is None:
            return ()
        is_in_signature = found.signature[0] <= position < found.signature[1]
        return found.path[:-1] if is_in_signature else found.path

    def around(self, match: Span) -> Span:
        found = self._innermost(match[0])
        is_short = found and found.end - found.start <= _LONGEST_BODY_SHOWN_CHARS // 2
        return (found.start, max(found.end, match[1])) if found and is_short else match


def _bare(line: Line) -> str:
    """Its opening, without a comment at its end."""
    code = "" if line.is_comment and not re.match(r"#\w+\(|#include", line.code) else line.code
    return _TRAILING_COMMENT.sub("", code[:_READ_CHARS].partition("\n")[0])


def _last_of_statement(lines: list[Line], at: int) -> int:
    """The line that closes the round brackets which this one opens."""
    depth = 0
    for last in range(at, min(at + _LONGEST_SIGNATURE_LINES, len(lines))):
        code = _QUOTED.sub("", _bare(lines[last]))
        depth += code.count("(") - code.count(")")
        if depth <= 0 or (code.endswith("{") and not code.endswith("({")):
            return last
    return at
