"""One value inside a JSON document, seen through `pin`, `drop` and `prefer`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from itertools import islice, pairwise
from typing import Any, NamedTuple

from ..._outline.cut_points import is_indivisible
from ..._support import paths, records
from ..._support.lazy import cached_property
from ..._support.paths import Branches, Paths
from .. import record_order
from .converting import as_data
from .faults import CONTAINERS, MAX_DEPTH, fault_in

#: Takes a value that isn't plain JSON. It gives a container, a scalar, or `bytes` of ready JSON, or
#: raises `TypeError`.
Convert = Callable[[Any], Any]

_PLAIN = frozenset((str, int, float, bool, type(None), dict, list, tuple))
_ARRAY_MARK, _OBJECT_MARK = re.compile(r"… (\d{1,15}) more"), re.compile(r"(\d{1,15}) more")
_LONGEST_CUT_ARRAY = 5000


class MemberKind(IntEnum):
    #: Names, titles, states, numbers and flags.
    HEADLINE = 0
    #: Dates, codes, and the start of a long text.
    DETAIL = 1
    #: Links, hashes and empty values.
    FILLER = 2
    NESTED = 3


#: A longer text is a body, not a title.
PHRASE_CHARS = 160
_ATOM_BYTES = 24
_CODE_CHARS = 60
_WORDS = re.compile(r"[A-Za-z]{1,20}([-_][A-Za-z]{1,20}){0,3}")
_HASH = re.compile(r"[0-9a-fA-F-]{32,}")
# Common names of the members that identify a record or give its state.
_NAMING_KEY = re.compile(r"(?i:(.*[-_. ])?(name|title|state|status)|id|key)|.*[a-z](Name|Title)")


def can_be_cut(value: Any) -> bool:
    """Numbers, identifiers and very short texts are kept whole or dropped, never cut."""
    if not isinstance(value, str) or is_indivisible(value, in_record=True):
        return False
    return len(value) > _ATOM_BYTES or len(value.encode(errors="replace")) > _ATOM_BYTES


def is_naming(key: Any) -> bool:
    return isinstance(key, str) and len(key) < _CODE_CHARS and bool(_NAMING_KEY.fullmatch(key))


def kind_of(key: Any, value: Any) -> MemberKind:
    if isinstance(value, CONTAINERS):
        return MemberKind.NESTED if value else MemberKind.FILLER
    if not isinstance(value, str):
        return MemberKind.FILLER if value is None else MemberKind.HEADLINE
    if len(value) > PHRASE_CHARS:
        return MemberKind.FILLER if is_indivisible(value, in_record=True) else MemberKind.DETAIL
    if not value or "://" in value[:12]:
        return MemberKind.FILLER
    if is_naming(key) or not is_indivisible(value, in_record=True) or _WORDS.fullmatch(value):
        return MemberKind.HEADLINE
    return (
        MemberKind.FILLER
        if len(value) > _CODE_CHARS or _HASH.fullmatch(value)
        else MemberKind.DETAIL
    )


class Need(IntEnum):
    """Whether this part must stay because of a pin."""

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
        self.is_pinned: bool = bool((parent and parent.is_pinned) or (pins and paths.matches(pins)))
        self._is_dropped: bool = not self.is_pinned and bool(
            (parent and parent._is_dropped) or (parent and drops and paths.matches(drops))
        )
        if type(original) not in _PLAIN:
            try:
                self.value = convert(original)
            except TypeError:
                raise self.fault() from None
        if isinstance(self.value, CONTAINERS) and self._depth > MAX_DEPTH:
            raise self.fault()

    def fault(self) -> Exception:
        """Why JSON can't hold this part, with its path."""
        chain = [self]
        while parent := chain[0].parent:
            chain.insert(0, parent)
        originals = [id(part.original) for part in chain]
        # A cycle is reported where it first closes.
        end = next((at for at, each in enumerate(originals) if each in originals[:at]), -1)
        above = [(parent.original, child.key) for parent, child in pairwise(chain)]
        above = above if end < 0 else above[:end]
        return fault_in(chain[end].original, self._name, as_data, above=above)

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

    def value_at(self, key: Any) -> Any:
        """A child's value, with no `Part` made for it unless it must be converted."""
        member = self.value[key]
        return member if type(member) in _PLAIN or type(member) is bytes else self.child(key).value

    def _all_keys(self) -> Any:
        return self.value if isinstance(self.value, dict) else range(len(self.value))

    @cached_property
    def earlier_marks(self) -> dict[Any, int]:
        """The members that are an earlier cut's marks, and how many members each stands for."""
        value, pattern = self.value, _ARRAY_MARK
        keys: list[Any]
        if isinstance(value, dict):
            keys, pattern = [key for key in ("…", "……") if key in value], _OBJECT_MARK
        else:  # An array that is longer than any prompt was cut only at its end.
            first = 0 if len(value) <= _LONGEST_CUT_ARRAY else len(value) - 1
            keys = [at for at in range(first, len(value)) if type(value[at]) is str]
        found = (
            (key, isinstance(value[key], str) and pattern.fullmatch(value[key])) for key in keys
        )
        return {} if self.is_pinned else {key: int(mark[1]) for key, mark in found if mark}

    @cached_property
    def _hidden(self) -> set[Any]:
        """Earlier marks, and the keys that `drop` removes, which are never converted."""
        drops = self._drop_branches
        if self._is_dropped or paths.matches(tuple(drops.every)):
            matched = self._all_keys()
        else:
            matched = [key for key in drops.named if paths.matches(drops.at(key))]
        dropped = {key for key in matched if not (self.pins.at(key) and self.child(key).need)}
        return dropped | self.earlier_marks.keys()

    @cached_property
    def unusual(self) -> dict[Any, int]:
        """The keys and positions of the records that stand out in a collection."""
        value = self.value
        if not isinstance(value, dict):
            return {at: at for at in record_order.standing_out(value) if not self.is_hidden(at)}
        keys = (
            [*islice(value, record_order.MOST_RECORDS)] if len(value) > records.RECORD_KEYS else []
        )
        found = record_order.unusual([value[key] for key in keys])
        return {keys[at]: at for at in found if not self.is_hidden(keys[at])}

    def visible_keys(self) -> Iterator[Any]:
        hidden = self._hidden
        return (key for key in self._all_keys() if key not in hidden)

    def is_hidden(self, key: Any) -> bool:
        return key in self._hidden

    @property
    def size(self) -> int:
        return len(self.value) - len(self._hidden) + sum(self.earlier_marks.values())

    def size_between(self, start: int, stop: int) -> int:
        hidden = (index for index in self._hidden if start <= index < stop)
        return stop - start + sum(self.earlier_marks.get(index, 0) - 1 for index in hidden)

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
                # The error is passed up to the root, where there is enough stack to find its cause.
                raise
            raise fault_in((self.parent or self).original, self._name, as_data) from None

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
