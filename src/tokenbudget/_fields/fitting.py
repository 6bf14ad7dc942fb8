"""Finds the largest draft of a prompt that fits."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from .._errors import BudgetError
from .._support import checks, records
from .._support.search import largest_fitting
from .nodes import Cut, GiveUp, Job
from .prompt import Draft, Prompt, Render
from .results import FieldFit, Fit
from .rule import Rule
from .shares import Share
from .targets import Priorities, priorities_of

# Empty items have a cost but no tokens, so a prompt can fit whole at a little over its budget.
_SPARE_COST = 256
# How much further to measure a field that the template shows only part of, and how many budgets
# at most if it shows no tokens for its cost.
_WIDENING = 4
_WIDEST_BUDGETS = 16
# After this many searches, coarse shares are frozen a tier at a time, and then all at once. This
# bounds the calls of `render` when there are hundreds of lists.
_SINGLE_ROUNDS = 4
_TIER_ROUNDS = 32
_MOST_REFILLED_LISTS = 64
# So little of the budget is not worth more calls of `render`.
_NEGLIGIBLE_SHARE = 0.002
_MADE_UP_KEY = "anyKeyAtAll"


def fit(
    job: Job,
    obj: Any,
    order: Iterable[Any] | None,
    rules: Mapping[Any, Rule] | None,
    render: Render | None,
) -> Fit:
    if hasattr(obj, "iloc") and obj.ndim == 1:  # A row of pandas.
        obj = dict(obj.items())
    if records.members(obj) is None:
        raise checks.wrong_type("obj", "a dict, a dataclass, a Pydantic model or a NamedTuple", obj)
    plan = priorities_of(obj, order, rules)
    prompt = _prompt_that_can_fit(job, obj, plan, render)
    draft = _best_marked_draft(prompt, job)
    fields = {
        key: FieldFit(cut.tokens, cut.truncated, cut.dropped_items)
        for key, cut in draft.cuts.items()
    }
    costs = prompt.costs(draft.extra)
    reasons = {
        key: _reason(cut, share, costs[share], plan)
        for (key, cut), share in zip(draft.cuts.items(), prompt.fields.values(), strict=True)
        if cut.truncated or share.node.rule.pinned
    }
    is_chat = isinstance(draft.rendered, list)
    text, messages = (None, draft.rendered) if is_chat else (draft.rendered, None)
    fitted = Fit(draft.value, text, draft.tokens, fields, messages, reasons)
    vars(fitted)["_field_sizes"] = partial(prompt.field_sizes, draft)
    return fitted


def _prompt_that_can_fit(job: Job, obj: Any, plan: Priorities, render: Render | None) -> Prompt:
    """A prompt whose smallest draft fits. It gives up marks, ids and keys only as far as it
    must."""
    too_large: BudgetError | None = None
    for give_up in GiveUp:
        prompt = Prompt(job, obj, plan, render, give_up, job.max_tokens + _SPARE_COST)
        if give_up is GiveUp.NOTHING and (written_whole := _fields_written_whole(prompt)):
            job.written_whole = written_whole
            prompt = Prompt(job, obj, plan, render, give_up, job.max_tokens + _SPARE_COST)
        if give_up is GiveUp.KEYS:
            prompt.error_if_render_fails = too_large
        needed = prompt.draft(0).tokens
        if needed <= job.max_tokens or _refill_a_list(prompt, job.max_tokens):
            return prompt
        if too_large is None or needed < too_large.needed:
            what = "the prompt at its smallest (pins, floors and template)"
            too_large = BudgetError(needed, job.max_tokens, what)
    assert too_large
    raise too_large


def _fields_written_whole(prompt: Prompt) -> set[Any]:
    """The dicts that the template writes with whatever keys they have, found by adding a made-up
    key."""
    wide = [key for key, share in prompt.fields.items() if share.is_wide_record]
    probed = {key: prompt.rendered_with(prompt.draft(0), key, {_MADE_UP_KEY: ""}) for key in wide}
    return {key for key, rendered in probed.items() if _MADE_UP_KEY in str(rendered)}


def _reason(cut: Cut, share: Share, given: int, plan: Priorities) -> tuple[str, str]:
    rule = share.node.rule
    if rule.pinned:
        return "kept whole", "it is pinned"
    done = "; ".join(cut.actions) if cut.tokens else "left out"
    if rule.max_tokens is not None and given >= share.most and not share.clipped:
        return done, f"its rule has max_tokens={rule.max_tokens}"
    if plan.tiers is not None and share.tier < plan.tiers:
        return done, f"it is number {share.tier + 1} in truncate_order"
    return done, ""


def _best_marked_draft(prompt: Prompt, job: Job) -> Draft:
    """Each mark takes a call of `render`, so the search only reserves room for them.

    As in `truncate`, marks that even the smallest prompt has no room for are left out.
    """
    max_tokens = job.max_tokens
    prompt.has_marks = prompt.size(prompt.draft(0)) <= max_tokens
    draft = _best_draft(prompt, job, max_tokens)
    while prompt.has_marks and (marked := prompt.with_marks(draft)).tokens > max_tokens:
        prompt.thaw()
        prompt.has_marks = prompt.size(draft) > prompt.size(prompt.draft(0))
        draft = _best_draft(prompt, job, prompt.size(draft) - (marked.tokens - max_tokens))
    return marked if prompt.has_marks else draft


def _best_draft(prompt: Prompt, job: Job, max_tokens: int) -> Draft:
    """After a search, shares that can't use their room are corrected, and it is searched again."""
    rounds = 0
    best = _search(prompt, job, max_tokens) or prompt.draft(0)
    full = max_tokens - max(int(max_tokens * _NEGLIGIBLE_SHARE), job.slack(max_tokens))
    while _widen(prompt, best.extra, max_tokens) or (
        prompt.size(best) < full and _freeze_blockers(prompt, best.extra, rounds := rounds + 1)
    ):
        if (found := _search(prompt, job, max_tokens)) is None:
            break
        best = found
    return best


