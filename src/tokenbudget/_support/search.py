"""Finds how much fits, in few measurements."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import TypeVar

DraftT = TypeVar("DraftT")

_TRIES_TO_HALVE = 3
# How much further to jump after a stretch where the size did not grow.
_FLAT_SPEED_UP = 4


#: A range, and how fast it rises.
_Claim = tuple[tuple[int, int], float]


def largest_fitting(
    draft_at: Callable[[int], DraftT],
    tokens_of: Callable[[DraftT], int],
    max_tokens: int,
    low: int,
    high: int,
    guess: int,
    slope: float = 1.0,
    slack: int = 0,
) -> DraftT | None:
    """The largest of the drafts from `low` to `high` that fits, or `None` if `low` does not.

    The tokens should grow by about `slope` per step, but need not be monotone: the answer was
    always measured. A draft within `slack` tokens of the budget is good enough. A near-linear
    series takes a few drafts, and any other O(log(high - low)). For a plain number, pass `int`.

    It extrapolates until it has a draft on each side of the budget, and then interpolates. With
    `2 * x + 5` tokens, a budget of 100 and a guess of 10, it tries 10 (25 tokens), 85 (175),
    47 (99) and 48 (101), and answers with draft 47.
    """
    best: DraftT | None = None
    fits: tuple[int, int] | None = None
    over: tuple[int, int] | None = None
    widths: list[int] = []
    x, stride = min(max(guess, low), high), 1
    while True:
        previous = fits or over
        tokens = tokens_of(draft := draft_at(x))
        if tokens <= max_tokens and (tokens >= max_tokens - slack or x == high):
            return draft
        if tokens > max_tokens and x == low:
            return None
        if tokens < max_tokens:
            fits, best = (x, tokens), draft
        else:
            over = x, tokens
        if fits and over:
            widths.append(width := over[0] - fits[0])
            if width == 1:
                return best
            # Interpolation crawls on a staircase, so it must halve the range every few tries.
            stalled = len(widths) >= _TRIES_TO_HALVE and width * 2 > widths[-_TRIES_TO_HALVE]
            share = (
                0.5 if stalled else (max_tokens + 0.5 - slack / 2 - fits[1]) / (over[1] - fits[1])
            )
            x = fits[0] + min(max(int(width * share), 1), width - 1)
            continue
        if previous:
            seen = (tokens - previous[1]) / (x - previous[0])
            slope = seen if seen > 0 else slope / _FLAT_SPEED_UP
        # The least step doubles, so that a wrong slope costs only a few tries.
        step = max(round(abs(max_tokens - slack // 2 - tokens) / slope), stride)
        x, stride = min(x + step, high) if fits else max(x - step, low), stride * 2


def smallest_enough(is_enough: Callable[[int], bool], low: int) -> int:
    """The first `x` from `low` on that is enough. Some `x` must be.

    It doubles its step until it has one, and then halves. From 10, if 14 is the first, it tries 10,
    11, 13, 17, 15 and 14.
    """
    start = high = low
    while not is_enough(high):
        low, high = high + 1, 2 * high - start + 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(middle) else (middle + 1, high)
    return high


def level_off(
    ranges: list[tuple[int, int]], extra: int, weights: list[float] | None = None
) -> list[int]:
    """Raise the smallest shares first, each within its range, until `extra` is spent.

    >>> level_off([(0, 2), (0, 50), (4, 50)], 9)
    [2, 6, 5]

    A share rises in proportion to its weight.

    >>> level_off([(0, 50), (0, 50)], 20, [3, 1])
    [15, 5]
    """
    if extra <= 0:
        return [least for least, _ in ranges]
    heaviest = max(weights or [1])
    paces = [weight / heaviest for weight in weights] if weights else [1] * len(ranges)
    claims = [*zip(ranges, paces, strict=True)]
    alike = Counter(claims)
    if extra >= sum((most - least) * times for ((least, most), _), times in alike.items()):
        return [most for _, most in ranges]

    def shares_at(level: int) -> dict[_Claim, int]:
        return {
            ((least, most), pace): max(least, min(int(level * pace), most))
            for (least, most), pace in alike
        }

    def spent(level: int) -> int:
        shares = shares_at(level).items()
        return sum((share - claim[0][0]) * alike[claim] for claim, share in shares)

    top = max(math.ceil(most / pace) for (_, most), pace in alike) + 1
    level = bisect_right(range(top), extra, key=spent) - 1
    now, above = shares_at(level), shares_at(level + 1)
    shares = [now[claim] for claim in claims]
    rising = (at for at, claim in enumerate(claims) if above[claim] > now[claim])
    for at in islice(rising, extra - spent(level)):
        shares[at] += 1
    return shares
