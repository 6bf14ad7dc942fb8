"""YAML: a level at a time from the outside in, with each line under its own parent keys."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._outline.outline import outer_first, scopes_at
from ..._outline.yaml import YamlOutline
from ..._support.spans import Span
from .ranking import BudgetShare, Ranking, line_starts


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
