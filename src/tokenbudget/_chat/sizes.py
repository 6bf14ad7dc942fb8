"""The records that come out of `count_request` and `fit_request`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from .._public import public
from .._support.escaping import text_table

Explanation = tuple[int, dict[int, tuple[str, str]]]


@public()
@dataclass(frozen=True)
class RequestSize:
    """A request's input tokens, as `count_request` returns them.

    >>> count_request({"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}]}).messages
    (5,)

    Attributes:
        tokens: The total.
        system, tools: For system text that is outside the list, and for the tools.
        messages: For each message.
        other: The rest, which may be negative.
        caveats: Why the count is an estimate. With none, it is `exact`.
    """

    tokens: int
    system: int
    tools: int
    messages: tuple[int, ...]
    other: int
    caveats: tuple[str, ...]

    @property
    def exact(self) -> bool:
        return not self.caveats


@public()
@dataclass(frozen=True)
class RequestFit:
    """A request that fits, as `fit_request` returns it.

    >>> fit_request({"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}]}).dropped
    ()

    Attributes:
        request: The keywords to send.
        size: Its `RequestSize`.
        max_input_tokens: The budget, or `None` if a guard knows no window for the model.
        dropped, shortened: Indexes into the original list.
    """

    request: dict[str, Any] = field(repr=False)
    size: RequestSize
    max_input_tokens: int | None
    dropped: tuple[int, ...]
    shortened: tuple[int, ...]
    #: Gives the tokens before, and what was done to each message and why. Few callers ask, and it
    #: has to count even the messages that were too old to read.
    _explain: Callable[[], Explanation] | None = field(default=None, repr=False, compare=False)

    @property
    def tokens_before(self) -> int | None:
        """The size before the trim. It is counted when it is first asked for."""
        return self._explain()[0] if self._explain else None

    def explain(self) -> str:
        """The size before and after, and a table of what happened. It holds no message's text.

        >>> hello = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}]}
        >>> print(fit_request(hello, 9).explain())
        8 → 8 tokens, with a budget of 9.
        Nothing was changed.

        Returns: The text, to print or log.
        """
        changes = dict.fromkeys(self.dropped, ("dropped", "")) | dict.fromkeys(
            self.shortened, ("shortened", "")
        )
        before, reasons = self._explain() if self._explain else (None, changes)
        budget = (
            "no known window"
            if self.max_input_tokens is None
            else f"a budget of {self.max_input_tokens:,}"
        )
        sizes = f"{self.size.tokens:,} tokens" + ("" if self.size.exact else " (estimated)")
        heading = ("" if before is None else f"{before:,} → ") + f"{sizes}, with {budget}."
        by_reason: dict[tuple[str, str], list[int]] = {}
        for index in sorted(reasons):
            by_reason.setdefault(reasons[index], []).append(index)
        rows = [(_listed(indexes), *reason) for reason, indexes in by_reason.items()]
        table = (
            text_table([("Messages", "What was done", "Why"), *rows])
            if rows
            else "Nothing was changed."
        )
        return f"{heading}\n{table}"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_explain": self._explain and partial(tuple, self._explain())}


def _listed(indexes: list[int]) -> str:
    """Such as "2 to 9", or "3, 5, 7", or "40 from 3 to 81"."""
    first, last = indexes[0], indexes[-1]
    if len(indexes) <= 4 and (len(indexes) < 3 or last - first >= len(indexes)):
        return ", ".join(map(str, indexes))
    is_unbroken = last - first + 1 == len(indexes)
    return f"{first} to {last}" if is_unbroken else f"{len(indexes)} from {first} to {last}"
