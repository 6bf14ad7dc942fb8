"""Finds the classes, functions and imports of source code, by its indents and signatures."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._support.spans import Span
from .outline import Scope, ScopeKind
from .signatures import Line, kind_of

_IMPORT = re.compile(
    r"(?:import|from \S+ import|package|(?:pub )?use|using|require(?:_relative|_once)?"
    r"|#\s*include)\b"
    r"|(?:const|let|var) .{1,80} = require\("
)
_TRAILING_COMMENT = re.compile(r"\s+(?://|# |/\*).*")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']{0,2}'")
# In C, what a function returns may stand on the line above its name.
_TYPE_ALONE = re.compile(r"(?:template ?<.*|\w[\w:<>,*& ]*(?:\([\w *]+\))?)(?<![,:])$")
_MAY_DEFINE = re.compile(r"\{|\b(?:def|fn|func?|function|class|struct|enum|type|module|impl)\b")
_NO_BLOCK = re.compile(r"[{)]|#|\w+:$|where\b")
# A line that says something: not `/**` or `<summary>` alone.
_WORD = re.compile(r"\w\w(?<!<\w\w)(?<!\w\w\w)(?<!</\w\w)")
_LONGEST_SIGNATURE_LINES = 40
_READ_CHARS = 300


@dataclass(eq=False, kw_only=True)
class Definition(Scope):
    """It starts with the comments and decorators above it."""

    signature: Span
    #: The first words of its documentation.
    summary: Span | None
    #: False for an alias, or a function that is only declared.
    has_body: bool
    indent: int


def definitions_and_imports(text: str, lines: list[Line]) -> tuple[list[Definition], list[Span]]:
    definitions: list[Definition] = []
    imports: list[Span] = []
    around: list[Definition] = []
    last = -1
    for at, line in enumerate(lines):
        if at <= last:
            continue
        while around and line.indent <= around[-1].indent and not _NO_BLOCK.match(line.code):
            closed = around.pop()
            is_its_end = line.indent == closed.indent and re.match(r"\}|end\b", line.code)
            closed.end = line.end if is_its_end else _start_of(lines, at)
        in_function = bool(around) and around[-1].kind is ScopeKind.FUNCTION
        opens_block = at + 1 < len(lines) and lines[at + 1].code.startswith("{")
        if in_function and not (opens_block or _MAY_DEFINE.search(line.code, 0, _READ_CHARS)):
            continue  # A plain statement, as most lines are.
        if not (code := _bare(line)):
            continue
        end = _last_of_statement(lines, at)
        if not around and _IMPORT.match(code):
            imports.append((line.start, lines[end].end))
            continue
        whole = " ".join(map(_bare, lines[at : end + 1])) if end > at else code
        following = lines[end + 1].code if end + 1 < len(lines) else ""
        if kind := kind_of(code, whole, following, in_function=in_function):
            around.append(_definition(text, kind, lines, at, end, around[-1] if around else None))
            definitions.append(around[-1])
            last = end
    return definitions, imports


def _definition(
    text: str, kind: ScopeKind, lines: list[Line], at: int, last: int, parent: Definition | None
) -> Definition:
    """Its signature runs from the line `at` to the line `last`. Its end is set later."""
    line, above, first = lines[at], lines[at - 1], at
    is_near = at and above.indent == line.indent and line.start - above.end <= 2
    if is_near and above.code != "end" and _TYPE_ALONE.match(_bare(above)):
        first -= 1
    start, body = _start_of(lines, first), lines[last + 1 : last + 2]
    has_docstring = body and re.match(r"[rR]?(?:\"\"\"|\'\'\')", body[0].code)
    documentation = (body[0].start, body[0].end) if has_docstring else (start, lines[first].start)
    first_word = _WORD.search(text, *documentation)
    opens_body = any(each.indent > line.indent or each.code[0] == "{" for each in body)
    return Definition(
        kind,
        start,
        len(text),
        parent,
        (line.start, line.end),
        signature=(lines[first].start, lines[last].end),
        summary=first_word.span() if first_word else None,
        has_body=opens_body or lines[last].code.endswith("}") or "=>" in lines[last].code,
        indent=line.indent,
    )


def _start_of(lines: list[Line], at: int) -> int:
    """With the comments and decorators just above it."""
    while at and lines[at].start - lines[at - 1].end <= 2:
        if not (lines[at - 1].is_comment or lines[at - 1].code.startswith(("@", "["))):
            break
        at -= 1
    return lines[at].start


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
