"""Shortens whole units: the one at the cut, to use the budget, and those that must stay, to fit."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from ..._errors import BudgetError
from ..._support.search import largest_fitting
from .drafts import Drafts, Edits
from .shortening import Limits

_LEAST_WORTH_KEEPING = 50
_IMAGE_TOKENS = 1000


class _Squeezer:
    """Gives some of a draft's messages limits of their own."""

    def __init__(self, drafts: Drafts, rank: int, edits: Edits, indexes: Iterable[int]) -> None:
        self._drafts = drafts
        self._rank = rank
        self._edits = edits
        self.indexes = [index for index in indexes if index not in drafts.pinned]
        self.images = sum(len(drafts.shortener(index).images) for index in self.indexes)
        self.texts = sum(len(drafts.history[index].texts) for index in self.indexes)

    def edits(
        self, images: int, results: int, talk: int | None, system: int | None = None
    ) -> Edits:
        """With that many images removed, oldest first, and at most those tokens for each text."""
        drafts, special = self._drafts, {}
        for index in self.indexes:
            usual = drafts.limits(index, self._edits)
            spoken = system if drafts.history.roles[index] == "system" else talk
            removed = min(images, len(drafts.shortener(index).images))
            images -= removed
            special[index] = Limits(
                _least(results, usual.result_tokens),
                _least(spoken, usual.spoken_tokens),
                usual.cleared_results,
                removed,
                usual.at_any_cost,
            )
        return self._edits._replace(special=special)

    def fewest_images(self, talk: int | None) -> int:
        """How many must go for it to fit at its shortest: all, if even that is not enough."""
        if not self.images:
            return 0

        def size(kept: int) -> int:
            return self._drafts.size(self._rank, self.edits(self.images - kept, 0, talk))

        kept = largest_fitting(
            size, self._drafts.max_tokens, 0, self.images, self.images, _IMAGE_TOKENS
        )
        return self.images - (kept or 0)


def _least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


def with_one_more_unit(drafts: Drafts, rank: int, edits: Edits) -> Edits | None:
    """Edits that fit the next older unit in, shortened, if over a tenth would stay unused."""
    if drafts.keeps_all(rank):
        return None
    unused = drafts.max_tokens - drafts.size(rank, edits)
    if unused <= drafts.max_tokens // 10 or unused < _LEAST_WORTH_KEEPING:
        return None
    added = sorted({*drafts.cuts.kept(rank + 1)} - {*drafts.cuts.kept(rank)})
    squeezer = _Squeezer(drafts, rank + 1, edits, added)
    if not all(drafts.shortener(index).is_cheap for index in squeezer.indexes):
        return None
    images = squeezer.fewest_images(0)
    return drafts.largest(rank + 1, lambda n: squeezer.edits(images, n, n), squeezer.texts)


def what_must_stay(drafts: Drafts, edits: Edits) -> Edits:
    """Shorten its results, then remove their images, then shorten talk, and last system text."""
    edits = edits._replace(result_tokens=None, keeps_orphans=False)
    squeezer = _Squeezer(drafts, 0, edits, drafts.cuts.kept(0, with_orphans=False))
    every = squeezer.images
    for edits_at in (
        partial(squeezer.edits, squeezer.fewest_images(None), talk=None),
        partial(squeezer.edits, every, 0),
        lambda tokens: squeezer.edits(every, 0, tokens, tokens),
    ):
        if fitted := drafts.largest(0, edits_at, squeezer.texts):
            return fitted
    needed = drafts.needed(0, squeezer.edits(every, 0, 0, 0))
    raise BudgetError(needed, drafts.max_tokens, "the shortest valid request")
