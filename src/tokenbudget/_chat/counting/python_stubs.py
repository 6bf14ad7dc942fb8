"""Tool definitions as Gemini 2.5 sees them: Python functions, with a dataclass for each object."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..access import either, get, is_list, to_json

_SIMPLE = {"STRING": "str", "INTEGER": "int", "NUMBER": "float", "BOOLEAN": "bool", "NULL": "None"}


def render(name: str, description: str, schema: Any) -> str:
    """`schema` has its references expanded, and its types in capitals."""
    classes: list[str] = []
    parameters = "".join(f"    {field},\n" for field in _fields(schema, _camel(name), classes))
    docstring = _docstring(description, "Args", schema)
    return "".join([*classes, f"def {name}(\n{parameters}) -> dict:\n{docstring}"])


def _camel(name: Any) -> str:
    return "".join(map(str.capitalize, str(name).split("_")))


def _properties(schema: Any) -> Mapping[Any, Any]:
    properties = get(schema, "properties")
    return properties if isinstance(properties, Mapping) else {}


def _docstring(description: Any, heading: str, schema: Any) -> str:
    described = ((key, get(each, "description") or "") for key, each in _properties(schema).items())
    lines = "".join(f"    {key}: {text}\n" for key, text in described)
    return f'  """{description or ""}\n\n  {heading}:\n{lines}  """\n'


def _fields(schema: Any, owner: str, classes: list[str]) -> list[str]:
    required = get(schema, "required")
    return [
        f"{key}: {_type(each, owner + _camel(key), classes)}"
        + ("" if is_list(required) and key in required else " | None = None")
        for key, each in _properties(schema).items()
    ]


def _type(schema: Any, name: str, classes: list[str]) -> str:
    """An object's class takes `name`, and is added to `classes`."""
    if is_list(values := get(schema, "enum")):
        return f"Literal[{', '.join(map(to_json, values))}]"
    options = either(schema, "any_of") or get(schema, "oneOf") or get(schema, "allOf")
    if is_list(options):
        kinds = (option for option in options if get(option, "type") != "NULL")
        return " | ".join(_type(kind, name, classes) for kind in kinds)
    if get(schema, "type") == "ARRAY" or get(schema, "items"):
        items = get(schema, "items") or {"anyOf": get(schema, "prefixItems")}
        return f"list[{_type(items, name, classes)}]"
    if not _properties(schema):
        return _SIMPLE.get(str(get(schema, "type")), "dict")
    fields = "".join(f"  {field}\n" for field in _fields(schema, name, classes))
    docstring = _docstring(get(schema, "description"), "Attributes", schema)
    classes.append(f"@dataclasses.dataclass(kw_only=True)\nclass {name}:\n{docstring}{fields}\n\n")
    return name
