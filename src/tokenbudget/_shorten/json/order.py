"""The order in which the parts of a JSON value earn their place: by tier, then by level.

A part's level is its parent's plus an offset, in rough characters. Small things advance slowly and
long ones fast, so small siblings come first, and then all that is long grows side by side.

For `{"total": 2, "items": [a, b]}` with wide records, the order is `total`, the headlines of `a`
and of `b`, their details, their links and empty values, and last what is nested in them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse, islice
from typing import Any, NamedTuple

from ..._support.paths import LOOKAHEAD_ITEMS, Path, any_match_inside, matches
from ..._support.records import RECORD_KEYS
from .. import record_order
from .faults import CONTAINERS
from .json_values import approximate_chars
from .parts import PHRASE_CHARS, MemberKind, Need, Part, Preference, can_be_cut, is_naming, kind_of

#: Tiers: a part that is always shown with its parent, one on the way to a pin, and the rest.
BOUND, PINNED, FREE = range(3)
#: A text is shown from this many characters on, so that it is never a mark alone.
FIRST_CHARS = 8

_NARROW_KEYS = 12
_TINY_CHARS = 64
_SMALL_CHARS = 256
_ROW_CHARS = 400
_GROWTH_CHARS = 24
_SMALL_PACE = 1 / 8
# A wide record's long texts grow by this many characters for each character of its links.
_LINK_PACE = 8
# Offsets: between kinds of member, between nested siblings, between the headlines of wide records,
# and before a long text or array goes on.
_KIND_GAP = 8
_SIBLING_GAP = 12
_HEADLINE_GAP = 64
_LONG_START = 128
# In a collection, the members that are weighed at each end, and those searched for scalars.
_END_MEMBERS = 256
_SEARCHED_MEMBERS = 20_000

#: A position, a key, a value and its kind.
_Member = tuple[int, Any, Any, MemberKind]


class Reveal(NamedTuple):
    """Show the child at `position`, or in a text, its first `position` characters."""

    tier: float
    offset: float
    position: int
    key: Any = None
    #: In a list of wide records, the delay that shows one kind of member in all before the next
    #: kind.
    spread: float = 0
    #: Whether it is a row: an item or an entry, whose first members come together.
    is_row: bool = False
    #: Whether a text is shown whole at once.
    is_whole: bool = False


def queues(part: Part, reveal: Reveal, *, both_ends: bool) -> list[Iterator[Reveal]]:
    """Runs of reveals for what is inside a part. Each is taken in order, as far as is needed."""
    value = part.value
    if not isinstance(value, dict):
        indexes = filterfalse(part.is_hidden, _item_order(part, both_ends=both_ends))
        return [_items(part, reveal, indexes), _unusual_items(part)]
    if part.is_pinned:
        return [(Reveal(BOUND, 0, at, key) for at, key in enumerate(value))]
    if _is_record(value):
        return [iter(sorted(_record(part, reveal), key=lambda each: each[:2]))]
    return [*_collection(part), _unusual_items(part)]


def tier_of(preference: Preference) -> float:
    """The tier of a preferred part, which lies between the pinned parts and the rest."""
    return FREE - 1 / (preference.rank + 2)


def preferred_queues(part: Part) -> list[Iterator[Reveal]]:
    """Reveals the members that lead to preferred parts, earlier than their usual queues would."""
    branches, keys = part.preferred, part.value if isinstance(part.value, dict) else None
    positions = {key: at for at, key in enumerate(keys)} if keys and branches.named else {}
    named = []
    for key in branches.named:
        reaching = () if part.is_hidden(key) else part.child(key).prefers
        if leading := [path.payload for path in reaching if _leads_somewhere(part, key, path)]:
            best = min(leading)
            named.append(Reveal(tier_of(best), best.delay, positions.get(key, key), key))
    return [
        iter(sorted(named, key=lambda each: each[:3])),
        *(_in_every(part, p) for p in branches.every),
    ]


def _in_every(part: Part, path: Path) -> Iterator[Reveal]:
    misses = 0
    for at, key in enumerate(
        part.value if isinstance(part.value, dict) else range(len(part.value))
    ):
        if not part.is_hidden(key) and _leads_somewhere(part, key, path):
            misses = 0
            yield Reveal(tier_of(path.payload), at * _HEADLINE_GAP, at, key)
        elif (misses := misses + 1) > LOOKAHEAD_ITEMS:
            return


def _leads_somewhere(part: Part, key: Any, path: Path) -> bool:
    return bool(matches((path,))) or any_match_inside((path,), part.child(key).value)


def characters(text: str, shown: int, *, in_row: bool) -> Iterator[Reveal]:
    """The rest of a text. A phrase follows at once, and so do the first words of a longer text."""
    pace = 0 if len(text) <= PHRASE_CHARS else _SMALL_PACE if len(text) < _SMALL_CHARS else 1
    start = _LONG_START if pace == 1 and not in_row else 1
    while shown < len(text):
        offset = 1 if shown <= FIRST_CHARS else start + shown * pace
        shown = min(shown + max(_GROWTH_CHARS, shown // 8), len(text))
        yield Reveal(FREE, offset, shown)


def is_wide(value: Any) -> bool:
    """Whether it is a record with so many members that some matter far more than others."""
    return isinstance(value, dict) and len(value) > _NARROW_KEYS and _is_record(value)


def _is_record(value: dict[Any, Any]) -> bool:
    """Tells a record from a collection of like members. A record may have a hundred keys."""
    if len(value) <= RECORD_KEYS:
        return True
    return len(value) <= 4 * RECORD_KEYS and len({*map(type, value.values())} - {type(None)}) > 2


def _row_chars(part: Part, key: Any) -> int:
    value = part.child(key).value
    return _HEADLINE_GAP if is_wide(value) else approximate_chars(value, _ROW_CHARS)


def _item_order(array: Part, *, both_ends: bool) -> Iterable[int]:
    items = array.value
    if both_ends and items and isinstance(items[0], str) and isinstance(items[-1], str):
        return _from_both_ends(len(items))
    by_time = None if array.is_pinned or array.pins else record_order.by_time(items)
    # The first item comes first in any case, since only it may be shown in part.
    return chain([0], filter(None, by_time)) if by_time else range(len(items))


def _from_both_ends(size: int) -> Iterator[int]:
    return (turn // 2 if turn % 2 == 0 else size - 1 - turn // 2 for turn in range(size))


def _items(array: Part, reveal: Reveal, indexes: Iterator[int]) -> Iterator[Reveal]:
    size = len(array.value)
    is_small = approximate_chars(array.value, _SMALL_CHARS) < _SMALL_CHARS
    is_tuple = size <= _NARROW_KEYS and not any(map(_can_shrink, array.value))
    bound = size if array.is_pinned or (is_tuple and _is_later_row(reveal)) else 0
    bound = max(bound, array.last_named_index + 1)
    offset, pinned_until = 0.0, -1
    for index in indexes:
        if array.pins and index > pinned_until:
            ahead = range(index, min(index + LOOKAHEAD_ITEMS, size))
            pinned_until = next(filter(array.need_of, ahead), -1)
        tier = BOUND if index < bound else PINNED if index <= pinned_until else FREE
        item = array.child(index).value
        spread = _LONG_START + size * _HEADLINE_GAP if size > 1 and is_wide(item) else 0
        yield Reveal(tier, offset + _delay(None, item), index, index, spread, is_row=True)
        chars = _row_chars(array, index)
        offset += chars * _SMALL_PACE if is_small else max(chars, 0 if offset else _LONG_START)


def _unusual_items(collection: Part) -> Iterator[Reveal]:
    """The order of an array's items: the first, and then unusual ones in turn with the next
    ones."""
    for turn, (key, at) in enumerate(() if collection.is_pinned else collection.unusual.items()):
        yield Reveal(FREE, _LONG_START / 2 + turn * _HEADLINE_GAP, at, key, is_row=True)


def _can_shrink(value: Any) -> bool:
    return isinstance(value, CONTAINERS) or can_be_cut(value)


def _is_later_row(reveal: Reveal) -> bool:
    """A first row may be shown in part, as an example. Later rows are whole or left out."""
    return reveal.is_row and reveal.position > 0 and reveal.tier == FREE


def _pinned_tier(part: Part, key: Any) -> int | None:
    return {Need.FIRM: BOUND, Need.IN_ITEMS: PINNED}.get(part.need_of(key))


def _record(record: Part, reveal: Reveal) -> Iterator[Reveal]:
    """Scalars by kind, and then what is nested."""
    is_a_wide_record = is_wide(record.value)
    together = _is_later_row(reveal)
    # A narrow row's members are worth the same, and come together.
    gap = _KIND_GAP + reveal.spread if is_a_wide_record or not reveal.is_row else 0
    scalars: list[_Member] = []
    nested: list[_Member] = []
    for position, key in enumerate(record.value):
        if not record.is_hidden(key):
            value = record.child(key).value
            kind = kind_of(key, value)
            (nested if kind is MemberKind.NESTED else scalars).append((position, key, value, kind))
    last, link_chars = 0.0, 0
    for position, key, value, kind in sorted(scalars, key=_names_and_cheapest_first):
        offset, delay = kind * gap, _delay(key, value)
        if not isinstance(value, CONTAINERS):
            last = max(last, offset)
        if is_a_wide_record and kind is MemberKind.FILLER and isinstance(value, str):
            link_chars += len(value)
            offset += _LONG_START + _LINK_PACE * link_chars
        bound = together and not offset and not delay
        tier = _pinned_tier(record, key)
        tier = (BOUND if bound else FREE) if tier is None else tier
        whole = bound and kind is MemberKind.HEADLINE
        yield Reveal(tier, offset + delay, position, key, is_row=reveal.is_row, is_whole=whole)
    offset = max(last + 2, MemberKind.NESTED * reveal.spread)
    for position, key, value, _ in sorted(nested, key=_tiny_and_named_first):
        is_tiny = approximate_chars(value, _TINY_CHARS) < _TINY_CHARS
        tier = _pinned_tier(record, key)
        if tier is None:
            tier = BOUND if together and is_tiny and not is_a_wide_record else FREE
        # The root names all its members before any of them grows.
        yield Reveal(
            tier, (offset if record.parent else last + 2) + _delay(key, None), position, key
        )
        offset += 0 if is_tiny else _SIBLING_GAP


def _names_and_cheapest_first(member: _Member) -> tuple[bool, int]:
    _, key, value, _ = member
    chars = FIRST_CHARS * 4 if can_be_cut(value) else approximate_chars(value, _SMALL_CHARS)
    return not is_naming(key) or can_be_cut(value), chars


def _tiny_and_named_first(member: _Member) -> tuple[bool, bool, int]:
    """Tiny members first. Then those with names, largest first, as they are the main content."""
    value = member[2]
    first = value if isinstance(value, dict) else value[0]
    is_named = isinstance(first, dict) and any(map(is_naming, islice(first, RECORD_KEYS)))
    chars = approximate_chars(value, 4 * _SMALL_CHARS)
    return chars >= _TINY_CHARS, not is_named, -chars if is_named else chars


def _collection(part: Part) -> list[Iterator[Reveal]]:
    """Members well below the largest have a queue of their own, so they never wait for the rest."""
    members = part.value
    reached = enumerate(members) if part.pins else ()
    tiers = ((_pinned_tier(part, key), at, key) for at, key in reached)
    pinned = sorted(Reveal(tier, 0, at, key) for tier, at, key in tiers if tier is not None)
    taken = {reveal.position for reveal in pinned}
    small = [(at, key) for at, key in _small_members(members) if at not in taken]
    taken.update(at for at, _ in small)
    rest = ((at, key) for at, key in enumerate(members) if at not in taken)
    start = _SIBLING_GAP if part.parent else 0
    return [iter(pinned), _in_turn(part, iter(small), start), _in_turn(part, rest, start + 1)]


def _small_members(members: dict[Any, Any]) -> list[tuple[int, Any]]:
    """Only the ends are weighed, which is where APIs put status and paging.

    Between them, a bounded search finds the scalars, which need no weighing to be called small.
    """
    size = len(members)
    last = zip(range(size - 1, _END_MEMBERS - 1, -1), reversed(members), strict=False)
    ends = chain(islice(enumerate(members), _END_MEMBERS), reversed([*islice(last, _END_MEMBERS)]))
    weighed = [(approximate_chars((k, members[k]), _SMALL_CHARS), at, k) for at, k in ends]
    half = max(chars for chars, _, _ in weighed) / 2
    small = [(at, key) for chars, at, key in weighed if chars <= half]
    if half > _GROWTH_CHARS and size > 2 * _END_MEMBERS:
        stop = min(size - _END_MEMBERS, _SEARCHED_MEMBERS)
        middle = islice(enumerate(members.items()), _END_MEMBERS, stop)
        small += islice(((at, k) for at, (k, v) in middle if _is_short(v)), _END_MEMBERS)
    return small


def _is_short(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= _GROWTH_CHARS
    return value is None or isinstance(value, (int, float, bytes))


def _in_turn(part: Part, members: Iterator[tuple[int, Any]], offset: float) -> Iterator[Reveal]:
    late = []
    for at, key in members:
        if part.is_hidden(key):
            continue
        value = part.child(key).value
        spread = part.size * _HEADLINE_GAP if is_wide(value) else 0
        reveal = Reveal(FREE, offset + _delay(key, value), at, key, spread, is_row=True)
        if reveal.offset > offset:
            late.append(reveal)
        else:
            yield reveal
            offset += _row_chars(part, key) * (1 if _can_shrink(value) else _SMALL_PACE)
    yield from sorted(late)


def _delay(key: Any, value: Any) -> int:
    """A huge key or number can't be cut, so it goes last, where it blocks nothing."""
    chars = (len(key) if isinstance(key, str) else 0) + (len(value) if type(value) is bytes else 0)
    return chars**2 if chars > _SMALL_CHARS else 0
