"""Checks `rules` and `truncate_order`, and turns them into paths."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .._support import checks, paths
from .._support.paths import Path, Paths
from .rule import Rule


class Target(NamedTuple):
    """What a path carries: a rule, or a tier. Of several, the first by `precedence` applies."""

    precedence: tuple[int, int]
    rule: Rule | None = None
    tier: int | None = None
    #: Whether the path names a part of a record to cut. Pins, weights and paths after `...` don't.
    selects: bool = True


def targets_at(reaching: Paths) -> tuple[Rule | None, int | None]:
    """The rule and the tier of the value that these paths have reached."""
    if len(reaching) == 1 and not reaching[0].steps:
        return reaching[0].payload.rule, reaching[0].payload.tier
    targets = sorted(paths.matches(reaching), key=lambda target: target.precedence)
    rule = next((target.rule for target in targets if target.rule), None)
    return rule, next((target.tier for target in targets if target.tier is not None), None)


class Priorities(NamedTuple):
    paths: Paths
    #: The number of tiers in `truncate_order`, or `None` if there is no order.
    tiers: int | None
    #: The tier of `...`, if the order has it.
    rest: int | None

    def tier_of_unnamed(self, position: int) -> int:
        """With an order and no `...`, such fields follow those that are named, one by one."""
        if self.rest is not None:
            return self.rest
        return 0 if self.tiers is None else self.tiers + position


def priorities_of(
    obj: Any, order: Iterable[Any] | None, rules: Mapping[Any, Rule] | None
) -> Priorities:
    """Of overlapping paths, fewest wildcards win; then a later rule, or an earlier tier."""
    if not (rules is None or isinstance(rules, Mapping)):
        raise checks.wrong_type("rules", "a dict of Rule", rules)
    entries = [] if order is None else list(checks.items(order, "truncate_order"))
    found, rest = [], None
    for tier, entry in enumerate(entries):
        for path in _tier(entry, obj):
            if path is ... and not paths.is_key(path, obj):
                rest = tier if rest is None else rest
                continue
            steps = _steps(path, obj, "truncate_order")
            precedence = paths.wildcards(steps), tier
            found.append(Path(steps, Target(precedence, tier=tier, selects=rest is None)))
    for position, (path, rule) in enumerate((rules or {}).items()):
        steps = _steps(path, obj, "rules")
        if not isinstance(rule, Rule):
            raise checks.wrong_type(f"rules[{path!r}]", "a Rule", rule)
        precedence = paths.wildcards(steps), -position
        is_only_a_weight = rule.weight != 1 and rule == Rule(weight=rule.weight)
        selects = not (rule.pinned or is_only_a_weight)
        found.append(Path(steps, Target(precedence, rule=rule, selects=selects)))
    return Priorities(tuple(found), None if order is None else len(entries), rest)


def _tier(entry: Any, obj: Any) -> Iterable[Any]:
    is_group = isinstance(entry, (list, tuple, set)) and not paths.is_key(entry, obj)
    return entry if is_group else [entry]


def _steps(path: Any, obj: Any, name: str) -> tuple[Any, ...]:
    steps = paths.steps_of(path, obj, name)
    if not (steps and (paths.is_wildcard(steps[0]) or paths.Branches((Path(steps),), obj))):
        raise ValueError(f"{name} names {path!r}, which is not a key of obj, nor a path into one.")
    return steps
