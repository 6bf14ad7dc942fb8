"""Reads and copies records of any kind: mappings, dataclasses, Pydantic models and NamedTuples."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

#: A mapping with more keys than this is a collection, whose keys don't each mean something else.
RECORD_KEYS = 64

_NEVER_RECORDS = frozenset((str, bytes, int, float, bool, type(None), list, tuple))


def is_model(value: Any) -> bool:
    return hasattr(type(value), "model_copy") and hasattr(type(value), "model_fields")


def members(value: Any) -> Mapping[Any, Any] | None:
    """A record's members by name, or `None` if it is no record."""
    kind = type(value)
    if kind in _NEVER_RECORDS:
        return None
    if kind is dict or isinstance(value, Mapping):
        return value  # type: ignore[no-any-return]
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return dict(zip(kind._fields, value, strict=True))
    if hasattr(kind, "__dataclass_fields__"):
        from dataclasses import fields

        return {f.name: getattr(value, f.name) for f in fields(value) if hasattr(value, f.name)}
    if is_model(value):
        own = {name: member for name, member in vars(value).items() if name in kind.model_fields}
        return own | (value.model_extra or {})
    return None


def is_hidden(record: Any, name: Any) -> bool:
    """Whether Pydantic leaves this member out of the record's JSON."""
    field = getattr(type(record), "__pydantic_fields__", {}).get(name)
    return bool(field and field.exclude)


def replaced(record: Any, changes: Mapping[Any, Any]) -> Any:
    """A copy of the same type, made without validation. A mapping's copy is a dict."""
    if isinstance(record, Mapping):
        return {**record, **changes}
    if is_model(record):
        return record.model_copy(update=changes)
    if hasattr(record, "_replace"):
        return record._replace(**changes)
    clone = copy.copy(record)
    for name, value in changes.items():
        object.__setattr__(clone, name, value)  # It may be frozen.
    return clone


def is_array(value: Any) -> bool:
    """One of NumPy's, with at least one dimension."""
    return hasattr(type(value), "__array_finalize__") and value.ndim > 0


def is_frame(value: Any) -> bool:
    """A DataFrame of pandas or polars."""
    kind = type(value)
    return hasattr(kind, "to_dicts") or (hasattr(kind, "iloc") and hasattr(kind, "columns"))


def is_sequence(value: Any) -> bool:
    return isinstance(value, (list, tuple)) or is_array(value)


def is_missing(value: Any) -> bool:
    """`None`, or what pandas puts in an empty cell."""
    kind = type(value)
    if value is None or kind.__name__ in ("NAType", "NaTType"):
        return True
    may_be_nan = isinstance(value, float) or (
        kind.__module__ == "numpy" and getattr(value, "ndim", 1) == 0
    )
    return may_be_nan and bool(value != value)


def is_passed_as_text(value: Any) -> bool:
    """Dates, UUIDs, decimals, enums, paths and NumPy's numbers. Nothing is imported to find out."""
    names = {f"{cls.__module__.partition('.')[0]}.{cls.__name__}" for cls in type(value).__mro__}
    return not names.isdisjoint(_PASSED_AS_TEXT)


_PASSED_AS_TEXT = frozenset(
    "datetime.date datetime.time datetime.timedelta uuid.UUID decimal.Decimal enum.Enum "
    "pathlib.PurePath numpy.number numpy.bool numpy.bool_ numpy.datetime64".split()
)
