"""Turns a JSON Schema into a regular expression that matches only valid documents.

outlines-core writes the expression, but it passes over keywords that it doesn't enforce. So the
schema is first reduced to the forms that it gets right, and anything else is refused by name.
"""

from __future__ import annotations

import json
import math
import uuid
from collections.abc import Mapping
from itertools import combinations
from typing import Any

from outlines_core.json_schema import build_regex_from_schema

from .._errors import SchemaError, summary
from .._shorten.json import json_values
from .._shorten.json.json_values import resolve
from .._support.checks import wrong_type
from . import _fragments
from ._keywords import (
    KEY_PATTERN,
    KEYWORDS,
    Schema,
    bounds,
    enumeration,
    field,
    kinds_of,
    meaningful,
    merge,
    properties_of,
)

MAX_RECURSION = 3
MAX_PATH_STEPS = 72
MAX_NODES = 2000

_SCALAR = {"type": ["string", "number", "boolean", "null"]}
_ANYTHING = {
    "anyOf": [
        _SCALAR,
        {"type": "array", "items": _SCALAR},
        {"type": "object", "additionalProperties": _SCALAR},
    ]
}


def to_regex(schema: Any, whitespace_pattern: str | None) -> str:
    if whitespace_pattern is not None:
        whitespace_pattern = f"(?:{_fragments.only_whitespace(whitespace_pattern)})"
    reducer = _Reducer(_load(schema), whitespace_pattern)
    reduced = reducer.reduce(reducer.root, "#", ())
    if reduced is None:
        raise SchemaError(
            "#", f"no document satisfies it within {MAX_RECURSION} levels of recursion"
        )
    pattern = reducer.regex(reduced)
    # A later fragment may hold an earlier one's placeholder.
    for placeholder, fragment in reversed(reducer.fragments.items()):
        pattern = pattern.replace(f'"{placeholder}"', f"(?:{fragment})")
    return pattern


def _load(schema: Any) -> Any:
    if hasattr(schema, "__pydantic_core_schema__") and hasattr(schema, "model_json_schema"):
        from ._pydantic import StrictSchema

        schema = schema.model_json_schema(schema_generator=StrictSchema)
    elif hasattr(schema, "model_json_schema"):
        schema = schema.model_json_schema()
    if isinstance(schema, str):
        json_values.parse(schema, "schema")
        return json.loads(schema)
    if not isinstance(schema, (Mapping, bool)):
        raise wrong_type("schema", "a dict, JSON text or a Pydantic model", schema)
    return json.loads(
        json_values.compact(schema if isinstance(schema, bool) else dict(schema), "schema")
    )


