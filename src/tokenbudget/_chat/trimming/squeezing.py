"""Shortens what must stay, until it fits.

Say that what must stay is a system prompt of 300 tokens, a task of 500, and a result of 900 with an
image of 1,000. It gives way in this order:

    Budget  System  Task  Result  Image
    2,000   300     500   200     stays
    1,200   300     500   400     a note: it wouldn't fit even beside an empty result
    600     300     300   a mark  a note
    200     100     100   a mark  a note
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ..._errors import BudgetError
from ..._support.search import largest_fitting
from .drafts import Drafts, Trim
from .selection import Extras

# Only the search's first step goes by it.
_USUAL_IMAGE_TOKENS = 1000
# About a sentence. Before the user's words get less, the system text gives way, and then the task.
_LEAST_SPOKEN_TOKENS = 20


class Squeezer:
    """Gives some of a trim's messages an allowance of their own."""

    def __init__(self, drafts: Drafts, trim: Trim, indexes: Iterable[int]) -> None:
        self._drafts = drafts
        self._trim = trim
        self.indexes = [index for index in indexes if index not in drafts.pinned]
        brief = drafts.selection.kept(trim.older_units, trim.extras).brief
        self._usual = {
            index: drafts.brief_allowance(index)
            if index in brief
            else drafts.allowance(index, trim)
            for index in self.indexes
        }
        self.images = sum(len(drafts.editor(index).images) for index in self.indexes)
        self.texts = sum(len(drafts.history[index].texts) for index in self.indexes)

    def trim(
        self, *, removed_images: int, results: int, spoken: int | None, system: int | None = None
    ) -> Trim:
        """With the oldest images removed, and at most those tokens for each kind of text."""
        drafts, special = self._drafts, []
        for index in self.indexes:
            usual = self._usual[index]
            spoken_here = system if drafts.history.roles[index] == "system" else spoken
            removed_here = min(removed_images, len(drafts.editor(index).images))
            removed_images -= removed_here
            allowance = usual._replace(
                result_tokens=_least(results, usual.result_tokens),
                spoken_tokens=_least(spoken_here, usual.spoken_tokens),
                removed_images=removed_here,
            )
            special.append((index, allowance))
        return self._trim._replace(special=tuple(special))

    def images_to_remove(
        self, size: Callable[[Trim], int], max_tokens: int, *, spoken: int | None
    ) -> int:
        """How many must go for it to fit at its shortest: all, if even that is not enough."""

        def tokens(kept: int) -> int:
            return size(self.trim(removed_images=self.images - kept, results=0, spoken=spoken))

        every = self.images
        kept = every and largest_fitting(
            int, tokens, max_tokens, 0, every, every, _USUAL_IMAGE_TOKENS
        )
        return every - (kept or 0)


def _least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


def what_must_stay(drafts: Drafts, base: Trim) -> Trim:
    """An agent's task, and the note for the gap, go only if the talk would be lost for them."""
    for extras in (Extras.TASK, Extras.NONE):
        fitted, smallest = _squeezed(drafts, Trim(extras=extras), base.large_tokens or 0)
        if fitted:
            return _with_later_words(drafts, fitted) or fitted
    raise BudgetError(drafts.exact_size(smallest), drafts.max_tokens, "the shortest valid request")


def _with_later_words(drafts: Drafts, trim: Trim) -> Trim | None:
    """Gives the room that is left to the user's messages after the task, shortened to fit it."""
    if drafts.max_tokens - drafts.size(trim) < _LEAST_SPOKEN_TOKENS:
        return None
    kept, wanted = (drafts.selection.kept(0, each).indexes for each in (trim.extras, Extras.ALL))
    squeezer = Squeezer(drafts, trim._replace(extras=Extras.ALL), sorted({*wanted} - {*kept}))

    def words_at(tokens: int) -> Trim:
        spoken = _LEAST_SPOKEN_TOKENS + tokens
        fuller = squeezer.trim(removed_images=squeezer.images, results=0, spoken=spoken)
        return fuller._replace(special=trim.special + fuller.special)

    return drafts.largest(words_at, squeezer.texts) if squeezer.indexes else None


def _squeezed(drafts: Drafts, trim: Trim, large_tokens: int) -> tuple[Trim | None, Trim]:
    """Shorten results, then remove their images, then shorten talk, and last system text.

    Returns the fullest trim that fits, if any does, and the smallest.
    """
    squeezer = Squeezer(drafts, trim, drafts.selection.kept(0, trim.extras).indexes)
    fewest = squeezer.images_to_remove(drafts.size, drafts.max_tokens, spoken=large_tokens)

    def results_at(tokens: int) -> Trim:
        return squeezer.trim(
            removed_images=fewest, results=tokens, spoken=max(large_tokens, tokens)
        )

    def talk_at(tokens: int) -> Trim:
        spoken = _LEAST_SPOKEN_TOKENS + tokens
        return squeezer.trim(removed_images=squeezer.images, results=0, spoken=spoken)

    def system_too_at(tokens: int) -> Trim:
        tokens += 0 if trim.extras is Extras.NONE else _LEAST_SPOKEN_TOKENS
        return squeezer.trim(
            removed_images=squeezer.images, results=0, spoken=tokens, system=tokens
        )

    for trim_at in (results_at, talk_at, system_too_at):
        if fitted := drafts.largest(trim_at, squeezer.texts):
            return fitted, fitted
    return None, system_too_at(0)
