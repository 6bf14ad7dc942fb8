"""Fits ranked ranges into a budget, for every format.

It takes ranges, each with its context, while an estimate says that they fit: their own tokens, plus
a mark for each gap that they open, less one for each that they close. The result is then counted
whole, and the last ranges are given back until it fits.

The ranges come from several claims. The next turn goes to the claim that has used least of its
share. So with shares of 0.6 and 0.4 and a budget of 500, the claims get 300 and 200 tokens, or, if
the first has only 50 tokens of ranges, 50 and 450.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from ..._errors import InputTooLargeError
from ..._outline.cut_points import outside_numbers
from ..._support.search import largest_fitting
from ..._support.spans import Span, SpanSet
from ..._text import counting, truncating
from ..._text.meter import Meter
from ..._text.truncating import Ends, Keep
from .ranking import MARK, Ranking

# More characters than this are never worth a token, so no more of a long range is read.
_CHARS_PER_TOKEN = 32
# A range this small is never cut to leave room for others.
_ALWAYS_WHOLE_TOKENS = 64
_MOST_MISSES = 300
# A longer gap is taken to cost more than its mark, without being counted.
_CHEAP_GAP_CHARS = 200
_BLANK_LINES = re.compile(r"\s*\n")
_LEAST_USED = 0.9
# From this budget on, it is filled with part of a range if whole ones leave too much.
_FILLED_FROM = 200


class Packing(NamedTuple):
    spans: tuple[Span, ...]
    text: str
    tokens: int


class Claim(NamedTuple):
    """Ranges, the most needed first, and the share of the budget that they are sure of."""

    spans: Iterable[Span]
    share: float


@dataclass(eq=False)
class _Claimant:
    spans: Iterator[Span]
    share: float
    used: int = 0
    misses: int = 0


class Packer:
    """Fills one budget with ranges of a text, serving each claim up to its share."""

    def __init__(self, meter: Meter, ranking: Ranking, max_tokens: int) -> None:
        self._meter = meter
        self._ranking = ranking
        self.max_tokens = max_tokens
        self._sizes = ranking.span_tokens
        self._mark_tokens = meter.engine.count(ranking.usual_mark())
        self._cap = max(int(max_tokens * ranking.most_share), _ALWAYS_WHOLE_TOKENS)
        # A small budget is soon as full as it can be, and each miss may cost a cut.
        self._most_misses = min(_MOST_MISSES, 4 * max_tokens + 1)
        self._kept = SpanSet()
        #: What was taken, a range and its context at a time.
        self._steps: list[list[Span]] = []
        self._used = self._mark_tokens
        #: The budget, less what the estimate has been found to miss.
        self._room = max_tokens
        self._counted_steps = 0
        #: Ranges that were cut or skipped. They are tried again with any room that is left.
        self._waiting: list[Span] = []

    def share(self, spans: Iterable[Span]) -> float:
        total = 0
        for span in spans:
            total += min(self._size(span), self._cap) + self._mark_tokens
            if total > self.max_tokens:
                break
        return total / max(self.max_tokens, 1)

    def pack(self, claims: Iterable[Claim]) -> Packing:
        """The claim that is furthest below its share takes the next range. Ties go to the earlier
        claim."""
        waiting = [_Claimant(iter(spans), share) for spans, share in claims if share > 0]
        while waiting:
            claimant = min(waiting, key=lambda each: each.used / each.share)
            if not self._serve(claimant):
                waiting.remove(claimant)
        self._fill()
        return self.trimmed(self.max_tokens)

    def _serve(self, claimant: _Claimant) -> bool:
        """Tries its next range. Says whether it should have another turn."""
        if (span := next(claimant.spans, None)) is None:
            return False
        own_tokens = max(claimant.share * self.max_tokens, _ALWAYS_WHOLE_TOKENS)
        if (cost := self._take(span, int(min(self._cap, own_tokens)))) is not None:
            claimant.used += cost
            return True
        claimant.misses += 1
        is_full = self._used >= self.max_tokens * self._ranking.full_share
        return not is_full and claimant.misses <= self._most_misses

    def _fill(self) -> None:
        for span in islice(self._waiting, min(self._most_misses, self.max_tokens // 4 + 1)):
            self._give_back_excess()
            is_enough = (
                self._used >= self.max_tokens * _LEAST_USED or self.max_tokens < _FILLED_FROM
            )
            if self._steps and is_enough:
                return
            for gap in [*self._kept.missing(span)]:
                if self._take(gap, self.max_tokens) is None:
                    context = self._cost(self._context(gap))
                    self._take(gap, self._room - self._used - context - 3 * self._mark_tokens)
        if not self._steps and self._waiting and not self._ranking.context(self._waiting[0][0]):
            self._steps.append(
                self._cut(self._waiting[0], self.max_tokens - self._mark_tokens, head_only=True)
            )

    def _give_back_excess(self) -> None:
        self._recount()
        while self._used > self.max_tokens and self._steps:
            self._room -= self._used - self.max_tokens
            # The range is listed twice, to be tried again whole and then in part.
            self._waiting += self._steps.pop()[-1:] * 2
            self._kept, self._counted_steps = SpanSet(self._parts(len(self._steps))), -1
            self._recount()

    def _take(self, span: Span, cap: int) -> int | None:
        """What it cost, whole or cut to `cap`, or `None` if it didn't fit."""
        if not any(self._kept.missing(span)):
            return 0
        if self._size(span) <= cap:
            parts = [span]
        else:  # A cut keeps at least half of its cap, and is not worth making if that can't fit.
            may_fit = cap // 2 <= self.max_tokens - self._used + self._mark_tokens
            parts = self._cut(span, cap) if may_fit else []
        step = [*self._context(span), *parts]
        step[:0] = self._cheap_gaps(step)
        cost = self._cost(step)
        if self._used + cost > self._room:
            self._recount()
        is_taken = bool(parts) and self._used + cost <= self._room
        if is_taken:
            self._steps.append(step)
            self._used += cost
            for part in step:
                self._kept.add(part)
        if not is_taken or parts != [span]:
            self._waiting.append(span)
        return cost if is_taken else None

    def _context(self, span: Span) -> list[Span]:
        context = self._ranking.context(span[0])
        needed = (each for each in context if each != span and not self._kept.has(each[0]))
        return [
            part
            for each in needed
            for part in ([each] if self._size(each) <= self._cap else self._cut(each, self._cap))
        ]

    def _cheap_gaps(self, step: list[Span]) -> list[Span]:
        """The gaps that a step would leave beside it whose text costs no more than their marks."""
        ranking, own, end = self._ranking, SpanSet(step), len(self._ranking.text)
        cheap = []
        for position in (side for start, stop in own.spans for side in (start - 1, stop)):
            if 0 <= position < end and not self._kept.has(position):
                old, new = self._kept.gap_at(position, end), own.gap_at(position, end)
                gap = max(old[0], new[0]), min(old[1], new[1])
                is_short = gap[1] - gap[0] <= _CHEAP_GAP_CHARS
                if is_short and self._size(gap) <= self._count(ranking.mark(*gap)):
                    cheap.append(gap)
        return cheap

    def _cost(self, step: list[Span]) -> int:
        total, end_of_text = 0, len(self._ranking.text)
        for span in SpanSet(step).spans:
            for start, end in self._kept.missing(span):
                joins = (start == 0 or self._kept.has(start - 1)) + (
                    end == end_of_text or self._kept.has(end)
                )
                total += self._size((start, end)) + self._mark_tokens * (1 - joins)
        return total

    def _size(self, span: Span) -> int:
        if span not in self._sizes:
            shown = self._ranking.shown(*span)
            if len(shown) > _CHARS_PER_TOKEN * (self.max_tokens + _ALWAYS_WHOLE_TOKENS):
                return len(shown)
            self._sizes[span] = self._count(shown)
        return self._sizes[span]

    def _count(self, text: str) -> int:
        try:
            return counting.count(self._meter, text)
        except InputTooLargeError:
            return len(text) * 4

    def _cut(self, span: Span, tokens: int, *, head_only: bool = False) -> list[Span]:
        """A range's two ends, of which the head gets more."""
        text, (start, end) = self._ranking.text, span
        # Blank lines that the format doesn't show must not take the head's tokens.
        if (blank := _BLANK_LINES.match(text, *span)) and not self._ranking.shown(*blank.span()):
            start = blank.end()
        tail_tokens = 0 if head_only else tokens // 3
        reach = min(_CHARS_PER_TOKEN * tokens, self._meter.max_run_chars, end - start)
        if tokens <= 0:
            return []
        head = self._end_of(text[start : start + reach], tokens - tail_tokens, "head").head
        last = self._end_of(text[end - reach : end], tail_tokens, "tail")
        tail = last.head + last.tail
        ends = (span[0], start + len(head)), (end - len(tail), end)
        return [(first, last) for first, last in ends if last > first]

    def _end_of(self, text: str, tokens: int, keep: Keep) -> Ends:
        return truncating.ends(self._meter, text, tokens, keep, "", "line", outside_numbers)

    def _recount(self) -> None:
        if self._counted_steps < len(self._steps):
            self._counted_steps = len(self._steps)
            self._used = self._count(self._ranking.write(self._kept.spans))

    def trimmed(self, max_tokens: int) -> Packing:
        """What was packed, less its last steps. `max_tokens` may be below the packer's own."""

        def packing(steps: int) -> Packing:
            spans = SpanSet(self._parts(steps)).spans
            text = self._ranking.write(spans)
            return Packing(spans, text, self._count(text))

        every = len(self._steps)
        per_step = self._used / (every + 1) + 1
        guess = every - int(max(self._used - max_tokens, 0) / per_step)
        found = largest_fitting(
            packing, lambda each: each.tokens, max_tokens, 0, every, guess, per_step
        )
        mark = MARK if not found and self._count(MARK) <= max_tokens else ""
        return found or Packing((), mark, self._count(mark))

    def _parts(self, steps: int) -> Iterator[Span]:
        return (part for step in self._steps[:steps] for part in step)
