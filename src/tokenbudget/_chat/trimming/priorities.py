"""What goes first when a history is too large.

1. A result or a message of over half the budget is shortened.
2. Old results become a note, oldest first (`planning`).
3. The oldest units go. The task and the user's words outlive them (`selection`).
4. What must stay is shortened (`squeezing`).

Room that is then left goes back to what was cut last (`filling`).
"""

from __future__ import annotations

from ..._support.search import largest_fitting
from ..message import Message
from . import filling, squeezing
from .drafts import MOST_BUDGETS, Drafts, Trim
from .planning import Planner


def trimmed(drafts: Drafts) -> list[Message]:
    if (drafts.adds_up or not drafts.selection.final) and (whole := drafts.whole()) is not None:
        return whole
    max_tokens, history = drafts.max_tokens, drafts.history
    base = Trim(large_tokens=max_tokens // 2)
    if any(
        history.holds_results(history[i]) and drafts.is_large(i, base)
        for i in drafts.selection.final
    ):
        spared = base._replace(spares_final=True)
        base = spared if drafts.size(spared) <= max_tokens else base
    planner = Planner(drafts, base)
    trim = _in_steps(drafts, planner) if drafts.options.step_tokens else None
    trim = trim or _fullest(drafts, planner)
    # A counter or a template is asked about the whole history only once that may fit.
    may_be_whole = drafts.selection.unit((trim or base).older_units + 1) is None
    if may_be_whole and not drafts.adds_up and (whole := drafts.whole()) is not None:
        return whole
    return drafts.messages(trim or squeezing.what_must_stay(drafts, base))


def _room(drafts: Drafts) -> int:
    """What the budget leaves for the units."""
    opening = map(drafts.history.__getitem__, range(drafts.history.opening))
    return drafts.max_tokens - sum(drafts.costs.frame) - sum(map(drafts.tokens, opening))


def _fullest(drafts: Drafts, planner: Planner) -> Trim | None:
    max_tokens = drafts.max_tokens

    def trim_at(target: int) -> Trim:
        return planner.plan(target, drafts.options.keep_results)[0]

    most, slack = MOST_BUDGETS**2 * (max_tokens + 1), max_tokens // 200 * drafts.adds_up
    trim = largest_fitting(trim_at, drafts.size, max_tokens, 0, most, _room(drafts), slack=slack)
    return trim and filling.filled(drafts, trim, drafts.size, max_tokens)


def _in_steps(drafts: Drafts, planner: Planner) -> Trim | None:
    """Frees a whole number of steps, so that the prefix stays the same as the history grows.

    With a budget of 4,000 and a step of 1,000, a history of 4,001 to 5,000 tokens is trimmed by
    1,000, and one of 5,001 to 6,000 by 2,000. It gives `None` if that would waste over a tenth of
    the budget besides, as when a whole turn goes with its last step.
    """
    keep_results, max_tokens = drafts.options.keep_results, drafts.max_tokens
    # A step near the budget would at times leave almost nothing.
    step = max(min(drafts.options.step_tokens or 0, max_tokens // 2), 1)
    total, room = planner.total_tokens(), _room(drafts)
    most_steps = total // step + 1

    def trim_at(spared_steps: int) -> Trim:
        target = total - (most_steps - spared_steps) * step
        # Results that came after this many steps were first needed don't count among the latest.
        # The note for the gap can bring that moment forward by a twentieth of the budget.
        newer = planner.results_within(target + step - room + max_tokens // 20)
        trim, left_over = planner.plan(
            target, None if keep_results is None else keep_results + newer
        )
        return filling.filled_steadily(drafts, trim, left_over)

    guess, highest = most_steps + (room - total) // step, most_steps + max_tokens // step + 1
    trim = largest_fitting(trim_at, drafts.size, max_tokens, 0, highest, guess, step)
    return trim if trim and drafts.size(trim) >= max_tokens - step - max_tokens // 10 else None
