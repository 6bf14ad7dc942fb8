"""One value inside a JSON document, seen through `pin`, `drop` and `prefer`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import IntEnum
from itertools import islice
from typing import Any, NamedTuple

from ..._support import paths
from ..._support.lazy import cached_property
from ..._support.paths import Branches, Paths
from . import json_values
from .json_values import CONTAINERS, MAX_DEPTH

#: Takes a value that isn't plain JSON, and whether it lies in a dataclass or a model. It gives a
#: container, a scalar, or `bytes` of ready JSON, or raises `TypeError`.
Convert = Callable[[Any, bool], Any]

_PLAIN = frozenset((str, int, float, bool, type(None), dict, list, tuple))


class Need(IntEnum):
    """How the pins bear on a part."""

    NONE = 0
    #: Its pins all lie in items of arrays, under a wildcard. They hold in those that are kept.
    IN_ITEMS = 1
    #: It is pinned, or holds something that is.
    FIRM = 2


class Preference(NamedTuple):
    """What a preferred path carries. A lower rank comes first, and within one, a lower delay."""

    rank: int
    delay: int = 0


class Part:
    """`value` is `original` as JSON sees it, one level deep. Children are made when asked for."""

    def __init__(
        self,
        original: Any,
        convert: Convert,
        name: str = "data",
        pins: Paths = (),
        drops: Paths = (),
        parent: Part | None = None,
        key: Any = None,
        prefers: Paths = (),
    ) -> None:
        self.original = self.value = original
        self.parent = parent
        self.key = key
        self._convert = convert
        self._name = name
        self._pins = pins
        self._drops = drops
        self.prefers = prefers
        self._children: dict[Any, Part] = {}
        self._depth: int = parent._depth + 1 if parent else 1
        self._in_record: bool = parent is not None and parent._in_record
        self.is_pinned: bool = bool((parent and parent.is_pinned) or (pins and paths.matches(pins)))
        self._is_dropped: bool = not self.is_pinned and bool(
            (parent and parent._is_dropped) or (parent and drops and paths.matches(drops))
        )
        if type(original) not in _PLAIN:
            try:
                self.value = convert(original, self._in_record)
            except TypeError:
                raise self.fault() from None
            self._in_record |= json_values.is_typed_record(original)
        if isinstance(self.value, CONTAINERS) and self._depth > MAX_DEPTH:
            raise self.fault()

    def fault(self) -> Exception:
        """Why JSON can't hold this part, with its path."""
        chain = [self]
        while parent := chain[-1].parent:
            chain.append(parent)
        line = [(part.key, part.original) for part in reversed(chain)]
        return json_values.fault_along(line, self._name)

    @cached_property
    def pins(self) -> Branches:
        return Branches(() if self.is_pinned else self._pins, self.value)

    @cached_property
    def _drop_branches(self) -> Branches:
        return Branches(() if self.is_pinned else self._drops, self.value)

    @cached_property
    def preferred(self) -> Branches:
        return Branches(self.prefers, self.value)

    def child(self, key: Any) -> Part:
        if key not in self._children:
            pins, drops = self.pins.at(key), self._drop_branches.at(key)
            prefers = self.preferred.at(key) if self.prefers else ()
            member, name = self.value[key], self._name
            self._children[key] = Part(member, self._convert, name, pins, drops, self, key, prefers)
        return self._children[key]

    def _all_keys(self) -> Any:
        return self.value if isinstance(self.value, dict) else range(len(self.value))

    @cached_property
    def _hidden(self) -> set[Any]:
        """The keys that `drop` removes. They are decided by path alone, and never converted."""
        drops = self._drop_branches
        if self._is_dropped or paths.matches(tuple(drops.every)):
            matched = self._all_keys()
        else:
            matched = [key for key in drops.named if paths.matches(drops.at(key))]
        return {key for key in matched if not (self.pins.at(key) and self.child(key).need)}

    def visible_keys(self) -> Iterator[Any]:
        hidden = self._hidden
        return (key for key in self._all_keys() if key not in hidden)

    def is_hidden(self, key: Any) -> bool:
        return key in self._hidden

    @property
    def size(self) -> int:
        return len(self.value) - len(self._hidden)

    def size_between(self, start: int, stop: int) -> int:
        return stop - start - sum(start <= index < stop for index in self._hidden)

    def need_of(self, key: Any) -> Need:
        return self.child(key).need if self.is_pinned or self.pins.at(key) else Need.NONE

    @cached_property
    def need(self) -> Need:
        if self.is_pinned:
            return Need.FIRM
        if not (isinstance(self.value, CONTAINERS) and self.pins):
            return Need.NONE
        try:
            return self._need_inside()
        except RecursionError:
            if self._depth > 2:
                raise  # Near the root there is stack to spare, to find out why.
            raise json_values.fault_in((self.parent or self).original, self._name) from None

    def _need_inside(self) -> Need:
        if isinstance(self.value, dict):
            reached = self.value if self.pins.every else self.pins.named
            return max(map(self.need_of, reached), default=Need.NONE)
        if self.last_named_index >= 0:
            return Need.FIRM
        first = islice(self._all_keys(), paths.LOOKAHEAD_ITEMS)
        found = any(map(self.need_of, [*self.pins.named, *first]))
        return Need.IN_ITEMS if found else Need.NONE

    @cached_property
    def last_named_index(self) -> int:
        """In an array, the last item that a pin asks for by its index, or -1."""
        named = self.pins.named.items()
        alone = ((i, Part(self.value[i], self._convert, self._name, (*pins,))) for i, pins in named)
        return max((index for index, item in alone if item.need is Need.FIRM), default=-1)
