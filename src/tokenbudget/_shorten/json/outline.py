"""A JSON value revealed bit by bit, so that one number says how much of it is shown."""

from __future__ import annotations

import sys
from bisect import bisect_left, insort
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from operator import attrgetter
from typing import Any

from ..._outline.cut_points import outside_numbers
from ..._support import paths
from . import json_values, order
from .faults import CONTAINERS
from .order import BOUND, FREE, Reveal
from .parts import Part, can_be_cut

ELLIPSIS = "…"

_NEVER = sys.maxsize


class _Shown:
    __slots__ = (
        "children", "growth", "is_closed", "label", "leader", "level", "part", "position",
        "since", "tier",
    )  # fmt: skip

    def __init__(self, part: Part, position: int, level: float, leader: _Shown | None) -> None:
        self.part = part
        self.position = position
        self.level = level
        #: The node that it is shown together with: its parent's if it is `BOUND`, else itself.
        self.leader: _Shown = leader or self
        #: The size of the outline, in characters, from which this node is shown.
        self.since = 0
        #: The latest tier for what is inside it, which is earlier if it is preferred.
        self.tier: float = FREE
        #: Whether it is an array that takes no more items.
        self.is_closed = False
        #: Its key and colon, and all of its text unless that can be cut.
        self.label = ""
        self.children: list[_Shown] = []
        #: For a text that can be cut: extents, and the characters shown once each is reached.
        self.growth: list[tuple[int, int]] = []


