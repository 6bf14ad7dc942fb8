"""Which of many records a reader needs first, whether they are JSON, a table's rows or Python's.

Of 600 jobs, that is the one whose state is "failed". Of a thread's comments, it is the newest and
the first.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, count, islice
from typing import Any

from .._support import records

#: More records than this are not searched, to bound the cost.
MOST_RECORDS = 50_000
# With fewer records, none is rare.
_LEAST_RECORDS = 8
_MOST_UNUSUAL = 20
_SAMPLED_RECORDS = 64
# A key says what kind of record it is if one value has this share of them, or it has few values.
_USUAL_SHARE, _FEW_VALUES = 0.75, 4
_RARE_SHARE = 0.05
# Beside a query, an unusual record comes once for so many matches, which gives them a tenth.
_MATCHES_PER_UNUSUAL = 9
_FIRST_FEW = 3
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]+\S*)?")
_TIME_KEY = re.compile(r"(?i:ts|time|timestamp|created|updated|\w+_at)")


def first_needed(items: Sequence[Any], matches: Sequence[int] = ()) -> Iterator[int]:
    """Every index, given those that a query matches, best first. Some come more than once."""
    order = chain(matches, by_time(items) or range(len(items)))
    return mixed(order, standing_out(items), beside_matches=bool(matches))


def mixed(order: Iterable[int], others: Iterable[int], *, beside_matches: bool) -> Iterator[int]:
    """After the first of `order` come the first few others, and then they take turns."""
    order, others = iter(order), iter(others)
    yield from islice(order, 1)
    yield from islice(others, _FIRST_FEW)
    for other in others:
        yield from islice(order, _MATCHES_PER_UNUSUAL if beside_matches else 1)
        yield other
    yield from order


def standing_out(items: Sequence[Any]) -> list[int]:
    """The newest and the oldest, if they are in order of time, and the unusual ones."""
    return [*dict.fromkeys(chain(islice(by_time(items) or (), 2), unusual(items)))]


def unusual(items: Sequence[Any]) -> list[int]:
    """Those that are unlike the rest, by their keys or by a rare value.

    One of each rare kind comes first, the rarest kind before the others.
    """
    if len(items) < _LEAST_RECORDS or len(_members(items[0])) > 4 * records.RECORD_KEYS:
        return []
    rows = [*map(_members, islice(items, MOST_RECORDS))]
    found: list[tuple[int, int, int]] = []
    for column in _telling_columns(rows):
        times = Counter(column)
        rare = {value for value, n in times.items() if n <= max(_RARE_SHARE * len(rows), 1)}
        if sum(map(times.__getitem__, rare)) > (1 - _USUAL_SHARE) * len(rows):
            continue
        seen: Counter[Hashable] = Counter()
        for at in compress(count(), map(rare.__contains__, column)) if rare else ():
            seen[column[at]] += 1
            found.append((seen[column[at]], times[column[at]], at))
    return [*dict.fromkeys(at for _, _, at in sorted(found))][:_MOST_UNUSUAL]


def by_time(items: Sequence[Any]) -> Iterator[int] | None:
    """For records in order of time: the newest, the oldest, and then on from the newest."""
    last = len(items) - 1
    if last < 2 or len(first := _members(items[0])) not in range(2, 4 * records.RECORD_KEYS):
        return None
    keys = [key for key, value in first.items() if _time(key, value) is not None]
    indexes = [*range(0, last, last // _SAMPLED_RECORDS + 1), last] if keys else []
    sample = [_members(items[at]) for at in indexes]
    for key in keys:
        times: list[Any] = [_time(key, record.get(key)) for record in sample]
        if len({*map(type, times)}) == 1 and times[0] != times[-1]:
            if times == sorted(times):
                return chain((last, 0), range(last - 1, 0, -1))
            if times == sorted(times, reverse=True):
                return chain((0, last), range(1, last))
    return None


def _time(key: Any, value: Any) -> str | float | None:
    """What sorts as the value does, if that is a date or a time stamp."""
    if hasattr(value, "isoformat"):
        return str(value)
    if isinstance(value, str):
        return value if _DATE.fullmatch(value) else None
    is_number = isinstance(value, (int, float)) or (type(value) is bytes and value[:1].isdigit())
    return float(value) if is_number and _TIME_KEY.fullmatch(str(key)) else None


def _members(item: Any) -> Mapping[Any, Any]:
    """A row's members go by their places, and a plain value is a record of one member."""
    if (members := records.members(item)) is not None:
        return members
    if isinstance(item, Sequence) and not isinstance(item, (str, bytes)):
        return dict(enumerate(islice(item, 4 * records.RECORD_KEYS + 1)))
    return {None: item}


def _telling_columns(rows: list[Mapping[Any, Any]]) -> Iterator[list[Hashable]]:
    """Each record's keys, and then its values for each key that is like a state or a status."""
    yield [*map(hash, map(frozenset, rows))]
    sample = rows[:: len(rows) // _SAMPLED_RECORDS + 1]
    for key in sample[len(sample) // 2]:
        times = Counter(_comparable(row.get(key)) for row in sample)
        if len(times) <= _FEW_VALUES or max(times.values()) >= _USUAL_SHARE * len(sample):
            yield [_comparable(row.get(key)) for row in rows]


def _comparable(value: Any) -> Any:
    """What is nested is compared by its type alone."""
    if type(value) in (str, bytes, int, bool):
        return value
    if records.is_missing(value):
        return None
    is_plain = isinstance(value, (str, int, float)) or records.is_passed_as_text(value)
    return value if is_plain else type(value).__name__
