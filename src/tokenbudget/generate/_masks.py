"""Applies a set of allowed tokens to NumPy or torch scores."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.integer[Any]]


class Mask:
    """Stores the allowed ids or the forbidden ones, whichever are fewer."""

    def __init__(self, allowed: Ids, width: int) -> None:
        self._width = width
        self._lists_allowed = 2 * len(allowed) <= width
        if not self._lists_allowed:
            others = np.ones(width, dtype=bool)
            others[allowed] = False
            allowed = np.flatnonzero(others)
        self._ids = allowed.astype(np.int64)

    def apply(self, scores: Any, out: Any) -> None:
        if self._lists_allowed:
            out[:] = -np.inf
            out[self._ids] = scores[self._ids]
        else:
            out[:] = scores
            out[self._ids] = -np.inf
            out[self._width :] = -np.inf


def empty_like(scores: Any) -> Any:
    return (
        np.empty_like(scores) if isinstance(scores, np.ndarray) else scores.new_empty(scores.shape)
    )
