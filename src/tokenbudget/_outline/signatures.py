"""Reads one line of source code: what is code in it, and what it defines."""

from __future__ import annotations

import re
from itertools import pairwise

from .outline import ScopeKind

_MODIFIERS = (
    r"(?:(?:export|default|declare|public|private|protected|internal|static|abstract|final|sealed"
    r"|partial|async|unsafe|const|readonly|inline|typedef|new|ref|file|private_class_method"
    # Swift's and Kotlin's.
    r"|open|override|fileprivate|mutating|nonisolated|convenience|required|class(?= func )|suspend"
    r"|data|inner|companion|enum(?= class )|annotation|operator|infix|tailrec|actual|expect"
    r'|pub(?:\([^)]*\))?|extern(?: "\w+")?|template ?<.*?>|@\w+(?:\([^)]*\))?)\s+){0,6}'
)
_TYPE = re.compile(
    _MODIFIERS + r"(?:(?:class|@?interface|struct|enum|trait|module|mod|namespace|union|record|type"
    r"|protocol|extension|actor|object(?= [A-Z]))"
    r"\s+(?!(?:in|is|if|of|and|or)\s)[\w$'\"{<]|impl\b[ <]|(?:struct|enum|union|namespace|class)$)"
)
# In C, "struct stat st;" is a variable, and "struct node *next(void)" a function.
_USES_A_TYPE = re.compile(_MODIFIERS + r"(?:struct|enum|union) \w+[ *]+\w+\s*[^\s:{\w]")
_FUNCTION = re.compile(
    _MODIFIERS + r"(?:def\s|fn\s+\w|func\s|fun\s+[\w<`]|function\b[\s*&(]|macro_rules!)"
)
# f = function, f: (a) => and the like, and Go's f := func.
_ASSIGNED = re.compile(
    r"(?:[\w$]+\s+){0,3}[\w$.#'\"\[\]]+\??\s*(?::[^=;]{1,80})?(?:=|:=?)\s*"
    r"(?:[\w$.]+ = )?(?:async\s*)?"
    r"(?:function\b|class\b|func\(|(?:<[^>]*>)?\([^()]*\)\s*(?::[^=]{1,80})?=>|[\w$]+\s*=>|\(\{?$)"
)
# Words and types, a name, and its bracket.
_CALLABLE = re.compile(
    r"(?:\[[^\]]*\]\s*)?(?P<before>[\w$<>\[\],.:*&?~@#()\s]*?)"
    r"(?P<name>operator\s*(?:\(\)|[^\w\s(]+)|[\w$]+|\[[\w.]+\])\??\s*(?:<[^()]*>)?\("
)
_STATEMENT = re.compile(
    r"(?:if|else|elif|elsif|for|foreach|while|do|switch|case|when|match|try|catch|except|finally"
    r"|return|throw|raise|yield|await|assert|with|using|lock|fixed|synchronized(?= ?\()"
    r"|new(?! [\w<>]+ \w+\()|defer|go"
    r"|import|from|print|echo|unless|until|let|var|not|and|or|del|sizeof|typeof|goto)\b"
    r"(?!\([^)]*\)\s*:\s*\w)"
    # Nor does a definition open with punctuation, or the preprocessor's conditions.
    r"|[^\w$*~#\[@]|#\s*(?:if|el|pragma|\[)|\* "
)
_PROPERTY = re.compile(
    r"(?:public|protected|internal|private)\s[\w<>\[\],.? ]+(?:\{\s*(?:get|set)|=>|$)"
)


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


def kind_of(line: str, whole: str, following: str, *, in_function: bool) -> ScopeKind | None:
    """`whole` is the line with those that close its brackets, and `following` is the next."""
    if _FUNCTION.match(line):
        return ScopeKind.FUNCTION
    opens_block = whole.endswith("{") or following.startswith("{")
    if _TYPE.match(line) and not _USES_A_TYPE.match(line):
        return ScopeKind.TYPE
    if _ASSIGNED.match(line) and re.search(r"=>|\b(?:function|class|func)\b", whole):
        return None if in_function and not opens_block else ScopeKind.FUNCTION
    if _STATEMENT.match(line) and not re.match(
        r"(?:catch|finally|return|throw|with|from)\(.*\{$", whole
    ):
        return None
    found = _CALLABLE.match(line) if "(" in line else None
    if not found:
        return ScopeKind.FUNCTION if not in_function and _PROPERTY.match(line) else None
    before, after = found["before"], whole[found.end() :]
    if before.endswith(".") or (line[0] == "@" and " " not in before):
        return None  # A method's call, or a decorator.
    takes_callback = re.search(r"(?:=>|->|\b(?:function|func)\b.*|[(,])\s*\{$", after)
    if (opens_block and not takes_callback) or re.search(r"\)[\w\s]*\{.*\};?$", after):
        return ScopeKind.FUNCTION
    is_declared = before or following.startswith(":") or re.search(r"\)\s*(?::|=>|= \w+;)", after)
    return ScopeKind.FUNCTION if is_declared and not in_function else None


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
