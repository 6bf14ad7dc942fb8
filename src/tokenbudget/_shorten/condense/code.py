"""Source code and YAML: the outline, outer lines first, and then the rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._outline.code import CodeOutline
from ..._outline.outline import outer_first, scopes_at
from ..._outline.yaml import YamlOutline
from ..._support.spans import Span
from .ranking import BudgetShare, Ranking, line_starts

# About sixty lines. A longer body is shown a line at a time, and last.
_LONGEST_BODY_SHOWN_CHARS = 3000


class CodeRanking(Ranking):
    def __init__(self, text: str) -> None:
        super().__init__(text, line_starts(text))
        outline = CodeOutline(text)
        self._definitions, self._imports = outline.scopes, outline.imports

    def order(self, share: BudgetShare) -> Iterator[Span]:
        lines = self.whole_units
        outer_first = sorted(self._definitions, key=lambda each: len(each.path))
        signatures = [lines(each.signature) for each in outer_first]
        if share(signatures) > 1:
            yield from (
                lines(each.head) for each in sorted(outer_first, key=lambda d: not d.has_body)
            )
        yield from signatures
        yield from (lines(each.summary) for each in outer_first if each.summary)
        yield from map(lines, self._imports)
        # Short ones first, so that as many as possible are whole.
        bodies = [lines((each.start, each.end)) for each in outer_first]
        bodies = [(start, end) for start, end in bodies if end - start <= _LONGEST_BODY_SHOWN_CHARS]
        yield from sorted(bodies, key=lambda body: body[1] - body[0])
        yield from self.units(0, len(self.text)) if bodies else self.from_both_ends(0)

    def context(self, position: int) -> Sequence[Span]:
        path = scopes_at(self._definitions, position)
        if path and path[-1].signature[0] <= position < path[-1].signature[1]:
            path.pop()
        return [self.whole_units(each.head) for each in path]

    def around(self, match: Span) -> Span:
        for found in scopes_at(self._definitions, match[0])[-1:]:
            if found.end - found.start <= _LONGEST_BODY_SHOWN_CHARS // 2:
                return self.whole_units((found.start, max(found.end, match[1])))
        return match


class YamlRanking(Ranking):
    def __init__(self, text: str) -> None:
        super().__init__(text, line_starts(text))
        self._scopes = YamlOutline(text).scopes

    def order(self, share: BudgetShare) -> Iterator[Span]:
        yield from (self.whole_units(scope.head) for scope in outer_first(self._scopes))
        yield from self.units(0, len(self.text))

    def context(self, position: int) -> Sequence[Span]:
        heads = (scope.head for scope in scopes_at(self._scopes, position))
        return [self.whole_units(head) for head in heads if head[1] <= position]
