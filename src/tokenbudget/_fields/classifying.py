"""Decides how a value may shrink, from what it is, where it is, and the paths that reach it.

With `render`, and the rule `{"docs.*.text": Rule(min_tokens=20)}`:

    obj["question"]               TEXT
    obj["today"]                  WHOLE: a date has no shorter form
    obj["docs"]                   COLLECTION
    obj["docs"][0]                RECORD
    obj["docs"][0]["text"]        TEXT
    obj["docs"][0]["embedding"]   PASSED_BY: the path chose what is cut in this record
    obj["user"]                   RECORD, and without `render`, JSON
    obj["user"]["id"]             WHOLE: an identifier
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from .._outline.cut_points import is_indivisible
from .._support import checks, paths, records
from .._support.paths import Branches, Paths
from .._support.records import RECORD_KEYS
from .histories import is_history
from .nodes import GiveUp, Job, Place
from .rule import Rule, condenses, has_plain_ends, sets_method
from .shapes import is_definition, sample

# Anything deeper stays whole, which keeps the nodes' recursion well within Python's.
_MAX_DEPTH = 24


class Treatment(Enum):
    WHOLE = auto()
    #: It stays whole and costs nothing, since neither a template nor its JSON need show it.
    PASSED_BY = auto()
    #: It stays whole, and has no JSON that could be written.
    UNWRITTEN = auto()
    TEXT = auto()
    #: A URL, an e-mail address, a tool's definition or a JSON Schema, which is whole or empty.
    INDIVISIBLE = auto()
    #: Chat messages, trimmed as by `truncate_messages`.
    HISTORY = auto()
    #: Chat messages that a rule or a path has cut as a list. Calls stay with their results.
    MESSAGES = auto()
    #: A dict that shrinks as in `truncate_json`, so it can lose keys.
    JSON = auto()
    #: It loses items.
    COLLECTION = auto()
    #: A DataFrame, which loses rows.
    FRAME = auto()
    #: It keeps every member, and they shrink.
    RECORD = auto()


class Setting(NamedTuple):
    """The settings that a value inherits from the containers around it."""

    #: How its texts are cut, without a rule of its own.
    style: Rule
    #: The tier of the nearest list around it. Once that tier is cut, this value may be gone.
    list_tier: int | None
    tier: int
    give_up: GiveUp
    in_record: bool = False
    in_item: bool = False
    #: Whether paths name the parts of this container to cut, so that its other parts stay whole.
    is_focused: bool = False


class Case(NamedTuple):
    """The facts about a value that decide how it shrinks."""

    job: Job
    place: Place
    rule: Rule
    #: The rules' and tiers' paths that lead into this value.
    reaching: Paths
    setting: Setting
    #: Whether it is a field, or a path names it.
    is_selected: bool


def classify(case: Case) -> Treatment:
    """How the value shrinks. The tests run in order, and the first that applies decides."""
    job, place, rule, reaching, setting, is_selected = case
    value = place.value
    if is_hidden(job, place):
        return Treatment.PASSED_BY
    is_passed_by = setting.is_focused and not is_selected
    if rule.pinned or (is_passed_by and not selects_inside(reaching, value)):
        return Treatment.PASSED_BY if is_passed_by and job.is_rendered else _whole(case)
    if rule.format == "messages" and not records.is_missing(value):
        if not isinstance(value, (list, tuple)):
            raise checks.wrong_type(f'With format="messages", {place.name}', "a list", value)
        return Treatment.HISTORY
    if isinstance(value, str) and not isinstance(value, Enum):
        if _is_identifier(case):
            return Treatment.WHOLE
        is_alone = not (setting.in_record or rule.marker or rule.min_tokens)
        return (
            Treatment.INDIVISIBLE
            if is_alone and is_indivisible(value, in_record=False)
            else Treatment.TEXT
        )
    if records.is_frame(value):
        return Treatment.FRAME
    if not _is_container(value) or (records.is_array(value) and _passes_through(case)):
        return Treatment.WHOLE
    if _points_back(case):
        return Treatment.UNWRITTEN
    if place.depth > _MAX_DEPTH:
        return _whole(case)
    has_paths = bool(reaching and Branches(reaching, value))
    if is_definition(value) and not has_paths:
        may_be_empty = isinstance(value, Mapping) and not setting.in_item
        return Treatment.INDIVISIBLE if may_be_empty else _whole(case)
    if isinstance(value, Mapping) and len(value) > 1 and all(map(is_definition, sample(value))):
        return Treatment.COLLECTION
    if is_history(value):
        has_own_way = has_paths or sets_method(rule) or rule.whole_items or rule.skip_oversized
        is_inherited = not is_selected and condenses(rule)  # A query never ranks a history.
        return Treatment.MESSAGES if has_own_way and not is_inherited else Treatment.HISTORY
    if isinstance(value, Mapping) and not has_paths and _may_lose_keys(case):
        return Treatment.JSON
    if _loses_items(case):
        return Treatment.COLLECTION
    has_words = records.members(value) is not None or has_paths or _holds_prose(value)
    return Treatment.RECORD if has_words and not job.shapes.multiplies(value) else _whole(case)


def is_hidden(job: Job, place: Place) -> bool:
    """Whether it is a member that Pydantic excludes. Only a template could show that."""
    owner = place.parent
    return not job.is_rendered and owner is not None and records.is_hidden(owner.value, place.key)


def selects_inside(reaching: Paths, value: Any) -> bool:
    """Whether a path that selects what to cut ends at something in the value that can shrink."""
    cutting = tuple(path for path in reaching if path.payload.selects)
    return bool(cutting) and paths.any_match_inside(
        cutting,
        value,
        lambda found: isinstance(found, str) or _is_container(found) or records.is_frame(found),
    )


def _is_container(value: Any) -> bool:
    return records.is_sequence(value) or records.members(value) is not None


def _passes_through(case: Case) -> bool:
    """Whether it is left whole and uncounted, as an embedding is, unless a path names it."""
    return case.job.is_rendered and not case.reaching


def _whole(case: Case) -> Treatment:
    shapes, value = case.job.shapes, case.place.value
    is_endless = shapes.multiplies(value) or (case.job.is_rendered and shapes.is_cyclic(value))
    return Treatment.UNWRITTEN if is_endless else Treatment.WHOLE


def _is_identifier(case: Case) -> bool:
    may_stay_whole = case.setting.in_record and case.setting.give_up < GiveUp.IDENTIFIERS
    return may_stay_whole and is_indivisible(case.place.value, in_record=True)


def _points_back(case: Case) -> bool:
    """Whether it is a record's link to its owner, which a template need never show."""
    job, place = case.job, case.place
    above = parent = place.parent
    while above and above.value is not place.value:
        above = above.parent
    is_own_item = parent and above is parent.parent and isinstance(place.key, int)
    if above and (is_own_item or not job.is_rendered):
        raise ValueError(f"{place.name} contains itself, so it has no size.")
    if above or not (job.is_rendered and case.setting.in_item and parent):
        return above is not None
    is_link = all(records.members(each.value) is not None for each in (place, parent))
    return is_link and job.shapes.is_cyclic(place.value)


