"""How much a member tells a reader, judged by what it is."""

from __future__ import annotations

import re
from enum import IntEnum
from typing import Any

from ..._outline.cut_points import is_indivisible
from .faults import CONTAINERS


class MemberKind(IntEnum):
    #: Names, titles, states, numbers and flags.
    HEADLINE = 0
    #: Dates, codes, and the start of a long text.
    DETAIL = 1
    #: Links, hashes and empty values.
    FILLER = 2
    NESTED = 3


#: A longer text is a body, not a title.
PHRASE_CHARS = 160
_ATOM_BYTES = 24
_CODE_CHARS = 60
_WORDS = re.compile(r"[A-Za-z]{1,20}([-_][A-Za-z]{1,20}){0,3}")
_HASH = re.compile(r"[0-9a-fA-F-]{32,}")
# Common names of the members that identify a record or give its state.
_NAMING_KEY = re.compile(r"(?i:(.*[-_. ])?(name|title|state|status)|id|key)|.*[a-z](Name|Title)")


def can_be_cut(value: Any) -> bool:
    """Numbers, identifiers and very short texts are kept whole or dropped, never cut."""
    if not isinstance(value, str) or is_indivisible(value, in_record=True):
        return False
    return len(value) > _ATOM_BYTES or len(value.encode(errors="replace")) > _ATOM_BYTES


def is_naming(key: Any) -> bool:
    return isinstance(key, str) and len(key) < _CODE_CHARS and bool(_NAMING_KEY.fullmatch(key))


def kind_of(key: Any, value: Any) -> MemberKind:
    if isinstance(value, CONTAINERS):
        return MemberKind.NESTED if value else MemberKind.FILLER
    if not isinstance(value, str):
        return MemberKind.FILLER if value is None else MemberKind.HEADLINE
    if len(value) > PHRASE_CHARS:
        return MemberKind.FILLER if is_indivisible(value, in_record=True) else MemberKind.DETAIL
    if not value or "://" in value[:12]:
        return MemberKind.FILLER
    if is_naming(key) or not is_indivisible(value, in_record=True) or _WORDS.fullmatch(value):
        return MemberKind.HEADLINE
    return (
        MemberKind.FILLER
        if len(value) > _CODE_CHARS or _HASH.fullmatch(value)
        else MemberKind.DETAIL
    )
