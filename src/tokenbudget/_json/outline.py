"""A JSON value revealed bit by bit, so that one number says how much of it is shown."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from operator import attrgetter
from typing import Any

from .._text import graphemes
from . import json_values, order
from .json_values import CONTAINERS, MAX_DEPTH
from .order import WHOLE, Pins, Reveal, is_long_string

ELLIPSIS = "…"


class _Node:
    __slots__ = ("children", "depth", "growth", "label", "level", "parent", "pins", "since", "step")

    def __init__(self, step: Reveal, parent: _Node | None, level: float, since: int) -> None:
        self.step = step
        self.parent = parent
        self.level = level
        #: The extent from which it is shown.
        self.since = since
        self.depth: int = parent.depth + 1 if parent else 1
        self.pins: Pins | None = None
        #: Its key and colon, and all of its text unless it can be cut.
        self.label = ""
        self.children: list[_Node] = []
        #: For a string: the extent at which each step starts, and the characters shown after it.
        self.growth: list[tuple[int, int]] = []


class Outline:
    """An `extent` is about the number of characters shown. The cost follows it, not the value.

    `parsed` says that the value came from `json_values.parse`, where `bytes` are numbers.
    """

    def __init__(self, value: Any, name: str, pins: Pins | None, *, parsed: bool) -> None:
        self._name = name
        self._parsed = parsed
        self._waiting: list[tuple[float, float, int, _Node, Reveal, Iterator[Reveal]]] = []
        self._turn = count()
        self._seen: set[int] = set()
        self._extent = 0
        #: The extent that holds all that is pinned, as far as the outline has grown.
        self.required = 0
        self._root = _Node(Reveal(0, 0, None, value), None, -1, 0)
        self._open(self._root, pins)

    def covers_all(self, extent: int) -> bool:
        self._grow(extent)
        return not self._waiting and self._extent <= extent

    def covers_pins(self, extent: int) -> bool:
        self._grow(extent)
        return self.required <= extent and not (self._waiting and self._waiting[0][0] < 0)

    def text(self, extent: int, *, marks: bool) -> str:
        self._grow(extent)
        out: list[str] = []
        pending: list[_Node | str] = [self._root]
        while pending:
            node = pending.pop()
            if isinstance(node, str):
                out.append(node)
                continue
            value = node.step.value
            out.append(node.label)
            if isinstance(value, CONTAINERS):
                children, mark = _visible(node, extent, marks)
                brackets = "{}" if isinstance(value, dict) else "[]"
                entries: list[_Node | str] = [*children]
                if mark:
                    entries.append(json_values.scalar(mark)[1:-1])
                out.append(brackets[0])
                pending.append(brackets[1])
                pending += [item for entry in reversed(entries) for item in (entry, ",")][:-1]
            elif is_long_string(value):
                out.append(json_values.scalar(_shown(node, extent, marks)))
        return json_values.escape_surrogates("".join(out))

    def value(self, extent: int) -> Any:
        """What `text` shows with marks, as new containers around the same keys and scalars."""
        self._grow(extent)
        top: list[Any] = []
        pending: list[tuple[_Node | Any, Any]] = [(self._root, top)]
        while pending:
            node, parent = pending.pop()
            if not isinstance(node, _Node):
                (parent.update if isinstance(parent, dict) else parent.extend)(node)
                continue
            value = node.step.value
            if isinstance(value, CONTAINERS):
                children, mark = _visible(node, extent, True)
                value = {} if isinstance(value, dict) else []
                pending += [(entry, value) for entry in (mark or (), *reversed(children))]
            elif is_long_string(value):
                value = _shown(node, extent, True)
            if isinstance(parent, dict):
                parent[node.step.key] = value
            else:
                parent.append(value)
        return top[0]

    def _grow(self, extent: int) -> None:
        while self._waiting and self._extent <= extent:
            level, _, _, parent, step, queue = heappop(self._waiting)
            if isinstance(parent.step.value, str):
                shown = parent.growth[-1][1] if parent.growth else 0
                parent.growth.append((self._extent, step.position))
                self._extent += step.position - shown
            else:
                child = _Node(step, parent, level, 0)
                pins = parent.pins
                self._open(child, pins if pins is WHOLE or pins is None else pins.get(step.key))
                self._extent = child.since = self._extent + len(child.label) + 2
                insort(parent.children, child, key=attrgetter("step.position"))
            if level < 0:
                self.required = self._extent
            self._offer(parent, queue)

    def _open(self, node: _Node, pins: Pins | None) -> None:
        value = node.step.value
        node.pins = pins
        try:
            if node.parent and isinstance(node.parent.step.value, dict):
                node.label = json_values.key_text(node.step.key) + ":"
            if isinstance(value, CONTAINERS):
                self._check_nesting(node)
            elif self._parsed and isinstance(value, bytes):
                node.label += value.decode()
            elif not is_long_string(value):
                node.label += json_values.scalar(value)
        except (TypeError, ValueError):
            raise json_values.fault_in(self._root.step.value, self._name) from None
        for queue in order.queues(value, pins, nested=node.parent is not None):
            self._offer(node, queue)

    def _check_nesting(self, node: _Node) -> None:
        value = node.step.value
        above = node.parent if id(value) in self._seen else None
        while above and above.step.value is not value:
            above = above.parent
        if above or node.depth > MAX_DEPTH:
            raise ValueError("a cycle, or too deep")
        self._seen.add(id(value))

    def _offer(self, node: _Node, queue: Iterator[Reveal]) -> None:
        if step := next(queue, None):
            level = max(node.level, step.level)
            heappush(self._waiting, (level, step.level, next(self._turn), node, step, queue))


def _shown(node: _Node, extent: int, marks: bool) -> str:
    text: str = node.step.value
    chars = 0
    if steps := bisect_left(node.growth, (extent, 0)):
        since, most = node.growth[steps - 1]
        chars = min((node.growth[steps - 2][1] if steps > 1 else 0) + extent - since, most)
    if chars == len(text):
        return text
    return text[: graphemes.around(text, chars)[0]] + (ELLIPSIS if marks else "")


def _visible(node: _Node, extent: int, marks: bool) -> tuple[list[_Node], Any]:
    """The children shown, and a one-entry container that says how many are not."""
    value = node.step.value
    children = [child for child in node.children if child.since <= extent]
    if children and not isinstance(value, dict) and _is_hollow(children[-1], extent):
        children.pop()
    missing = len(value) - len(children)
    if not (missing and marks):
        return children, None
    if not isinstance(value, dict):
        return children, [f"{ELLIPSIS} {missing} more"]
    key = ELLIPSIS
    while key in value:
        key += ELLIPSIS
    return children, {key: f"{missing} more"}


def _is_hollow(node: _Node, extent: int) -> bool:
    """An item that would show nothing but its own mark."""
    value = node.step.value
    if node.level < 0:
        return False
    if isinstance(value, CONTAINERS):
        return bool(value) and all(child.since > extent for child in node.children)
    return is_long_string(value) and not (node.growth and node.growth[0][0] < extent)
