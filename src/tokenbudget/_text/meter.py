"""An engine with its limits, and the segments that it reads a text in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from .._engines.base import Engine, TokenEngine
from .._engines.tokens import Ruler, Tokens
from .._errors import BudgetError, TokenBudgetError, run_too_long
from .._support.spans import Span
from . import streams
from .streams import Segment

SEGMENT_CHARS = 1 << 17


class _RulerAfterLead:
    """Measures a segment that was encoded after one extra character, of `skipped` tokens."""

    def __init__(self, ruler: Ruler, skipped: int) -> None:
        self._ruler = ruler
        self._skipped = skipped
        self.size = ruler.size - skipped

    def cut(self, index: int) -> Span:
        end, start = self._ruler.cut(index + self._skipped)
        return max(end - 1, 0), max(start - 1, 0)


class Meter:
    def __init__(self, engine: Engine, max_run_chars: int, *, add_special_tokens: bool) -> None:
        self.engine = engine
        self.max_run_chars = max_run_chars
        self.segment_chars = min(SEGMENT_CHARS, max_run_chars)
        self.prefix_ids = engine.prefix_ids if add_special_tokens else ()
        self.suffix_ids = engine.suffix_ids if add_special_tokens else ()
        #: Special tokens that are added to every text. Counts in `_text` leave them out.
        self.overhead = len(self.prefix_ids) + len(self.suffix_ids)

    def room(self, max_tokens: int) -> int:
        """The budget less the added special tokens."""
        if max_tokens < self.overhead:
            raise BudgetError(self.overhead, max_tokens, "an empty text with its special tokens")
        return max_tokens - self.overhead

    def surely_over(self, chars: int, tokens: int) -> bool:
        """Whether that many characters exceed that many tokens, whatever they are."""
        longest = self.engine.max_token_chars
        return longest is not None and chars > tokens * longest

    def segment(self, text: str, start: int, end: int) -> Segment:
        return Segment(self.engine.seams.lead(text, start), text[start:end])

    def count(self, segment: Segment) -> int:
        lead, text = segment
        return self.engine.count(lead + text) - (self.engine.count(lead) if lead else 0)

    def count_without_gil(self, segment: Segment) -> int:
        lead, text = segment
        return self.engine.count_without_gil(lead + text) - (self.engine.count(lead) if lead else 0)

    def measure(self, segment: Segment) -> Ruler:
        lead, text = segment
        ruler = self.engine.measure(lead + text)
        return _RulerAfterLead(ruler, self.engine.count(lead)) if lead else ruler

    def require_ids(self) -> TokenEngine:
        if not isinstance(self.engine, TokenEngine):
            raise TokenBudgetError(
                "This tokenizer gives counts only: its maker publishes no vocabulary, so there "
                "are no ids or pieces. Counting, truncating, chunking and fitting all work."
            )
        return self.engine

    def encode(self, segment: Segment) -> Sequence[int]:
        lead, text = segment
        ids = self.require_ids().encode(lead + text)
        return ids[self.engine.count(lead) :] if lead else ids

    def tokenize(self, segment: Segment) -> Tokens:
        lead, text = segment
        tokens = self.require_ids().tokenize(lead + text)
        if not lead:
            return tokens
        skip = self.engine.count(lead)

        def locate() -> list[Span]:
            return [(max(start - 1, 0), max(end - 1, 0)) for start, end in tokens.spans[skip:]]

        return Tokens(tokens.ids[skip:], locate)

    def next_seam(self, text: str, start: int, chars: int) -> int:
        """A seam about `chars` after `start`. A long run is entered only if it comes first."""
        seams, chars = self.engine.seams, min(chars, self.segment_chars)
        if len(text) - start <= chars:
            return len(text)
        target, limit = start + chars, start + self.max_run_chars
        if forced := seams.forced_chars:
            division = min(start + max(chars // forced, 1) * forced, len(text))
            return (
                seams.last(text, start + 1, target)
                or seams.first(text, target, division)
                or division
            )
        seam = seams.last(text, start + 1, target) or seams.first(text, target, limit)
        if seam is None and len(text) > limit:
            raise run_too_long(self.max_run_chars)
        return seam or len(text)

    def previous_seam(self, text: str, end: int, chars: int) -> int:
        """The mirror image of `next_seam`."""
        seams, chars = self.engine.seams, min(chars, self.segment_chars)
        if end <= chars:
            return 0
        target, limit = end - chars, end - self.max_run_chars
        if forced := seams.forced_chars:
            # A long run is divided from its start, so a seam found from its end is approximate.
            return (
                seams.first(text, target, end - 1)
                or seams.last(text, target - forced, target)
                or target
            )
        seam = seams.first(text, target, end - 1) or seams.last(text, limit, target)
        if seam is None and limit > 0:
            raise run_too_long(self.max_run_chars)
        return seam or 0

    def spans(self, text: str, chars: int = SEGMENT_CHARS) -> Iterator[Span]:
        start = 0
        while start < len(text):
            end = self.next_seam(text, start, chars)
            yield start, end
            start = end

    def segments(self, text: str, chars: int = SEGMENT_CHARS) -> Iterator[Segment]:
        return (self.segment(text, start, end) for start, end in self.spans(text, chars))

    def stream_segments(
        self, pieces: Iterable[str], chars: int = SEGMENT_CHARS
    ) -> Iterator[Segment]:
        chars = min(chars, self.segment_chars)
        return streams.segments(self.engine.seams, pieces, chars, self.max_run_chars)
