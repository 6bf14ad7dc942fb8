"""Finds the records in an array that are unlike the rest, by their keys or by a rare value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress, count, islice, repeat
from typing import Any

from ..._support.records import RECORD_KEYS

# With fewer records, none is rare. More than the most are not searched, to bound the cost.
_LEAST_RECORDS, _MOST_RECORDS = 8, 50_000
_MOST_OUTLIERS = 20
_SAMPLED_RECORDS = 64
# A key says what kind of record it is if one value has this share of them, or it has few values.
_USUAL_SHARE, _FEW_VALUES = 0.75, 4
_RARE_SHARE = 0.05
_SCALARS = (str, bytes, int, float, type(None))


def outliers(items: Sequence[Any]) -> list[int]:
    """Their indexes. One of each rare kind comes first, the rarest kind before the others."""
    if len(items) < _LEAST_RECORDS or type(items[0]) is not dict or len(items[0]) > 4 * RECORD_KEYS:
        return []
    records = [item if type(item) is dict else {} for item in islice(items, _MOST_RECORDS)]
    found: list[tuple[int, int, int]] = []
    for column in _telling_columns(records):
        times = Counter(column)
        rare = {value for value, n in times.items() if n <= max(_RARE_SHARE * len(records), 1)}
        if sum(map(times.__getitem__, rare)) > (1 - _USUAL_SHARE) * len(records):
            continue
        seen: Counter[Hashable] = Counter()
        for at in compress(count(), map(rare.__contains__, column)) if rare else ():
            seen[column[at]] += 1
            found.append((seen[column[at]], times[column[at]], at))
    return [*dict.fromkeys(at for _, _, at in sorted(found))][:_MOST_OUTLIERS]


def _telling_columns(records: list[dict[Any, Any]]) -> Iterator[list[Any]]:
    """Each record's keys, and then its values for each key that is like a state or a status."""
    yield [*map(hash, map(frozenset, records))]
    sample = records[:: len(records) // _SAMPLED_RECORDS + 1]
    for key in sample[len(sample) // 2]:
        values = [record.get(key) for record in sample]
        if all(isinstance(value, _SCALARS) for value in values):
            times = Counter(values)
            if len(times) <= _FEW_VALUES or max(times.values()) >= _USUAL_SHARE * len(sample):
                column = map(dict.get, records, repeat(key))
                yield [value if isinstance(value, _SCALARS) else type(value) for value in column]
