"""The order in which the parts of a JSON value earn their place: lower levels first.

A level is roughly a distance in characters from the start of the parent. Members of objects and
the insides of small values advance slowly, and long strings and arrays start late. So small
siblings come first, and then everything long grows side by side.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from .json_values import CONTAINERS, approximate_chars

#: A trie of the keys and indexes that must stay. `WHOLE` marks a value that stays entire.
Pins = dict[Any, "Pins"]
WHOLE: Pins = {}
REQUIRED = -1.0
#: A string this short is all there or not there.
_ATOM_CHARS = 24
#: An object with no more keys than this is a record, whose keys all mean something different.
RECORD_KEYS = 64

_SMALL_CHARS = 256
_SMALL_PACE = 1 / 8
_RECORD_PACE_CHARS = 16
_NESTED_START = 32
_LONG_START = 128
_SAMPLE = 256
_SEARCHED = 20_000


class Reveal(NamedTuple):
    """Add the child at `position`; in a string, show its first `position` characters."""

    level: float
    position: int
    key: Any = None
    value: Any = None


def pin_trie(root: Any, paths: Iterable[Sequence[Any]]) -> Pins | None:
    top: Pins = {}
    for path in sorted(
        filter(None, (_resolve(root, path) for path in paths)), key=len, reverse=True
    ):
        node = top
        for step in path[:-1]:
            node = node.setdefault(step, {})
        node[path[-1]] = WHOLE
    return top.get(None)


def _resolve(value: Any, path: Sequence[Any]) -> list[Any] | None:
    steps: list[Any] = [None]
    for step in path:
        if isinstance(value, dict):
            if step not in value:
                return None
            steps.append(step)
        elif (
            isinstance(value, CONTAINERS) and type(step) is int and -len(value) <= step < len(value)
        ):
            steps.append(step % len(value))
        else:
            return None
        value = value[step]
    return steps


def queues(value: Any, pins: Pins | None, *, nested: bool) -> list[Iterator[Reveal]]:
    """Runs of steps that reveal `value`. Each is taken in order, and costs only what is taken."""
    if isinstance(value, dict):
        starts_late = nested and approximate_chars(value, _SMALL_CHARS) == _SMALL_CHARS
        return _members(value, pins, _NESTED_START if starts_late else 0)
    if isinstance(value, (list, tuple)):
        return [_items(value, len(value) if pins is WHOLE else max(pins or (), default=-1) + 1)]
    if is_long_string(value):
        return [iter([Reveal(REQUIRED, len(value))]) if pins is WHOLE else _characters(value)]
    return []


def is_long_string(value: Any) -> bool:
    return isinstance(value, str) and len(value) > _ATOM_CHARS


def _pace(value: Any) -> tuple[float, float]:
    return (
        (0, _SMALL_PACE)
        if approximate_chars(value, _SMALL_CHARS) < _SMALL_CHARS
        else (_LONG_START, 1)
    )


def _characters(text: str) -> Iterator[Reveal]:
    start, pace = _pace(text)
    shown = 0
    while shown < len(text):
        level = start + shown * pace
        shown = min(shown + max(_ATOM_CHARS, shown // 8), len(text))
        yield Reveal(level, shown)


def _items(array: Sequence[Any], required: int) -> Iterator[Reveal]:
    level, pace = _pace(array)
    for index, item in enumerate(array):
        yield Reveal(
            REQUIRED if index < required else level + _delay(None, item), index, index, item
        )
        level += approximate_chars(item, _SMALL_CHARS) * pace


def _members(members: dict[Any, Any], pins: Pins | None, start: float) -> list[Iterator[Reveal]]:
    """Members well below the largest have a queue of their own, so they never wait for the rest."""
    if pins is WHOLE:
        return [(Reveal(REQUIRED, at, *member) for at, member in enumerate(members.items()))]
    pinned = []
    if pins:
        pinned = [
            Reveal(REQUIRED, at, k, v) for at, (k, v) in enumerate(members.items()) if k in pins
        ]
    small = _small_members(members)
    taken = {step.position for step in pinned}
    # A record shows all its keys early. A wide object is a collection, and paces itself like one.
    most = _RECORD_PACE_CHARS if len(members) <= RECORD_KEYS else _SMALL_CHARS
    small_queue = _in_turn(small, taken, start, most)
    return [
        iter(pinned),
        small_queue,
        _in_turn(enumerate(members.items()), taken | dict(small).keys(), start, most),
    ]


def _small_members(members: dict[Any, Any]) -> list[tuple[int, tuple[Any, Any]]]:
    """In a wide object, only the ends are weighed, which is where APIs put status and paging.

    Between them, a bounded search finds the scalars, which need no weighing to be called small.
    """
    last = zip(range(len(members) - 1, _SAMPLE - 1, -1), reversed(members.items()), strict=False)
    ends = chain(islice(enumerate(members.items()), _SAMPLE), reversed([*islice(last, _SAMPLE)]))
    weighed = [(approximate_chars(member, _SMALL_CHARS), at, member) for at, member in ends]
    half = max((size for size, _, _ in weighed), default=0) / 2
    small = [(at, member) for size, at, member in weighed if size <= half]
    if half > _ATOM_CHARS and len(members) > 2 * _SAMPLE:
        middle = islice(enumerate(members.items()), _SAMPLE, min(len(members) - _SAMPLE, _SEARCHED))
        atoms = ((at, member) for at, member in middle if _is_atom(member[1]))
        small += islice(atoms, _SAMPLE)
    return small


def _is_atom(value: Any) -> bool:
    """Whether it is all there or not there."""
    return not (is_long_string(value) or isinstance(value, CONTAINERS))


def _in_turn(
    members: Iterable[tuple[int, tuple[Any, Any]]], skip: set[int], level: float, most_chars: int
) -> Iterator[Reveal]:
    late = []
    for at, (key, value) in members:
        if at not in skip:
            step = Reveal(level + _delay(key, value), at, key, value)
            if step.level > level:
                late.append(step)
            else:
                yield step
                level += approximate_chars((key, value), most_chars) * _SMALL_PACE
    yield from sorted(late)


def _delay(key: Any, value: Any) -> int:
    """A huge key or number can't be cut, so it goes last rather than block what would fit."""
    chars = (len(key) if isinstance(key, str) else 0) + (len(value) if type(value) is bytes else 0)
    return chars**2 if chars > _SMALL_CHARS else 0
