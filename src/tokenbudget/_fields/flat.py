"""A short cut for thousands of short texts with no order or template, and only simple rules.

The general way makes several objects for each field, which here would cost more than tokenizing.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._engines.tokens import Ruler
from .._outline import graphemes
from .._shorten.ends import EndsShortener
from .._support import records
from .._support.levelling import level_off
from .._support.paths import Branches, Paths
from .._support.search import largest_fitting
from .._text.meter import Meter
from .._text.truncating import retreat
from .choosing import PLAIN, targets_at
from .nodes import unrendered_size
from .rules import Rule, condenses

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


def fitted(meter: Meter, obj: Mapping[Any, str], paths: Paths, max_tokens: int) -> Flat | None:
    """The longest texts shrink to a common size, as in any tier. `None` if a rule needs more."""
    texts, rules = list(obj.values()), _rules(obj, paths)
    if not all(map(_is_simple, {id(rule): rule for rule in rules}.values())):
        return None
    rulers = list(map(meter.engine.measure, texts))
    wholes = [ruler.size for ruler in rulers]
    weights = [size or bool(text) for size, text in zip(wholes, texts, strict=True)]
    ranges = [*map(_range, weights, rules)] if paths else [(0, weight) for weight in weights]
    kept, sizes = list(texts), list(wholes)
    drafts: dict[int, Flat] = {}

    def size(spare: int) -> int:
        for at, weight in enumerate(level_off(ranges, spare)):
            if weight != weights[at]:
                weights[at] = weight
                kept[at], sizes[at] = _cut(meter, texts[at], rulers[at], rules[at], weight)
        tokens = unrendered_size(meter, kept, sum(sizes))
        drafts[spare] = Flat(list(kept), list(sizes), tokens)
        return tokens

    floors = sum([least for least, _ in ranges])
    most = sum([most for _, most in ranges]) - floors
    if floors + most <= max_tokens + wholes.count(0) and size(most) <= max_tokens:
        return drafts[most]
    spare = largest_fitting(size, max_tokens, 0, most, max_tokens - meter.overhead - floors)
    return None if spare is None else drafts[spare]


def _rules(obj: Mapping[Any, str], paths: Paths) -> list[Rule]:
    branches = Branches(paths, obj)
    usual = targets_at(tuple(branches.every))[0] or PLAIN
    own = {key: targets_at(branches.at(key))[0] or PLAIN for key in branches.named}
    return [own.get(key, usual) for key in obj] if own else [usual] * len(obj)


def _is_simple(rule: Rule) -> bool:
    """A floor must be searched for, and a coarse cut leaves room that others should have."""
    return not (rule.min_tokens or condenses(rule)) and rule.boundary == "token"


def _range(weight: int, rule: Rule) -> tuple[int, int]:
    if rule.pinned:
        return weight, weight
    return 0, weight if rule.max_tokens is None else min(weight, rule.max_tokens)


def _cut(meter: Meter, text: str, ruler: Ruler, rule: Rule, tokens: int) -> tuple[str, int]:
    if tokens and tokens >= ruler.size:
        return text, ruler.size
    if not tokens or (not rule.marker and records.is_address(text)):
        return "", 0
    if rule.marker or rule.keep == "both":
        kept = EndsShortener(meter, text, rule.keep, rule.marker).at(tokens)
        return kept.text, kept.tokens
    return (_head if rule.keep == "head" else _tail)(meter, text, ruler, tokens)


def _tail(meter: Meter, text: str, ruler: Ruler, tokens: int) -> tuple[str, int]:
    end = len(text)
    depth, size = retreat(
        end - ruler.cut(ruler.size - tokens)[1],
        tokens,
        lambda chars: end - graphemes.around(text, end - chars)[1],
        lambda chars: meter.engine.count(text[end - chars :]),
    )
    return text[end - depth :], size


def _head(meter: Meter, text: str, ruler: Ruler, tokens: int) -> tuple[str, int]:
    end, size = retreat(
        ruler.cut(tokens)[0],
        tokens,
        lambda chars: graphemes.around(text, chars)[0],
        lambda chars: meter.engine.count(text[:chars]),
    )
    return text[:end], size
