"""Nodes for what has no nodes inside: texts, values that stay whole, and plain JSON."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from .._errors import KeyTypeError
from .._outline.cut_points import between_words
from .._shorten.json import json_values
from .._shorten.json.converting import as_data, csv_of
from .._shorten.json.matches import matching_paths
from .._shorten.json.outline import ELLIPSIS, JsonOutline
from .._shorten.json.parts import Part
from .._shorten.json.shortening import JsonSearch
from .._shorten.options import Focus, format_of_name
from .._shorten.shortener import Shortened, Shortener, Style
from .._support import records
from .._support.lazy import cached_property
from .._support.records import RECORD_KEYS
from .._support.search import largest_fitting, smallest_enough
from .._text import counting
from .nodes import Cut, Job, Loss, Node, Place
from .ranking import ItemOrder
from .rule import NO_RULE, Rule, condenses, sets_method

#: A value with fewer characters than this is written whole to be measured.
LIGHT_CHARS = 16_000

#: How `fit` cuts a text that has no rule. Prose keeps its two ends, since questions and
#: instructions come last, and all else is condensed. In a list's item, prose keeps its start.
_BY_KIND = Style("both", ELLIPSIS, "token", between_words, Focus(), cuts_prose=True)
_ITEM_BY_KIND = _BY_KIND._replace(keep="head")
# Thousands of fields may have the same style, so each is made once.
_ends_style = lru_cache(64)(Style)
_DIFF_WEIGHT = 2
_LEFT_OUT = ("left out",)
_EMPTIED = Cut("", ("",), 0, 0, truncated=True, actions=_LEFT_OUT)


# A first guess at the tokens of a cell, which the search corrects.
_CELL_TOKENS = 4


def _for_a_template(value: Any) -> Any:
    """Only the template knows what it shows of an array or an object, so they count as null."""
    with suppress(TypeError, ValueError):
        return None if records.is_array(value) else as_data(value)


#: The JSON encoder for a prompt that is rendered, and for one that isn't.
_ENCODERS = {
    False: json_values.encoder_with(as_data),
    True: json_values.encoder_with(_for_a_template, allow_nan=True),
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
        if isinstance(error, KeyTypeError):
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


class TextNode(Node):
    """`is_member` says that the text is inside a record, where a cut always shows.

    `needs_text` says that it is in a list's item, which goes rather than keep a marker alone.
    `is_bare` says that there is no room for a marker beside the text that `min_tokens` keeps.
    """

    __slots__ = ("_floor", "_is_bare", "_is_member", "_needs_text", "_shortener")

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
        shortener = Shortener(job.meter, place.value, self._style())
        is_shared = condenses(rule) or job.focus.score
        self._shortener = job.once(place, lambda: shortener) if is_shared else shortener

    def _style(self) -> Style:
        job, rule = self.job, self.rule
        if isinstance(rule.score, str):
            raise TypeError(
                f"score={rule.score!r} is a path in items, but {self.place.name} is a text."
            )
        if condenses(rule):
            return Style(focus=job.focus_for(rule))
        if job.cuts_by_kind and not sets_method(rule):
            key = self.place.key
            format = format_of_name(key) if isinstance(key, str) and "." in key else "auto"
            # In a list, `score` ranks the items, and isn't called again for each of them.
            focus = Focus(format, job.focus.query, None if self._needs_text else job.focus.score)
            style = _ITEM_BY_KIND if self._needs_text else _BY_KIND
            return style if focus == style.focus else style._replace(focus=focus)
        marker = rule.marker or ELLIPSIS * self._is_member
        return _ends_style(rule.keep or "head", marker, rule.boundary or "token")

    @property
    def is_coarse(self) -> bool:
        return self._shortener.style.boundary != "token" or condenses(self.rule)

    @property
    def weight(self) -> float:
        """Every line of a diff is there for a reason, while most of a log or a file is routine."""
        may_be_diff = self.rule is NO_RULE and "\n@@ " in self.place.value[:LIGHT_CHARS]
        is_diff = may_be_diff and self._shortener.format == "diff"
        return _DIFF_WEIGHT if is_diff else self.rule.weight

    def _measure(self, ceiling: int) -> Cut | None:
        text, tokens = self.place.value, self._shortener.whole_tokens(ceiling)
        return Cut(text, (text,), tokens, tokens or 1) if tokens <= ceiling else None

    def _shorten(self, cost: int) -> Cut:
        if not (self.rule.min_tokens or self._is_member or self._needs_text):
            return self._cut_by(self._shortener, cost)
        floor = self._floor = self._floor or self._find_floor()
        if not floor.truncated or cost <= floor.cost:
            return floor
        # To reach `min_tokens`, first the boundary is given up, and then the marker.
        for shortener in (self._shortener, self._by_tokens(has_marker=True)):
            cut = self._cut_by(shortener, cost)
            if cut.content_tokens >= max(self.rule.min_tokens, 1):
                return cut
        return floor

    def _by_tokens(self, *, has_marker: bool) -> Shortener:
        """A shortener that cuts at any token, to come closer to `min_tokens`, unless the rule
        condenses."""
        style = self._shortener.style
        if condenses(self.rule) or (has_marker and style.focus):
            return self._shortener
        return Shortener(
            self.job.meter, self.place.value, Style(style.keep, style.marker * has_marker)
        )

    def _find_floor(self) -> Cut:
        rule = self.rule
        if wanted := max(rule.min_tokens, self._needs_text):
            floor = self._at_least(wanted, has_marker=not self._is_bare)
            if rule.max_tokens is not None and floor.tokens > rule.max_tokens:
                floor = self._at_least(wanted, has_marker=False)
        elif rule.max_tokens == 0:
            floor = self._cut_by(self._shortener, 0)
        else:
            tokens = self.job.meter.engine.count(ELLIPSIS)
            floor = Cut(ELLIPSIS, (ELLIPSIS,), tokens, tokens or 1, True, tokens, actions=_LEFT_OUT)
        whole = self.whole(floor.tokens)
        return whole if whole and whole.tokens <= floor.tokens else floor

    def _at_least(self, tokens: int, *, has_marker: bool) -> Cut:
        """The smallest cut with that many tokens of the text itself, or all of it."""
        shortener = self._by_tokens(has_marker=has_marker)

        def is_enough(cost: int) -> bool:
            cut = self._cut_by(shortener, cost)
            return cut.content_tokens >= tokens or not cut.truncated

        least = tokens + counting.count(self.job.meter, shortener.style.marker)
        return self._cut_by(shortener, smallest_enough(is_enough, least))

    def _cut_by(self, shortener: Shortener, cost: int) -> Cut:
        text = self.place.value
        if not cost:
            return _EMPTIED if text else Cut("", ("",), 0, 0)
        kept = shortener.at(cost)
        if not kept.is_cut:
            return Cut(text, (text,), kept.tokens, kept.tokens or 1)
        self.job.has_condensed |= kept.format is not None
        mark_tokens, actions = self._mark_tokens(shortener, kept), _actions(shortener.style, kept)
        return Cut(
            kept.text,
            (kept.text,),
            kept.tokens,
            kept.tokens or 1,
            True,
            mark_tokens,
            actions=actions,
        )

    def _mark_tokens(self, shortener: Shortener, kept: Shortened) -> int:
        """The marker's tokens. They are counted only for `min_tokens`, and are otherwise
        estimated."""
        if not (kept.format or shortener.style.marker):
            return 0
        content = shortener.without_marks(kept)
        if len(content) >= len(kept.text):
            return 0
        if self.rule.min_tokens or not content.strip():
            return kept.tokens - counting.count(self.job.meter, content)
        if kept.format:
            return min((len(kept.text) - len(content)) // 2, kept.tokens - 1)
        return min(self.job.meter.engine.count(shortener.style.marker), kept.tokens - 1)


def _actions(style: Style, kept: Shortened) -> tuple[str, ...]:
    if kept.format:
        by_relevance = style.focus is not None and style.focus.asks
        return (f"condensed as {kept.format}" + ", by relevance" * by_relevance,)
    if len(kept.spans) > 1:
        return ("kept both ends",)
    return ("kept the end",) if style.keep == "tail" else ("kept the start",)


class WholeNode(Node):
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

    def _shorten(self, cost: int) -> Cut:
        return self.whole(cost) or self._measure(cost)


class IndivisibleNode(WholeNode):
    """A text or a dict that is whole or empty."""

    __slots__ = ()

    def _shorten(self, cost: int) -> Cut:
        if isinstance(self.place.value, str):
            return _EMPTIED
        tokens = self.job.meter.engine.count("{}")
        return Cut({}, ("{}",), tokens, tokens, truncated=True, actions=_LEFT_OUT)


def _as_it_is(job: Job, value: Any) -> Any:
    """Has the JSON cut treat anything but plain JSON as one piece, so that it keeps its type."""
    if isinstance(value, (dict, list)):
        return value
    if isinstance(value, Mapping):
        return dict(value)
    return _ENCODERS[job.is_rendered].encode(value).encode(errors="backslashreplace")


class JsonNode(Node):
    """Shrinks a dict as `truncate_json` does, so it can lose keys."""

    @cached_property
    def _search(self) -> JsonSearch:
        root = partial(Part, self.place.value, partial(_as_it_is, self.job), self.place.name)
        prefers = matching_paths(root(), self.job.focus_for(self.rule))
        return JsonSearch(self.job.meter, JsonOutline(root(prefers=prefers)))

    def _measure(self, ceiling: int) -> Cut | None:
        value = self.place.value
        if json_values.approximate_chars(value, LIGHT_CHARS) < LIGHT_CHARS:
            text = text_of(self.job, self.place, value)
        elif self._search.outline.covers_all(extent := self._search.reach(ceiling)):
            text = self._search.text(extent)
        else:
            return None
        tokens = counting.count(self.job.meter, text)
        return Cut(value, (text,), tokens, tokens)

    def _shorten(self, cost: int) -> Cut:
        meter, mark_tokens = self.job.meter, 0
        if not cost or (extent := self._search.fit(cost)) is None:
            value, text, tokens = {}, "{}", counting.count(meter, "{}")
        else:
            search = self._search
            value, text, tokens = (
                search.outline.value(extent),
                search.text(extent),
                search.size(extent),
            )
            if self.rule.min_tokens:
                content = search.outline.text(extent, marks=False)
                mark_tokens = max(tokens - counting.count(meter, content), 0)
        cut = Cut(
            value, (text,), tokens, tokens, bool(self.place.value), mark_tokens, self._lost(value)
        )
        return cut._replace(actions=("shortened as JSON",))

    def _lost(self, kept: dict[Any, Any]) -> int:
        """How many items a cut lost. The members of a record don't count as items."""
        whole = self.place.value
        return len(whole) - sum(key in whole for key in kept) if len(whole) > RECORD_KEYS else 0


