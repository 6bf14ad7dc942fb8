"""Converts the values in `truncate_json`'s data that aren't JSON, a level at a time."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from typing import Any

from ..._support import records
from . import json_values
from .faults import CONTAINERS, fault_in
from .json_values import is_typed_record

Default = Callable[[Any], Any] | None


class _Number(bytes):
    """A number as Pydantic wrote it."""


def as_parsed(value: Any, in_record: bool) -> Any:
    """`json_values.parse` gives nothing unusual but numbers, which are ready JSON."""
    return value


def from_python(default: Default, value: Any, in_record: bool) -> Any:
    """`default` is asked first, as in `json.dumps`. Inside typed records, dates work too."""
    if value is None or isinstance(value, (str, int, float, _Number, *CONTAINERS)):
        return value
    if has_dump(value):
        text = dump(value, default)
        return json_values.parse(text, "data", allow_nan=True, number=lambda n: _Number(n.encode()))
    if default is not None and not is_typed_record(value):
        if (converted := default(value)) is value:
            raise TypeError("default returned its argument")
        return from_python(default, converted, in_record)
    if not (in_record or is_typed_record(value)):
        raise TypeError("no JSON")
    if isinstance(value, Enum):
        return from_python(default, value.value, in_record)
    if type(value).__module__ == "numpy":
        return value.tolist()
    return value.isoformat() if hasattr(value, "isoformat") else records.as_data(value)


def has_dump(value: Any) -> bool:
    """Whether it is one of Pydantic's models or dataclasses."""
    return hasattr(type(value), "__pydantic_serializer__")


def dump(model: Any, default: Default = None) -> str:
    """Pydantic's own JSON, whole. Only Pydantic knows all that it hides, masks and renames."""
    try:
        if records.is_model(model):
            return str(model.model_dump_json())
        return str(model.__pydantic_serializer__.to_json(model).decode())
    except ValueError as error:
        if default is not None:
            with suppress(ValueError):
                return str(model.__pydantic_serializer__.to_json(model, fallback=default).decode())
        raise fault_in(model, type(model).__name__, refusal=error) from error
