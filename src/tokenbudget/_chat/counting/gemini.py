"""Gemini's rules, fitted to recordings. Vertex counts as google-genai's local tokenizer does."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..._models.models import Model
from ..._shorten.json.json_values import resolve
from .. import media as reading
from ..access import either, get, is_list, plain, to_json
from ..envelope import Envelope
from ..message import Media, Message, Text, Thought, Tool
from .base import SEALED_TOKENS_PER_CHAR, Costs, Frame, arguments_of
from .sizer import Sizer

# Gemini quotes strings with a special token. This character stands in for it, since it never merges
# with another.
_QUOTE = "\x07"
_FRAME_TOKENS = 2
_TILE_TOKENS = 258
_TILE_PIXELS = 768
_SMALL_IMAGE_PIXELS = 384
# A signature is the encrypted thinking plus this much overhead.
_SEAL_CHARS = 40
# A recursive schema is expanded many times, so this bounds it.
_MAX_RECURSION = 5
_NEW_IMAGE_TOKENS = {"low": 280, "medium": 560, "high": 1120, "ultra_high": 2240}
_OLD_IMAGE_TOKENS = {"low": 66, "medium": 258}
_OWN_TYPE = re.compile(r'"type":"[A-Z]+"')
_MAX_DEPTH = 48
_MAX_REFERENCES = 256
_NESTED = ("items", "prefixItems", "anyOf", "any_of", "oneOf", "allOf")
_HIDDEN = "additionalProperties additional_properties $defs definitions $schema strict".split()


_SIMPLE = {"STRING": "str", "INTEGER": "int", "NUMBER": "float", "BOOLEAN": "bool", "NULL": "None"}


class GeminiCosts(Costs):
    charges_pdf_text = False

    def __init__(self, sizer: Sizer, model: Model, envelope: Envelope) -> None:
        super().__init__(sizer, model, envelope)
        self._is_new = self.version >= (3, 0)
        self._is_on_vertex = model.is_on_vertex
        #: On Vertex, and before 2.5, only names and texts are charged, and nothing around them.
        self._is_brief = self.version < (2, 5) or model.is_on_vertex
        self._turn_tokens = 0 if self._is_brief else 1
        self.keeps_thoughts = self.version > (3, 0)
        self.page_tokens = 560 if self._is_new else _TILE_TOKENS
        self.audio_tokens_per_second = 25 if self._is_new else 32

    def _frame(self) -> Frame:
        """From 2.5 on, only the decoder sees a response schema, so it is free."""
        envelope, other = self.envelope, 0
        if envelope.output and self._is_brief:
            other = sum(
                map(self.count, _schema_words(_GeminiSchema(envelope.output.schema).shown()))
            )
        return Frame(
            sum(map(self.tokens, envelope.system)), sum(map(self._tool, self.tools)), other
        )

    def _tool(self, tool: Tool) -> int:
        if tool.caveat:
            return self.count(to_json(tool.raw))
        schema = _GeminiSchema(tool.schema).shown()
        if self._is_brief:
            words = [tool.name, tool.description, *_schema_words(schema)]
            # Vertex may also charge a token for each type that is written in its own capitals.
            types = len(_OWN_TYPE.findall(to_json(tool.schema))) if self._is_on_vertex else 0
            return sum(map(self.count, words)) + types
        if not self._is_new:
            return self.count(render(tool.name, tool.description, schema))
        shown = {"description": tool.description, "parameters": schema}
        return self._framed("declaration", tool.name, {k: v for k, v in shown.items() if v})

    def _framed(self, word: str, name: str, value: Any) -> int:
        if self._is_brief:
            return sum(map(self.count, [name, *_words(value)]))
        return _FRAME_TOKENS + self.count(f"{word}:{name}{_written(value)}")

    def _body(self, message: Message) -> int:
        total = self._turn_tokens + sum(self.count(part.text) for part in message.fixed)
        total += sum(self.count(thought.text) for thought in message.thoughts)
        total += sum(
            self._data(part) if part.load else self.count(part.text) for part in message.texts
        )
        for call in message.calls:
            total += self._framed("call", call.name, plain(arguments_of(call)))
        for result in message.results:
            if self._is_brief:
                total += self.count(result.name)
                continue
            is_data = any(part.load and part.result is result for part in message.texts)
            # A gateway wraps text in an object.
            wrapper = "" if is_data else _written({"output": ""})
            total += _FRAME_TOKENS + self.count(f"response:{result.name or 'tool_name'}{wrapper}")
        return total + sum(map(self._tool, message.tools))

    def _data(self, part: Text) -> int:
        ceiling = self.sizer.ceiling
        if (
            ceiling is not None
            and self.count(part.text) > ceiling
            and len(part.text) > 64 * ceiling
        ):
            return ceiling + 1

        def work_out() -> int:
            value, count = json.loads(part.text), self.sizer.unbounded.count
            return sum(map(count, _words(value))) if self._is_brief else count(_written(value))

        return self.sizer.cached(("response", self._is_brief), part.text, work_out)

    def _thought(self, thought: Thought) -> int:
        """The thinking that is encrypted in a signature may count as input.

        Vertex and Gemini 2.5 charge for it in some recordings and not in others, and nothing in a
        request tells which.
        """
        return math.ceil(max(thought.sealed_chars - _SEAL_CHARS, 0) * SEALED_TOKENS_PER_CHAR)

    def _image(self, message: Message, image: Media) -> int:
        detail = (
            (image.detail if message.api == "gemini" else None) or self.envelope.media_detail or ""
        )
        if self._is_new:
            return _NEW_IMAGE_TOKENS.get(detail, _NEW_IMAGE_TOKENS["high"])
        if detail in _OLD_IMAGE_TOKENS:
            return _OLD_IMAGE_TOKENS[detail]
        size = reading.image_size(image) or (1024, 768)
        if max(size) <= _SMALL_IMAGE_PIXELS:
            return _TILE_TOKENS
        if self.version >= (2, 5):
            return _TILE_TOKENS * math.prod(math.ceil(side / _TILE_PIXELS) for side in size)
        # 2.0 is shown crops, and then the whole.
        crop = min(max(min(size) / 1.5, 256), _TILE_PIXELS)
        return _TILE_TOKENS * (math.prod(math.ceil(side / crop) for side in size) + 1)

    def _caveats(self, messages: Sequence[Message]) -> list[str]:
        host = "Vertex's" if self._is_on_vertex else "the Developer API's"
        return [f"Gemini's overheads differ by host, and these are {host}"]


def _written(value: Any, depth: int = 0) -> str:
    """Data as the model sees it: keys sorted and bare, and no spaces."""
    if isinstance(value, str):
        return _QUOTE + value + _QUOTE
    if isinstance(value, Mapping) and depth < 4 * _MAX_DEPTH:
        members = (f"{key}:{_written(value[key], depth + 1)}" for key in sorted(value, key=str))
        return "{" + ",".join(members) + "}"
    if isinstance(value, list) and depth < 4 * _MAX_DEPTH:
        return "[" + ",".join(_written(item, depth + 1) for item in value) + "]"
    return to_json(value)


def _words(value: Any) -> list[str]:
    """The keys and scalars of some data."""
    words, pending = [], [value]
    while pending:
        item = pending.pop()
        if isinstance(item, (Mapping, list)):
            pending += [*item, *item.values()] if isinstance(item, Mapping) else item
        else:
            words.append(item if isinstance(item, str) else to_json(item))
    return words


def _schema_words(schema: Any) -> list[str]:
    """A schema's names and texts, without its keywords."""
    if not isinstance(schema, Mapping):
        return (
            [word for each in schema for word in _schema_words(each)]
            if isinstance(schema, list)
            else []
        )
    words = _words([schema.get(key, "") for key in ("description", "format", "enum", "required")])
    properties = schema.get("properties")
    properties = properties if isinstance(properties, Mapping) else {}
    inner = [*properties.values(), *(schema.get(key) for key in _NESTED)]
    return [*words, *map(str, properties), *_schema_words(inner)]


