"""Makes each value's node: it finds the value's rule and tier, and follows `classify`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from .._errors import EXACT_NEED_TOKENS, BudgetError
from .._outline.cut_points import is_indivisible
from .._support import paths, records
from .._support.paths import Branches, Paths
from .classifying import Case, Setting, Treatment, classify, is_hidden, selects_inside
from .containers import CollectionNode, EveryKeyNode, RecordNode, WideRecordNode
from .histories import HistoryNode, MessagesNode
from .leaves import FrameNode, IndivisibleNode, JsonNode, TextNode, WholeNode
from .nodes import Cut, GiveUp, Job, LimitedNode, Node, Place
from .rule import NO_RULE, Rule, condenses, sets_method
from .shapes import (
    has_file_names,
    has_wide_record,
    is_mapping_of_documents,
    is_record_of_texts,
    sample,
)
from .targets import targets_at

_GIVE_UP_ORDER = tuple(GiveUp)


def field_node(
    job: Job, place: Place, rule: Rule | None, reaching: Paths, tier: int, least_given_up: GiveUp
) -> Node:
    rule = rule or NO_RULE
    is_text = type(place.value) is str and not is_indivisible(place.value, in_record=False)
    if is_text and not (rule.pinned or rule.min_tokens or rule.format or is_hidden(job, place)):
        # A plain text is the commonest field, and there may be thousands, so it skips the checks
        # below.
        text = TextNode(job, place, rule)
        return text if rule.max_tokens is None else LimitedNode(text)
    if rule.pinned:
        return _pinned_field(job, place, rule)
    # If a field can't meet its own `max_tokens`, only that field loses its marks, ids or keys.
    for give_up in _GIVE_UP_ORDER[least_given_up:]:
        setting = Setting(rule, None, tier, give_up)
        node = _node(Case(job, place, rule, reaching, setting, is_selected=True))
        if rule.max_tokens is None or node.cut(0).tokens <= rule.max_tokens:
            return node
    if rule.min_tokens and not isinstance(node, WholeNode):
        raise BudgetError(
            node.cut(0).tokens, rule.max_tokens or 0, f"the min_tokens of {place.name}"
        )
    return node


def _pinned_field(job: Job, place: Place, rule: Rule) -> Node:
    """A node that never cuts the value. An ordinary node measures it, which stops early if it is
    huge."""
    measuring = field_node(job, place, None, (), 0, GiveUp.NOTHING)
    whole = measuring.whole(max(job.max_tokens + 1, EXACT_NEED_TOKENS))
    if whole is None:
        needed = max(job.max_tokens + 1, EXACT_NEED_TOKENS)
        raise BudgetError(needed, job.max_tokens, f"the pinned {place.name}")
    return WholeNode(job, place, rule, known=whole)


def _member_node(job: Job, parent: Place, branches: Branches, setting: Setting, key: Any) -> Node:
    members = records.members(parent.value)
    place = Place(
        key, (parent.value if members is None else members)[key], parent, parent.depth + 1
    )
    reaching = branches.at(key)
    rule, tier = targets_at(reaching) if reaching else (None, None)
    is_selected = tier is not None or (rule is not None and not rule.pinned)
    # An item gets its own share only if it is cut before its list is, which would remove it.
    is_claimed = tier is not None and (setting.list_tier is None or tier <= setting.list_tier)
    if tier is not None and is_claimed:
        setting = setting._replace(tier=tier)
    node = _node(Case(job, place, rule or setting.style, reaching, setting, is_selected))
    return job.claim(node, setting.tier) if is_claimed else node


def _node(case: Case) -> Node:
    job, place, rule, _, setting, _ = case
    node: Node
    match classify(case):
        case Treatment.WHOLE:
            return WholeNode(job, place, rule)
        case Treatment.PASSED_BY:
            return WholeNode(job, place, rule, Cut(place.value, (), 0, 0))
        case Treatment.UNWRITTEN:
            # Only a template can say what it shows of this. Without one, it never fits.
            size = 0 if job.is_rendered else max(job.max_tokens + 1, EXACT_NEED_TOKENS)
            return WholeNode(job, place, rule, Cut(place.value, (), size, size, is_unwritten=True))
        case Treatment.TEXT:
            is_bare = setting.give_up >= GiveUp.MARKS
            node = TextNode(job, place, rule, setting.in_record, setting.in_item, is_bare)
        case Treatment.INDIVISIBLE:
            node = IndivisibleNode(job, place, rule)
        case Treatment.HISTORY:
            node = HistoryNode(job, place, rule, _collection(case, is_history=True))
        case Treatment.MESSAGES:
            node = _collection(case, is_history=True)
        case Treatment.JSON:
            node = JsonNode(job, place, rule)
            has_texts = job.cuts_by_kind and is_record_of_texts(place.value)
            if has_texts and has_wide_record(place.value):
                node = WideRecordNode(_record(case), node)
            elif has_texts and setting.give_up < GiveUp.KEYS:
                node = EveryKeyNode(_record(case), node)
            else:
                node = _keeping_every_key(case, node)
        case Treatment.COLLECTION:
            node = _keeping_every_key(case, _collection(case))
        case Treatment.FRAME:
            node = FrameNode(job, place, rule)
        case Treatment.RECORD:
            node = _record(case)
    focus = job.focus_for(rule)
    # A rule's own `score` ranks the files whole, as it does the items of a list.
    if focus.asks and rule.score is None and _is_ranked_as_files(case):
        from .files import FilesNode

        has_few_keys = len(place.value) <= records.RECORD_KEYS and setting.give_up < GiveUp.KEYS
        node = FilesNode(node, focus, keeps_keys=has_few_keys and job.is_rendered)
    return LimitedNode(node) if rule.min_tokens or rule.max_tokens is not None else node


def _is_ranked_as_files(case: Case) -> bool:
    """Whether a query may rank its passages across files. A rule for any of its items forbids
    that."""
    rule, value = case.rule, case.place.value
    has_own_way = (
        rule.whole_items or rule.skip_oversized or rule.format not in (None, "auto", "code")
    )
    if has_own_way or case.setting.in_item or not is_mapping_of_documents(value):
        return False
    return not Branches(case.reaching, value)


def _inside(case: Case) -> Setting:
    value = case.place.value
    # A rule for some files doesn't say that the other files must stay whole.
    is_focused = selects_inside(case.reaching, value) and not has_file_names(value)
    return case.setting._replace(style=_style(case.rule, case.setting), is_focused=is_focused)


def _collection(case: Case, *, is_history: bool = False) -> Node:
    job, place, rule, reaching, setting, _ = case
    # A list can drop an item, so items keep their marks, ids and keys, unless `min_tokens` keeps
    # them.
    give_up = setting.give_up if rule.min_tokens or setting.in_item else GiveUp.NOTHING
    inside = _inside(case)._replace(in_item=True, list_tier=setting.tier, give_up=give_up)
    # A rule's `score` ranks whole items, so the texts inside them don't inherit it.
    if rule.score is not None:
        inside = inside._replace(style=replace(inside.style, score=None))
    branches = Branches(reaching, place.value)
    make_item = partial(_member_node, job, place, branches, inside)
    kind = MessagesNode if is_history else CollectionNode
    return kind(job, place, rule, make_item, _pinned_keys(branches, place.value))


def _keeping_every_key(case: Case, lossy: Node) -> Node:
    """Makes a large dict of texts keep every key, unless rules or tiers say how its members go."""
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
    return EveryKeyNode(_record(case), lossy) if has_texts else lossy


def _record(case: Case) -> RecordNode:
    job, place, rule, reaching, _, _ = case
    inside = _inside(case)._replace(in_record=True)
    make_member = partial(_member_node, job, place, Branches(reaching, place.value), inside)
    by_members = inside.is_focused and job.is_rendered
    may_go = (
        case.setting.give_up is GiveUp.KEYS and type(place.value) is tuple and not inside.in_item
    )
    return RecordNode(job, place, rule, make_member, by_members=by_members, may_go=may_go)


def _style(rule: Rule, setting: Setting) -> Rule:
    if condenses(rule):
        format = None if rule.format == "messages" else rule.format
        return Rule(format=format, query=rule.query, score=rule.score)
    style = Rule(rule.keep, rule.marker, rule.boundary) if sets_method(rule) else NO_RULE
    if rule.min_tokens and setting.give_up >= GiveUp.MARKS:
        # With a marker or a coarse boundary, `min_tokens` could take more than the budget has to
        # spare.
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
