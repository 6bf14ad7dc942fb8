"""Cutters for what has no cutters inside: texts, values that stay whole, and plain JSON."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from .._outline.boundaries import Boundary
from .._shorten.base import Shortener
from .._shorten.ends import EndsShortener
from .._shorten.json import json_values
from .._shorten.json.outline import ELLIPSIS, Outline
from .._shorten.json.parts import Part
from .._shorten.json.shortening import JsonShortener
from .._shorten.options import Focus
from .._support import records
from .._support.lazy import cached_property
from .._support.records import RECORD_KEYS
from .._support.search import smallest_enough
from .._text import counting
from .nodes import Cut, Cutter, Job, Place
from .rules import Rule, condenses

#: A value with fewer characters than this is written whole to be measured.
LIGHT_CHARS = 16_000


def _stand_in(is_rendered: bool, value: Any) -> Any:
    """What is counted for a value that isn't JSON."""
    if (members := records.members(value)) is not None:
        return dict(members)
    if records.is_passed_as_text(value):
        return str(value)
    if is_rendered:
        return None  # Only the template knows what it shows of this.
    if records.is_array(value):
        return value.tolist()
    raise TypeError("no JSON")


_ENCODERS = {
    is_rendered: json_values.encoder_with(partial(_stand_in, is_rendered), allow_nan=is_rendered)
    for is_rendered in (False, True)
}


def text_of(job: Job, place: Place, value: Any) -> str:
    """The text that a value is counted as: its own, or its compact JSON."""
    is_cell = place.parent is not None and (
        place.depth == 1 or records.is_array(place.parent.value)
    )
    if value is None or (is_cell and records.is_missing(value)):
        return ""
    if type(value) is str or records.is_passed_as_text(value):
        return str(value)
    try:
        return json_values.compact(value, "", _ENCODERS[job.is_rendered])
    except (TypeError, ValueError) as error:
        if isinstance(error, json_values.KeyTypeError):
            if job.is_rendered:
                return repr(value)
            with suppress(TypeError, ValueError, RecursionError):
                return json_values.compact(_with_text_keys(value), "", _ENCODERS[False])
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(place.name + str(error)) from None


def _with_text_keys(value: Any) -> Any:
    """Dates and the like count as their text, as keys too."""
    if (members := records.members(value)) is None or isinstance(value, tuple):
        return [*map(_with_text_keys, value)] if isinstance(value, (list, tuple)) else value
    return {
        str(key) if records.is_passed_as_text(key) else key: _with_text_keys(member)
        for key, member in members.items()
    }


class TextCutter(Cutter):
    """`is_member` says that the text is inside a record, where a cut always shows.

    `needs_text` says that it is in a list's item, which goes rather than keep a mark alone.
    `is_bare` says that there is no room for a mark beside the text that its floor keeps.
    """

    __slots__ = ("_floor", "_is_bare", "_is_member", "_needs_text")

    def __init__(
        self,
        job: Job,
        place: Place,
        rule: Rule,
        is_member: bool = False,
        needs_text: bool = False,
        is_bare: bool = False,
    ) -> None:
        super().__init__(job, place, rule)
        self._is_member = is_member
        self._needs_text = needs_text
        self._is_bare = is_bare
        self._floor: Cut | None = None

    @property
    def is_coarse(self) -> bool:  # type: ignore[override]
        return self.rule.boundary != "token" or condenses(self.rule)

    @property
    def _marker(self) -> str:
        return self.rule.marker or ELLIPSIS * self._is_member

    def _measure(self, ceiling: int) -> Cut | None:
        text = self.place.value
        tokens = counting.count(self.job.meter, text, ceiling)
        return Cut(text, (text,), tokens, tokens or 1) if tokens <= ceiling else None

    def _shorten(self, weight: int) -> Cut:
        rule = self.rule
        if not (rule.min_tokens or self._is_member or self._needs_text):
            return self._truncated(weight, rule.marker, rule.boundary)
        floor = self._floor = self._floor or self._find_floor()
        if not floor.truncated or weight <= floor.weight:
            return floor
        # A boundary, and then the marker, give way to the floor.
        boundaries: tuple[Boundary, ...] = (rule.boundary, "token")
        for boundary in dict.fromkeys(boundaries):
            cut = self._truncated(weight, self._marker, boundary)
            if cut.own_tokens >= max(rule.min_tokens, 1):
                return cut
        return floor

    def _find_floor(self) -> Cut:
        rule = self.rule
        if wanted := max(rule.min_tokens, self._needs_text):
            floor = self._at_least(wanted, "" if self._is_bare else self._marker)
            if rule.max_tokens is not None and floor.tokens > rule.max_tokens:
                floor = self._at_least(wanted, "")
        elif rule.max_tokens == 0:
            floor = self._truncated(0, "", "token")
        else:
            tokens = self.job.meter.engine.count(ELLIPSIS)
            floor = Cut(ELLIPSIS, (ELLIPSIS,), tokens, tokens or 1, True, tokens)
        whole = self.whole(floor.tokens)
        return whole if whole and whole.tokens <= floor.tokens else floor

    def _at_least(self, tokens: int, marker: str) -> Cut:
        """The smallest cut with that many tokens of the text itself, or all of it."""

        def is_enough(weight: int) -> bool:
            cut = self._truncated(weight, marker, "token")
            return cut.own_tokens >= tokens or not cut.truncated

        least = tokens + counting.count(self.job.meter, marker)
        return self._truncated(smallest_enough(is_enough, least), marker, "token")

    def _truncated(self, weight: int, marker: str, boundary: Boundary) -> Cut:
        meter, text = self.job.meter, self.place.value
        if not weight:
            return Cut("", ("",), 0, 0, bool(text))
        kept = self._shortener(marker, boundary).at(weight)
        if not kept.is_cut:
            return Cut(text, (text,), kept.tokens, kept.tokens or 1)
        own, marks = kept.unmarked(), 0
        if len(own) < len(kept.text) and (self.rule.min_tokens or condenses(self.rule)):
            marks = kept.tokens - counting.count(meter, own)
        elif len(own) < len(kept.text):
            marks = min(meter.engine.count(marker), kept.tokens - 1) if own.strip() else kept.tokens
        return Cut(kept.text, (kept.text,), kept.tokens, kept.tokens or 1, True, marks)

    def _shortener(self, marker: str, boundary: Boundary) -> Shortener:
        meter, text, rule = self.job.meter, self.place.value, self.rule
        if not condenses(rule):
            return EndsShortener(meter, text, rule.keep, marker, boundary)
        from .._shorten.condense.condenser import Condenser

        focus = Focus(rule.format or "auto", rule.query, rule.score)
        return self.job.once(self.place, lambda: Condenser(meter, text, focus))


