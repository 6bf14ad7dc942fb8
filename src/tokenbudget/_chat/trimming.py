"""Chooses which messages of a history stay."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from .._support.search import largest_fitting
from .._text.meter import Meter
from .messages import THINKING_BLOCKS, Message
from .records import get, replaced
from .shortening import Measure, shorten
from .units import History


class _Cuts:
    """The places where the kept part may start, newest first, found as they are needed."""

    def __init__(self, history: History) -> None:
        self._history = history
        end = len(history.raw)
        final = next(history.units(end), [])
        self.kept = {*history.system, *final}
        self._opener = self._keep_request(end)
        self.starts = [final[0] if final else 0]
        self._more = self._older_starts()

    def _keep_request(self, end: int) -> int | None:
        """Keep the latest request. If it also carries results, keep their calls and who asked."""
        history = self._history
        request = history.latest_request(end)
        if request is not None and history[request].results:
            self.kept.update(next(history.units(request + 1)))
            while request is not None and history[request].results:
                request = history.latest_request(request)
        if request is not None:
            self.kept.add(request)
        return request

    def _older_starts(self) -> Iterator[int]:
        history, start = self._history, self.starts[0]
        for unit in history.units(self.starts[0]):
            start = unit[0]
            # Some hosts need a user message first. After the request, that one is kept anyway.
            if (
                start > (self._opener or 0)
                or history.roles[start] == "user"
                or self._opener is None
            ):
                yield start
        if start != self.starts[-1]:
            yield start

    def start(self, rank: int) -> int | None:
        while len(self.starts) <= rank and (start := next(self._more, None)) is not None:
            self.starts.append(start)
        return self.starts[rank] if rank < len(self.starts) else None

    def messages(self, start: int) -> list[Message]:
        before = sorted(index for index in self.kept if index < start)
        return [self._history[index] for index in (*before, *range(start, len(self._history.raw)))]


def trim(
    meter: Meter,
    raw: Sequence[Any],
    max_tokens: int,
    measure: Measure,
    weigh: Callable[[Message], int],
    step_tokens: int | None,
) -> list[Any]:
    """`measure` decides what fits. `weigh` is a cheap guide to where it should be asked."""
    history = History(raw)
    cuts = _Cuts(history)
    guess, weight = _guess(history, cuts, max_tokens, weigh)
    sizes: dict[int, int] = {}

    def size(rank: int) -> int:
        start = cuts.start(rank)
        if start is None:
            return max_tokens + 1
        if start not in sizes:
            sizes[start] = measure(cuts.messages(start))
        # An exact fit must not end the search: the next start may add only what stays anyway.
        return 2 * sizes[start] - 1 - max_tokens if sizes[start] <= max_tokens else sizes[start]

    rank = largest_fitting(size, max_tokens, 0, len(raw), guess, max(weight, 1) / (guess + 1))
    if rank is None:
        kept = shorten(meter, cuts.messages(cuts.starts[0]), max_tokens, measure)
        return [message.raw for message in kept]
    if step_tokens and cuts.start(rank + 1) is not None:
        stepped = _on_a_step(history, cuts.starts[: rank + 2], step_tokens, weigh)
        rank = stepped if size(stepped) <= max_tokens else rank
    return [message.raw for message in cuts.messages(cuts.starts[rank])]


def _guess(
    history: History, cuts: _Cuts, max_tokens: int, weigh: Callable[[Message], int]
) -> tuple[int, int]:
    rank, total = 0, sum(map(weigh, cuts.messages(cuts.starts[0])))
    while total <= max_tokens and (start := cuts.start(rank + 1)) is not None:
        added = (index for index in range(start, cuts.starts[rank]) if index not in cuts.kept)
        total += sum(weigh(history[index]) for index in added)
        rank += total <= max_tokens
    return rank, total


def _on_a_step(
    history: History, starts: list[int], step_tokens: int, weigh: Callable[[Message], int]
) -> int:
    """The oldest start that fits and is the first past a multiple of the step.

    Steps are measured from the history's beginning, so they stay put as it grows.
    """
    before = list(accumulate((weigh(history[index]) for index in range(starts[0])), initial=0))
    steps = [before[start] // step_tokens for start in starts]
    oldest = len(starts) - 2
    return next((rank for rank in range(oldest, -1, -1) if steps[rank] > steps[rank + 1]), oldest)


def without_thinking(raw: Sequence[Any]) -> list[Any]:
    kept = []
    for message in raw:
        content = get(message, "content")
        if isinstance(content, (list, tuple)):
            blocks = [block for block in content if get(block, "type") not in THINKING_BLOCKS]
            if len(blocks) < len(content):
                kept += [replaced(message, ("content",), blocks)] if blocks else []
                continue
        kept.append(message)
    return kept
