"""Remembers things about texts, without holding the texts."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from operator import add
from typing import Generic, TypeVar

T = TypeVar("T")


def key_of(text: str | bytes) -> int:
    """A 64-bit SipHash, which a `str` computes only once.

    It is of the bytes in memory, so "ab" and "\\u6261" hash alike. Their lengths tell them apart.
    """
    return hash(text) + len(text)


def keys_of(texts: Sequence[str]) -> Iterator[int]:
    """`key_of` each, with no Python loop."""
    return map(add, map(hash, texts), map(len, texts))


class Memory(Generic[T]):
    """Holds at most twice `size` entries, and forgets those not used for longest.

    Each step is one operation on a dict, so it needs no lock, and threads and forks find it whole.
    """

    def __init__(self, size: int, most_weight: int = 0) -> None:
        self._size = size
        self._most_weight = most_weight
        self._weight = 0
        #: Read directly on hot paths. `get` also looks among the older entries.
        self.recent: dict[Hashable, T] = {}
        self._older: dict[Hashable, T] = {}

    def get(self, key: Hashable) -> T | None:
        value = self.recent.get(key)
        if value is None and (value := self._older.get(key)) is not None:
            self.put(key, value)
        return value

    def put(self, key: Hashable, value: T, weight: int = 0) -> None:
        """Entries that differ much in size have a `weight`, whose total is bounded too."""
        if len(self.recent) >= self._size or self._weight > self._most_weight:
            self._older, self.recent, self._weight = self.recent, {}, 0
        self._weight += weight
        self.recent[key] = value
