"""A bounded cache, and keys that stand for texts so that it needn't hold them."""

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


class Cache(Generic[T]):
    """Holds at most twice `size` entries, and forgets those not used for longest.

    Each step is one operation on a dict, so it needs no lock, and threads and forks find it whole.
    """

    def __init__(self, size: int, max_chars: int = 0) -> None:
        self._size = size
        self._max_chars = max_chars
        self._chars = 0
        #: Read directly on hot paths. `get` also looks among the older entries.
        self.recent: dict[Hashable, T] = {}
        self._older: dict[Hashable, T] = {}

    def get(self, key: Hashable) -> T | None:
        value = self.recent.get(key)
        if value is None and (value := self._older.get(key)) is not None:
            self.put(key, value)
        return value

    def setdefault(self, key: Hashable, new: T) -> T:
        if (value := self.get(key)) is None:
            self.put(key, value := self.recent.setdefault(key, new))
        return value

    def __setitem__(self, key: Hashable, value: T) -> None:
        self.put(key, value)

    def put(self, key: Hashable, value: T, chars: int = 0) -> None:
        """An entry about a long text gives its `chars`, whose total is bounded too."""
        if len(self.recent) >= self._size or self._chars > self._max_chars:
            self._older, self.recent, self._chars = self.recent, {}, 0
        self._chars += chars
        self.recent[key] = value
