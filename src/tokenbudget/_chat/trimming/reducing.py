"""Applies the stages' reductions, in order, until the request fits.

With `step_tokens`, the conversation is replayed from its start. Each time that it overflows,
reductions are applied until a step is free. What happens at one message then depends only on those
before it, so the next request starts as this one does, and a prompt cache stays warm.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from ..._support.search import largest_fitting
from . import shares, stages
from .drafts import MOST_BUDGETS, NOTE, Changes, Drafts, merged
from .mending import with_valid_citations
from .outcome import Trimmed
from .plan import Plan, Reduction

# Only so many of the last removals are offered the room that is left, since each try is measured.
_MOST_RESTORED = 3
# A draft within this share of the budget is full.
_SLACK = 0.002
# A counter or a template may disagree with the estimates. Steps may then waste this much more.
_MOST_WASTE = 0.1


def trimmed(drafts: Drafts, *, has_more_room: bool = False) -> Trimmed:
    """A caller that `has_more_room` gets a `BudgetError` at the stage that asks for it."""
    if (whole := drafts.whole()) is not None:
        return Trimmed(drafts, whole, {})
    if step := drafts.step_tokens:
        plan = _replayed(drafts, step)
        least = drafts.max_tokens - step - drafts.share(_MOST_WASTE)
        if drafts.adds_up or drafts.size(plan.kept) >= least:
            return _finished(plan, has_more_room=has_more_room)
    return _finished(_newest(drafts), has_more_room=has_more_room)


def _offers(plan: Plan, order: Sequence[stages.Stage]) -> Iterator[Reduction]:
    """The caller applies each reduction before it asks for the next."""
    running = [stage(plan) for stage in order]
    while reduction := next(filter(None, (next(stage, None) for stage in running)), None):
        yield reduction


def _replayed(drafts: Drafts, step: int) -> Plan:
    plan, units = Plan(drafts), drafts.all_units()[::-1]
    for unit in units:
        plan.add(unit)
        # An oversized step goes alone once another follows it, so nothing else goes for its sake.
        if plan.tokens > drafts.max_tokens and not plan.is_oversized_step(unit):
            plan.ends_with(unit)
            _free(plan, step, drafts.max_tokens)
    plan.ends_with(drafts.last_unit)
    # The estimates may be low. The step doubles, so that few drafts are measured.
    while drafts.size(plan.kept) > drafts.max_tokens and _free(plan, step, plan.tokens):
        step *= 2
    return plan


def _free(plan: Plan, step: int, max_tokens: int) -> bool:
    """Reduces the plan to a step below `max_tokens`. It says whether anything could go."""
    before = plan.tokens

    def excess() -> int:
        most = int(plan.room_beside(plan.staying.all) * shares.LARGEST_STEP)
        return plan.tokens - max_tokens + max(min(step, most), 1)

    for reduction in _offers(plan, stages.STAGES):
        changes, needed = reduction.changes, excess()
        # A result that stays is cut by a full step, but the user's latest words only as they must.
        if reduction.shortens and plan.staying.latest_words not in changes:
            needed = max(needed, plan.tokens - max_tokens + min(step, plan.share(shares.AUTO_STEP)))
        spare = plan.saving(changes) - needed
        milder = _milder(plan.drafts, reduction, lambda each: -plan.saving(each), -needed, spare)
        plan.apply(reduction.why, milder or changes)
        # Shortening what has just come costs a cache nothing, so then no more need go.
        if milder or excess() <= 0 or (reduction.shortens and plan.tokens <= max_tokens):
            break
    return plan.tokens < before


def _newest(drafts: Drafts) -> Plan:
    """A plan of the units that might stay. Older ones are dropped without being read."""
    plan, history, units = Plan(drafts), drafts.history, list[Sequence[int]]()
    plan.ends_with(drafts.last_unit)
    room = drafts.max_tokens * (1 if drafts.adds_up else MOST_BUDGETS)
    for unit in drafts.units():
        units.append(unit)
        if (room := room - drafts.least_tokens(unit)) < 0 and not drafts.has_counter:
            break
    start = units[-1][0] if units else len(history)
    needed = {*plan.staying.all, *history.request_with_systems(start)}
    older = {history.unit_at(index) for index in needed if history.opening <= index < start}
    units += ([at for at in unit if at in needed] for unit in older)
    for each in sorted(units, key=lambda each: each[0]):
        plan.add(each)
    if start > history.opening:
        plan.note_dropped([at for at in range(start - 1, -1, -1) if at not in needed])
    return plan


def _finished(plan: Plan, *, has_more_room: bool) -> Trimmed:
    """With the fewest further reductions that make the measured request fit."""
    drafts, start, reasons = plan.drafts, dict(plan.kept), dict(plan.reasons)
    offers = _offers(plan, (*stages.STAGES, *stages.LAST_RESORTS))
    applied, estimates = list[Reduction](), [plan.tokens]

    def number_for(target: int) -> int:
        """How many reductions bring the estimate down to the target."""
        while estimates[-1] > target and (reduction := next(offers, None)):
            plan.apply(reduction.why, reduction.changes)
            applied.append(reduction)
            estimates.append(min(plan.tokens, estimates[-1]))
        return sum(estimate > target for estimate in estimates)

    @cache
    def size(number: int) -> int:
        return drafts.size(merged(start, *(each.changes for each in applied[:number])))

    most, slack = estimates[0], drafts.share(_SLACK) if drafts.adds_up else 0
    guess = most if reasons and drafts.size(start) <= drafts.max_tokens else drafts.max_tokens
    number = largest_fitting(number_for, size, drafts.max_tokens, -1, most, guess, slack=slack)
    chosen = applied[:number]
    if number is None or (has_more_room and stages.MORE_ROOM in chosen):
        raise drafts.too_small(plan.kept)
    kept = _filled(drafts, start, chosen)
    reasons |= {index: each.why for each in chosen for index in each.changes if index != NOTE}
    return Trimmed(drafts, with_valid_citations(drafts.messages(kept), drafts.history), reasons)


def _filled(drafts: Drafts, start: Changes, applied: list[Reduction]) -> Changes:
    """Gives the room that is left back to the reductions, the last one first."""
    changes, tries, may_return = [each.changes for each in applied], _MOST_RESTORED, True
    kept = merged(start, *changes)
    spare = drafts.max_tokens - drafts.size(kept)
    for at, reduction in reversed([*enumerate(applied)]):
        if spare <= drafts.share(_SLACK):
            break
        if any(each.is_dropped for index, each in reduction.changes.items() if index != NOTE):
            # Only the last unit that was dropped can return, or the turns would be out of order.
            is_eligible, may_return = may_return, False
        else:
            is_eligible = not kept.keys().isdisjoint(reduction.changes)
        if not is_eligible or not (reduction.shortens or (tries := tries - 1) >= 0):
            continue

        def size(milder: Changes, at: int = at) -> int:
            return drafts.size(merged(start, *changes[:at], milder, *changes[at + 1 :]))

        if milder := _milder(drafts, reduction, size, drafts.max_tokens, spare):
            changes[at] = milder
            kept = merged(start, *changes)
            spare = drafts.max_tokens - drafts.size(kept)
    return kept


def _milder(
    drafts: Drafts, reduction: Reduction, size: Callable[[Changes], int], most: int, spare: int
) -> Changes | None:
    """The mildest form of a reduction whose `size` is at most `most`. Its full form leaves
    `spare`."""
    if not (reduction.partly and reduction.changes) or spare <= 0:
        return None
    least = 0 if reduction.shortens else shares.SENTENCE_TOKENS
    if least and spare < max(shares.PART_TOKENS, drafts.share(shares.LEAST_PART)):
        return None
    if least and not all(drafts.editor(index).is_cheap for index in reduction.changes):
        return None
    texts, high = len(reduction.changes), max(MOST_BUDGETS * drafts.max_tokens, least)
    guess, slack = spare // texts, drafts.share(_SLACK)
    return largest_fitting(reduction.partly, size, most, least, high, guess, texts, slack)
