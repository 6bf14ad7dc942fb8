"""A text that has been ranked, by its format and for a query, and can be packed into any budget."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Iterator
from itertools import chain, pairwise

from ..._support.lazy import cached_property
from ..._support.spans import Span
from ..._text.meter import Meter
from .. import relevance
from ..options import Focus
from .code import CodeRanking, YamlRanking
from .diff import DiffRanking
from .log import LogRanking
from .markdown import MarkdownRanking
from .markup import MarkupRanking
from .packer import Claim, Packer, Packing
from .ranking import BudgetShare, ProseRanking, Ranking, SubtitlesRanking, window_starts
from .shares import ENDING, ENDING_UNITS
from .table import TableRanking

RANKINGS: dict[str, Callable[[str], Ranking]] = {
    "log": LogRanking,
    "diff": DiffRanking,
    "code": CodeRanking,
    "markdown": MarkdownRanking,
    "table": TableRanking,
    "yaml": YamlRanking,
    "html": MarkupRanking,
    "subtitles": SubtitlesRanking,
    "text": ProseRanking,
}

# A longer line is searched in parts, so that a match inside it can be shown.
_LONGEST_PASSAGE = 1500
# What `score` is given, where units flow: enough for an embedding to go by.
_SCORED_CHARS = 400
_NEAR_BUDGET = 0.85


class RankedText:
    #: Whether its last sentences are sure of a share. A prompt's instructions are often there.
    keeps_ending = False

    def __init__(self, meter: Meter, ranking: Ranking, focus: Focus, *, keeps_ends: bool) -> None:
        self._meter = meter
        self._text = ranking.text
        self._focus = focus
        self._keeps_ends = keeps_ends
        self.ranking = ranking
        self._packer: Packer | None = None

    @cached_property
    def matches(self) -> list[Span]:
        ranking, (_, query, score) = self.ranking, self._focus
        if not ((query or score) and ranking.is_searchable):
            return []
        units = ranking.units(0, len(self._text))
        edges = array(
            "i", chain.from_iterable(window_starts(self._text, *u, _LONGEST_PASSAGE) for u in units)
        )
        edges.append(len(self._text))
        best = relevance.ranked(self._text, edges, query, flows=ranking.flows) if query else []
        if not score:
            return [(edges[index], edges[index + 1]) for index in best]
        passages = [*_grouped(pairwise(edges), ranking)]
        holders = [at for at, passage in enumerate(passages) for _ in passage]
        best = relevance.reranked(
            score,
            len(passages),
            lambda at: ranking.shown(passages[at][0][0], passages[at][-1][1]),
            [*dict.fromkeys(map(holders.__getitem__, best))] if query else None,
        )
        return [span for index in best for span in passages[index]]

    def packed(self, max_tokens: int) -> Packing:
        # A search asks for several budgets close together. Giving back a few ranges is far
        # quicker than packing again.
        if (
            last := self._packer
        ) and _NEAR_BUDGET * last.max_tokens <= max_tokens <= last.max_tokens:
            packing = last.trimmed(max_tokens)
            if packing.tokens >= _NEAR_BUDGET * max_tokens:
                return packing
        self._packer = Packer(self._meter, self.ranking, max_tokens)
        return self._packer.pack(self._claims(self._packer.share))

    def _outline(self, share: BudgetShare) -> Iterator[Span]:
        return iter(self.ranking.order(share))

    def _claims(self, share: BudgetShare) -> Iterator[Claim]:
        ranking, outline = self.ranking, self._outline(share)
        if self._keeps_ends:
            yield Claim((ranking.unit(0), ranking.unit(len(ranking) - 1)), math.inf)
        yield Claim(ranking.standing_out(), ranking.shares.standing_out)
        # A match may be too large with all that is around it, and still fit alone.
        matches = (span for match in self.matches for span in (match, ranking.around(match)))
        yield Claim(chain(matches, outline), 1 - sum(ranking.shares))
        yield Claim(outline, ranking.shares.outline)
        if self.keeps_ending:
            yield Claim(map(ranking.unit, range(len(ranking))[: -ENDING_UNITS - 1 : -1]), ENDING)


def _grouped(units: Iterator[Span], ranking: Ranking) -> Iterator[list[Span]]:
    """Passages of a few units each. All but the shortest end with their paragraph."""
    group: list[Span] = []
    for start, end in units:
        group.append((start, end))
        ends_paragraph = ranking.text.endswith(("\n\n", "\n\r\n"), start, end)
        enough = _SCORED_CHARS // 4 if ends_paragraph else _SCORED_CHARS
        if not ranking.flows or end - group[0][0] >= enough or end == len(ranking.text):
            yield group
            group = []
