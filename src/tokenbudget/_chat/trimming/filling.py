"""Gives the room that a trim leaves back to what it cut."""

from __future__ import annotations

from collections.abc import Callable

from ..._support.search import largest_fitting
from .drafts import MOST_BUDGETS, Drafts, Trim
from .squeezing import Squeezer

# Less room than this, or than a twentieth of the budget, is not worth a part of a message.
_LEAST_TOKENS = 50

Size = Callable[[Trim], int]


def filled(drafts: Drafts, trim: Trim, size: Size, max_tokens: int) -> Trim:
    """With part of the result or the unit at the cut, or else with more of what is large."""

    def largest(trim_at: Callable[[int], Trim], texts: int = 1) -> Trim | None:
        most, slack = MOST_BUDGETS * drafts.max_tokens, drafts.max_tokens // 500
        guess = max(max_tokens - size(trim), 0) // max(texts, 1)
        return largest_fitting(trim_at, size, max_tokens, 0, most, guess, max(texts, 1), slack)

    def has_room() -> bool:
        return max_tokens - size(trim) >= _least_room(drafts)

    selection, (index, results) = drafts.selection, trim.cleared_before
    if results and has_room():
        restored = drafts.allowance(index, trim)._replace(cleared_results=results - 1)
        cleared = trim

        def with_result_at(tokens: int) -> Trim:
            return cleared._replace(special=((index, restored._replace(result_tokens=tokens)),))

        trim = largest(with_result_at) or trim
    elif has_room() and selection.unit(trim.older_units + 1):
        longer = trim._replace(older_units=trim.older_units + 1)
        was, now = (selection.kept(each.older_units, each.extras) for each in (trim, longer))
        added = {*now.indexes} - now.brief - ({*was.indexes} - was.brief)
        squeezer = Squeezer(drafts, longer, sorted(added))
        if squeezer.indexes and all(drafts.editor(each).is_cheap for each in squeezer.indexes):
            images = squeezer.images_to_remove(size, max_tokens, spoken=0)

            def with_unit_at(tokens: int) -> Trim:
                return squeezer.trim(removed_images=images, results=tokens, spoken=tokens)

            trim = largest(with_unit_at, squeezer.texts) or trim

    def raised(tokens: int) -> Trim:
        return trim._replace(large_tokens=(trim.large_tokens or 0) + tokens)

    shortened = _shortened(drafts, trim)
    return (shortened and largest(raised, len(shortened))) or trim


def filled_steadily(drafts: Drafts, trim: Trim, room: int) -> Trim:
    """The same by the messages' own tokens, which don't change as a history grows."""
    if room < _least_room(drafts):
        return trim
    indexes, brief = drafts.selection.kept(trim.older_units, trim.extras)
    kept = {*indexes} - brief
    large = _shortened(drafts, trim)

    def added_tokens(fuller: Trim) -> int:
        special, total = dict(fuller.special), 0
        for index in {*special, *large}:
            message = (
                drafts.editor(index).at(special[index])
                if index in special
                else drafts.message(index, fuller)
            )
            before = drafts.tokens(drafts.message(index, trim)) if index in kept else 0
            total += drafts.tokens(message) - before
        return total

    return filled(drafts, trim, added_tokens, room)


def _least_room(drafts: Drafts) -> int:
    return max(_LEAST_TOKENS, drafts.max_tokens // 20)


def _shortened(drafts: Drafts, trim: Trim) -> list[int]:
    """The messages that the limit for large ones applies to."""
    indexes, brief = drafts.selection.kept(trim.older_units, trim.extras)
    return [
        i
        for i in sorted(drafts.large)
        if i not in brief and drafts.is_large(i, trim) and i in indexes
    ]
