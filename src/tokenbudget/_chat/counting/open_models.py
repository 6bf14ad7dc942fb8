"""Open models behind an API, by their published chat formats. A host's own template may differ."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..._models.models import Model
from .. import media as reading
from ..access import get, to_json
from ..envelope import Envelope
from ..formats import template_turns
from ..message import Call, Media, Message, Tool
from . import typescript
from .base import Costs, Frame, arguments_of
from .sizer import Sizer


class Overheads(NamedTuple):
    """Tokens around the text: per request, message, call and result, and to explain tools."""

    request: int
    message: int
    call: int
    result: int
    tools: int
    #: What is added when thinking is on, and when it is turned off.
    thinking: int = 0
    no_thinking: int = 0
    #: The system prompt that is supplied when there is none.
    default_system: int = 0
    #: The tags around each argument, and around a message's calls. With none, calls are JSON.
    argument: int = 0
    calls: int = 0
    #: What is said before a schema for the answer.
    output: int = 4


_OVERHEADS = {
    # A system message with the date, the reasoning effort and the channels opens each request.
    "harmony": Overheads(63, 4, 14, 10, 36),
    "deepseek": Overheads(2, 2, 12, 10, 218, thinking=79, argument=14, calls=15, output=17),
    "gemma": Overheads(4, 5, 14, 10, 120),
    "glm": Overheads(4, 2, 14, 6, 130, no_thinking=5),
    "kimi": Overheads(3, 4, 18, 14, 20, default_system=16),
    "llama": Overheads(5, 5, 12, 4, 90),
    "llama2": Overheads(1, 8, 14, 8, 120),
    "mistral": Overheads(1, 2, 22, 16, 10),
    "phi": Overheads(3, 4, 14, 6, 120),
    "qwen": Overheads(5, 5, 11, 4, 80, no_thinking=9),
    # For a model whose format isn't known: about the most of the others.
    "other": Overheads(12, 6, 22, 16, 212),
}
# Vision models differ. This is the usual patch, and about the most that hosts allow by default.
_PATCH_PIXELS = 28
_MOST_IMAGE_TOKENS = 4096
_GEMMA_IMAGE_TOKENS = 260
# A line that states the reasoning effort, which opens a request unless thinking is off.
_EFFORT_TOKENS = 26
# Given a schema, Ollama lets a model think, and then prompts it again with that thinking.
_FIRST_THOUGHT_TOKENS = 100


def _overheads(model: Model) -> Overheads:
    found = _OVERHEADS[model.maker]
    if model.maker == "qwen" and model.version >= (3, 5):
        return found._replace(tools=211, call=12, argument=9)
    if model.maker == "deepseek" and model.version >= (4, 1):
        found = found._replace(request=found.request + _EFFORT_TOKENS, tools=210, call=10)
        return found._replace(calls=8, thinking=0, no_thinking=-_EFFORT_TOKENS)
    if model.maker == "qwen" and model.version < (3, 0):
        return found._replace(default_system=21)
    if model.maker == "llama" and model.version < (3, 0):
        return _OVERHEADS["llama2"]
    if model.maker == "llama" and model.version >= (3, 1) and not model.is_ollama:
        return found._replace(request=found.request + 20, default_system=5)  # It gives the date.
    return found


class OpenModelCosts(Costs):
    def __init__(self, sizer: Sizer, model: Model, envelope: Envelope) -> None:
        super().__init__(sizer, model, envelope)
        self._maker, self._is_ollama = model.maker, model.is_ollama
        self.keeps_thoughts = model.maker not in ("harmony", "qwen")
        if model.maker == "deepseek":
            self.keeps_thoughts = bool(self.tools)
        self._overheads = _overheads(model)

    def _frame(self) -> Frame:
        envelope, overheads = self.envelope, self._overheads
        other, options = overheads.request, envelope.template_options
        is_on = options.get("enable_thinking", options.get("thinking"))
        if is_on is False or envelope.thinking == "off":
            other += overheads.no_thinking
        elif is_on or envelope.thinking:
            other += overheads.thinking
        if envelope.output:
            other += overheads.output + self.count(self._json(envelope.output.schema))
        elif envelope.wants_json and self._maker == "deepseek":
            other += overheads.output + self.count(self._json({"type": "json_object"}))
        may_think = not self.keeps_thoughts and is_on is not False and envelope.thinking != "off"
        if envelope.output and may_think and self._is_ollama:
            other += _FIRST_THOUGHT_TOKENS
        # DeepSeek's API shows the model no tools that it may not call.
        has_tools = self.tools and (self._maker, envelope.tool_choice) != ("deepseek", "none")
        tools = overheads.tools + self._definitions(self.tools) if has_tools else 0
        return Frame(sum(map(self.tokens, envelope.system)), tools, other)

    def _definitions(self, tools: Sequence[Tool]) -> int:
        if self._maker == "harmony":
            return self.count(typescript.render(tools, nested_descriptions=True, annotated=True))
        shown = [template_turns.as_tool(tool) for tool in tools]
        if self._maker == "deepseek":
            shown = [get(tool, "function") or tool for tool in shown]
        return sum(self.count(self._json(tool)) + 1 for tool in shown)

    def _json(self, value: object) -> str:
        """Ollama's own templates write no spaces, but another server may use the same name."""
        return to_json(value, spaced=True)

    def _call(self, call: Call) -> int:
        overheads, name = self._overheads, self.count(call.name)
        if overheads.argument:
            return overheads.call + name + self.arguments(call, overheads.argument)
        # Some formats repeat the name above the result.
        return overheads.call + 2 * name + self.count(self._json(arguments_of(call)))

    def _body(self, message: Message) -> int:
        overheads = self._overheads
        total = self.texts(message) + overheads.message * (1 + message.system_prompts)
        total += self.count(message.name) + overheads.result * len(message.results)
        if message.calls:
            total += overheads.calls + sum(map(self._call, message.calls))
        if self._maker == "harmony":
            # An answer names its channel, and a developer's message has a heading.
            total += {"assistant": 2, "system": 4}.get(message.role, 0) + 6 * len(message.thoughts)
        return total + (self._definitions(message.tools) if message.added_tools else 0)

    def _context(self, messages: Sequence[Message]) -> int:
        has_system = self.envelope.system or (messages and messages[0].role == "system")
        return 0 if has_system else self._overheads.default_system

    def _image(self, message: Message, image: Media) -> int:
        if self._maker == "gemma":
            return _GEMMA_IMAGE_TOKENS
        size = reading.image_size(image)
        patches = math.prod(math.ceil(side / _PATCH_PIXELS) for side in size) if size else math.inf
        return int(min(patches, _MOST_IMAGE_TOKENS)) + 2

    def _caveats(self, messages: Sequence[Message]) -> list[str]:
        return ["the host's chat template may differ from the published one"]
