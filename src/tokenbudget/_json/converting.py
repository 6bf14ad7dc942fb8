"""Shows JSON the Python values that it has no form for, one level at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

from .._support import records
from .json_values import CONTAINERS, is_typed_record

# A Pydantic field with more members than this is read lazily, and not dumped at once.
_LAZY_MEMBERS = 64


def as_parsed(value: Any, in_record: bool) -> Any:
    """`json_values.parse` gives nothing unusual but numbers, which are ready JSON."""
    return value


def from_python(default: Callable[[Any], Any] | None, value: Any, in_record: bool) -> Any:
    """`default` is asked first, as in `json.dumps`. Inside typed records, dates work too."""
    if value is None or isinstance(value, (str, int, float, *CONTAINERS)):
        return value
    if records.is_model(value):
        return _model_members(value)
    if is_typed_record(value):
        return records.members(value)
    if default is not None:
        if (converted := default(value)) is value:
            raise TypeError("default returned its argument")
        return from_python(default, converted, in_record)
    if in_record and isinstance(value, Mapping):
        return dict(value)
    if in_record and isinstance(value, Enum):
        return from_python(default, value.value, in_record)
    if in_record and type(value).__module__ == "numpy":
        return value.tolist()
    if in_record and records.is_passed_as_text(value):
        return value.isoformat() if hasattr(value, "isoformat") else str(value)
    raise TypeError("no JSON")


def _model_members(model: Any) -> Any:
    """What `model_dump(mode="json")` gives, but for large collections of plain data or models."""
    decorators, fields = model.__pydantic_decorators__, type(model).model_fields
    is_custom = decorators.field_serializers or decorators.model_serializers or "root" in fields
    members = records.members(model) or {}
    lazy = {k: v for k, v in members.items() if k in fields and not is_custom and _is_lazy(v)}
    dumped = model.model_dump(mode="json", exclude=set(lazy) or None)
    if not lazy:
        return dumped
    both = dumped | {name: value for name, value in lazy.items() if not fields[name].exclude}
    return {name: both[name] for name in members if name in both} | both


def _is_lazy(value: Any) -> bool:
    if isinstance(value, CONTAINERS) and len(value) > _LAZY_MEMBERS:
        first = next(iter(value.values() if isinstance(value, dict) else value))
        return isinstance(first, (str, int, float, *CONTAINERS)) or is_typed_record(first)
    return records.is_model(value)
