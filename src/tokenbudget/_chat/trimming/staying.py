"""Which messages stay for each place where the history may be cut."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable

from ..formats import anthropic, bedrock
from ..history import History
from ..message import Stay


class Cuts:
    """A cut's rank is how many units before the last one it keeps. They are found when needed.

    `weigh` gives a message's tokens. Systems whose unit is gone may take `orphan_tokens` together.
    """

    def __init__(
        self,
        history: History,
        pinned: frozenset[int],
        api: str | None,
        weigh: Callable[[int], int],
        orphan_tokens: int,
    ) -> None:
        self._history = history
        self._weigh = weigh
        self._orphan_tokens = orphan_tokens
        self._older = history.units(len(history))
        self._requests: dict[int, int | None] = {}
        self.final = next(self._older, range(len(history), len(history)))
        self._units = [self.final]
        self._alternates = bedrock.API in (api, *(history[index].api for index in self.final))
        latest = map(history.__getitem__, history.systems[-1:])
        self._ties_systems = anthropic.may_be_meant(history.opening > 0, latest, api)
        self.required = {*range(history.opening), *self.final}
        self.latest_words = history.latest_words()
        for index in (self.latest_words, *pinned):
            self._require(index)
        self._add_request(self.required, self.final.start)
        wanted = set(self.required)
        for index in self._lasting():
            self._require(index)
        #: Messages that stay only so that others may.
        self.supports = {
            index
            for index in self.required - wanted
            if history.roles[index] != "system" and index not in history.stays
        }

    def _lasting(self) -> list[int]:
        history = self._history
        summaries = [index for index, stay in history.stays.items() if stay is Stay.SUMMARY]
        in_effect = [index for index, stay in history.stays.items() if stay is Stay.IN_EFFECT]
        spoken = (index for index in reversed(history.systems) if not history[index].is_fragment)
        return [*summaries[-1:], *in_effect, *filter(None, [next(spoken, None)])]

    def _require(self, index: int | None) -> None:
        history = self._history
        if index is None or index < history.opening:
            return
        if history.roles[index] == "system":
            if not self._ties_systems:
                self.required.add(index)
                return
            index = next(i for i in range(index, -1, -1) if history.roles[i] != "system")
        unit = self.final if index in self.final else history.unit_at(index)
        self.required.update(unit)
        self._add_request(self.required, unit.start)
        if self._alternates or (self._ties_systems and history.roles[unit[-1]] == "system"):
            # The next turn may not follow a user's or a system message, so this one keeps its end.
            next_turn = next(filter(history.is_request, range(unit.stop, len(history))), None)
            if next_turn is not None:
                end = next(i for i in range(next_turn - 1, -1, -1) if history.roles[i] != "system")
                self.required.update(history.unit_at(end))

    def _add_request(self, kept: set[int], start: int) -> None:
        """A step means nothing without its request, and some APIs need a user's message first."""
        if start < len(self._history) and start not in self._requests:
            self._requests[start] = self._history.request_of(start)
        if (request := self._requests.get(start)) is not None:
            kept.update(self._history.with_its_systems(request))

    def unit(self, rank: int) -> range | None:
        while len(self._units) <= rank and (unit := next(self._older, None)) is not None:
            self._units.append(unit)
        return self._units[rank] if rank < len(self._units) else None

    def all_units(self) -> list[range]:
        self._units += self._older
        return self._units

    def kept(self, rank: int, *, with_orphans: bool = True) -> list[int]:
        start = self._units[rank].start
        earlier = {index for index in self.required if index < start}
        self._add_request(earlier, start)
        if with_orphans and not self._ties_systems:
            earlier.update(self._orphans(start, earlier))
        return [*sorted(i for i in earlier if i < start), *range(start, len(self._history))]

    def _orphans(self, start: int, kept: set[int]) -> list[int]:
        """The newest system messages whose unit is gone, as far as their share goes."""
        systems, room, found = self._history.systems, self._orphan_tokens, []
        for at in range(bisect_left(systems, start) - 1, -1, -1):
            if systems[at] not in kept:
                if (room := room - self._weigh(systems[at])) < 0:
                    break
                found.append(systems[at])
        return found
