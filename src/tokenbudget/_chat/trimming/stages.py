"""What goes first when a history is too large. To change that, move a line in `STAGES`.

A stage offers reductions, one at a time. The next one always comes from the first stage that has
one to offer. A stage that yields `None` lets the later stages have a turn.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import groupby

from ..editing import DROPPED, Allowance
from . import shares
from .drafts import NOTE, Changes
from .plan import Plan, Reduction
from .staying import Reason, brief

Offers = Iterator[Reduction | None]
Stage = Callable[[Plan], Offers]

#: It changes no message. A trim that gets this far starts again with more room, if there is any.
MORE_ROOM = Reduction("the room for output was only a guess", {})


def shorten_large_messages(plan: Plan) -> Offers:
    """The user's latest message and the last results are spared, if they can stay whole."""
    half = plan.drafts.large_tokens
    if large := plan.large():
        yield _shortening(plan, "it takes over half of the budget", _large, large, half)


def drop_oversized_steps(plan: Plan) -> Offers:
    for unit in plan.heavy_units:
        if plan.is_oversized_step(unit) and plan.can_go_alone(unit):
            yield Reduction("its calls take most of the budget", dict.fromkeys(unit, DROPPED))


def clear_old_results(plan: Plan) -> Offers:
    """Images and files go as results do. It waits whenever cleared steps fill their share."""
    most, staying = plan.share(shares.CLEARED_STEPS), plan.staying.all
    cleared = deque((unit, plan.tokens_of(unit)) for unit in plan.cleared_units())
    total = sum(tokens for _, tokens in cleared)
    for unit, index, allowance in plan.clearable():
        while total >= most and cleared:
            if cleared[0][0][0] in plan.kept:
                yield None
            else:
                total -= cleared.popleft()[1]
        changes = {index: allowance}
        if plan.saving(changes) < shares.LEAST_SAVED_TOKENS:
            continue
        partly = partial(_limited, plan, _in_part, [index])
        yield Reduction("old results go before old steps", changes, partly)
        if index not in staying:
            if cleared and cleared[-1][0] is unit:
                total -= cleared.pop()[1]
            cleared.append((unit, plan.tokens_of(unit)))
            total += cleared[-1][1]


def drop_oldest(plan: Plan) -> Offers:
    yield from _drops(plan, plan.staying.all, "the oldest go first")


def give_up_output_room(plan: Plan) -> Offers:
    yield MORE_ROOM


def drop_all_but_the_task(plan: Plan) -> Offers:
    why = "there is room only for the task and the last step"
    yield Reduction(why, {NOTE: Allowance(spoken_tokens=0)})
    yield from _drops(plan, plan.staying.with_task, why)


def shorten_last_results(plan: Plan) -> Offers:
    why, indexes = "it is too large for the room that is left", plan.editable()
    yield _shortening(plan, why, lambda _, __, tokens: Allowance(tokens), indexes, 0)
    for index in indexes:
        for images in range(len(plan.drafts.editor(index).images)):
            yield Reduction(why, {index: Allowance(removed_images=images + 1)})


def shorten_words(plan: Plan) -> Offers:
    """System text is shortened only if it alone is large, and an answer is whole or gone."""
    history, why = plan.history, "what must stay is too large for the budget"
    half, latest, last = plan.drafts.large_tokens, history.latest_words, len(history) - 1
    system, answers, users = (plan.editable(role) for role in ("system", "assistant", "user"))
    system = system if plan.tokens_of(system) > half else []
    earlier = [index for index in users if index != latest]
    newest = [index for index in (*users, *answers) if index in (latest, last)]

    def shorten(indexes: list[int], tokens: int) -> Reduction:
        return _shortening(plan, why, _spoken, indexes, tokens)

    yield shorten(earlier, shares.SENTENCE_TOKENS)
    yield shorten(newest, max(plan.share(shares.LATEST_MESSAGE), shares.SENTENCE_TOKENS))
    yield shorten(system, half // max(len(system), 1))
    yield Reduction(why, {at: Allowance(removes_words=True) for at in answers if at != last})
    yield shorten([*newest, *system], shares.SENTENCE_TOKENS)
    yield Reduction(why, {NOTE: DROPPED})
    yield from _drops(plan, plan.staying.must, why)
    yield Reduction(why, {at: Allowance(spoken_tokens=0) for at in answers if at != last})
    yield shorten([*earlier, *newest, *system], 0)


#: A step for a prompt cache is freed by these alone.
STAGES: tuple[Stage, ...] = (
    shorten_large_messages,
    drop_oversized_steps,
    clear_old_results,
    drop_oldest,
)
#: These follow only if the request would otherwise not fit. After them comes `BudgetError`.
LAST_RESORTS: tuple[Stage, ...] = (
    give_up_output_room,
    drop_all_but_the_task,
    shorten_last_results,
    shorten_words,
)


def _drops(plan: Plan, staying: Mapping[int, Reason], why: str) -> Iterator[Reduction]:
    """Each unit in turn. A request goes with the last unit of its turn, since each step needs
    it."""
    for request, turn in groupby(plan.units(), lambda unit: plan.history.request_of(unit[0])):
        units = [*turn]
        if units[0][0] == request and len(units) > 1:
            units = [*units[1:-1], [*units[0], *units[-1]]]
        for unit in units:
            left = {
                at: brief(plan.drafts, at, staying[at]) if at in staying else DROPPED for at in unit
            }
            if changes := plan.news(left):
                yield Reduction(why, changes, partial(_limited, plan, _in_part, [*changes]))


#: Gives a message's allowance, for a number of tokens.
_Limit = Callable[[Plan, int, int], Allowance]


def _shortening(plan: Plan, why: str, limit: _Limit, indexes: list[int], tokens: int) -> Reduction:
    def partly(more: int) -> Changes:
        return _limited(plan, limit, indexes, tokens + more)

    return Reduction(why, partly(0), partly, shortens=True)


def _limited(plan: Plan, limit: _Limit, indexes: Iterable[int], tokens: int) -> Changes:
    return {index: limit(plan, index, tokens) for index in indexes}


def _large(plan: Plan, index: int, tokens: int) -> Allowance:
    is_heavy = plan.drafts.costs.attached(plan.history[index]) > tokens
    return Allowance(
        tokens, tokens, removes_attachments=is_heavy and index not in plan.staying.must
    )


def _in_part(plan: Plan, index: int, tokens: int) -> Allowance:
    """For what would be cleared or dropped. Models imitate a spliced answer, so that is whole."""
    spoken = tokens if plan.history.roles[index] == "user" else None
    return Allowance(tokens, spoken, removes_attachments=bool(plan.history[index].media))


def _spoken(plan: Plan, index: int, tokens: int) -> Allowance:
    return Allowance(spoken_tokens=tokens)