class _GeminiSchema:
    """A schema as it is shown: references expanded, types in capitals, and nothing empty."""

    def __init__(self, root: Any) -> None:
        self._root = root
        self._references = 0

    def shown(self) -> Any:
        return self._shown(self._root, ())

    def _shown(self, schema: Any, open_references: tuple[str, ...], depth: int = 0) -> Any:
        if isinstance(schema, list):
            return [self._shown(each, open_references, depth + 1) for each in schema]
        if not isinstance(schema, Mapping) or depth > _MAX_DEPTH:
            return schema
        reference = schema.get("$ref")
        if isinstance(reference, str) and open_references.count(reference) < _MAX_RECURSION:
            self._references += 1
            target = resolve(self._root, reference)
            if isinstance(target, Mapping) and self._references <= _MAX_REFERENCES:
                merged = {**target, **{k: v for k, v in schema.items() if k != "$ref"}}
                return self._shown(merged, (*open_references, reference), depth + 1)
        shown = {}
        for key, value in schema.items():
            if key in _HIDDEN:
                continue
            if key == "properties" and isinstance(value, Mapping):
                value = {k: self._shown(v, open_references, depth + 1) for k, v in value.items()}
            elif key == "type" and isinstance(value, str):
                value = value.upper()
            else:
                value = self._shown(value, open_references, depth + 1)
            if value not in (None, "", [], {}):
                shown[key] = value
        return shown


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
