"""What a guard learns: a model's window, and how our counts compare with the provider's.

A guard is shared by every conversation, so a model's window must be proved: the provider named it,
a smaller form of a refused request succeeded, or its reports stopped growing. All else is learned
for one conversation only.

A size is `counted` by us, or `real`, as the provider has it. A new request's real size is that of
its conversation's last report, plus the growth since then times a slope. If 1,000 counted tokens
were reported as 1,250 and 2,000 as 2,350, the slope is 1.1, and 2,100 will be 2,460. That also
covers a server that adds a prompt of its own, which a plain ratio would not.
"""

from __future__ import annotations

import time
from collections import deque
from dataclasses import dataclass, field
from statistics import median
from typing import Any, NamedTuple

from .._support import log
from .._support.cache import Cache
from .._support.forks import ForkSafeLock

# Gemini has refused at a limit that was gone on the next try, so nothing is believed for ever.
_FORGOTTEN_AFTER_SECONDS = 3600
_REPORTS, _CONVERSATIONS = 32, 256
# The retention benchmark measures the next four on recorded runs.
_SLOPES = 0.5, 2.5
# With one report, a slope beyond these is more likely a fixed prompt.
_FIRST_SLOPES = 0.6, 1.3
# So much growth is needed before the reports outweigh the first guess.
_PRIOR_TOKENS = 300
# The budget in our own tokens is set this far below what a correction allows, and is only raised
# again when it falls further behind than that. So small corrections don't move the cut.
_MARGIN, _SLACK = 0.015, 0.06
# A report above this many times the count, and this much more, is no report of this request.
_ABSURD_TIMES, _ABSURD_TOKENS = 5, 20_000
# Less growth than this could be lost in the difference between two tokenizers.
_LEAST_GROWTH = 50
_SMALLEST_WINDOW = 500
# A request must be this many times the largest report, for a low report to suggest a cut.
_LEAST_EXCESS = 1.05


class Report(NamedTuple):
    counted: int
    real: int


