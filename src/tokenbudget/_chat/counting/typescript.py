"""Tool definitions as OpenAI's models see them: a TypeScript namespace."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..._shorten.json.json_values import resolve
from ..access import to_json
from ..message import Tool

_MAX_DEPTH = 32
# Shared definitions can multiply without bound, so each is written out only so many times.
_MAX_EXPANSIONS = 16
_SIMPLE = {"integer": "number", **{name: name for name in ("string", "number", "boolean", "null")}}


def render(tools: Sequence[Tool], *, nested_descriptions: bool, annotated: bool) -> str:
    """`annotated` also shows titles, the schema's own description, and defaults."""
    lines = ["namespace functions {", ""]
    for tool in tools:
        if tool.caveat:
            lines += [to_json(tool.raw), ""]
            continue
        lines += _comment(tool.description)
        argument = _TypeWriter(tool.schema, nested_descriptions, annotated).type_of(tool.schema, 0)
        signature = "" if argument in ("any", "object") else f"_: {argument}"
        lines += [f"type {tool.name} = ({signature}) => any;", ""]
    return "\n".join([*lines, "} // namespace functions"])


def _comment(text: Any) -> list[str]:
    return [f"// {line}" for line in str(text or "").splitlines()]


def _heading(title: Any) -> list[str]:
    """A title as a comment line, which matches its cost in recorded requests."""
    return ["", "//", *_comment(title), "//", "//"] if title else []


class _TypeWriter:
    def __init__(self, root: Any, nested_descriptions: bool, annotated: bool) -> None:
        self._annotated = annotated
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
            return to_json(schema)
        if isinstance(reference := schema.get("$ref"), str):
            return self._referenced(reference, depth, nesting + 1)
        if "const" in schema or isinstance(schema.get("enum"), list):
            values = [schema["const"]] if "const" in schema else schema["enum"]
            return " | ".join(to_json(value) for value in values)
        kinds = schema.get("type") or ("object" if "properties" in schema else [])
        kinds = kinds.lower() if isinstance(kinds, str) else kinds  # Gemini has capitals.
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
        if isinstance(others := schema.get("additionalProperties"), Mapping) and others:
            properties = {**(properties or {}), "[key: string]": others}
        if not properties or not isinstance(properties, Mapping):
            is_titled = self._annotated and schema.get("title")
            return "\n".join([*_heading(schema["title"]), "{", "}"]) if is_titled else "object"
        indent, lines = "  " * depth, ["{"]
        if self._annotated:
            lines[:0] = _comment(None if depth else schema.get("description"))
            lines[:0] = _heading(schema.get("title"))
        for name, child in properties.items():
            details = child if isinstance(child, Mapping) else {}
            if not depth or self._arrays or self._nested_descriptions:
                lines += _comment(details.get("description"))
            if self._annotated and "properties" not in details:  # An object shows its own title.
                lines += _comment(details.get("title"))
            optional = "" if isinstance(required, list) and name in required else "?"
            lines.append(f"{indent}{name}{optional}: {self.type_of(child, depth + 1, nesting)},")
            if self._annotated and "default" in details:
                default = details["default"]
                lines[-1] += (
                    f" // default: {default if isinstance(default, str) else to_json(default)}"
                )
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
