"""A mapping of names to texts under a query, whose passages are ranked together as in `pack`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from .._shorten.condense.ranking import MARK
from .._shorten.options import Focus
from .._shorten.pack.matching import RankedFiles
from .._shorten.pack.overview import FilesRanking
from .._support.lazy import cached_property
from .._support.search import largest_fitting
from .._text import counting
from .leaves import text_of
from .nodes import Cut, Loss, Node


class FilesNode(Node):
    """Files whose passages are ranked together. `plain`, a node with no query, measures them.

    If it `keeps_keys`, a text that is left out becomes a mark, since a template may ask for it.
    """

    def __init__(self, plain: Node, focus: Focus, *, keeps_keys: bool) -> None:
        super().__init__(plain.job, plain.place, plain.rule)
        self._plain = plain
        self._focus = focus
        self._keeps_keys = keeps_keys

    def _measure(self, ceiling: int) -> Cut | None:
        return self._plain.whole(ceiling)

    @cached_property
    def _ranked(self) -> RankedFiles:
        job, texts = self.job, {str(name): text for name, text in self.place.value.items()}
        job.has_condensed = True
        layout = FilesRanking(texts, job.max_tokens)
        return RankedFiles(job.meter, layout, self._focus, keeps_ends=False)

    def _shorten(self, cost: int) -> Cut:
        if not cost:
            return self._draft(0)
        found = largest_fitting(
            self._draft, lambda cut: cut.cost, cost, 0, 2 * cost, cost * 9 // 10, slack=cost // 50
        )
        return found or self._draft(0)

    def _draft(self, tokens: int) -> Cut:
        texts: Mapping[Any, str] = self.place.value
        excerpts = {}
        if tokens:
            layout = self._ranked.ranking
            for file, spans in layout.kept_by_file(self._ranked.packed(tokens).spans):
                is_whole = spans == [(file.opening[1], file.closing[0])]
                excerpts[file.name] = file.text if is_whole else layout.excerpt(file, spans)
        names = (name for name in texts if self._keeps_keys or str(name) in excerpts)
        value = {name: excerpts.get(str(name)) or self._left_out(texts[name]) for name in names}
        text = text_of(self.job, self.place, value)
        size, dropped = counting.count(self.job.meter, text), len(texts) - len(value)
        done = f"kept the best passages of {len(excerpts):,} of {len(texts):,} texts"
        cut = Cut(value, [text], size, size, truncated=True, dropped_items=dropped, actions=(done,))
        if not (dropped and self.marks_losses):
            return cut
        return cut._replace(losses=(Loss(dropped, len(value) > 1, partial(self._other, value)),))

    def _other(self, kept: dict[Any, str]) -> dict[Any, str]:
        """With one text fewer, or with one more if it has under two."""
        if len(kept) > 1:
            return dict([*kept.items()][:-1])
        return kept | {next(name for name in self.place.value if name not in kept): MARK}

    def _left_out(self, text: str) -> str:
        mark_tokens = self.job.meter.engine.count(MARK)
        return MARK if counting.count(self.job.meter, text, mark_tokens) > mark_tokens else text