def _search(prompt: Prompt, job: Job, max_tokens: int) -> Draft | None:
    shares = prompt.shares
    most = sum([share.most - share.least for share in shares])
    guess = max_tokens - sum([share.least for share in prompt.fields.values()])
    is_all_measured = not any(share.clipped for share in shares)
    unshown = guess // 2 if prompt.is_rendered else 0  # A template may show only part of a value.
    whole_may_fit = is_all_measured and most <= guess + unshown + _SPARE_COST
    if whole_may_fit and prompt.size(whole := prompt.draft(most)) <= max_tokens:
        return whole
    # A first draft tells whether any text is condensed, which makes the search coarser.
    first = prompt.draft(max(min(guess, most), 0))
    slack = job.slack(max_tokens)
    return largest_fitting(prompt.draft, prompt.size, max_tokens, 0, most, first.extra, slack=slack)


def _refill_a_list(prompt: Prompt, max_tokens: int) -> bool:
    """A template may write more for an empty list than for one item. If so, one item is the
    least."""
    for share in prompt.shares[::-1][:_MOST_REFILLED_LISTS] if prompt.is_rendered else ():
        least = share.least
        for cost in share.node.costs_with_an_item(prompt.ceiling):
            if least < cost <= share.most:
                share.least = cost
                if prompt.draft(0).tokens <= max_tokens:
                    return True
        share.least = least
    return False


def _widen(prompt: Prompt, extra: int, max_tokens: int) -> bool:
    """Measure further into the shares that fit at more than the whole budget.

    The template may show only part of them, or their items may be empty.
    """
    if not any(share.clipped for share in prompt.shares):
        return False
    may_widen = prompt.ceiling < _WIDEST_BUDGETS * max_tokens
    cheap = [
        share
        for share, cost in prompt.costs(extra).items()
        if share.clipped
        and cost == share.most
        and not share.node.job.shapes.multiplies(share.node.place.value)
        and (may_widen or _grows(share, max_tokens))
    ]
    if cheap:
        prompt.ceiling = _WIDENING * prompt.ceiling + 1
    for share in cheap:
        share.widen(prompt.ceiling)
    return bool(cheap)


def _grows(share: Share, max_tokens: int) -> bool:
    """Whether a larger share would show more: its cut has tokens, or is still at its first item."""
    cut = share.cut(share.most)
    return cut.tokens > max_tokens or cut.cost < share.most // 2


def _freeze_blockers(prompt: Prompt, extra: int, rounds: int) -> bool:
    """Fix the shares whose next item or paragraph is too large, so that others can use the rest."""
    if not any(share.node.is_coarse and share.least < share.most for share in prompt.shares):
        return False
    now, then = prompt.costs(extra), prompt.costs(extra + 1)
    blockers = {share for share in now if now[share] != then[share]}
    if not any(share.node.is_coarse for share in blockers):
        return False
    for tier in prompt.tiers.values():
        is_blocked = not blockers.isdisjoint(tier)
        if rounds > _TIER_ROUNDS or (rounds > _SINGLE_ROUNDS and is_blocked):
            blockers.update(share for share in tier if share.node.is_coarse)
    for share in blockers:
        share.freeze(now[share])
    return True
