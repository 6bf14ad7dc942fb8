"""Shares a number of tokens so that the largest shares are equal."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter


def level_off(ranges: list[tuple[int, int]], spare: int) -> list[int]:
    """Raise the smallest shares first, each within its range, until `spare` is spent.

    >>> level_off([(0, 2), (0, 50), (4, 50)], 9)
    [2, 6, 5]
    """
    if spare <= 0:
        return [least for least, _ in ranges]
    kinds = Counter(ranges).items()
    if spare >= sum((most - least) * times for (least, most), times in kinds):
        return [most for _, most in ranges]

    def spent(level: int) -> int:
        return sum(max(min(level, most) - least, 0) * times for (least, most), times in kinds)

    level = bisect_right(range(max(most for (_, most), _ in kinds)), spare, key=spent) - 1
    shares = [least if level < least else most if level > most else level for least, most in ranges]
    rising = [i for i, (least, most) in enumerate(ranges) if least <= level < most]
    for index in rising[: spare - spent(level)]:
        shares[index] += 1
    return shares