def _may_lose_keys(case: Case) -> bool:
    """Whether a plain dict outside any list may lose keys: with no template, or as a last
    resort."""
    rule, setting = case.rule, case.setting
    if setting.in_item:
        return False
    if setting.give_up >= GiveUp.KEYS:
        return True
    is_written_whole = case.place.depth == 1 and case.place.key in case.job.written_whole
    if setting.in_record or (case.job.is_rendered and not is_written_whole):
        return False
    is_plain = has_plain_ends(rule) and not condenses(rule)
    return is_plain and not _holds_a_fixed_shape(case.place.value)


def _loses_items(case: Case) -> bool:
    """Inside a record, a list of numbers or identifiers is one value, as an embedding is."""
    value, setting = case.place.value, case.setting
    if records.members(value) is not None:
        is_ranked_by_path = isinstance(case.rule.score, str)
        return isinstance(value, Mapping) and (len(value) > RECORD_KEYS or is_ranked_by_path)
    if _is_row(value, is_item=setting.in_item):
        return False
    if case.is_selected or not setting.in_record or setting.give_up >= GiveUp.IDENTIFIERS:
        return True
    if setting.in_item and len(value) <= RECORD_KEYS:
        return False  # An item keeps its shape, or goes whole.
    return selects_inside(case.reaching, value) or _holds_prose(value)


def _is_row(value: Any, *, is_item: bool) -> bool:
    """Whether a template may unpack it, like `(text, score)`, and so needs every member."""
    if not isinstance(value, (list, tuple)) or not 1 < len(value) <= RECORD_KEYS:
        return False
    kinds = {float if type(member) is int else type(member) for member in value}
    is_tuple, is_mixed = isinstance(value, tuple), len(kinds) > 1
    return (is_tuple or is_mixed) if is_item else (is_tuple and is_mixed)


def _holds_a_fixed_shape(value: Any, depth: int = 4, *, is_item: bool = False) -> bool:
    """Whether it holds a typed record, frame, schema, row or history, which a JSON cut would
    break."""
    is_typed = not isinstance(value, Mapping) and records.members(value) is not None
    if (
        is_typed
        or records.is_frame(value)
        or is_definition(value)
        or (isinstance(value, tuple) and _is_row(value, is_item=is_item))
        or is_history(value)
    ):
        return True
    is_list = records.is_sequence(value)
    return depth > 0 and any(
        _holds_a_fixed_shape(each, depth - 1, is_item=is_list) for each in sample(value)
    )


def _holds_prose(items: Any) -> bool:
    """Whether a list holds more than numbers and identifiers, going by its first items."""
    return any(
        not is_indivisible(item, in_record=True) if isinstance(item, str) else bool(sample(item))
        for item in sample(items)
    )
