"""One text of a message, or one call's arguments, at any number of tokens."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._outline import graphemes
from ..._shorten.ends import EndsShortener
from ..._shorten.json import json_values
from ..._shorten.json.converting import as_parsed
from ..._shorten.json.outline import ELLIPSIS, Outline
from ..._shorten.json.parts import Part
from ..._shorten.json.shortening import JsonShortener
from ..._support.lazy import cached_property
from ..._support.levelling import level_off
from ..._support.search import largest_fitting
from ..._text import counting
from ..access import Keys, edited, is_list, to_json
from ..counting.base import arguments_of
from ..counting.sizer import Sizer
from ..message import Call, Text

_RESULT_MARK = f"\n{ELLIPSIS}\n"
# Parsing more JSON than this, and than this much per token of budget, isn't cheap.
_HUGE_JSON_CHARS = 4_000_000
_HUGE_JSON_CHARS_PER_TOKEN = 64
# What is read from each end of a huge run, per token to keep.
_RUN_CHARS_PER_TOKEN = 16
# With fewer tokens than this, marks would take most of a condensed result.
_LEAST_CONDENSED_TOKENS = 40
# A path, a command or an id is no longer than this, and is never cut.
_SHORT_ARGUMENT_TOKENS = 48
_DEEPEST_STRING = 8


class Slot:
    """One text of a message."""

    def __init__(self, sizer: Sizer, part: Text) -> None:
        self._sizer = sizer
        self.part = part

    @cached_property
    def _may_be_json(self) -> bool:
        part = self.part
        return bool(
            part.load or (part.result and part.text[:64].lstrip().startswith(("{", "[", '"')))
        )

    @property
    def is_huge_json(self) -> bool:
        most = max(_HUGE_JSON_CHARS, _HUGE_JSON_CHARS_PER_TOKEN * (self._sizer.ceiling or 0))
        text = self.part.text
        return (
            len(text) > most and self._may_be_json and text[-64:].rstrip().endswith(("}", "]", '"'))
        )

    @cached_property
    def is_huge_run(self) -> bool:
        return self._sizer.is_huge_run(self.part.text)

    @cached_property
    def _parsed(self) -> Any:
        try:
            return json_values.parse(self.part.text, "", allow_nan=True)
        except ValueError:
            return None

    @cached_property
    def _json(self) -> JsonShortener:
        value = self._parsed
        return JsonShortener(self._sizer.meter, Outline(Part(value, as_parsed), both_ends=True))

    def tokens(self, ceiling: int) -> int:
        known = self._sizer.count(self.part.text)
        if known <= (self._sizer.ceiling or 0) or known > ceiling or self.is_huge_run:
            return known if known <= (self._sizer.ceiling or 0) else max(known, ceiling + 1)
        return counting.count(self._sizer.meter, self.part.text, ceiling)

    def at(self, tokens: int, *, at_any_cost: bool) -> Any:
        """Never blank, since Anthropic's API refuses that."""
        meter, part = self._sizer.meter, self.part
        tokens = max(tokens, *map(self._sizer.unbounded.count, (ELLIPSIS, "{}", "[]", '""')))
        if self.tokens(tokens) <= tokens:
            return None
        text = part.text
        if self.is_huge_json and not at_any_cost:
            text = self._quoted_ends(tokens)
        elif self._may_be_json and self._parsed is not None:
            text = self._with_its_output_condensed(tokens) or self._json.at(tokens).text
        elif condensed := self._condensed(text, tokens):
            text = condensed
        else:
            mark = (
                _RESULT_MARK
                if part.result and tokens > 8 * self._sizer.count(_RESULT_MARK)
                else ELLIPSIS
            )
            text = EndsShortener(meter, self._within_reach(tokens), "both", mark).at(tokens).text
            if self.is_huge_run and mark not in text:  # A tokenizer may take a run as one token.
                ends = text[:tokens] + mark + text[-tokens:]
                text = EndsShortener(meter, ends, "both", mark).at(tokens).text
        return part.load(text) if part.load else text

    def _quoted_ends(self, tokens: int) -> str:
        """JSON that holds the two ends of JSON too large to parse, as texts."""
        text = self.part.text

        def draft(chars: int) -> str:
            head = graphemes.around(text, chars)[0]
            tail = graphemes.around(text, len(text) - chars)[1]
            note = {ELLIPSIS: f"{tail - head:,} characters of JSON were cut"}
            ends = {"start": text[:head], **note, "end": text[tail:]}
            return json_values.scalar(ends if chars else note)

        def size(chars: int) -> int:
            return counting.count(self._sizer.meter, draft(chars))

        most = min(_RUN_CHARS_PER_TOKEN * tokens, len(text) // 4)
        chars = largest_fitting(size, tokens, 0, most, min(tokens, most))
        return "{}" if chars is None else draft(chars)

    def _condensed(self, text: str, tokens: int) -> str | None:
        if not self.part.result or tokens < _LEAST_CONDENSED_TOKENS or self.is_huge_run:
            return None
        return self._sizer.known.condenser.at(text, tokens)

    def _with_its_output_condensed(self, tokens: int) -> str | None:
        """For JSON that only wraps one text, as `{"output": log}` does."""
        is_wrapper = isinstance(self._parsed, dict) and len(self._parsed) <= 16
        members = self._parsed.items() if is_wrapper else ()
        most = len(self.part.text) * 2 // 3
        key = next((k for k, v in members if isinstance(v, str) and len(v) > most), None)
        if key is None or not self._condensed(self._parsed[key], tokens):
            return None
        drafts = {}

        def size(share: int) -> int:
            output = self._condensed(self._parsed[key], share)
            outline = Outline(Part(self._parsed | {key: output}, as_parsed))
            drafts[share] = output and outline.text(1 << 60, marks=False)
            return counting.count(self._sizer.meter, drafts[share] or "")

        share = largest_fitting(size, tokens, 0, tokens, tokens * 5 // 6)
        return None if share is None else drafts[share]

    def _within_reach(self, tokens: int) -> str:
        text, reach = self.part.text, _RUN_CHARS_PER_TOKEN * tokens
        if not self.is_huge_run or len(text) <= 2 * reach:
            return text
        return (
            text[: graphemes.around(text, reach)[0]]
            + text[graphemes.around(text, len(text) - reach)[1] :]
        )

    def as_note(self, note: str) -> Any:
        return self.part.load(json_values.scalar(note)) if self.part.load else note


def shortened_arguments(sizer: Sizer, call: Call, tokens: int) -> dict[Keys, Any]:
    """Edits that make a call's long strings share some tokens. Every key stays."""
    arguments = arguments_of(call)
    slots = [Slot(sizer, Text(path, text)) for path, text in _strings(arguments, ())]
    sizes = [slot.tokens(max(tokens, _SHORT_ARGUMENT_TOKENS)) for slot in slots]
    ranges = [(min(size, _SHORT_ARGUMENT_TOKENS), size) for size in sizes]
    shares = level_off(ranges, tokens - sum(least for least, _ in ranges))
    cuts = {s.part.path: s.at(n, at_any_cost=False) for s, n in zip(slots, shares, strict=True)}
    if not (cuts := {path: text for path, text in cuts.items() if text is not None}):
        return {}
    shorter = edited(arguments, cuts)
    if arguments is not call.arguments:
        shorter = json_values.escape_surrogates(to_json(shorter))
    as_data = {path: edited(arguments, cuts) for path in call.copies}
    return {call.path: shorter, **as_data}


def _strings(value: Any, path: Keys) -> Iterator[tuple[Keys, str]]:
    if isinstance(value, str):
        yield path, value
    elif (isinstance(value, Mapping) or is_list(value)) and len(path) < _DEEPEST_STRING:
        for key, member in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _strings(member, (*path, key))
