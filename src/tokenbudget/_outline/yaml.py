"""YAML, and other text that nests by indentation alone: each line stands under its parent keys."""

from __future__ import annotations

import re

from .._support.lazy import cached_property
from .._support.spans import Span
from .code import CodeOutline
from .outline import Outline, Scope, ScopeKind, scopes_at
from .units import Unit

# A line that is neither blank nor a comment: its indent, and any dash or document's marker.
_LINE = re.compile(r"(?m)^\ufeff?( *)(?:(---|-)(?!\S)|(?=[^\s#])).*\n?")
# A line that is nested deeper stands under its outer parents only, which bounds each one's context.
_MAX_DEPTH = 64


class YamlOutline(Outline):
    """Every line opens a scope, which holds the lines that are indented under it."""

    @cached_property
    def scopes(self) -> list[Scope]:
        scopes: list[Scope] = []
        around: list[tuple[float, Scope]] = []
        for line in _LINE.finditer(self.text):
            # An item may be indented no further than its list's key.
            indent = {"---": -1, "-": len(line[1]) + 0.5}.get(line[2], len(line[1]))
            while around and (around[-1][0] >= indent or len(around) > _MAX_DEPTH):
                around.pop()[1].end = line.start()
            parent = around[-1][1] if around else None
            scopes.append(
                Scope(ScopeKind.MEMBER, line.start(), len(self.text), parent, line.span())
            )
            around.append((indent, scopes[-1]))
        return scopes

    @cached_property
    def root(self) -> Unit:
        return CodeOutline(self.text).root

    def _heads_at(self, position: int) -> list[Span]:
        return [scope.head for scope in scopes_at(self.scopes, position)]
