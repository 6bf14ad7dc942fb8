"""Reads the keywords of one JSON Schema object, and refuses those that can't be enforced."""

from __future__ import annotations

from typing import Any

from .._errors import SchemaError

Schema = dict[str, Any]

#: Keywords of our own, for what a Pydantic model checks and JSON Schema doesn't say.
KEY_PATTERN, REFUSAL = "x-tokenbudget-keys", "x-tokenbudget-refusal"

_UNSUPPORTED = frozenset(
    "not if then else contains minContains maxContains multipleOf patternProperties propertyNames "
    "dependencies dependentRequired dependentSchemas minProperties maxProperties uniqueItems "
    "unevaluatedItems unevaluatedProperties $dynamicRef $recursiveRef".split()
)
KEYWORDS = {
    "object": ("properties", "required", "additionalProperties", KEY_PATTERN),
    "array": ("items", "prefixItems", "minItems", "maxItems"),
    "string": ("minLength", "maxLength", "pattern", "format"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}
_CONSTRAINTS = {keyword for keywords in KEYWORDS.values() for keyword in keywords}
_MEANINGFUL = (
    _CONSTRAINTS | _UNSUPPORTED | {"type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"}
)
_PYTHON_TYPES = {
    "null": (type(None),),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "string": (str,),
    "array": (list,),
    "object": (dict,),
}


def meaningful(schema: Any, path: str) -> Schema:
    if isinstance(schema, bool):
        return {}
    if not isinstance(schema, dict):
        raise SchemaError(path, f"a schema must be an object, not {type(schema).__name__}")
    if REFUSAL in schema:
        raise SchemaError(path, f"{schema[REFUSAL]} can't be enforced")
    kept = {key: value for key, value in schema.items() if key in _MEANINGFUL}
    if kept.get("uniqueItems") is False:
        del kept["uniqueItems"]
    if unsupported := sorted(kept.keys() & _UNSUPPORTED):
        raise SchemaError(path, f"{unsupported[0]} can't be enforced")
    return kept


def field(schema: Schema, key: str, kind: type | tuple[type, ...], path: str) -> Any:
    if not isinstance(schema[key], kind) or isinstance(schema[key], bool):
        raise SchemaError(path, f"{key} can't be {schema[key]!r:.60}")
    return schema[key]


def merge(schema: Schema, key: str, other: Any, path: str) -> Schema | bool:
    """A copy of `schema` without `key`, and with the keywords of `other`."""
    if other is False:
        return False
    rest, inner = {k: v for k, v in schema.items() if k != key}, meaningful(other, path)
    entangled = [{"properties", "additionalProperties"}, {"items", "prefixItems"}]
    clashes = {k for k in rest.keys() & inner.keys() if rest[k] != inner[k]}
    clashes |= {k for keys in entangled if keys & inner.keys() for k in keys & rest.keys()}
    if clashes:
        raise SchemaError(path, f"{min(clashes)} is given both beside {key} and inside it")
    return rest | inner


def kinds_of(schema: Schema, path: str) -> list[str]:
    implied = [kind for kind, keywords in KEYWORDS.items() if schema.keys() & keywords]
    kinds = schema.get("type", implied or list(_PYTHON_TYPES))
    kinds = kinds if isinstance(kinds, list) else [kinds]
    if not all(isinstance(kind, str) and kind in _PYTHON_TYPES for kind in kinds):
        raise SchemaError(path, f"type can't be {schema['type']!r:.60}")
    return list(kinds)


def properties_of(schema: Schema, path: str) -> tuple[Schema, list[str]]:
    """The properties, those that are only named as required included, and the required ones."""
    properties = field({"properties": {}} | schema, "properties", dict, path)
    required = field({"required": []} | schema, "required", list, path)
    if not all(isinstance(name, str) for name in required):
        raise SchemaError(path, "required must list names")
    extra = schema.get("additionalProperties", True)
    return properties | {name: extra for name in required if name not in properties}, required


def bounds(schema: Schema, least: str, most: str, path: str) -> tuple[int, int | None]:
    low, high = (field(schema, key, int, path) if key in schema else None for key in (least, most))
    if min(low or 0, high or 0) < 0:
        raise SchemaError(path, f"{least} and {most} can't be negative")
    return low or 0, high


def enumeration(schema: Schema, kinds: list[str], path: str) -> Schema | None:
    if others := sorted(schema.keys() & _CONSTRAINTS):
        raise SchemaError(path, f"{others[0]} can't be enforced beside enum or const")
    values = field(schema, "enum", list, path) if "enum" in schema else [schema["const"]]
    values = [v for v in values if any(type(v) in _PYTHON_TYPES[kind] for kind in kinds)]
    values = [value for value in values if value == schema.get("const", value)]
    return {"enum": values} if values else None
