"""Finds the largest draft of a prompt that fits."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import repeat
from typing import TYPE_CHECKING, Any

from .._errors import BudgetError
from .._support import checks, records
from .._support.search import largest_fitting
from .._text.meter import Meter
from . import flat, targets
from .histories import warn_of_parted_calls
from .nodes import Job, Squeeze
from .prompt import Draft, Prompt, Render, RenderError
from .rules import FieldFit, Fit, Rule
from .shares import Share

if TYPE_CHECKING:
    from .._chat.budgeting import Chat

# Empty items have weight but no tokens, so a prompt can fit whole at a little over its budget.
_SLACK_WEIGHT = 256
# How much further to measure a field that turned out cheaper than it weighs, and how far at most
# if it shows no tokens for its weight.
_WIDENING = 4
_WIDEST_BUDGETS = 16
# After this many searches, coarse shares are frozen a tier at a time, and then all at once.
_SINGLE_ROUNDS = 4
_TIER_ROUNDS = 32
_MOST_REFILLED_LISTS = 64
# So little of the budget is not worth more calls of `render`.
_NEGLIGIBLE_SHARE = 0.002


def fit(
    meter: Meter,
    obj: Any,
    max_tokens: int,
    order: Iterable[Any] | None,
    rules: Mapping[Any, Rule] | None,
    render: Render | None,
    get_chat: Callable[[], Chat],
) -> Fit:
    if hasattr(obj, "iloc") and obj.ndim == 1:  # A row of pandas.
        obj = dict(obj.items())
    if (members := records.members(obj)) is None:
        raise checks.wrong_type("obj", "a dict, a dataclass, a Pydantic model or a NamedTuple", obj)
    plan = targets.plan_of(obj, order, rules)
    is_plain = order is None and render is None and flat.applies(meter, obj, max_tokens)
    if is_plain and (found := flat.fitted(meter, obj, plan.paths, max_tokens)):
        return _flat_result(obj, found)
    rankings: dict[tuple[Any, ...], Any] = {}
    refusals: list[BudgetError] = []
    failure: Exception | None = None
    for squeeze in Squeeze:
        job = Job(meter, render is not None, squeeze, max_tokens, get_chat, rankings)
        try:
            draft = _best_draft(
                Prompt(job, obj, plan, render, max_tokens + _SLACK_WEIGHT), max_tokens
            )
        except BudgetError as error:
            refusals.append(error)
        except RenderError as error:
            failure = error.args[0]
            break
        else:
            cut = (
                (k, c) for k, c in draft.cuts.items() if c.truncated and type(c.value) is not str
            )
            warn_of_parted_calls((key, members[key], kept.value) for key, kept in cut)
            return _result(draft)
    # If the template only missed a key that was given up, then that is no way to fit.
    if failure and not (squeeze is Squeeze.KEYS and job.may_lose_keys and _is_a_miss(failure)):
        raise failure
    raise min(refusals, key=lambda error: error.needed - error.available) from failure


def _is_a_miss(error: Exception) -> bool:
    """What Python, Jinja and Pydantic raise for a missing member, or for a mark in its place."""
    kinds = (LookupError, AttributeError, TypeError, ValueError)
    is_jinjas = type(error).__name__ == "UndefinedError"
    return is_jinjas or (isinstance(error, kinds) and not isinstance(error, BudgetError))


def _flat_result(obj: Mapping[Any, str], found: flat.Flat) -> Fit:
    shared = cache(FieldFit)  # They are frozen, and few differ.
    are_cut = map(operator.ne, found.texts, obj.values())
    fields = dict(zip(obj, map(shared, found.sizes, are_cut, repeat(0)), strict=True))
    return Fit(dict(zip(obj, found.texts, strict=True)), None, found.tokens, fields)


def _result(draft: Draft) -> Fit:
    fields = {k: FieldFit(c.tokens, c.truncated, c.dropped_items) for k, c in draft.cuts.items()}
    if isinstance(draft.rendered, list):
        return Fit(draft.value, None, draft.tokens, fields, draft.rendered)
    return Fit(draft.value, draft.rendered, draft.tokens, fields)


def _best_draft(prompt: Prompt, max_tokens: int) -> Draft:
    spare = _search(prompt, max_tokens)
    if spare is None:
        needed = prompt.draft(0).tokens
        if not _refill_a_list(prompt, max_tokens):
            raise BudgetError(
                needed, max_tokens, "the prompt at its smallest (pins, floors and template)"
            )
        spare = _search(prompt, max_tokens) or 0
    best, rounds = prompt.draft(spare), 0
    full = max_tokens - int(max_tokens * _NEGLIGIBLE_SHARE)
    while _widen(prompt, spare, max_tokens) or (
        best.tokens < full and _freeze_blockers(prompt, spare, rounds := rounds + 1)
    ):
        prompt.forget()
        if (found := _search(prompt, max_tokens)) is None:
            break
        best = prompt.draft(spare := found)
    return best


def _search(prompt: Prompt, max_tokens: int) -> int | None:
    shares = prompt.shares
    most = sum([share.most - share.least for share in shares])
    guess = max_tokens - sum([share.least for share in prompt.fields.values()])
    whole_may_fit = most <= guess + guess // 2 + _SLACK_WEIGHT and not any(
        s.clipped for s in shares
    )
    if whole_may_fit and prompt.draft(most).tokens <= max_tokens:
        return most
    return largest_fitting(lambda spare: prompt.draft(spare).tokens, max_tokens, 0, most, guess)


def _refill_a_list(prompt: Prompt, max_tokens: int) -> bool:
    """A template may say more of an empty list than of one item. If so, make that the floor."""
    for share in prompt.shares[::-1][:_MOST_REFILLED_LISTS] if prompt.is_rendered else ():
        least = share.least
        for weight in share.cutter.weights_with_an_item(prompt.ceiling):
            if least < weight <= share.most:
                share.least = weight
                prompt.forget()
                if prompt.draft(0).tokens <= max_tokens:
                    return True
        share.least = least
    return False


def _widen(prompt: Prompt, spare: int, max_tokens: int) -> bool:
    """Measure further into the shares that fit at more than the whole budget.

    The template may show only part of them, or their items may be empty.
    """
    if not any(share.clipped for share in prompt.shares):
        return False
    may_widen = prompt.ceiling < _WIDEST_BUDGETS * max_tokens
    cheap = [
        share
        for share, weight in prompt.weights(spare).items()
        if share.clipped
        and weight == share.most
        and not share.cutter.job.shapes.multiplies(share.cutter.place.value)
        and (may_widen or _grows(share, max_tokens))
    ]
    if cheap:
        prompt.ceiling = _WIDENING * prompt.ceiling + 1
    for share in cheap:
        share.widen(prompt.ceiling)
    return bool(cheap)


def _grows(share: Share, max_tokens: int) -> bool:
    """Whether it has real tokens for its weight, or has yet to get past its first item."""
    cut = share.cut(share.most)
    return cut.tokens > max_tokens or cut.weight < share.most // 2


def _freeze_blockers(prompt: Prompt, spare: int, rounds: int) -> bool:
    """Fix the shares whose next item or paragraph is too large, so that others can use the rest."""
    if not any(share.cutter.is_coarse and share.least < share.most for share in prompt.shares):
        return False
    now, then = prompt.weights(spare), prompt.weights(spare + 1)
    blockers = {share for share in now if now[share] != then[share]}
    if not any(share.cutter.is_coarse for share in blockers):
        return False
    for tier in prompt.tiers.values():
        is_blocked = not blockers.isdisjoint(tier)
        if rounds > _TIER_ROUNDS or (rounds > _SINGLE_ROUNDS and is_blocked):
            blockers.update(share for share in tier if share.cutter.is_coarse)
    for share in blockers:
        share.freeze(now[share])
    return True