class FrameNode(Node):
    """It loses whole rows, as a list of records would, and counts as its CSV."""

    def _rows(self, indexes: Any) -> Any:
        frame = self.place.value
        return frame.iloc[indexes] if hasattr(frame, "iloc") else frame[indexes, :]

    @cached_property
    def _order(self) -> ItemOrder:
        frame = self.place.value
        rows = frame.to_dict("records") if hasattr(frame, "iloc") else frame.to_dicts()
        return ItemOrder(self.job, self.place._replace(value=rows), self.rule)

    def _measure(self, ceiling: int) -> Cut | None:
        frame = self.place.value
        if len(frame) > ceiling:
            return None
        text = csv_of(frame)
        tokens = counting.count(self.job.meter, text, ceiling)
        return Cut(frame, (text,), tokens, tokens or 1) if tokens <= ceiling else None

    def costs_with_an_item(self, ceiling: int) -> list[int]:
        return [self._with_rows(min(len(self.place.value), 1)).cost]

    def _shorten(self, cost: int) -> Cut:
        rows, columns = self.place.value.shape
        most, row_tokens = min(rows, cost), _CELL_TOKENS * columns + 1
        found = largest_fitting(
            self._with_rows, lambda cut: cut.cost, cost, 0, most, cost // row_tokens, row_tokens
        )
        return found or self._with_rows(0)

    def _with_rows(self, count: int) -> Cut:
        indexes = sorted(islice(self._order.in_turn(), count)) if count else []
        text, dropped = csv_of(kept := self._rows(indexes)), len(self.place.value) - count
        tokens = counting.count(self.job.meter, text)
        cut = Cut(kept, (text,), tokens, tokens or 1, dropped > 0, dropped_items=dropped)
        if not dropped:
            return cut
        other = indexes[:-1] if count > 1 else [*indexes, int(indexes == [0])]
        loss = Loss(dropped, count > 1, lambda: self._rows(other))
        done = f"kept {count:,} of {count + dropped:,} rows"
        return cut._replace(actions=(done,), losses=(loss,) * self.marks_losses)
