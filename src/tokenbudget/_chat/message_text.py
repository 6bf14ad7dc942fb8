"""Chooses how each text of a message is shortened."""

from __future__ import annotations

from .._outline import graphemes
from .._shorten.json import json_values
from .._shorten.json.outline import ELLIPSIS
from .._shorten.json.shortening import quoted_ends
from .._shorten.options import Focus
from .._shorten.shortener import GAP, Shortener, Style
from .._support.lazy import cached_property
from .counting.sizer import Sizer
from .message import Text

# Parsing more JSON than this, and than this much per token of budget, takes over a tenth of a
# second at every step of an agent's run.
_HUGE_JSON_CHARS, _HUGE_JSON_CHARS_PER_TOKEN = 4_000_000, 64
# What is read from each end of a huge run with no spaces, per token to keep.
_RUN_CHARS_PER_TOKEN = 16
_NOTE_FRAME_TOKENS = 5


class MessageText:
    """A result or a user's paste `is_condensed`. Other text keeps its ends."""

    def __init__(
        self, sizer: Sizer, part: Text, *, is_condensed: bool = False, ref: str = ""
    ) -> None:
        self._sizer = sizer
        self.part = part
        self._is_condensed = is_condensed
        self._query = ""
        self.ref = ref

    def tokens(self, ceiling: int) -> int:
        return self._sizer.count_up_to(self.part.text, ceiling)

    @cached_property
    def _may_be_json(self) -> bool:
        opens_as_json = self.part.text[:64].lstrip().startswith(("{", "[", '"'))
        return bool(self.part.load or (self._is_condensed and opens_as_json))

    @property
    def is_huge_json(self) -> bool:
        text, budget = self.part.text, self._sizer.ceiling or 0
        is_huge = len(text) > max(_HUGE_JSON_CHARS, _HUGE_JSON_CHARS_PER_TOKEN * budget)
        return is_huge and self._may_be_json and text[-64:].rstrip().endswith(("}", "]", '"'))

    @cached_property
    def is_huge_run(self) -> bool:
        return self._sizer.is_huge_run(self.part.text)

    @cached_property
    def _shortener(self) -> Shortener:
        from .._shorten.caching import CachingShortener

        sizer, text = self._sizer, self.part.text
        is_data = self.part.load or (self._may_be_json and text.startswith('"'))
        focus = Focus("json" if is_data else "auto", self._query or None)
        style = Style("both", GAP, focus=focus, cuts_prose=True, keeps_ends=True)
        return CachingShortener(sizer.meter, text, style, sizer.caches.rankings, sizer.count_up_to)

    def at(self, max_tokens: int, query: str = "", *, parses_huge_json: bool = False) -> object:
        """The value for its place, or `None` if it fits. Never blank, which Anthropic refuses."""
        sizer, part, self._query = self._sizer, self.part, query
        max_tokens = max(max_tokens, *map(sizer.unbounded.count, (ELLIPSIS, "{}", "[]", '""')))
        if self.tokens(max_tokens) <= max_tokens:
            return None
        note = f"[Shortened; recall ref {self.ref}]"
        note_tokens = sizer.count(note) + _NOTE_FRAME_TOKENS if self.ref else 0
        if has_note := 0 < 2 * note_tokens <= max_tokens:
            max_tokens -= note_tokens
        has_room_for_gap = self._is_condensed and max_tokens > 8 * sizer.count(GAP)
        if self.is_huge_json and not parses_huge_json:
            text = quoted_ends(sizer.meter, part.text, max_tokens)
        elif (has_room_for_gap and not self.is_huge_run) or self._is_json:
            text = self._shortener.at(max_tokens).text
        else:
            text = self._ends(max_tokens, GAP if has_room_for_gap else ELLIPSIS)
        if has_note:
            is_json = (self.is_huge_json and not parses_huge_json) or self._is_json
            text = _json_with_note(text, note) if is_json else f"{text}\n{note}"
        return part.load(text) if part.load else text

    @property
    def _is_json(self) -> bool:
        return self._may_be_json and self._shortener.format == "json"

    def _ends(self, max_tokens: int, marker: str) -> str:
        text, reach = self.part.text, _RUN_CHARS_PER_TOKEN * max_tokens
        if self.is_huge_run and len(text) > 2 * reach:
            head, tail = (
                graphemes.around(text, reach)[0],
                graphemes.around(text, len(text) - reach)[1],
            )
            text = text[:head] + text[tail:]
        kept = Shortener(self._sizer.meter, text, Style("both", marker)).at(max_tokens)
        if kept.is_cut:
            return kept.text
        ends = text[:max_tokens] + marker + text[-max_tokens:]  # It took the run as one token.
        return Shortener(self._sizer.meter, ends, Style("both", marker)).at(max_tokens).text

    def as_note(self, note: str) -> object:
        return self.part.load(json_values.scalar(note)) if self.part.load else note


def _json_with_note(text: str, note: str) -> str:
    """As a last member or item, or at the end of a string, so that it stays valid."""
    quoted, inside, closer = json_values.scalar(note), text[:-1], text[-1]
    if closer == '"':
        return f"{inside} {quoted[1:]}"
    member = f'"{ELLIPSIS}ref":{quoted}' if closer == "}" else quoted
    return inside + "," * (len(inside) > 1) + member + closer
