"""outlines-core's automaton for a pattern, with each state's distance from a complete match."""

from __future__ import annotations

import threading
from collections import OrderedDict, deque
from functools import partial
from typing import NamedTuple

import numpy as np
import outlines_core

from .._errors import summary
from ._masks import Ids, Mask
from ._sizing import check_size
from ._vocabulary import Vocabulary

_CACHED_AUTOMATA = 32
_CACHED_TRANSITIONS = 64_000_000
_CACHED_MASKS = 256
_NEVER = 2**30


class _Transitions(NamedTuple):
    """A state's tokens in order, and the state that each leads to."""

    tokens: Ids
    targets: Ids


class Automaton:
    """State 0 is the start. It holds no state of any generation, so processors share it."""

    def __init__(self, pattern: str, vocabulary: Vocabulary, name: str) -> None:
        self._vocabulary = vocabulary
        self._rows, self._final = _explore(*_index(pattern, vocabulary, name), vocabulary.eos)
        successors = [np.unique(row.targets) for row in self._rows]
        self._distance = _distances(successors, self._final)
        if self._distance[0] == _NEVER:
            raise ValueError(f"{name} matches nothing that this tokenizer can write.")
        reached = (self._distance[targets] for targets in successors)
        self._farthest = [int(found[found < _NEVER].max(initial=0)) for found in reached]
        self._masks: dict[tuple[int, int], Mask] = {}
        self.transitions = sum(len(row.tokens) for row in self._rows)
        #: The fewest tokens in a complete output, its end-of-sequence token included.
        self.shortest = int(self._distance[0]) + 1

    def start(self) -> int:
        return 0

    def fork(self, state: int) -> int:
        return state

    def advance(self, state: int, token: int) -> int | None:
        tokens, targets = self._rows[state]
        if not 0 <= token < self._vocabulary.width:
            return None
        at = tokens.searchsorted(np.int32(token))
        return int(targets[at]) if at < len(tokens) and tokens[at] == token else None

    def mask(self, state: int, tokens_left: int | None) -> Mask:
        """Tokens after which a match and the end-of-sequence token fit in `tokens_left`."""
        reach = self._farthest[state]
        if tokens_left is not None:
            # A caller who ignored the mask is over the budget, so allow only the shortest ending.
            reach = min(reach, max(tokens_left - 2, int(self._distance[state]) - 1))
        mask = self._masks.get((state, reach))
        if mask is None:
            tokens, targets = self._rows[state]
            allowed = tokens[self._distance[targets] <= reach]
            if state in self._final:
                allowed = np.append(allowed, self._vocabulary.eos)
            if len(self._masks) >= _CACHED_MASKS:
                self._masks = {}
            mask = self._masks[state, reach] = Mask(allowed, self._vocabulary.width)
        return mask


def _index(pattern: str, vocabulary: Vocabulary, name: str) -> tuple[outlines_core.Index, int]:
    """The index, and the state in which the pattern starts."""
    # Without the anchor, the first alternative to match hides the rest: `1|10` never gives 10.
    # outlines-core refuses an anchor that can come first, so a token is put before, and skipped.
    lead = min(filter(bytes.isalnum, vocabulary.ids_by_bytes), key=len)
    anchored = rf"{lead.decode()}(?:{pattern})\z"
    check_size(anchored, vocabulary, name)
    try:
        tokens = outlines_core.Vocabulary(vocabulary.eos, vocabulary.ids_by_bytes)
        index = outlines_core.Index(anchored, tokens)
    except ValueError as error:
        if "vocabulary" in str(error):
            reason = str(error).rpartition("'. ")[2][:200]
            raise ValueError(
                f"{name} needs text that this tokenizer can't write. {reason}"
            ) from error
        raise ValueError(
            f"{name} is invalid or unsupported ({summary(error)}). The syntax is Rust's, without "
            "look-around, back-references, word boundaries or inner anchors."
        ) from error
    return index, index.get_next_state(index.get_initial_state(), vocabulary.ids_by_bytes[lead][0])


def _explore(
    index: outlines_core.Index, start: int, eos: int
) -> tuple[list[_Transitions], set[int]]:
    """Copy the transitions into arrays, a state at a time: as dicts they take far more room."""
    states, numbers = [start], {start: 0}
    rows = []
    for state in states:
        tokens = np.sort(np.array(index.get_allowed_tokens(state) or [], dtype=np.int32))
        tokens = tokens[tokens != eos]
        reached = np.fromiter(map(partial(index.get_next_state, state), tokens.tolist()), np.int64)
        distinct, which = np.unique(reached, return_inverse=True)
        for target in distinct.tolist():
            if target not in numbers:
                numbers[target] = len(states)
                states.append(target)
        renumbered = np.array([numbers[target] for target in distinct.tolist()], dtype=np.int32)
        rows.append(_Transitions(tokens, renumbered[which]))
    return rows, {numbers[state] for state in index.get_final_states() if state in numbers}


def _distances(successors: list[Ids], final: set[int]) -> Ids:
    """Breadth first, backwards from the states that match."""
    sources: list[list[int]] = [[] for _ in successors]
    for state, targets in enumerate(successors):
        for target in targets.tolist():
            sources[target].append(state)
    distance = [0 if state in final else _NEVER for state in range(len(successors))]
    queue = deque(final)
    while queue:
        state = queue.popleft()
        for source in sources[state]:
            if distance[source] == _NEVER:
                distance[source] = distance[state] + 1
                queue.append(source)
    return np.array(distance, dtype=np.int32)


_cache: OrderedDict[tuple[str, bytes], Automaton] = OrderedDict()
_cache_lock = threading.Lock()


def compile_pattern(pattern: str, vocabulary: Vocabulary, name: str) -> Automaton:
    """Cached. The cache is bounded by its number of automata and by their total transitions."""
    key = pattern, vocabulary.digest
    automaton = _cache.get(key) or Automaton(pattern, vocabulary, name)
    with _cache_lock:
        _cache[key] = automaton
        _cache.move_to_end(key)
        while (
            len(_cache) > _CACHED_AUTOMATA
            or sum(cached.transitions for cached in _cache.values()) > _CACHED_TRANSITIONS
        ):
            _cache.popitem(last=False)
    return automaton
