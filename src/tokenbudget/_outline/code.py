"""Source code in any language: blocks by indentation, with their comments and decorators."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from .._support.lazy import cached_property
from .._support.spans import Span
from .boundaries import visible_end
from .definitions import Definition, definitions_and_imports
from .outline import Outline, scopes_at
from .signatures import Line, lines_of
from .units import VERBATIM, Group, TextUnit, Unit

_DECORATOR = re.compile(r"@\w")
# These continue the block above them, though they are indented no deeper than its first line.
_CONTINUATION = re.compile(
    r"[)\]}]|\{\s*$|(?:else|finally|except)\b(?!\s*[=.(]|: \S)|catch\s*[({]"
    r"|(?:elif|elsif|end|fi|done|esac)\b(?!\s*[:=.])"
)
# A block that is nested deeper divides as plain lines, which bounds the recursion.
_MAX_DEPTH = 32
# Minified code has no lines to go by.
_ENDLESS_LINE = re.compile(r"(?m)^[^\n]{100000}")


class CodeOutline(Outline):
    @cached_property
    def lines(self) -> list[Line]:
        return lines_of(self.text)

    @property
    def scopes(self) -> list[Definition]:
        return self._found[0]

    @property
    def imports(self) -> list[Span]:
        return self._found[1]

    @cached_property
    def _found(self) -> tuple[list[Definition], list[Span]]:
        return definitions_and_imports(
            self.text, [] if _ENDLESS_LINE.search(self.text) else self.lines
        )

    @cached_property
    def root(self) -> Unit:
        return _SourceFile(self)

    def _heads_at(self, position: int) -> list[Span]:
        return [each.signature for each in scopes_at(self.scopes, position)]

    def unit(self, first: int, stop: int, depth: int) -> Unit:
        if stop - first > 1 and depth < _MAX_DEPTH:
            return _IndentedBlock(self, first, stop, depth)
        return TextUnit(self.text, self.lines[first].start, self.lines[stop - 1].end, VERBATIM)

    def siblings(self, first: int, stop: int, depth: int) -> list[Unit]:
        starts = [*self._starts(first, stop), stop]
        return [self.unit(*pair, depth) for pair in pairwise(starts)]

    def _starts(self, first: int, stop: int) -> Iterator[int]:
        yield first
        head = self.lines[first]  # The latest line at the block's own depth.
        for at in range(first + 1, stop):
            line = self.lines[at]
            if line.indent > head.indent or (line.indent == head.indent and _is_within(head, line)):
                continue
            if head.is_comment:
                is_joined = self.text.count("\n", self.lines[at - 1].end, line.start) == 1
            else:
                is_joined = bool(_DECORATOR.match(head.code) or _CONTINUATION.match(line.code))
            if line.indent < head.indent or not is_joined:
                yield at
            # The bracket that closes a long decorator, or a comment under one, changes nothing.
            if not (_DECORATOR.match(head.code) and (line.is_comment or line.code[0] in ")]}")):
                head = line


def _is_within(head: Line, line: Line) -> bool:
    """YAML's items, labels, cases and directives may be as deep as the line that holds them."""
    if head.is_comment:
        return False
    if head.code.endswith(":"):
        return line.code.startswith("- ") or line.code == "-"
    return head.code.endswith("{") and (line.is_comment or line.code.endswith(":"))


class _IndentedBlock(Group):
    """It divides into its comments and the rest, or else into its first line and what follows."""

    def __init__(self, code: CodeOutline, first: int, stop: int, depth: int) -> None:
        super().__init__(code.lines[first].start, code.lines[stop - 1].end)
        self._code, self._first, self._stop, self._depth = code, first, stop, depth

    def _divide(self) -> list[Unit]:
        code, first, stop, depth = self._code, self._first, self._stop, self._depth + 1
        body = first + 1
        while code.lines[first].is_comment and body < stop and code.lines[body].is_comment:
            body += 1
        if body == stop:
            return [code.unit(first, stop, _MAX_DEPTH)]
        header = code.unit(first, body, depth)
        header.leads = True
        return [header, *code.siblings(body, stop, depth)]


class _SourceFile(Group):
    def __init__(self, code: CodeOutline) -> None:
        super().__init__(0, visible_end(code.text, 0, len(code.text)))
        self._code = code

    def _divide(self) -> list[Unit]:
        return self._code.siblings(0, len(self._code.lines), 0) if self._code.lines else []