class AddressCutter(TextCutter):
    """A URL or an e-mail address, which is whole or empty."""

    __slots__ = ()
    is_coarse = True

    def _shorten(self, weight: int) -> Cut:
        return Cut("", ("",), 0, 0, True)


class WholeCutter(Cutter):
    """A value that is never cut. With a `known` cut, it is not even read."""

    __slots__ = ()

    def __init__(self, job: Job, place: Place, rule: Rule, known: Cut | None = None) -> None:
        super().__init__(job, place, rule)
        self._whole = known

    def _measure(self, ceiling: int) -> Cut:
        value = self.place.value
        text = text_of(self.job, self.place, value)
        tokens = counting.count(self.job.meter, text)
        return Cut(value, (text,), tokens, tokens or 1)

    def _shorten(self, weight: int) -> Cut:
        return self.whole(weight) or self._measure(weight)


def _as_it_is(job: Job, value: Any, in_record: bool) -> Any:
    """To an outline, anything but plain JSON is one piece, so that it keeps its type."""
    if isinstance(value, (dict, list)):
        return value
    if isinstance(value, Mapping):
        return dict(value)
    return _ENCODERS[job.is_rendered].encode(value).encode(errors="backslashreplace")


class JsonCutter(Cutter):
    """Shrinks a dict as `truncate_json` does, so it can lose keys."""

    @cached_property
    def _shortener(self) -> JsonShortener:
        root = Part(self.place.value, partial(_as_it_is, self.job), self.place.name)
        return JsonShortener(self.job.meter, Outline(root))

    def _measure(self, ceiling: int) -> Cut | None:
        value = self.place.value
        if json_values.approximate_chars(value, LIGHT_CHARS) < LIGHT_CHARS:
            text = text_of(self.job, self.place, value)
        elif self._shortener.outline.covers_all(extent := self._shortener.reach(ceiling)):
            text = self._shortener.text(extent)
        else:
            return None
        tokens = counting.count(self.job.meter, text)
        return Cut(value, (text,), tokens, tokens)

    def _shorten(self, weight: int) -> Cut:
        meter, shortener = self.job.meter, self._shortener
        extent = shortener.fit(weight)
        if extent is None:
            tokens = counting.count(meter, "{}")
            return Cut({}, ("{}",), tokens, tokens, bool(self.place.value), 0, self._lost({}))
        tokens, marks = shortener.size(extent), 0
        if self.rule.min_tokens:
            marks = max(
                tokens - counting.count(meter, shortener.outline.text(extent, marks=False)), 0
            )
        value = shortener.outline.value(extent)
        return Cut(value, (shortener.text(extent),), tokens, tokens, True, marks, self._lost(value))

    def _lost(self, kept: dict[Any, Any]) -> int:
        """Only a collection's members are items."""
        whole = self.place.value
        return len(whole) - sum(key in whole for key in kept) if len(whole) > RECORD_KEYS else 0
