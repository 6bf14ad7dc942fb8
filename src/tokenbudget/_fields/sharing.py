"""Shares a budget among the fields of a prompt.

One number, the spare weight above the fields' floors, fixes every field's size. The search looks
for the largest whose whole prompt fits, so templates need no model of their overhead.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from .._errors import BudgetError
from .._support import checks
from .._support.search import largest_fitting
from .._text import counting
from .._text.meter import Meter
from .cutters import Cut, Cutter, ListCutter, at_least, cutter_for
from .rules import FieldFit, Fit, Rule

Render = Callable[[dict[Any, Any]], str]

_PLAIN = Rule()
_GIVE_BACK_ROUNDS = 3
# Empty items have weight but no tokens, so a prompt can fit whole at a little over its budget.
_SLACK = 256
# Past this, an error gives a lower bound instead of reading all of a huge pinned field.
_EXACT_NEED_TOKENS = 250_000


class _Field:
    """A field may be given any weight from `least` to `most`."""

    def __init__(self, cutter: Cutter, ceiling: int) -> None:
        self.cutter, rule = cutter, cutter.rule
        if rule.pinned:
            self.freeze(cutter.cut(max(ceiling + 1, _EXACT_NEED_TOKENS)))
            return
        self.least, floor = at_least(cutter, rule.min_tokens)
        self.least = max(self.least, floor.tokens) if floor.truncated else cutter.weight(self.least)
        self._cuts = {self.least: floor}
        if rule.max_tokens is not None and floor.tokens > rule.max_tokens and rule.min_tokens:
            raise BudgetError(floor.tokens, rule.max_tokens, f"the min_tokens of {cutter.name}")
        self.widen(ceiling)

    def widen(self, ceiling: int) -> None:
        cap = self.cutter.rule.max_tokens
        if cap is not None and cap <= ceiling:
            self.most, self.clipped = min(self.cutter.weight(cap), cap), False
        else:
            self.most = self.cutter.weight(ceiling)
            #: Whether `most` only stands for "more than the ceiling".
            self.clipped = self.most > ceiling
        self.most = max(self.most, self.least)

    def freeze(self, cut: Cut) -> None:
        self.least = self.most = cut.tokens
        self._cuts = {cut.tokens: cut}
        self.clipped = False

    def cut(self, weight: int) -> Cut:
        if weight not in self._cuts:
            cut, floor = self.cutter.cut(weight), self._cuts[self.least]
            short = cut.truncated and cut.tokens < self.cutter.rule.min_tokens
            self._cuts[weight] = floor if short else cut
        return self._cuts[weight]

    @property
    def is_coarse(self) -> bool:
        rule = self.cutter.rule
        return rule.boundary != "token" or (
            rule.whole_items and isinstance(self.cutter, ListCutter)
        )


class _Draft(NamedTuple):
    cuts: dict[Any, Cut]
    text: str | None
    tokens: int


class _Prompt:
    def __init__(
        self, meter: Meter, fields: dict[Any, _Field], tiers: list[list[Any]], render: Render | None
    ) -> None:
        self._meter = meter
        self._render = render
        self._tiers = [[fields[key] for key in tier] for tier in tiers]
        self._measured: dict[tuple[Any, ...], _Draft] = {}
        self.fields = fields

    @property
    def most_spare(self) -> int:
        return sum(field.most - field.least for field in self.fields.values())

    def weights(self, spare: int) -> dict[_Field, int]:
        """The tier that is cut last is served first."""
        weights: dict[_Field, int] = {}
        for tier in reversed(self._tiers):
            shares = _level_off([(field.least, field.most) for field in tier], spare)
            weights.update(zip(tier, shares, strict=True))
            spare -= sum(shares) - sum(field.least for field in tier)
        return weights

    def measure(self, spare: int) -> _Draft:
        weights = self.weights(spare)
        cuts = {key: field.cut(weights[field]) for key, field in self.fields.items()}
        signature = tuple((tuple(cut.parts), cut.truncated) for cut in cuts.values())
        if signature not in self._measured:
            self._measured[signature] = self._draft(cuts)
        return self._measured[signature]

    def _draft(self, cuts: dict[Any, Cut]) -> _Draft:
        if self._render is None:
            text = None
            joined = "".join(part for cut in cuts.values() for part in cut.parts)
            tokens = max(
                sum(cut.tokens for cut in cuts.values()), counting.count(self._meter, joined)
            )
        else:
            value = {key: cut.value for key, cut in cuts.items()}
            text = checks.string(self._render(value), "What render returns")
            tokens = counting.count(self._meter, text)
        return _Draft(cuts, text, tokens + self._meter.overhead)

    def search(self, max_tokens: int) -> int:
        most = self.most_spare
        guess = max_tokens - sum(field.least for field in self.fields.values())
        whole_may_fit = most <= 2 * guess + _SLACK and not any(
            f.clipped for f in self.fields.values()
        )
        if whole_may_fit and self.measure(most).tokens <= max_tokens:
            return most
        spare = largest_fitting(lambda n: self.measure(n).tokens, max_tokens, 0, most, guess)
        if spare is None:
            what = "the prompt at its smallest (pins, floors and template)"
            raise BudgetError(self.measure(0).tokens, max_tokens, what)
        return spare


def fit(
    meter: Meter,
    obj: Mapping[Any, Any],
    max_tokens: int,
    order: Iterable[Any] | None,
    rules: Mapping[Any, Rule] | None,
    render: Render | None,
) -> Fit:
    tiers, rules = _tiers(obj, order), _check_rules(obj, rules)
    ceiling = max_tokens + _SLACK
    fields = {
        key: _Field(cutter_for(meter, value, f"obj[{key!r}]", rules.get(key, _PLAIN)), ceiling)
        for key, value in obj.items()
    }
    for key, field in fields.items():
        if field.cutter.rule.pinned and field.cut(field.least).truncated:
            raise BudgetError(
                max(field.least, max_tokens + 1), max_tokens, f"the pinned obj[{key!r}]"
            )
    prompt = _Prompt(meter, fields, tiers, render)
    spare = prompt.search(max_tokens)
    while hidden := _cheaper_than_weighed(prompt, spare, max_tokens, ceiling):
        ceiling = 4 * ceiling + 1
        for field in hidden:
            field.widen(ceiling)
        spare = prompt.search(max_tokens)
    for _ in range(_GIVE_BACK_ROUNDS):
        if prompt.measure(spare).tokens == max_tokens or not _freeze_blockers(prompt, spare):
            break
        spare = prompt.search(max_tokens)
    cuts, text, tokens = prompt.measure(spare)
    report = {key: FieldFit(c.tokens, c.truncated, c.dropped_items) for key, c in cuts.items()}
    return Fit({key: cut.value for key, cut in cuts.items()}, text, tokens, report)


def _cheaper_than_weighed(
    prompt: _Prompt, spare: int, max_tokens: int, ceiling: int
) -> list[_Field]:
    """Fields that fit at more than the whole budget.

    The template may show only part of them, or their items may be empty.
    """
    return [
        field
        for field, weight in prompt.weights(spare).items()
        if field.clipped
        and weight == field.most
        and (field.cut(weight).tokens > max_tokens or ceiling < 16 * max_tokens)
    ]


def _freeze_blockers(prompt: _Prompt, spare: int) -> bool:
    """Fix the fields whose next item or paragraph is too large, so that others can use the rest."""
    now, then = prompt.weights(spare), prompt.weights(spare + 1)
    blockers = [field for field in now if field.is_coarse and now[field] != then[field]]
    for field in blockers:
        field.freeze(field.cut(now[field]))
    return bool(blockers)


def _level_off(ranges: list[tuple[int, int]], spare: int) -> list[int]:
    """Raise the smallest shares first, each within its range, until `spare` is spent."""
    total = spare + sum(least for least, _ in ranges)
    if not spare or total >= sum(most for _, most in ranges):
        return [most if spare else least for least, most in ranges]

    def at(level: int) -> list[int]:
        return [
            least if level < least else most if level > most else level for least, most in ranges
        ]

    level = (
        bisect_right(range(max(most for _, most in ranges)), total, key=lambda n: sum(at(n))) - 1
    )
    shares = at(level)
    rising = [i for i, (least, most) in enumerate(ranges) if least <= level < most]
    for index in rising[: total - sum(shares)]:
        shares[index] += 1
    return shares


def _tiers(obj: Mapping[Any, Any], order: Iterable[Any] | None) -> list[list[Any]]:
    if order is None:
        return [list(obj)]
    tiers = []
    seen: set[Any] = set()
    for entry in [*checks.items(order, "truncate_order"), *obj]:
        is_key = _is_hashable(entry) and entry in obj
        tier = entry if not is_key and isinstance(entry, (list, tuple, set)) else [entry]
        for key in tier:
            if not _is_hashable(key):
                raise checks.wrong_type("A key in truncate_order", "hashable", key)
            if key not in obj:
                raise ValueError(f"truncate_order names {key!r}, which is not a key of obj.")
        tiers.append([key for key in dict.fromkeys(tier) if key not in seen])
        seen.update(tier)
    return tiers


def _is_hashable(key: Hashable) -> bool:
    try:
        hash(key)
    except TypeError:
        return False
    return True


def _check_rules(obj: Mapping[Any, Any], rules: Mapping[Any, Rule] | None) -> Mapping[Any, Rule]:
    if rules is None:
        return {}
    if not isinstance(rules, Mapping):
        raise checks.wrong_type("rules", "a dict of Rule", rules)
    for key, rule in rules.items():
        if key not in obj:
            raise ValueError(f"rules names {key!r}, which is not a key of obj.")
        if not isinstance(rule, Rule):
            raise checks.wrong_type(f"rules[{key!r}]", "a Rule", rule)
    return rules
