"""Finds how much fits, in few measurements."""

from __future__ import annotations

from collections.abc import Callable


def largest_fitting(
    size: Callable[[int], int], budget: int, low: int, high: int, guess: int, slope: float = 1.0
) -> int | None:
    """An `x` from `low` to `high` that fills the budget, or fits it while `x + 1` does not.

    `size` should grow by about `slope` per step, but need not be monotone: the answer was always
    measured. It is `None` if `low` does not fit. A near-linear `size` is called a few times, and
    any other O(log(high - low)) times.
    """
    fits: tuple[int, int] | None = None
    over: tuple[int, int] | None = None
    widths: list[int] = []
    x, stride = min(max(guess, low), high), 1
    while True:
        previous = fits or over
        tokens = size(x)
        if tokens == budget or (tokens < budget and x == high):
            return x
        if tokens > budget and x == low:
            return None
        fits, over = ((x, tokens), over) if tokens < budget else (fits, (x, tokens))
        if fits and over:
            widths.append(width := over[0] - fits[0])
            if width == 1:
                return fits[0]
            stalled = len(widths) > 2 and width * 2 > widths[-3]
            share = 0.5 if stalled else (budget + 0.5 - fits[1]) / (over[1] - fits[1])
            x = fits[0] + min(max(int(width * share), 1), width - 1)
            continue
        if previous:
            seen = (tokens - previous[1]) / (x - previous[0])
            slope = seen if seen > 0 else slope / 4
        step = max(round(abs(budget - tokens) / slope), stride)
        x, stride = min(x + step, high) if fits else max(x - step, low), stride * 2
