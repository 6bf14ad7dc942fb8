"""Source code as lines, each with its indent. A long string or comment is one line."""

from __future__ import annotations

import re
from itertools import pairwise

# A line, together with the rest of any long string or comment that opens on it. Their insides may
# be indented anyhow. Short strings and comments are passed over, since they may hold those quotes.
_LINE = re.compile(
    r"""(?msx) ^([ \t]*) (?=\S) ((?:/\*.*?(?:\*/|\Z))? (?:
        [^\n"'`\#/]+
        | "{3}.*?(?<!\\)"{3} | '{3}.*?(?<!\\)'{3} | `[^`]*`
        | "(?:[^"\\\n]+|\\.)*"? | '(?:[^'\\\n]+|\\.)*'? | (?:\#|//)[^\n]* | [`/]
    )*)"""
)
_COMMENTS = ("#", "//", "/*", "-- ", ";")


class Line:
    __slots__ = ("code", "end", "indent", "is_comment", "start")

    def __init__(self, found: re.Match[str]) -> None:
        margin, code = found.groups()
        self.start, self.indent = found.start(), len(margin.expandtabs())
        self.code: str = code.rstrip()
        self.end: int = self.start + len(margin) + len(self.code)
        self.is_comment: bool = code.startswith(_COMMENTS)


def lines_of(text: str) -> list[Line]:
    lines = list(map(Line, _LINE.finditer(text)))
    for below, line in pairwise(reversed(lines)):
        # Code that is commented out often sits at the margin.
        if line.is_comment and line.indent < below.indent:
            line.indent = below.indent
    return lines
