"""Paths such as `docs.*.text`, followed a step at a time, so unvisited values cost nothing.

Entering `{"docs": [...]}` with `docs.*.text` leaves `*.text` at the list, `text` at each item, and
nothing left to follow at the text, which is a match.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import translate
from itertools import islice, takewhile
from typing import Any, NamedTuple

from . import checks, records

#: How many items are tried before a path through `*` is taken to miss them all.
LOOKAHEAD_ITEMS = 64

_MISSING = object()


class Path(NamedTuple):
    """The steps that are left, and what the caller attached to the path."""

    steps: tuple[Any, ...]
    payload: Any = None


Paths = tuple[Path, ...]


def steps_of(path: Any, root: Any, name: str) -> tuple[Any, ...]:
    """An existing key is one step, whatever it looks like."""
    if is_key(path, root):
        return (path,)
    if isinstance(path, str):
        return tuple(path.split("."))
    steps = tuple(path) if isinstance(path, (list, tuple)) else (path,)
    for step in steps:
        if not _is_hashable(step):
            raise checks.wrong_type(f"Each step of {name}", "a key or an index", step)
    return steps


def wildcards(steps: Iterable[Any]) -> int:
    return sum(map(is_wildcard, steps))


def is_wildcard(step: Any) -> bool:
    """`*`, `**`, or a pattern such as `*_url`."""
    return isinstance(step, str) and "*" in step


def matches(paths: Paths) -> list[Any]:
    """The payloads of the paths that end here. `**` may stand for no steps."""
    return [path.payload for path in paths if all(step == "**" for step in path.steps)]


class Branches:
    """Where some paths lead inside one value."""

    def __init__(self, paths: Paths, value: Any) -> None:
        #: The paths that name a key or an index, and those that go on in every member.
        self.named: dict[Any, list[Path]] = {}
        self.every: list[Path] = []
        keys = records.members(value) if paths else None
        for steps, payload in paths:
            while steps:
                key, used = _named_key(steps, value, keys)
                found = [] if key is _MISSING else [(key, used)]
                if not found and steps[0] == "**":
                    self.every.append(Path(steps, payload))
                    steps = steps[1:]
                    continue
                if not found and steps[0] == "*":
                    self.every.append(Path(steps[1:], payload))
                found += _keys_by_pattern(steps, keys or (), longer_than=used if found else 0)
                for key, used in found:
                    self.named.setdefault(key, []).append(Path(steps[used:], payload))
                break

    def __bool__(self) -> bool:
        return bool(self.named or self.every)

    def at(self, key: Any) -> Paths:
        return (*self.named.get(key, ()), *self.every)


def any_match_inside(
    paths: Paths, value: Any, wanted: Callable[[Any], bool] = lambda _: True, depth: int = 32
) -> bool:
    """Whether a path ends at a `wanted` value inside, going by each collection's first items."""
    branches = Branches(paths, value)
    for key, member in _reached(branches, value) if depth else ():
        further = branches.at(key)
        if (matches(further) and wanted(member)) or any_match_inside(
            further, member, wanted, depth - 1
        ):
            return True
    return False


def _reached(branches: Branches, value: Any) -> Iterator[tuple[Any, Any]]:
    keys = records.members(value)
    if keys is None and not records.is_sequence(value):
        return
    yield from ((key, (value if keys is None else keys)[key]) for key in branches.named)
    if branches.every:
        yield from islice(enumerate(value) if keys is None else keys.items(), LOOKAHEAD_ITEMS)


def _joined_steps(steps: tuple[Any, ...]) -> Iterator[tuple[str, int]]:
    """A key may hold dots, so the first steps are also tried as one. The longest comes first."""
    names = [*takewhile(lambda step: isinstance(step, str) and step != "**", steps)]
    return ((".".join(names[:used]), used) for used in range(len(names), 0, -1))


def _named_key(
    steps: tuple[Any, ...], value: Any, keys: Mapping[Any, Any] | None
) -> tuple[Any, int]:
    """The key or index that the steps spell out, and how many of them that takes."""
    if keys and len(steps) > 1:
        for name, used in _joined_steps(steps):
            if name in keys:
                return name, used
    return _key_for(steps[0], value, keys), 1


def _keys_by_pattern(
    steps: tuple[Any, ...], keys: Iterable[Any], longer_than: int
) -> Iterator[tuple[str, int]]:
    """Only `*` is special, since keys may hold brackets and question marks."""
    for pattern, used in _joined_steps(steps) if keys else ():
        if used > longer_than and "*" in pattern and pattern.strip("*."):
            matches_key = re.compile(translate(re.sub(r"[?[]", r"[\g<0>]", pattern))).match
            yield from ((key, used) for key in keys if isinstance(key, str) and matches_key(key))


def value_at(steps: tuple[Any, ...], value: Any) -> Any:
    """What a path with no wildcards leads to, or `None`."""
    while steps and value is not None:
        keys = records.members(value)
        key, used = _named_key(steps, value, keys)
        if key is _MISSING:
            value = None if isinstance(value, Mapping) else getattr(value, steps[0], None)
        else:
            value = (value if keys is None else keys)[key]
        steps = steps[used:]
    return value


def _key_for(step: Any, value: Any, keys: Mapping[Any, Any] | None) -> Any:
    if keys is not None and step in keys:
        return step
    if isinstance(step, str) and re.fullmatch("-?[0-9]{1,18}", step):
        step = int(step)
        if keys is not None and step in keys:
            return step
    if type(step) is int and records.is_sequence(value) and -len(value) <= step < len(value):
        return step % len(value) if keys is None else list(keys)[step]
    return _MISSING


def is_key(path: Any, record: Any) -> bool:
    return _is_hashable(path) and path in (records.members(record) or ())


def _is_hashable(value: Any) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True
