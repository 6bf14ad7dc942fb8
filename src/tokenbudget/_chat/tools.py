"""Tool definitions as OpenAI's models see them: a TypeScript namespace."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._json import json_values
from .._json.references import resolve
from .records import plain

_MAX_DEPTH = 32
# Shared definitions can multiply without bound, so each is written out only so many times.
_MAX_EXPANSIONS = 16
_SIMPLE = {"integer": "number", **{name: name for name in ("string", "number", "boolean", "null")}}


def as_dicts(tools: Sequence[Any]) -> list[dict[str, Any]]:
    found = []
    for index, tool in enumerate(tools):
        data = plain(tool, depth=1)
        if not isinstance(data, dict):
            raise TypeError(f"tools[{index}] must be a dict, not {type(tool).__name__}.")
        if not isinstance(function_of(data).get("name") or data.get("type"), str):
            raise ValueError(f"tools[{index}] is malformed: it has no name.")
        json_values.compact(data, f"tools[{index}]")
        found.append(data)
    return found


def function_of(tool: dict[str, Any]) -> dict[str, Any]:
    """Chat Completions wraps a function; Responses and Anthropic don't."""
    inner = tool.get("function")
    return inner if isinstance(inner, dict) else tool


def render(tools: list[dict[str, Any]], *, nested_descriptions: bool) -> str:
    lines = ["namespace functions {", ""]
    for tool in tools:
        function = function_of(tool)
        if tool.get("type") not in (None, "function") and "input_schema" not in tool:
            lines += [json_values.compact(tool, "tools"), ""]
            continue
        lines += _comment(function)
        schema = function.get("parameters") or function.get("input_schema")
        argument = _Schema(schema, nested_descriptions).type_of(schema, 0)
        signature = "" if argument in ("any", "object") else f"_: {argument}"
        lines += [f"type {function.get('name')} = ({signature}) => any;", ""]
    return "\n".join([*lines, "} // namespace functions"])


def _comment(described: Any) -> list[str]:
    description = described.get("description") if isinstance(described, Mapping) else None
    return [f"// {line}" for line in str(description or "").splitlines()]


class _Schema:
    def __init__(self, root: Any, nested_descriptions: bool) -> None:
        self._root = root
        self._nested_descriptions = nested_descriptions
        self._arrays = 0
        self._open: list[str] = []
        self._expansions: dict[str, int] = {}

    def type_of(self, schema: Any, depth: int, nesting: int = 0) -> str:
        """`depth` counts the objects around the schema, and `nesting` everything around it."""
        if not isinstance(schema, Mapping):
            return "any"
        if nesting > _MAX_DEPTH:
            return json_values.compact(schema, "tools")
        if isinstance(reference := schema.get("$ref"), str):
            return self._referenced(reference, depth, nesting + 1)
        if "const" in schema or isinstance(schema.get("enum"), list):
            values = [schema["const"]] if "const" in schema else schema["enum"]
            return " | ".join(json_values.compact(value, "tools") for value in values)
        kinds = schema.get("type") or ("object" if "properties" in schema else [])
        options = [
            self._of_kind(kind, schema, depth, nesting + 1)
            for kind in (kinds if isinstance(kinds, list) else [kinds])
        ]
        for key in ("anyOf", "oneOf", "allOf"):
            if isinstance(schema.get(key), list):
                options += [self.type_of(option, depth, nesting + 1) for option in schema[key]]
        return " | ".join(options) or "any"

    def _of_kind(self, kind: Any, schema: Mapping[str, Any], depth: int, nesting: int) -> str:
        if kind == "array":
            items = schema.get("prefixItems") or schema.get("items")
            each = items if isinstance(items, list) else [items]
            self._arrays += 1
            written = " | ".join(self.type_of(item, depth, nesting) for item in each)
            self._arrays -= 1
            return f"{written}[]"
        if kind != "object":
            return _SIMPLE.get(str(kind), "any")
        properties, required = schema.get("properties"), schema.get("required")
        if not properties or not isinstance(properties, Mapping):
            return "object"
        indent, lines = "  " * depth, ["{"]
        for name, child in properties.items():
            if not depth or self._arrays or self._nested_descriptions:
                lines += _comment(child)
            optional = "" if isinstance(required, list) and name in required else "?"
            lines.append(f"{indent}{name}{optional}: {self.type_of(child, depth + 1, nesting)},")
        return "\n".join([*lines, "}"])

    def _referenced(self, reference: str, depth: int, nesting: int) -> str:
        self._expansions[reference] = self._expansions.get(reference, 0) + 1
        if reference in self._open or self._expansions[reference] > _MAX_EXPANSIONS:
            return "any"
        target = resolve(self._root, reference)
        self._open.append(reference)
        written = self.type_of(target, depth, nesting)
        self._open.pop()
        return written
