"""Counts a request by OpenAI's rules: exact for plain messages, and aiming high for the rest."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from .._json import json_values
from .._text import counting
from .._text.meter import Meter
from . import images, models
from . import tools as tool_definitions
from .messages import Message

_TOOLS_TOKENS = 9
# Definitions join the first system message instead of opening one of their own.
_SHARED_HEADER_TOKENS = 4
_CALL_TOKENS = 4
_PARALLEL_TOKENS = 4
_RESULT_TOKENS = 2


class Estimator:
    def __init__(self, meter: Meter, model: str | None, tools: list[dict[str, Any]]) -> None:
        self._meter = meter
        self._name = model
        self._model = models.look_up(model)
        self._sizes: dict[Message, int] = {}
        self._words: dict[str, int] = {}
        self.tools_tokens = 0
        if tools:
            nested = self._model.nested_descriptions
            written = tool_definitions.render(tools, nested_descriptions=nested)
            self.tools_tokens = self.text(written) + _TOOLS_TOKENS

    def text(self, text: str) -> int:
        return counting.count(self._meter, text)

    def _word(self, word: str) -> int:
        if word not in self._words:
            self._words[word] = self.text(word)
        return self._words[word]

    def request(self, messages: Sequence[Message]) -> int:
        total = self._model.per_request + self.tools_tokens + sum(map(self.message, messages))
        system = self.tools_tokens and next((m for m in messages if m.role == "system"), None)
        if system and system.texts:
            last = system.texts[-1].text
            total += self.text(last + "\n") - self.text(last) - _SHARED_HEADER_TOKENS
        return total

    def message(self, message: Message) -> int:
        if None in message.results or any(call.id is None for call in message.calls):
            raise ValueError(f"{message.where} is malformed: a tool call or result has no id.")
        return self.without_images(message) + (self.images(message) if message.images else 0)

    def without_images(self, message: Message) -> int:
        if message in self._sizes:
            return self._sizes[message]
        model = self._model
        total = model.per_message + self._word(message.role)
        for part in message.texts:
            total += self.text(part.text)
        if message.name:
            total += model.per_name + self._word(message.name)
        if message.calls or message.results or message.fixed or message.allowance:
            total += self.calls(message) + self.unspoken(message) + self._framing(message)
        self._sizes[message] = total
        return total

    def _framing(self, message: Message) -> int:
        """Each call and result is a message to the model, however many share one in the API."""
        spoken = any(part.text and not part.is_result for part in message.texts)
        turns = len(message.calls) + len(message.results) + spoken
        headers = max(turns - 1, 0) * (self._model.per_message + 1)
        return headers + len(message.results) * _RESULT_TOKENS

    def calls(self, message: Message) -> int:
        total = _PARALLEL_TOKENS if len(message.calls) > 1 else 0
        for _, name, arguments in message.calls:
            # The name heads both the call and its result.
            total += 2 * self._word(name) + self.text(_unindented(arguments)) + _CALL_TOKENS
        return total

    def unspoken(self, message: Message) -> int:
        return sum(map(self.text, message.fixed)) + message.allowance

    def images(self, message: Message) -> int:
        total = 0
        for source, detail in message.images:
            cost = images.cost(self._model, source, detail)
            if cost is None:
                raise ValueError(
                    f"{message.where} has an image, whose cost depends on the model, and model is "
                    f"{self._name!r}. Pass a model that takes images, or add yours to CHAT_MODELS."
                )
            total += cost
        return total


def _unindented(arguments: str) -> str:
    """The API writes JSON arguments out again with no space between their parts."""
    try:
        json_values.parse(arguments, "arguments")
    except ValueError:
        return arguments
    return "".join(re.findall(rf'{json_values.STRING}|[^"\s]+', arguments))
