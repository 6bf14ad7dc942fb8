"""The outline of a text, which `chunk`, `condense` and `pack` share.

Its `scopes` say what a position stands under. In

    # Ferries            SECTION, with this line as its head
    ## Fares               SECTION
    | Route | Fare |         TABLE, with this line and the next as its head
    |---|---|
    | Oban | 12 |

the last row is in three scopes, whose heads are shown with it. Its `root` divides the same text
into the units that a chunk keeps whole.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from operator import attrgetter
from typing import TypeVar

from .._support.lazy import cached_property
from .._support.spans import Span
from .boundaries import visible_end, whitespace_end
from .units import PROSE, TextUnit, Unit


class ScopeKind(Enum):
    SECTION = auto()
    TABLE = auto()
    #: A fence, HTML or front matter, any part of which needs its first and last lines.
    FRAMED = auto()
    #: A class, a module or the like, whose members are definitions too.
    TYPE = auto()
    FUNCTION = auto()
    #: A key or an item of YAML, or an element of HTML or XML.
    MEMBER = auto()


@dataclass(eq=False, slots=True)
class Scope:
    """It holds no text, so it can be cached. Its `head` and `foot` are whole lines."""

    kind: ScopeKind
    start: int
    end: int
    parent: Scope | None
    #: Its heading, its table's header, its opening fence, or the line that names it.
    head: Span
    foot: Span | None = None

    @property
    def path(self) -> list[Scope]:
        """The scopes around it, outermost first, and last itself."""
        path = [self]
        while parent := path[-1].parent:
            path.append(parent)
        return path[::-1]


ScopeT = TypeVar("ScopeT", bound=Scope)


def scopes_at(scopes: list[ScopeT], position: int) -> list[ScopeT]:
    """Those that hold the position, outermost first. `scopes` are in the order of their starts."""
    before = bisect_right(scopes, position, key=attrgetter("start"))
    path = scopes[before - 1].path if before else []
    return [scope for scope in path if position < scope.end]  # type: ignore[misc]


def outer_first(scopes: list[ScopeT]) -> list[ScopeT]:
    """A level at a time. Within one, the parents take turns, so a long list keeps no other out."""
    ranks: dict[Scope | None, tuple[int, int]] = {None: (0, 0)}
    children: Counter[Scope | None] = Counter()
    for scope in scopes:
        ranks[scope] = ranks[scope.parent][0] + 1, children[scope.parent]
        children[scope.parent] += 1
    return sorted(scopes, key=ranks.__getitem__)


class Outline:
    """Of plain text, which has no scopes. Each other format has a subclass."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def root(self) -> Unit:
        return TextUnit(self.text, 0, visible_end(self.text, 0, len(self.text)), PROSE)

    def headings_of(self, start: int, end: int) -> tuple[str, ...]:
        """The titles above a chunk's start, its own opening ones included."""
        return ()

    def context_of(self, start: int) -> list[str]:
        """The lines that a chunk which starts there stands under, outermost first."""
        start = whitespace_end(self.text, start)
        heads = (head for head in self._heads_at(start) if head[1] <= start)
        return [self.text[first:last].rstrip() + "\n" for first, last in heads]

    def _heads_at(self, position: int) -> list[Span]:
        return []
