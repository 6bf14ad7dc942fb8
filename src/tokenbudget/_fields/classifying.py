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

from .._support import checks, paths, records
from .._support.paths import Branches, Paths
from .._support.records import RECORD_KEYS
from .nodes import Job, Place, Squeeze
from .rules import Rule, condenses, has_plain_ends
from .shapes import sample

# Anything deeper stays whole, which keeps the cutters' recursion well within Python's.
_MAX_DEPTH = 24


class Treatment(Enum):
    WHOLE = auto()
    #: It stays whole and weighs nothing, since the template may never show it.
    PASSED_BY = auto()
    #: It stays whole, and has no JSON that could be written.
    UNWRITTEN = auto()
    TEXT = auto()
    #: A URL or an e-mail address, which is whole or empty.
    ADDRESS = auto()
    HISTORY = auto()
    #: A dict that shrinks as in `truncate_json`, so it can lose keys.
    JSON = auto()
    #: It loses items.
    COLLECTION = auto()
    #: It keeps every member, and they shrink.
    RECORD = auto()


class Setting(NamedTuple):
    """What a value takes over from those around it."""

    #: How its texts are cut, without a rule of its own.
    style: Rule
    #: The tier of the nearest list around it, after which there is nothing left of it to cut.
    list_tier: int | None
    tier: int
    squeeze: Squeeze
    in_record: bool = False
    in_item: bool = False
    #: Whether paths select what is cut around here, so that the rest stays whole.
    is_focused: bool = False


class Case(NamedTuple):
    """All that the decision rests on."""

    job: Job
    place: Place
    rule: Rule
    #: The paths that go on from here.
    reaching: Paths
    setting: Setting
    #: Whether it is a field, or a path names it.
    is_selected: bool


def classify(case: Case) -> Treatment:
    """The first that applies."""
    job, place, rule, reaching, setting, is_selected = case
    value = place.value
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
        return Treatment.ADDRESS if is_alone and records.is_address(value) else Treatment.TEXT
    if not _is_container(value) or (records.is_array(value) and _passes_through(case)):
        return Treatment.WHOLE
    if _points_back(case):
        return Treatment.UNWRITTEN
    if place.depth > _MAX_DEPTH:
        return _whole(case)
    has_paths = bool(reaching and Branches(reaching, value))
    if isinstance(value, Mapping) and not has_paths and _may_lose_keys(case):
        return Treatment.JSON
    if _loses_items(case):
        return Treatment.COLLECTION
    has_words = records.members(value) is not None or has_paths or _holds_prose(value)
    return Treatment.RECORD if has_words and not job.shapes.multiplies(value) else _whole(case)


def selects_inside(reaching: Paths, value: Any) -> bool:
    """Whether a path that selects what to cut ends at something in the value that can shrink."""
    cutting = tuple(path for path in reaching if path.payload.selects)
    return bool(cutting) and paths.any_match_inside(
        cutting, value, lambda found: isinstance(found, str) or _is_container(found)
    )


def _is_container(value: Any) -> bool:
    return records.is_sequence(value) or records.members(value) is not None


def _passes_through(case: Case) -> bool:
    """To a template, an array may be an embedding, so it shrinks only if it is named."""
    return case.job.is_rendered and not case.reaching


def _whole(case: Case) -> Treatment:
    shapes, value = case.job.shapes, case.place.value
    is_endless = shapes.multiplies(value) or (case.job.is_rendered and shapes.is_cyclic(value))
    return Treatment.UNWRITTEN if is_endless else Treatment.WHOLE


def _is_identifier(case: Case) -> bool:
    may_stay_whole = case.setting.in_record and case.setting.squeeze < Squeeze.IDENTIFIERS
    return may_stay_whole and records.is_identifier(case.place.value)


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
    """Outside lists, a plain dict may lose keys if no template reads them, or as a last resort."""
    rule, setting = case.rule, case.setting
    if setting.in_item:
        return False
    if setting.squeeze >= Squeeze.KEYS:
        return True
    if case.job.is_rendered or setting.in_record:
        return False
    is_plain = has_plain_ends(rule) and not condenses(rule)
    return is_plain and not _holds_typed_record(case.place.value)


def _loses_items(case: Case) -> bool:
    """Inside a record, a list of numbers or identifiers is one value, as an embedding is."""
    value, setting = case.place.value, case.setting
    if records.members(value) is not None:
        return isinstance(value, Mapping) and len(value) > RECORD_KEYS
    if case.is_selected or not setting.in_record or setting.squeeze >= Squeeze.IDENTIFIERS:
        return True
    if setting.in_item and len(value) <= RECORD_KEYS:
        return False  # An item keeps its shape, or goes whole.
    return selects_inside(case.reaching, value) or _holds_prose(value)


def _holds_typed_record(value: Any, depth: int = 3) -> bool:
    if not isinstance(value, Mapping) and records.members(value) is not None:
        return True
    return depth > 0 and any(_holds_typed_record(each, depth - 1) for each in sample(value))


def _holds_prose(items: Any) -> bool:
    """Whether a list holds more than numbers and identifiers, going by its first items."""
    return any(
        not records.is_identifier(item) if isinstance(item, str) else bool(sample(item))
        for item in sample(items)
    )
