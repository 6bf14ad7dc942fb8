"""splintr, made safe to use from threads and after a fork."""

from __future__ import annotations

import os
import sys
import weakref
from array import array
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from .._support.lazy import cached_property

if TYPE_CHECKING:
    from splintr import AnyTokenizer

_instances: weakref.WeakSet[Accelerator] = weakref.WeakSet()


def available() -> bool:
    try:
        import splintr  # noqa: F401
    except ImportError:
        return False
    return True


class Accelerator:
    """Wraps splintr's `*_flat` calls, which also match any added tokens that it was given."""

    def __init__(self, load: Callable[[], AnyTokenizer]) -> None:
        self._load = load
        self._calls_without_gil: list[None] = []
        self._abandoned: list[AnyTokenizer] = []
        self.native = load()
        _instances.add(self)

    @cached_property
    def native(self) -> AnyTokenizer:
        return self._load()

    def count(self, text: str) -> int:
        return len(self.native.encode_flat(text)) // 4

    def count_without_gil(self, text: str) -> int:
        self._calls_without_gil.append(None)
        try:
            # One item only: a longer batch uses splintr's own pool, which hangs after a fork.
            return len(self.native.encode_batch_flat([text])[0]) // 4
        finally:
            self._calls_without_gil.pop()

    def encode(self, text: str) -> Sequence[int]:
        ids = array("I", self.native.encode_flat(text))
        if sys.byteorder == "big":
            ids.byteswap()
        return ids

    def decode_bytes(self, ids: Sequence[int]) -> bytes:
        return self.native.decode_bytes(ids)

    def token_bytes(self, token: int) -> bytes:
        return self.native.decode_token_bytes(token)

    def recover_from_fork(self) -> None:
        """Reload on next use if a thread, which the child lacks, may hold splintr's locks."""
        if self._calls_without_gil and "native" in vars(self):
            # Freeing a cache that is half updated could crash, so the old copy is kept.
            self._abandoned.append(vars(self).pop("native"))
        self._calls_without_gil.clear()


def _after_fork() -> None:
    for accelerator in _instances:
        accelerator.recover_from_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
