"""Shares a number of tokens so that the largest shares are equal."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from itertools import islice

#: A range, and how fast it rises.
_Claim = tuple[tuple[int, int], float]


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
