"""A short cut for thousands of short texts with no rules, order or template.

The general way makes several objects for each field, which here would cost more than tokenizing.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._engines.tokens import Ruler
from .._support.levelling import level_off
from .._support.search import largest_fitting
from .._text import graphemes
from .._text.meter import Meter
from .._text.truncating import retreat
from .base import unrendered_size

_LEAST_FIELDS = 500
_MOST_CHARS = 400


class Flat(NamedTuple):
    """The texts that are kept, in order, each one's tokens, and the size of the whole."""

    texts: list[str]
    sizes: list[int]
    tokens: int


def applies(meter: Meter, obj: Any, max_tokens: int) -> bool:
    """Every text is read whole, so the budget must be in proportion to them."""
    if not isinstance(obj, Mapping) or not _LEAST_FIELDS <= len(obj) <= max_tokens - meter.overhead:
        return False
    is_text = {*map(type, obj.values())} == {str}
    return is_text and max(map(len, obj.values())) <= min(_MOST_CHARS, meter.segment_chars)


def fitted(meter: Meter, texts: list[str], max_tokens: int) -> Flat:
    """The longest texts shrink to a common size, as in any tier."""
    rulers = list(map(meter.engine.measure, texts))
    wholes = [ruler.size for ruler in rulers]
    ranges = [(0, size or bool(text)) for size, text in zip(wholes, texts, strict=True)]
    kept, sizes, weights = list(texts), list(wholes), [most for _, most in ranges]
    drafts: dict[int, Flat] = {}

    def size(spare: int) -> int:
        for at, weight in enumerate(level_off(ranges, spare)):
            if weight != weights[at]:
                weights[at] = weight
                kept[at], sizes[at] = _head(meter, texts[at], rulers[at], weight)
        tokens = unrendered_size(meter, kept, sum(sizes))
        drafts[spare] = Flat(list(kept), list(sizes), tokens)
        return tokens

    most = sum(weights)
    if sum(wholes) <= max_tokens and size(most) <= max_tokens:
        return drafts[most]
    return drafts[largest_fitting(size, max_tokens, 0, most, max_tokens - meter.overhead) or 0]


def _head(meter: Meter, text: str, ruler: Ruler, tokens: int) -> tuple[str, int]:
    if not tokens or tokens >= ruler.size:
        return (text, ruler.size) if tokens else ("", 0)
    end, size = retreat(
        ruler.cut(tokens)[0],
        tokens,
        lambda chars: graphemes.around(text, chars)[0],
        lambda chars: meter.engine.count(text[:chars]),
    )
    return text[:end], size