class JsonOutline:
    """An `extent` is about the number of characters shown. The cost follows it, not the value."""

    def __init__(self, root: Part, *, both_ends: bool = False) -> None:
        self._both_ends = both_ends
        self._waiting: list[tuple[float, float, int, _Shown, Reveal, Iterator[Reveal]]] = []
        self._turn = count()
        self._extent = 0
        #: The containers that have been reached, each after its parent.
        self._containers: list[_Shown] = []
        #: Each node that is revealed on its own, with its parent.
        self._leaders: list[tuple[_Shown, _Shown]] = []
        #: The extent that holds all that is pinned, as far as the outline has grown.
        self.required = 0
        self._root = _Shown(root, 0, 0, None)
        self._open(self._root, Reveal(FREE, 0, 0))

    @property
    def containers_reached(self) -> int:
        return len(self._containers)

    def covers_all(self, extent: int) -> bool:
        self._grow(extent)
        return not self._waiting and self._extent <= extent

    def covers_pins(self, extent: int) -> bool:
        self._grow(extent)
        bound = self._waiting and self._waiting[0][0] == BOUND
        return self.required <= extent and not (bound and self._waiting[0][3].leader is self._root)

    def pass_over(self, extent: int) -> bool:
        """Skip the part that comes just after `extent`, so that smaller ones can be shown."""
        self._grow(extent + 1)
        found = (each for each in self._leaders if each[0].since == extent + 1)
        blocker, parent = next(found, (None, self._root))
        if blocker is None:
            return False
        pending = [blocker]
        # An array shows its items in order, so it takes none after one that was skipped.
        if not isinstance(parent.part.value, dict):
            pending = [item for item in parent.children if item.since >= blocker.since]
            parent.is_closed = True
        while pending:
            node = pending.pop()
            node.since = _NEVER
            pending += node.children
        return True

    def _grow(self, extent: int) -> None:
        while self._waiting and self._extent <= extent:
            _, level, _, parent, reveal, queue = heappop(self._waiting)
            if parent.since == _NEVER or parent.is_closed:
                continue
            if parent.growth:
                self._extent += reveal.position - parent.growth[-1][1]
                parent.growth.append((self._extent, reveal.position))
            elif not _has_child(parent, reveal.position):
                self._add(parent, reveal, level)
            self._offer(parent, queue)

    def _add(self, parent: _Shown, reveal: Reveal, level: float) -> None:
        leader = parent.leader if reveal.tier == BOUND else None
        node = _Shown(parent.part.child(reveal.key), reveal.position, level, leader)
        node.tier = parent.tier
        shown_chars = self._open(node, reveal)
        self._extent = node.since = self._extent + len(node.label) + shown_chars + 2
        if node.growth:
            node.growth[0] = self._extent, shown_chars
        if leader is self._root:
            self.required = self._extent
        elif leader is None:
            self._leaders.append((node, parent))
        else:
            leader.since = self._extent
        insort(parent.children, node, key=attrgetter("position"))

    def _open(self, node: _Shown, reveal: Reveal) -> int:
        """Label the node and queue what is in it. Returns how much of a text it starts with."""
        part, value = node.part, node.part.value
        if part.prefers and (preferences := paths.matches(part.prefers)):
            node.tier = min(node.tier, order.tier_of(min(preferences)))
        # The root can't be left out, so it is cut whatever it holds.
        is_cut = isinstance(value, str) if part.parent is None else can_be_cut(value)
        if is_cut and not (part.is_pinned or reveal.is_whole):
            node.growth.append((0, min(order.FIRST_CHARS, len(value)) if part.parent else 0))
        try:
            if part.parent and isinstance(part.parent.value, dict):
                node.label = json_values.key_text(part.key) + ":"
            if isinstance(value, bytes):
                node.label += value.decode()
            elif not (node.growth or isinstance(value, CONTAINERS)):
                node.label += json_values.scalar(value)
        except (TypeError, ValueError):
            raise part.fault() from None
        if node.growth:
            self._offer(node, order.characters(value, node.growth[0][1], in_row=reveal.is_row))
        elif isinstance(value, CONTAINERS):
            self._containers.append(node)
            preferred = order.preferred_queues(part) if part.prefers else ()
            for queue in (*preferred, *order.queues(part, reveal, both_ends=self._both_ends)):
                self._offer(node, queue)
        return node.growth[0][1] if node.growth else 0

    def _offer(self, node: _Shown, queue: Iterator[Reveal]) -> None:
        if reveal := next(queue, None):
            tier = min(reveal.tier, node.tier)
            entry = tier, node.level + reveal.offset, next(self._turn), node, reveal, queue
            heappush(self._waiting, entry)

    def text(self, extent: int, *, marks: bool) -> str:
        self._grow(extent)
        out: list[str] = []
        hollow = self._hollow(extent)
        pending: list[_Shown | str] = [self._root]
        while pending:
            node = pending.pop()
            if isinstance(node, str):
                out.append(node)
                continue
            out.append(node.label)
            if isinstance(node.part.value, CONTAINERS):
                opener, closer = "{}" if isinstance(node.part.value, dict) else "[]"
                entries: list[_Shown | str] = [
                    entry if isinstance(entry, _Shown) else json_values.scalar(entry)[1:-1]
                    for entry in self._entries(node, extent, hollow)
                    if marks or isinstance(entry, _Shown)
                ]
                out.append(opener)
                pending.append(closer)
                pending += [item for entry in reversed(entries) for item in (entry, ",")][:-1]
            elif node.growth:
                out.append(json_values.scalar(self._shown(node, extent, marks)))
        return json_values.escape_surrogates("".join(out))

    def value(self, extent: int) -> Any:
        """What `text` shows with marks, as new containers around the same keys and scalars."""
        self._grow(extent)
        top: list[Any] = []
        hollow = self._hollow(extent)
        pending: list[tuple[_Shown | Any, Any]] = [(self._root, top)]
        while pending:
            node, parent = pending.pop()
            if not isinstance(node, _Shown):
                (parent.update if isinstance(parent, dict) else parent.extend)(node)
                continue
            value = node.part.original
            if isinstance(node.part.value, CONTAINERS):
                value = {} if isinstance(node.part.value, dict) else []
                pending += [(entry, value) for entry in self._entries(node, extent, hollow)[::-1]]
            elif node.growth:
                value = self._shown(node, extent, True)
            if isinstance(parent, dict):
                parent[node.part.key] = value
            else:
                parent.append(value)
        return top[0]

    def _shown(self, node: _Shown, extent: int, marks: bool) -> str:
        text: str = node.part.value
        step = min(bisect_left(node.growth, (extent, 0)), len(node.growth) - 1)
        reached_at, chars = node.growth[step]
        chars = max(chars - max(reached_at - extent, 0), node.growth[max(step - 1, 0)][1])
        if chars == len(text):
            return text
        tail_chars = chars // 2 if self._both_ends else 0
        head = text[: outside_numbers(text, chars - tail_chars)[0]]
        tail = text[outside_numbers(text, len(text) - tail_chars)[1] :]
        return head + (ELLIPSIS if marks else "") + tail

    def _entries(self, node: _Shown, extent: int, hollow: set[_Shown]) -> list[Any]:
        """The children shown, and each mark as a container with one entry."""
        value = node.part.value
        children = [child for child in node.children if child.since <= extent]
        if not isinstance(value, dict):
            while children and children[-1] in hollow:
                children.pop()
            return [*_with_gaps_marked(node.part, children)]
        if node is not self._root:
            children = [child for child in children if child not in hollow]
        if not (missing := node.part.size - len(children)):
            return [*children]
        key = ELLIPSIS
        while key in value and key not in node.part.earlier_marks:
            key += ELLIPSIS
        return [*children, {key: f"{missing} more"}]

    def _hollow(self, extent: int) -> set[_Shown]:
        """The containers that would show nothing but marks."""
        hollow: set[_Shown] = set()
        for node in reversed(self._containers):
            shown = (child for child in node.children if child.since <= extent)
            if node.part.size and hollow.issuperset(shown):
                hollow.add(node)
        return hollow


def _has_child(node: _Shown, position: int) -> bool:
    at = bisect_left(node.children, position, key=attrgetter("position"))
    return at < len(node.children) and node.children[at].position == position


def _with_gaps_marked(array: Part, items: list[_Shown]) -> Iterator[_Shown | list[str]]:
    missing, position = array.size - len(items), 0
    for item in items:
        if item.position > position and (gap := array.size_between(position, item.position)):
            missing -= gap
            yield [f"{ELLIPSIS} {gap} more"]
        position = item.position + 1
        yield item
    if missing:
        yield [f"{ELLIPSIS} {missing} more"]
