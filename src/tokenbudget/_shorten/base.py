"""The question: what is this value at N tokens?"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol


class Shortened(NamedTuple):
    text: str
    #: The count of `text`, without added special tokens.
    tokens: int
    is_cut: bool
    #: Gives the text without the marks that were added.
    unmarked: Callable[[], str]


class Shortener(Protocol):
    """Holds one value, and what it has learned of it, so that further budgets cost little."""

    def at(self, max_tokens: int) -> Shortened:
        """As much as fits. What can't be made that small comes back at its smallest."""
