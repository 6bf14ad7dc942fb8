"""One text at any number of tokens. Fields, `condense` and chat messages all shorten here."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, cast

from .._errors import InputTooLargeError
from .._outline.boundaries import Boundary
from .._outline.cut_points import CutPoints, outside_numbers
from .._public import public
from .._support.lazy import cached_property
from .._support.search import largest_fitting
from .._support.spans import Span
from .._text import counting, truncating
from .._text.meter import Meter
from .._text.truncating import Keep
from .json import json_values
from .json.converting import as_parsed
from .json.matches import matching_paths
from .json.outline import ELLIPSIS, JsonOutline
from .json.parts import Part
from .json.shortening import JsonSearch
from .options import MAX_CONDENSED_CHARS, Focus

if TYPE_CHECKING:
    from .._support.paths import Paths
    from .condense.packer import Packing
    from .condense.ranked import RankedText
    from .condense.ranking import Ranking

# With fewer tokens, marks would take most of a condensed text that keeps both its ends.
_LEAST_TOKENS_WITH_ENDS = 40
_WRAPPER_KEYS = 16
#: Stands on a line of its own between the two ends of a text.
GAP = f"\n{ELLIPSIS}\n"
# With fewer line breaks than this, a text has no structure worth keeping.
_LEAST_LINE_BREAKS, _SEARCHED_CHARS = 3, 200_000


class Style(NamedTuple):
    """How a text is shortened. `keep`, `marker` and `boundary` are as in `truncate`."""

    keep: Keep = "head"
    marker: str = ""
    boundary: Boundary = "token"
    cut_points: CutPoints = outside_numbers
    #: With a focus the text is condensed. The four above are then for a text that is not,
    #: except that with `keep="both"` a document keeps its last sentences too.
    focus: Focus | None = None
    #: Whether prose is cut by its ends all the same, unless there is a query or a score.
    cuts_prose: bool = False
    #: Whether a condensed text keeps its first and last lines, and JSON the ends of its strings.
    keeps_ends: bool = False


class Shortened(NamedTuple):
    text: str
    #: The count of `text`, without added special tokens.
    tokens: int
    is_cut: bool
    #: The ranges of the original that it keeps. Shortened JSON has none.
    spans: tuple[Span, ...]
    #: What it was condensed as, or `None` if it kept its ends.
    format: str | None


class Shortener:
    """Reads and ranks its text at most once, so that further budgets cost little."""

    def __init__(self, meter: Meter, text: str, style: Style) -> None:
        self.meter = meter
        self.text = text
        self.style = style
        #: The text's count if `_is_counted`, and else a lower bound.
        self._least_tokens = 0
        self._is_counted = False

    def at(self, max_tokens: int) -> Shortened:
        """As much as fits, with added special tokens left out of the budget."""
        if self.style.focus is None or self.format is None:
            return self._ends(max_tokens)
        if (tokens := self.whole_tokens(max_tokens)) <= max_tokens:
            everything = ((0, len(self.text)),) if self.text else ()
            format = "text" if self.format == "subtitles" else self.format
            return Shortened(self.text, tokens, False, everything, format)
        if self.format == "json" and (kept := self._as_json(max_tokens)):
            return kept
        if self.style.keeps_ends and max_tokens < _LEAST_TOKENS_WITH_ENDS:
            return self._ends(max_tokens)
        spans, text, tokens = self._packed(max_tokens)
        has_ends = bool(spans) and (spans[0][0], spans[-1][1]) == (0, len(self.text))
        if self.style.keeps_ends and not has_ends:
            return self._ends(max_tokens)
        format = "text" if self.format in ("json", "subtitles") else self.format
        return Shortened(text, tokens, True, spans, format)

    def without_marks(self, kept: Shortened) -> str:
        if not kept.is_cut or kept.format == "json":
            return kept.text
        if kept.format is None:
            return "".join(self.text[start:end] for start, end in kept.spans)
        return "".join(self._ranked.ranking.shown(*span) for span in kept.spans)

    @cached_property
    def format(self) -> str | None:
        """What it is condensed as, or `None` if it is cut by its ends."""
        if (focus := self.style.focus) is None or self._is_too_long:
            return None
        cuts_prose = self.style.cuts_prose and not focus.asks
        if self._json:
            return "json"
        line_breaks = self._with_line_feeds.count("\n", 0, _SEARCHED_CHARS)
        if cuts_prose and line_breaks < _LEAST_LINE_BREAKS:
            return None
        format = self._detect() if focus.format == "auto" else focus.format
        format = (
            "text" if format == "json" else format
        )  # A text that was given as JSON and didn't parse is condensed as prose.
        return None if cuts_prose and format == "text" else format

    @property
    def _focus(self) -> Focus:
        return self.style.focus or Focus()

    @cached_property
    def _with_line_feeds(self) -> str:
        """The text with LF, if its lines end in CR alone. Every character keeps its place."""
        opening = self.text[:_SEARCHED_CHARS]
        has_only_cr = "\r" in opening and self.text.find("\n", 0, -1) < 0
        return self.text.replace("\r", "\n") if has_only_cr else self.text

    def _detect(self) -> str:
        from .condense.detecting import detect

        return detect(self._with_line_feeds)

    @property
    def _is_too_long(self) -> bool:
        return self.style.focus is not None and len(self.text) > MAX_CONDENSED_CHARS

    def whole_tokens(self, ceiling: int) -> int:
        """Its count, or any number over `ceiling`."""
        if ceiling >= self._least_tokens and not self._is_counted:
            try:
                self._least_tokens = counting.count(self.meter, self.text, ceiling)
            except InputTooLargeError:
                return ceiling + 1
            self._is_counted = self._least_tokens <= ceiling
        return self._least_tokens

    def _ends(self, max_tokens: int) -> Shortened:
        style = Style("both", GAP, "line") if self._is_too_long else self.style
        head, marker, tail, tokens = truncating.ends(
            self.meter,
            self.text,
            max_tokens,
            style.keep,
            style.marker,
            style.boundary,
            style.cut_points,
        )
        size = len(self.text)
        spans = (((0, len(head)),) if head else ()) + (((size - len(tail), size),) if tail else ())
        return Shortened(head + marker + tail, tokens, len(head) < size, spans, None)

    @cached_property
    def _json(self) -> list[object]:
        """The parsed value in a list of one, if the text is JSON and may be shortened as such."""
        format = self._focus.format
        opens_as_json = self.text[:200].lstrip("\ufeff \t\r\n").startswith(("{", "["))
        if format == "json" or (format == "auto" and opens_as_json):
            try:
                text = self.text.removeprefix("\ufeff")
                return [json_values.parse(text, "text", allow_nan=self.style.keeps_ends)]
            except ValueError:
                pass
        return []

    @cached_property
    def _json_matches(self) -> Paths:
        return matching_paths(Part(self._json[0], as_parsed), self._focus)

    def _outline(self) -> JsonOutline:
        root = Part(self._json[0], as_parsed, prefers=self._json_matches)
        return JsonOutline(root, both_ends=self.style.keeps_ends)

    @cached_property
    def _json_search(self) -> JsonSearch:
        return JsonSearch(self.meter, self._outline())

    def _as_json(self, max_tokens: int) -> Shortened | None:
        if self.style.keeps_ends:  # A result that was JSON stays JSON, whatever that takes.
            text, tokens = self._with_output_condensed(max_tokens) or self._json_search.at(
                max_tokens
            )
            return Shortened(text, tokens, True, (), "json")
        if self._focus.asks and (found := self._with_output_condensed(max_tokens)):
            return Shortened(*found, True, (), "json")
        try:
            text, tokens = JsonSearch(self.meter, self._outline(), once=True).at(max_tokens)
        except InputTooLargeError:
            return None  # It holds a number or a key that is too long to count.
        return Shortened(text, tokens, True, (), "json") if tokens <= max_tokens else None

    @cached_property
    def _wrapped(self) -> tuple[str, Shortener] | None:
        """For JSON that only wraps one text, as `{"output": log}` does: its key, and that text."""
        value, most_chars = self._json[0], len(self.text) * 2 // 3
        members = value.items() if isinstance(value, dict) and len(value) <= _WRAPPER_KEYS else ()
        for key, member in members:
            if isinstance(member, str) and len(member) > most_chars:
                inner = self._like_this(member)
                return (key, inner) if inner.format not in (None, "json") else None
        return None

    def _like_this(self, text: str) -> Shortener:
        return Shortener(self.meter, text, self._inner_style)

    @property
    def _inner_style(self) -> Style:
        return self.style._replace(focus=self._focus._replace(format="auto"))

    def _with_output_condensed(self, max_tokens: int) -> tuple[str, int] | None:
        if self._wrapped is None or max_tokens < _LEAST_TOKENS_WITH_ENDS:
            return None
        (key, output), value = self._wrapped, cast("dict[str, object]", self._json[0])

        def draft(share: int) -> tuple[str, int]:
            outline = JsonOutline(Part(value | {key: output.at(share).text}, as_parsed))
            text = outline.text(sys.maxsize, marks=False)
            return text, counting.count(self.meter, text)

        guess = max_tokens * 5 // 6  # About a sixth of the budget goes on JSON's escapes.
        return largest_fitting(draft, lambda each: each[1], max_tokens, 1, max_tokens, guess)

    def _ranking(self) -> Ranking:
        from .condense.ranked import RANKINGS

        return RANKINGS.get(self.format or "", RANKINGS["text"])(self._with_line_feeds)

    @cached_property
    def _ranked(self) -> RankedText:
        from .condense.ranked import RankedText

        ranked = RankedText(
            self.meter, self._ranking(), self._focus, keeps_ends=self.style.keeps_ends
        )
        ranked.keeps_ending = self.style.keep == "both" and self.format in ("text", "markdown")
        return ranked

    def _packed(self, max_tokens: int) -> Packing:
        return self._ranked.packed(max_tokens)


@public()
@dataclass(frozen=True)
class Condensed:
    """What `condense` returns.

    >>> tok.condense("It rained.", 9).spans
    ((0, 10),)

    Attributes:
        text, tokens: The result, which is also its `str()`, and its count.
        format: What the input was read as.
        spans: The ranges of the input that were kept, in order. Cut JSON has none.
    """

    text: str
    tokens: int
    format: str
    spans: tuple[tuple[int, int], ...]

    def __str__(self) -> str:
        return self.text


def condense(meter: Meter, text: str, max_tokens: int, focus: Focus) -> Condensed:
    if len(text) > MAX_CONDENSED_CHARS:
        raise InputTooLargeError(
            f"A text of {len(text):,} characters is over the limit of "
            f"{MAX_CONDENSED_CHARS:,} for condensing. Use truncate, or divide it."
        )
    kept = Shortener(meter, text, Style(focus=focus)).at(meter.room(max_tokens))
    return Condensed(kept.text, kept.tokens + meter.overhead, kept.format or "text", kept.spans)
