"""One text, read and ranked once, at any budget."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

from ..._errors import InputTooLargeError
from ..._support.lazy import cached_property
from ..._support.paths import Paths
from ..._support.spans import Span
from ..._text import counting
from ..._text.meter import Meter
from .. import relevance
from ..base import Shortened
from ..json import json_values
from ..json.converting import as_parsed
from ..json.matches import matching_paths
from ..json.outline import Outline
from ..json.parts import Part
from ..json.shortening import JsonShortener
from ..options import MAX_CONDENSED_CHARS, Focus
from .code import Code
from .detecting import detect
from .diff import Diff
from .log import Log
from .markdown import Markdown
from .packer import Packer
from .prose import Prose
from .ranking import Ranking, window_starts
from .table import Table

RANKINGS: dict[str, Callable[[str], Ranking]] = {
    "log": Log,
    "diff": Diff,
    "code": Code,
    "markdown": Markdown,
    "table": Table,
    "text": Prose,
}

# A longer line is searched in parts, so that a match inside it can be shown.
_LONGEST_PASSAGE = 1500
# What `score` is given, where units flow: enough for an embedding to go by.
_SCORED_CHARS = 400


@dataclass(frozen=True)
class Condensed:
    """`spans` are the ranges of the input that `text` keeps, in order. Cut JSON has none."""

    text: str
    tokens: int
    format: str
    spans: tuple[tuple[int, int], ...]

    def __str__(self) -> str:
        return self.text


class Condenser:
    """Its budgets and counts leave out added special tokens."""

    def __init__(self, meter: Meter, text: str, focus: Focus) -> None:
        if len(text) > MAX_CONDENSED_CHARS:
            raise InputTooLargeError(
                f"A text of {len(text):,} characters is over the limit of "
                f"{MAX_CONDENSED_CHARS:,} for condensing. Use truncate, or divide it."
            )
        self._meter = meter
        self._text = text
        self._focus = focus
        self._sizes: dict[Span, int] = {}

    @cached_property
    def _json(self) -> list[object]:
        """The value, if the text is JSON and may be cut as such."""
        text, format = self._text.removeprefix("\ufeff"), self._focus.format
        if format == "json" or (format == "auto" and text[:200].lstrip().startswith(("{", "["))):
            try:
                return [json_values.parse(text, "text")]
            except ValueError:
                pass
        return []

    @cached_property
    def format(self) -> str:
        if self._json:
            return "json"
        asked = self._focus.format
        return detect(self._text) if asked == "auto" else "text" if asked == "json" else asked

    @cached_property
    def _json_prefers(self) -> Paths:
        return matching_paths(Part(self._json[0], as_parsed), self._focus)

    @cached_property
    def _ranking(self) -> Ranking:
        return RANKINGS.get(self.format, Prose)(self._text)

    @cached_property
    def _matches(self) -> list[Span]:
        ranking, (_, query, score) = self._ranking, self._focus
        if not (query or score):
            return []
        units = ranking.units(0, len(self._text))
        edges = array(
            "i", chain.from_iterable(window_starts(self._text, *u, _LONGEST_PASSAGE) for u in units)
        )
        edges.append(len(self._text))
        if not score:
            best = relevance.ranked(self._text, edges, query or "", flows=ranking.flows)
            return [(edges[index], edges[index + 1]) for index in best]
        passages = [*_grouped(pairwise(edges), ranking)]
        best = relevance.ranked_by(score, [ranking.shown(p[0][0], p[-1][1]) for p in passages])
        return [span for index in best for span in passages[index]]

    def condensed(self, max_tokens: int) -> Condensed:
        text = self._text
        if (tokens := self._whole_tokens(max_tokens)) <= max_tokens:
            return Condensed(text, tokens, self.format, ((0, len(text)),) if text else ())
        if self._json:
            root = Part(self._json[0], as_parsed, prefers=self._json_prefers)
            try:
                kept = JsonShortener(self._meter, Outline(root), once=True).at(max_tokens)
                if kept.tokens <= max_tokens:
                    return Condensed(kept.text, kept.tokens, "json", ())
            except InputTooLargeError:
                pass  # It holds a number or a key that is too long to count.
        ranking = self._ranking
        packer = Packer(self._meter, ranking, max_tokens, self._sizes)
        # A match may be too large with all that is around it, and still fit alone.
        matches = (span for match in self._matches for span in (match, ranking.around(match)))
        spans, text, tokens = packer.pack(chain(matches, ranking.order(packer.share)))
        return Condensed(text, tokens, "text" if self._json else self.format, spans)

    def at(self, max_tokens: int) -> Shortened:
        kept = self.condensed(max_tokens)
        return Shortened(
            kept.text, kept.tokens, kept.text is not self._text, partial(self._unmarked, kept)
        )

    def _unmarked(self, kept: Condensed) -> str:
        if kept.format == "json" or kept.text is self._text:
            return kept.text
        return "".join(self._ranking.shown(*span) for span in kept.spans)

    def _whole_tokens(self, ceiling: int) -> int:
        try:
            return counting.count(self._meter, self._text, ceiling)
        except InputTooLargeError:
            return ceiling + 1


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
