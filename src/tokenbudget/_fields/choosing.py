"""Makes each value's cutter: it finds the value's rule and tier, and follows `classify`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from .._errors import EXACT_NEED_TOKENS, BudgetError
from .._support import paths, records
from .._support.paths import Branches, Paths
from .classifying import Case, Setting, Treatment, classify, selects_inside
from .containers import CollectionCutter, EveryKeyCutter, RecordCutter
from .histories import HistoryCutter
from .leaves import AddressCutter, JsonCutter, TextCutter, WholeCutter
from .limits import Limited
from .nodes import Cut, Cutter, Job, Place, Squeeze
from .rules import Rule, condenses
from .shapes import sample

PLAIN = Rule()


class Target(NamedTuple):
    """What a path carries: a rule, or a tier. Of several for one value, the lowest rank applies."""

    rank: tuple[int, int]
    rule: Rule | None = None
    tier: int | None = None
    #: Whether it says what to cut in a record. A pin doesn't, nor a path that comes after `...`.
    selects: bool = True


def targets_at(reaching: Paths) -> tuple[Rule | None, int | None]:
    """The rule and the tier of the value that these paths have reached."""
    targets = sorted(paths.matches(reaching), key=lambda target: target.rank)
    rule = next((target.rule for target in targets if target.rule), None)
    return rule, next((target.tier for target in targets if target.tier is not None), None)


def field_cutter(job: Job, place: Place, rule: Rule, reaching: Paths, tier: int) -> Cutter:
    if type(place.value) is str and rule is PLAIN and not records.is_address(place.value):
        return TextCutter(job, place, rule)
    if rule.pinned:
        return _pinned_field(job, place, rule)
    # A field that can't keep to its cap gives up what it must, without troubling the others.
    for squeeze in range(job.squeeze, Squeeze.KEYS + 1):
        setting = Setting(rule, None, tier, Squeeze(squeeze))
        cutter = _cutter(Case(job, place, rule, reaching, setting, is_selected=True))
        if rule.max_tokens is None or cutter.cut(0).tokens <= rule.max_tokens:
            return cutter
    if rule.min_tokens and not isinstance(cutter, WholeCutter):
        raise BudgetError(
            cutter.cut(0).tokens, rule.max_tokens or 0, f"the min_tokens of {place.name}"
        )
    return cutter


def _pinned_field(job: Job, place: Place, rule: Rule) -> Cutter:
    """Measured by an ordinary cutter, which stops reading a huge value, and then held whole."""
    measuring = field_cutter(job, place, PLAIN, (), 0)
    whole = measuring.whole(max(job.max_tokens + 1, EXACT_NEED_TOKENS))
    if whole is None:
        needed = max(job.max_tokens + 1, EXACT_NEED_TOKENS)
        raise BudgetError(needed, job.max_tokens, f"the pinned {place.name}")
    return WholeCutter(job, place, rule, known=whole)


def _member_cutter(
    job: Job, parent: Place, branches: Branches, setting: Setting, key: Any
) -> Cutter:
    members = records.members(parent.value)
    place = Place(
        key, (parent.value if members is None else members)[key], parent, parent.depth + 1
    )
    reaching = branches.at(key)
    rule, tier = targets_at(reaching) if reaching else (None, None)
    is_selected = tier is not None or (rule is not None and not rule.pinned)
    # A match that is cut after its list would never be cut, so it has no share of its own.
    is_claimed = tier is not None and (setting.list_tier is None or tier <= setting.list_tier)
    if tier is not None and is_claimed:
        setting = setting._replace(tier=tier)
    cutter = _cutter(Case(job, place, rule or setting.style, reaching, setting, is_selected))
    return job.claim(cutter, setting.tier) if is_claimed else cutter


def _cutter(case: Case) -> Cutter:
    job, place, rule, _, setting, _ = case
    cutter: Cutter
    match classify(case):
        case Treatment.WHOLE:
            return WholeCutter(job, place, rule)
        case Treatment.PASSED_BY:
            return WholeCutter(job, place, rule, Cut(place.value, (), 0, 0))
        case Treatment.UNWRITTEN:
            # Only a template can say what it shows of this. Without one, it never fits.
            size = 0 if job.is_rendered else max(job.max_tokens + 1, EXACT_NEED_TOKENS)
            return WholeCutter(
                job, place, rule, Cut(place.value, (), size, size, is_unwritten=True)
            )
        case Treatment.TEXT:
            is_bare = setting.squeeze >= Squeeze.MARKS
            cutter = TextCutter(job, place, rule, setting.in_record, setting.in_item, is_bare)
        case Treatment.ADDRESS:
            cutter = AddressCutter(job, place, rule)
        case Treatment.HISTORY:
            cutter = HistoryCutter(job, place, rule)
        case Treatment.JSON:
            job.may_lose_keys = True
            cutter = _keeping_every_key(case, JsonCutter(job, place, rule))
        case Treatment.COLLECTION:
            cutter = _keeping_every_key(case, _collection(case))
        case Treatment.RECORD:
            cutter = _record(case)
    return Limited(cutter) if rule.min_tokens or rule.max_tokens is not None else cutter


def _inside(case: Case) -> Setting:
    is_focused = selects_inside(case.reaching, case.place.value)
    return case.setting._replace(style=_style(case.rule, case.setting), is_focused=is_focused)


def _collection(case: Case) -> Cutter:
    job, place, rule, reaching, setting, _ = case
    # An item can go, so it need give up nothing, unless a floor holds it.
    squeeze = setting.squeeze if rule.min_tokens or setting.in_item else Squeeze.NOTHING
    inside = _inside(case)._replace(in_item=True, list_tier=setting.tier, squeeze=squeeze)
    if rule.score:  # It ranks the items, and is never given their passages.
        inside = inside._replace(style=replace(inside.style, score=None))
    branches = Branches(reaching, place.value)
    make_item = partial(_member_cutter, job, place, branches, inside)
    return CollectionCutter(job, place, rule, make_item, _pinned_keys(branches, place.value))


def _keeping_every_key(case: Case, lossy: Cutter) -> Cutter:
    """For a large dict of texts, unless its rules or tiers say how its members go."""
    value, rule = case.place.value, case.rule
    is_large = isinstance(value, Mapping) and len(value) > records.RECORD_KEYS
    is_ruled = rule.whole_items or rule.skip_oversized or rule.query or rule.score
    if (
        not is_large
        or is_ruled
        or any(path.payload.tier is not None for path in case.reaching if path.steps)
    ):
        return lossy
    has_texts = sum(isinstance(member, str) for member in sample(value)) > records.RECORD_KEYS // 2
    return EveryKeyCutter(_record(case), lossy) if has_texts else lossy


def _record(case: Case) -> RecordCutter:
    job, place, rule, reaching, _, _ = case
    inside = _inside(case)._replace(in_record=True)
    make_member = partial(_member_cutter, job, place, Branches(reaching, place.value), inside)
    by_members = inside.is_focused and job.is_rendered
    return RecordCutter(job, place, rule, make_member, by_members)


def _style(rule: Rule, setting: Setting) -> Rule:
    if condenses(rule):
        return Rule(format=rule.format, query=rule.query, score=rule.score)
    style = Rule(rule.keep, rule.marker, rule.boundary) if rule is not PLAIN else rule
    if rule.min_tokens and setting.squeeze >= Squeeze.MARKS:
        # A marker or a coarse boundary could overshoot the floor by more than there is to spare.
        return replace(style, marker="", boundary="token")
    return style


def _pinned_keys(branches: Branches, value: Any) -> list[Any]:
    """The items that a pinned rule names by key or index, or reaches into."""
    found = []
    for key, named in branches.named.items():
        pins = tuple(path for path in named if path.payload.rule and path.payload.rule.pinned)
        if paths.matches(pins) or paths.any_match_inside(pins, value[key]):
            found.append(key)
    return found
