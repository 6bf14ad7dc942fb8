"""The one way in which a Python value becomes JSON, a level at a time."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any

from ..._support import records
from . import json_values
from .faults import CONTAINERS, fault_in

Default = Callable[[Any], Any] | None

_JSON_TYPES = (str, int, float, type(None), *CONTAINERS)


class _Number(bytes):
    """A number as Pydantic wrote it."""


def as_data(value: Any) -> Any:
    """What stands in JSON for a value that has no JSON form. It serves as `json.dumps`'s default.

    A Pydantic model is its own dump. Any other record is its members, a date is in ISO form, a
    database's row is a list, and a DataFrame is its CSV.
    """
    if has_dump(value):
        return json.loads(dump(value))
    if (members := records.members(value)) is not None:
        return dict(members)
    if isinstance(value, Enum):
        return value.value
    if records.is_frame(value):
        return csv_of(value)
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return value.astype(str).tolist() if value.dtype.kind in "mM" else value.tolist()
    if records.is_passed_as_text(value):
        return value.isoformat() if hasattr(value, "isoformat") else str(value)
    if records.is_missing(value):
        return None
    if isinstance(value, Sequence) and not isinstance(value, (bytes, bytearray, memoryview)):
        return list(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


def as_parsed(value: Any) -> Any:
    """`json_values.parse` gives nothing unusual but numbers, which are ready JSON."""
    return value


def from_python(default: Default, value: Any) -> Any:
    """`as_data` for an outline, where a model's numbers keep their digits.

    As in `json.dumps`, `default` is asked first, except for a dataclass or a model.
    """
    while not isinstance(value, (_Number, *_JSON_TYPES)):
        if has_dump(value):
            text = dump(value, default)
            return json_values.parse(text, "data", allow_nan=True, number=_number)
        if default is None or hasattr(type(value), "__dataclass_fields__"):
            value = as_data(value)
        elif (converted := default(value)) is value:
            raise TypeError("default returned its argument")
        else:
            value = converted
    return value


def _number(digits: str) -> _Number:
    return _Number(digits.encode())


def csv_of(frame: Any) -> str:
    """With pandas' index, unless that only numbers the rows."""
    if not hasattr(frame, "iloc"):
        return str(frame.write_csv())
    is_numbering = frame.index.name is None and frame.index.dtype.kind in "iu"
    return str(frame.to_csv(index=not is_numbering, lineterminator="\n"))


def has_dump(value: Any) -> bool:
    """Whether it is one of Pydantic's models or dataclasses."""
    return hasattr(type(value), "__pydantic_serializer__")


def dump(model: Any, default: Default = None) -> str:
    """Pydantic's own JSON, whole. Only Pydantic knows all that it hides, masks and renames."""
    try:
        if records.is_model(model):
            return str(model.model_dump_json(warnings=False))
        return str(model.__pydantic_serializer__.to_json(model, warnings=False).decode())
    except ValueError as error:
        with suppress(ValueError, TypeError):
            serializer, fallback = model.__pydantic_serializer__, default or as_data
            return str(serializer.to_json(model, warnings=False, fallback=fallback).decode())
        raise fault_in(model, type(model).__name__, refusal=error) from error