class _Reducer:
    """`reduce` gives `None` for a schema that nothing satisfies, or that recurses too far."""

    def __init__(self, root: Any, whitespace: str | None) -> None:
        self.root = root
        self._whitespace = whitespace
        self.fragments: dict[str, str] = {}
        self._salt = uuid.uuid4().hex
        self._nodes = 0

    def reduce(self, schema: Any, path: str, references: tuple[str, ...]) -> Schema | None:
        self._nodes += 1
        if self._nodes > MAX_NODES or path.count("/") + len(references) > MAX_PATH_STEPS:
            raise SchemaError(path, f"it expands past {MAX_NODES} parts or {MAX_PATH_STEPS} steps")
        if schema is False:
            return None
        schema = meaningful(schema, path) or _ANYTHING
        if "$ref" in schema:
            reference = field(schema, "$ref", str, path)
            if references.count(reference) >= MAX_RECURSION:
                return None
            merged = merge(schema, "$ref", self._resolve(reference, path), path)
            return self.reduce(merged, path, (*references, reference))
        for key in ("allOf", "anyOf", "oneOf"):
            if key in schema:
                return self._combination(schema, key, path, references)
        kinds = kinds_of(schema, path)
        if "enum" in schema or "const" in schema:
            return enumeration(schema, kinds, path)
        return _any_of([self._of_kind(kind, schema, path, references) for kind in kinds])

    def regex(self, reduced: Schema) -> str:
        try:
            return str(build_regex_from_schema(json.dumps(reduced), self._whitespace))
        except (TypeError, ValueError) as error:
            raise SchemaError("#", summary(error)) from error

    def _resolve(self, reference: str, path: str) -> Any:
        target = resolve(self.root, reference)
        if target is None:
            raise SchemaError(path, f"the $ref {reference!r} is not in this schema")
        return target

    def _combination(
        self, schema: Schema, key: str, path: str, references: tuple[str, ...]
    ) -> Schema | None:
        branches = field(schema, key, list, path)
        if key == "allOf" and len(branches) != 1:
            raise SchemaError(path, "allOf must have exactly one schema")
        if key == "oneOf" and not all(
            self._disjoint(a, b, path) for a, b in combinations(branches, 2)
        ):
            raise SchemaError(path, "the branches of oneOf may overlap; use anyOf")
        merged = (merge(schema, key, branch, path) for branch in branches)
        return _any_of(
            [self.reduce(each, f"{path}/{key}/{i}", references) for i, each in enumerate(merged)]
        )

    def _disjoint(self, first: Any, second: Any, path: str, depth: int = 0) -> bool:
        """Whether they differ in type, in constants, or in a property that both require."""
        a, b = (
            meaningful(self._resolve(str(s["$ref"]), path) if "$ref" in s else s, path)
            for s in (meaningful(first, path), meaningful(second, path))
        )
        if "type" in a and "type" in b:
            kinds_a, kinds_b = (
                {kind.replace("integer", "number") for kind in kinds_of(s, path)} for s in (a, b)
            )
            if not kinds_a & kinds_b:
                return True
        values_a, values_b = ([s["const"]] if "const" in s else s.get("enum") for s in (a, b))
        if isinstance(values_a, list) and isinstance(values_b, list):
            return not any(value in values_b for value in values_a)
        if depth or a.get("type") != "object" or b.get("type") != "object":
            return False
        (own_a, needs_a), (own_b, needs_b) = properties_of(a, path), properties_of(b, path)
        shared = (name for name in needs_a if name in needs_b)
        return any(self._disjoint(own_a[name], own_b[name], path, 1) for name in shared)

    def _of_kind(
        self, kind: str, schema: Schema, path: str, references: tuple[str, ...]
    ) -> Schema | None:
        if kind == "object":
            return self._object(schema, path, references)
        if kind == "array":
            return self._array(schema, path, references)
        if kind == "string":
            return self._string(schema, path)
        if kind in ("integer", "number") and schema.keys() & KEYWORDS["number"]:
            return self._bounded_number(schema, path, whole=kind == "integer")
        return {"type": kind}

    def _object(self, schema: Schema, path: str, references: tuple[str, ...]) -> Schema | None:
        properties, required = properties_of(schema, path)
        if not properties and "properties" not in schema:
            values = self.reduce(schema.get("additionalProperties", True), f"{path}/*", references)
            if values and KEY_PATTERN in schema:
                return self._mapping(field(schema, KEY_PATTERN, str, path), values)
            return {"type": "object", "additionalProperties": values} if values else {"const": {}}
        kept = {}
        for name, child in properties.items():
            if reduced := self.reduce(child, f"{path}/properties/{name}", references):
                kept[json_values.scalar(name)[1:-1]] = reduced
            elif name in required:
                return None
        escaped = [json_values.scalar(name)[1:-1] for name in required]
        return {"type": "object", "properties": kept, "required": escaped}

    def _mapping(self, keys: str, values: Schema) -> Schema:
        gap = "[ ]?" if self._whitespace is None else self._whitespace
        member = f'"(?:{keys})"{gap}:{gap}(?:{self.regex(values)})'
        return self._fragment(rf"\{{{gap}(?:{member}(?:{gap},{gap}{member})*{gap})?\}}")

    def _array(self, schema: Schema, path: str, references: tuple[str, ...]) -> Schema | None:
        least, most = bounds(schema, "minItems", "maxItems", path)
        if most is not None and least > most:
            return None
        if "prefixItems" in schema:
            given = field(schema, "prefixItems", list, path)[:most]
            given += [schema.get("items", True)] * min(least - len(given), MAX_NODES)
            prefix = [
                self.reduce(s, f"{path}/prefixItems/{i}", references) for i, s in enumerate(given)
            ]
            return {"type": "array", "prefixItems": prefix} if all(prefix) else None
        items = self.reduce(schema.get("items", True), f"{path}/items", references)
        if items is None:
            return None if least else {"const": []}
        return {"type": "array", "items": items, "minItems": least} | _optional("maxItems", most)

    def _string(self, schema: Schema, path: str) -> Schema | None:
        least, most = bounds(schema, "minLength", "maxLength", path)
        given = [key for key in ("pattern", "format") if key in schema]
        if not given:
            if most is not None and least > most:
                return None
            return (
                {"type": "string"}
                | _optional("minLength", least or None)
                | _optional("maxLength", most)
            )
        shortest, longest = _fragments.SHORT_URI_CHARS
        if given == ["format"] and schema["format"] == "uri" and least <= shortest:
            if most is not None and most >= longest:
                return self._fragment(f'"(?:{_fragments.SHORT_URI})"')
            least = 0  # Every URI is that long.
        if len(given) > 1 or least or most is not None:
            raise SchemaError(path, "use only one of pattern, format and length limits")
        value = field(schema, given[0], str, path)
        if given == ["pattern"]:
            return self._fragment(f'"(?:{_fragments.in_string(value)})"')
        if value not in _fragments.FORMATS:
            raise SchemaError(path, f"format must be one of {', '.join(_fragments.FORMATS)}")
        return self._fragment(f'"(?:{_fragments.FORMATS[value]})"')

    def _bounded_number(self, schema: Schema, path: str, *, whole: bool) -> Schema:
        low, high, above, below = (
            field(schema, key, (int, float), path) if key in schema else default
            for key, default in zip(KEYWORDS["number"], [-math.inf, math.inf] * 2, strict=True)
        )
        fragment = _fragments.numbers(
            max(low, above),
            min(high, below),
            open_low=above >= low,
            open_high=below <= high,
            whole=whole,
        )
        if fragment is None:
            raise SchemaError(path, "its bounds hold no whole number, nor a whole step between two")
        return self._fragment(fragment)

    def _fragment(self, pattern: str) -> Schema:
        """A placeholder constant, replaced by our own expression after outlines-core has run."""
        placeholder = f"{self._salt}n{len(self.fragments)}"
        self.fragments[placeholder] = pattern
        return {"const": placeholder}


def _any_of(options: list[Schema | None]) -> Schema | None:
    kept = [option for option in options if option]
    return None if not kept else kept[0] if len(kept) == 1 else {"anyOf": kept}


def _optional(key: str, value: int | None) -> Schema:
    return {} if value is None else {key: value}
