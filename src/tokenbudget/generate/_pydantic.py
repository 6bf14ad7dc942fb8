"""A Pydantic model's schema, with the checks that Pydantic makes but leaves out of it."""

from __future__ import annotations

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from ._fragments import LOCAL_DATE_TIME
from ._keywords import KEY_PATTERN, REFUSAL, Schema

_BOUNDS = ("gt", "ge", "lt", "le")
# What Python's default decimal context holds.
_DECIMAL_DIGITS = 28
_WHOLE_NUMBER = "0|-?[1-9][0-9]{0,17}"


def _refused(what: str) -> Schema:
    return {REFUSAL: what}


def _given(schema: Any, *keys: str) -> dict[str, Any]:
    return {key: schema[key] for key in keys if schema.get(key) is not None}


class StrictSchema(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> Schema:
        """Pydantic's own schema for a Decimal allows any string."""
        bounds, digits = _given(schema, *_BOUNDS), _given(schema, "max_digits", "decimal_places")
        if _given(schema, "multiple_of"):
            return _refused("a Decimal's multiple_of")
        if bounds in ({}, {"gt": 0}, {"ge": 0}):
            return {"type": "string", "pattern": _decimals(bounds, **digits)}
        if digits:
            return _refused("a Decimal with both bounds and limits on its digits")
        return self.float_schema({"type": "float", **{k: float(v) for k, v in bounds.items()}})  # type: ignore[typeddict-item]

    def dict_schema(self, schema: Any) -> Schema:
        described, keys = super().dict_schema(schema), schema.get("keys_schema") or {"type": "any"}
        if keys["type"] == "int" and not _given(keys, *_BOUNDS, "multiple_of"):
            return described | {KEY_PATTERN: _WHOLE_NUMBER}
        is_text = keys["type"] == "any" or self.generate_inner(keys).get("type") == "string"
        return described if is_text else _refused("a dict whose keys are not str or plain int")

    def url_schema(self, schema: Any) -> Schema:
        if not {"http", "https"} <= {*(schema.get("allowed_schemes") or ("http", "https"))}:
            return _refused("a URL whose scheme can't be http and https")
        return super().url_schema(schema)

    def datetime_schema(self, schema: Any) -> Schema:
        if schema.get("tz_constraint") == "naive":
            return _unless_bounded(schema, {"type": "string", "pattern": LOCAL_DATE_TIME})
        return _unless_bounded(schema, super().datetime_schema(schema))

    def date_schema(self, schema: Any) -> Schema:
        return _unless_bounded(schema, super().date_schema(schema))

    def time_schema(self, schema: Any) -> Schema:
        return _unless_bounded(schema, super().time_schema(schema))

    def complex_schema(self, schema: Any) -> Schema:
        return _refused("a complex number")

    def json_schema(self, schema: Any) -> Schema:
        return _refused("JSON inside a string")


def _unless_bounded(schema: Any, described: Schema) -> Schema:
    return (
        _refused("a bound on a date or time") if _given(schema, *_BOUNDS, "now_op") else described
    )


def _decimals(
    bounds: dict[str, Any], max_digits: int = _DECIMAL_DIGITS, decimal_places: int | None = None
) -> str:
    places = max_digits // 2 if decimal_places is None else min(decimal_places, max_digits)
    fraction = rf"(?:\.[0-9]{{1,{places}}})?" if places else ""
    options = [f"[1-9][0-9]{{0,{max_digits - places - 1}}}{fraction}"] * (max_digits > places)
    if places:
        options.append(rf"0\.[0-9]{{0,{places - 1}}}[1-9]")
    if "gt" not in bounds and max_digits > places:
        options.append(f"0{fraction}")
    return f"{'' if bounds else '-?'}(?:{'|'.join(options)})"
