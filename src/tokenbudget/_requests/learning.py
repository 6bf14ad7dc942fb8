"""What a guard has learned of one model: its window, and how our counts compare with its own.

A size is `counted` by us, or `real`, as the provider has it. A new request's real size is that of
the same conversation's last report, plus the growth since then times a slope. If 1,000 counted
tokens were reported as 1,250 and 2,000 as 2,350, the slope is 1.1, and 2,100 will be 2,460. That
also covers a server that adds a prompt of its own, which a plain ratio would not.
"""

from __future__ import annotations

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from .._support import log
from .overflows import Overflow

T = TypeVar("T")

_FORGOTTEN_AFTER_SECONDS = 3600
_REPORTS, _CONVERSATIONS = 32, 256
_SLOPES = 0.5, 2.5
# With one report, a slope beyond these is more likely a fixed prompt.
_FIRST_SLOPES = 0.6, 1.3
# So much growth is needed before the reports outweigh the first guess.
_PRIOR_TOKENS = 300
# A report above this many times the count, and this much more, is no report of this request.
_ABSURD_TIMES, _ABSURD_TOKENS = 5, 20_000
_SMALL_TOKENS = 100
# The budget in our own tokens is set this far below what a correction allows, and is only raised
# again when it falls further behind than that. So small corrections don't move the cut.
_MARGIN, _SLACK = 0.015, 0.06


class Recent(Generic[T]):
    """A table that forgets what was used least recently. It is safe in threads."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: OrderedDict[Hashable, T] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        return self._entries.get(key)

    def put(self, key: Hashable, entry: T) -> None:
        with self._lock:
            self._entries[key] = entry
        self.keep(key, entry)

    def keep(self, key: Hashable, new: T) -> T:
        """The entry that is there already, or else the new one."""
        with self._lock:
            entry = self._entries.setdefault(key, new)
            self._entries.move_to_end(key)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
            return entry


class Correction(NamedTuple):
    """A line through one report."""

    counted: int = 0
    real: int = 0
    slope: float = 1.0

    def to_real(self, counted: int) -> int:
        return max(round(self.real + self.slope * (counted - self.counted)), counted // 2)

    def to_counted(self, real: int) -> int:
        return max(min(int(self.counted + (real - self.real) / self.slope), 2 * real), 0)


@dataclass
class Conversation:
    #: Its latest report, as counted and real tokens.
    report: tuple[int, int] | None = None
    #: The real budget that it was last fitted to, and that in our own tokens.
    budgets: tuple[int, int] | None = None

    def steady_budget(self, real: int, correction: Correction) -> int:
        allowed = correction.to_counted(real)
        was, held = self.budgets or (None, 0)
        if was != real or not allowed * (1 - _SLACK) <= held <= allowed:
            held = allowed if allowed == real else int(allowed * (1 - _MARGIN))
            self.budgets = real, held
        return held


class Refusals(NamedTuple):
    """What overflows have shown."""

    window: int | None = None
    #: The output that the server reserves for a request that names none.
    output_tokens: int | None = None
    #: The most counted tokens to send, where an error's numbers didn't explain it.
    ceiling: int | None = None


class Knowledge:
    def __init__(self, name: str) -> None:
        self._name = name
        self._reports: deque[tuple[int, int]] = deque(maxlen=_REPORTS)
        self._slope = 1.0
        self._refusals = Refusals()
        self._refused_at = 0.0
        self._has_warned = False
        self._lock = threading.Lock()
        self.conversations: Recent[Conversation] = Recent(_CONVERSATIONS)

    @property
    def refusals(self) -> Refusals:
        is_stale = time.monotonic() - self._refused_at > _FORGOTTEN_AFTER_SECONDS
        return Refusals() if is_stale else self._refusals

    def correction(self, conversation: Conversation) -> Correction:
        with self._lock:
            report = conversation.report or (self._reports[-1] if self._reports else (0, 0))
            return Correction(*report, self._slope)

    def hear_refusal(self, overflow: Overflow) -> None:
        known = self.refusals
        self._refused(
            known._replace(
                window=overflow.limit or known.window,
                output_tokens=overflow.output_tokens or known.output_tokens,
            )
        )

    def lower_ceiling(self, counted: int) -> None:
        self._refused(self.refusals._replace(ceiling=counted))

    def _refused(self, refusals: Refusals) -> None:
        self._refusals, self._refused_at = refusals, time.monotonic()

    def hear_report(self, conversation: Conversation, counted: int, real: int) -> None:
        if not 0 < real <= _ABSURD_TIMES * counted + _ABSURD_TOKENS:
            return
        # A report far below our count, or no larger though the request has grown, may be of a cut.
        before, reported = conversation.report or (counted, real)
        growth = counted - before
        if real < counted / 2 or (growth > _SMALL_TOKENS / 10 and real - reported < growth / 4):
            if counted > _SMALL_TOKENS and (real < counted / 2 or growth > before / 2):
                self._warn_once(counted, real)
            return
        with self._lock:
            self._reports.append((counted, real))
            conversation.report = counted, real
            self._slope = _slope_of([*self._reports])

    def _warn_once(self, counted: int, real: int) -> None:
        if not self._has_warned:
            self._has_warned = True
            log.warn(
                "%s reported %d input tokens for a request of about %d. The server may be cutting "
                "requests silently: give the guard its context_window.",
                *(self._name, real, counted),
            )


def _slope_of(reports: list[tuple[int, int]]) -> float:
    """Least squares, drawn toward the latest ratio while the reports are close together."""
    mean_counted, mean_real = (sum(column) / len(reports) for column in zip(*reports, strict=True))
    spread = sum((counted - mean_counted) ** 2 for counted, _ in reports)
    together = sum((counted - mean_counted) * (real - mean_real) for counted, real in reports)
    ratio = _within(reports[-1][1] / max(reports[-1][0], 1), *_FIRST_SLOPES)
    return _within((together + ratio * _PRIOR_TOKENS**2) / (spread + _PRIOR_TOKENS**2), *_SLOPES)


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
