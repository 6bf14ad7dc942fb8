"""The distribution of records' sizes, in memory that doesn't grow with their number."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

_BARS = 10
_BAR_CELLS = 40


class Distribution:
    def __init__(self) -> None:
        #: How many records have each size.
        self.sizes: Counter[int] = Counter()

    def figures(self) -> dict[str, int | float | None]:
        """A percentile is the smallest size that at least that share of the records is within."""
        sizes, records = sorted(self.sizes), self.sizes.total()
        total = sum(size * times for size, times in self.sizes.items())
        if not records:
            return {"records": 0, "total": 0} | dict.fromkeys("mean median p95 p99 max".split())
        within = list(accumulate(self.sizes[size] for size in sizes))

        def ranked(rank: int) -> int:
            return sizes[bisect_left(within, rank)]

        middle = ranked((records + 1) // 2) + ranked(records // 2 + 1)
        return {
            "records": records,
            "total": total,
            "mean": round(total / records, 2),
            "median": middle / 2 if middle % 2 else middle // 2,
            "p95": ranked(math.ceil(records * 95 / 100)),
            "p99": ranked(math.ceil(records * 99 / 100)),
            "max": sizes[-1],
        }

    def histogram(self) -> Iterator[str]:
        """Bars of one width up to the 99th percentile, and one for the outliers."""
        if not self.sizes:
            return
        least, most = min(self.sizes), max(self.sizes)
        width = (int(self.figures()["p99"] or 0) - least) // _BARS + 1
        bars: Counter[int] = Counter()
        for size, times in self.sizes.items():
            bars[min((size - least) // width, _BARS)] += times
        digits = len(f"{most:,}")
        for bar in range(max(bars) + 1):
            low = least + bar * width
            high = most if bar == max(bars) else low + width - 1
            cells = "█" * math.ceil(_BAR_CELLS * bars[bar] / max(bars.values()))
            yield f"{low:>{digits},} to {high:>{digits},} │{cells} {bars[bar]:,}"