class Correction(NamedTuple):
    """A line through one report."""

    counted: int = 0
    real: int = 0
    slope: float = 1.0

    @classmethod
    def through(cls, report: Report) -> Correction:
        """A plain ratio, for the count in an overflow, which is far from the size that will be
        sent."""
        return cls(*report, report.real / max(report.counted, 1))

    def to_real(self, counted: int) -> int:
        return max(round(self.real + self.slope * (counted - self.counted)), counted // 2)

    def to_counted(self, real: int) -> int:
        """Within bounds, so that one odd report can't leave a conversation with no room."""
        return max(min(int(self.counted + (real - self.real) / self.slope), 2 * real), real // 4)


class Window(NamedTuple):
    """What is known of how much a server takes."""

    tokens: int | None = None
    #: The output that it reserves for a request that names none.
    output_tokens: int | None = None
    #: The most counted tokens to send, where an error named no limit.
    ceiling: int | None = None
    #: Whether the server was asked for its window, as Ollama can be.
    was_asked: bool = False
    learned_at: float = 0.0

    def unless_stale(self) -> Window:
        return self if time.monotonic() - self.learned_at <= _FORGOTTEN_AFTER_SECONDS else Window()

    def updated(self, **facts: int | None) -> Window:
        known: dict[str, Any] = {name: value for name, value in facts.items() if value}
        return self.unless_stale()._replace(**known, learned_at=time.monotonic()) if known else self


@dataclass
class Conversation:
    #: The reports that were believed, and since then the last one that was too low.
    reports: deque[Report] = field(default_factory=lambda: deque(maxlen=_REPORTS))
    low_report: Report | None = None
    most_reported: int = 0
    #: The real budget that it was last fitted to, and that in our own tokens.
    budgets: tuple[int, int] | None = None
    #: Limits of its own, with the length and the hash of the history that was refused.
    refused: tuple[int, int, Window] | None = None

    def steady_budget(self, real: int, correction: Correction) -> int:
        allowed = correction.to_counted(real)
        was, held = self.budgets or (None, 0)
        if was != real or not allowed * (1 - _SLACK) <= held <= allowed:
            held = allowed if allowed == real else int(allowed * (1 - _MARGIN))
            self.budgets = real, held
        return held


class ModelKnowledge:
    """Of one model on one server, under one credential."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._window = Window()
        self._ratios: deque[float] = deque(maxlen=_REPORTS)
        self._last_low_report: Report | None = None
        self._lock = ForkSafeLock()
        self.conversations: Cache[Conversation] = Cache(_CONVERSATIONS)
        #: The most counted tokens that it has accepted.
        self.most_accepted = 0
        self._lately_accepted = Window()

    @property
    def window(self) -> Window:
        return self._window.unless_stale()

    def learn(self, **facts: int | None) -> None:
        self._window = self._window.updated(**facts)

    def accept(self, counted: int, real: int) -> None:
        self.most_accepted = max(self.most_accepted, counted)
        if not self.has_accepted_more_than(real):
            self._lately_accepted = Window().updated(tokens=real)

    def has_accepted_more_than(self, real: int) -> bool:
        return (self._lately_accepted.unless_stale().tokens or 0) > real

    def correction(self, conversation: Conversation) -> Correction:
        """The conversation's own correction, or else a modest ratio from others, which never sends
        more."""
        with self._lock:
            if reports := [*conversation.reports]:
                return Correction(*reports[-1], _slope_of(reports))
            return Correction(slope=_within(median(self._ratios or [1]), 1, _FIRST_SLOPES[1]))

    def add_report(self, conversation: Conversation, report: Report, *, may_be_cut: bool) -> None:
        counted, real = report
        if not 0 < real <= _ABSURD_TIMES * counted + _ABSURD_TOKENS:
            return
        with self._lock:
            last = conversation.reports[-1] if conversation.reports else report
            if real >= counted / 2 and (
                _keeps_pace(last, report) or _has_resumed(conversation, report)
            ):
                conversation.reports.append(report)
                conversation.low_report = None
                self._ratios.extend([real / counted] * (counted > _PRIOR_TOKENS))
            elif may_be_cut and (real < counted / 2 or counted - last.counted >= _LEAST_GROWTH):
                self._add_low_report(conversation, report)
            conversation.most_reported = max(conversation.most_reported, real)

    def _add_low_report(self, conversation: Conversation, report: Report) -> None:
        """One low report may just omit cached tokens. Two can prove that the server truncates."""
        earlier, peak = conversation.low_report, conversation.most_reported
        other = self._last_low_report
        conversation.low_report = self._last_low_report = report
        if earlier:
            growth = report.counted - earlier.counted
            # A report that leaves out the cached prefix is about as large as the growth.
            is_cut = 0 < 1.3 * growth < report.real <= peak < 2.2 * min(report.real, earlier.real)
            # Gemini's reports dip now and then, as it leaves out old thinking, and then grow again.
            believed = (
                Correction(*conversation.reports[-1]) if conversation.reports else Correction()
            )
            is_cut &= believed.to_real(report.counted) > _LEAST_EXCESS * peak
            is_cut &= not _keeps_pace(earlier, report)
        else:  # Requests of different sizes were reported alike.
            is_cut = bool(other and other.real == report.real and other.counted != report.counted)
            peak = max(peak, report.real)
        if is_cut and peak >= _SMALLEST_WINDOW and self.window.tokens != peak:
            self.learn(tokens=peak)
            conversation.low_report = None
            if len(conversation.reports) == 1:  # A lone earlier report may be of a cut request too.
                conversation.reports.clear()
            message = (
                "%s cuts requests silently at about %d tokens, so they are now trimmed to fit."
            )
            log.warn(message, self._name, peak)


def _keeps_pace(before: Report, now: Report) -> bool:
    growth = now.counted - before.counted
    return growth <= 0 or now.real - before.real >= 0.4 * growth


def _has_resumed(conversation: Conversation, now: Report) -> bool:
    """After a low report they grow again, so the provider only left something out once."""
    low = conversation.low_report
    return low is not None and now.real > conversation.most_reported and _keeps_pace(low, now)


def _slope_of(reports: list[Report]) -> float:
    """Least squares, drawn toward the latest ratio while the reports are close together."""
    mean_counted, mean_real = (sum(column) / len(reports) for column in zip(*reports, strict=True))
    spread = sum((counted - mean_counted) ** 2 for counted, _ in reports)
    together = sum((counted - mean_counted) * (real - mean_real) for counted, real in reports)
    ratio = _within(reports[-1].real / max(reports[-1].counted, 1), *_FIRST_SLOPES)
    return _within((together + ratio * _PRIOR_TOKENS**2) / (spread + _PRIOR_TOKENS**2), *_SLOPES)


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
