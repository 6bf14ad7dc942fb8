"""OpenAI's rules: exact for plain messages, and fitted to recordings for the rest."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from ..._models.models import Model
from ..._shorten.json import json_values
from .. import media as reading
from ..access import to_json
from ..envelope import Envelope
from ..formats import completions, responses
from ..message import Call, Media, Message, Thought, Tool, malformed
from . import typescript
from .base import Costs, Frame, scaled
from .chat_models import ChatModel, shipped
from .sizer import Sizer

_TOOLS_TOKENS = 9
# Definitions join the first system message instead of opening one of their own.
_SHARED_HEADER_TOKENS = 4
_CALL_TOKENS = 4
# Several calls are wrapped in one. That costs more from gpt-4o on.
_PARALLEL_TOKENS = (4, 11)
# These make no parallel calls, so Chat Completions doesn't explain those to them.
_SERIAL_MODELS = ("o3-mini", "o4-mini")
_RESULT_TOKENS = 2
_DEEP_REASONING_TOKENS = 1530
# An encrypted item is the reasoning plus this much overhead.
_SEAL_CHARS = 900
# Reasoning opens with plain prose, and gpt-5-nano's has the longest words. Drafts, sums and code
# come later, and take more tokens for each character of ciphertext.
_PROSE_CHARS = 2000
_PROSE_RATE, _NANO_PROSE_RATE, _LATER_RATE = 0.168, 0.14, 0.22
_MOST_TILES = 8  # 768 by 2048 pixels.
_PATCH_PIXELS = 32
# Where recordings differ from the figures in CHAT_MODELS.
_PATCH_MULTIPLIERS = {"gpt-5-mini": 1.2, "gpt-5-nano": 1.5}


class OpenAICosts(Costs):
    """With a `formula` from the user, only that and the oldest rules apply.

    `is_parallel` says whether a message's results answer calls that were made together.
    """

    audio_tokens_per_second = 10
    hosted_tool_tokens = 1000

    def __init__(
        self,
        sizer: Sizer,
        model: Model | None,
        envelope: Envelope,
        api: str | None,
        formula: ChatModel | None = None,
        is_parallel: Callable[[Message], bool] | None = None,
    ) -> None:
        super().__init__(sizer, model, envelope)
        self._is_parallel = is_parallel if (4, 0) < self.version < (5, 0) and not formula else None
        self._is_responses = api == responses.API
        self._is_custom = formula is not None
        #: gpt-5, o3 and later are shown a format with channels.
        self._is_new = self.version >= (5, 0) and not self._is_custom
        self._formula = formula or self._known_formula()
        # Chat Completions shows each page as an image, and Responses mostly its text alone.
        self.page_tokens = 25 if self._is_responses else 800 if self.version >= (5, 2) else 220
        kept = envelope.keeps_thoughts
        self.keeps_thoughts = (not self._is_new or self.version >= (5, 6)) if kept is None else kept
        self._parallel_tokens = _PARALLEL_TOKENS[self.version > (4, 0) and not self._is_custom]
        self._header = self._formula.per_message + 1

    def _known_formula(self) -> ChatModel:
        formula = shipped(self.name.replace("gpt-35", "gpt-3.5"))
        if (
            self.model
            and not (formula.image_base or formula.patch_multiplier)
            and self.version > (4, 0)
        ):
            formula = shipped("gpt-5." if self._is_new else "gpt-4o")
        for prefix, multiplier in _PATCH_MULTIPLIERS.items():
            if self.name.startswith(prefix):
                formula = replace(formula, patch_multiplier=multiplier)
        return replace(formula, per_request=2) if self._is_new else formula

    def _frame(self) -> Frame:
        envelope = self.envelope
        other = self._formula.per_request if envelope.expects_reply else 0
        if envelope.output:
            name, description = envelope.output.name, envelope.output.description
            other += self.count(name) + self.count(description) + (7 if self._is_responses else 15)
            other += self.count(to_json(_without_constraints(envelope.output.schema)))
        if envelope.thinking == "deep":
            other += _DEEP_REASONING_TOKENS
        if self.name.startswith(("o1-mini", "o1-preview")):
            other += 7
        return Frame(sum(map(self.tokens, envelope.system)), self._tools(), other)

    def _tools(self) -> int:
        if not self.tools:
            return 0
        envelope, total = self.envelope, self.definitions(self.tools)
        is_forced = envelope.tool_choice == "named" and not self._is_new
        if self._is_new and not (self._is_responses or self.name.startswith(_SERIAL_MODELS)):
            total += 82
        if not (envelope.allows_parallel_calls or is_forced):
            total += 80 if self._is_new else 60
        if is_forced:
            total += self.count(envelope.chosen_tool) + 7
        return total + (envelope.tool_choice == "none")

    def definitions(self, tools: Sequence[Tool]) -> int:
        nested = self._formula.nested_descriptions
        annotated = nested and not self._is_custom  # gpt-3.5-turbo is shown the least.
        written = typescript.render(tools, nested_descriptions=nested, annotated=annotated)
        return self.count(written) + _TOOLS_TOKENS

    def _body(self, message: Message) -> int:
        total = self._header + self.texts(message)
        if message.name:
            total += self._formula.per_name + self.count(message.name)
        if message.role == "assistant":
            if message.calls:
                total += self.calls(message)
            elif message.thoughts and message.link:
                return 0
            if self._is_new and message.speaks:
                total += 2  # Its channel.
        if message.results:
            # Each call and result is a message to the model, however many share one in the API.
            total += len(message.results) * (self._header + _RESULT_TOKENS)
            total += self.escapes(message)
            total -= 0 if message.calls or message.has_words else self._header
        if message.added_tools:
            total += self.definitions(message.tools)
        if message.fixed:
            total += message.system_prompts * self._header
        return total

    def escapes(self, message: Message) -> int:
        """gpt-4o and its kin are charged for the results of parallel calls as JSON strings."""
        if not (self._is_parallel and message.results and self._is_parallel(message)):
            return 0
        total, ceiling = 0, self.sizer.ceiling
        for text in (part.text for part in message.texts if part.result):
            tokens = self.count(text)
            if ceiling is None or tokens <= ceiling:
                escaped = self.sizer.cached("escaped", text, partial(self._count_escaped, text))
                total += max(escaped - tokens, 0)
        return total

    def _count_escaped(self, text: str) -> int:
        return self.sizer.unbounded.count(to_json(text)[1:-1])

    def calls(self, message: Message) -> int:
        total = self._parallel_tokens if len(message.calls) > 1 else 0
        each = _CALL_TOKENS + self._header
        if self._is_new:
            # A framework's message could be sent to either API, so the higher count applies.
            each += 3 if message.api == completions.API else 7
        for call in message.calls:
            # The name heads both the call and its result.
            total += 2 * self.count(call.name) + self._arguments(message, call) + each
        return total - (0 if message.has_words else self._header)

    def _arguments(self, message: Message, call: Call) -> int:
        text = call.arguments
        if not isinstance(text, str):
            try:
                return self.count(to_json(text))
            except (TypeError, ValueError, RecursionError) as error:
                raise malformed(
                    message.index, f"a call's arguments have no JSON ({error})"
                ) from None
        return self.sizer.cached(
            "arguments", text, lambda: self.sizer.unbounded.count(_unindented(text))
        )

    def _thought(self, thought: Thought) -> int:
        if self._is_custom:
            return self.count(thought.text) + math.ceil(thought.sealed_chars / 4)
        chars = max(thought.sealed_chars - _SEAL_CHARS, 0)
        prose = min(chars, _PROSE_CHARS)
        rate = _NANO_PROSE_RATE if self.name.startswith("gpt-5-nano") else _PROSE_RATE
        sealed = math.ceil(prose * rate + (chars - prose) * _LATER_RATE)
        return max(self.count(thought.text), sealed) + self._header

    def _context(self, messages: Sequence[Message]) -> int:
        total = self._joined_system(messages) if self.tools and not self._is_new else 0
        if any(message.link for message in messages):
            # Responses lists parallel calls as items in a row.
            runs = groupby(messages, lambda message: bool(message.link and message.calls))
            total += self._parallel_tokens * sum(
                is_call and len([*run]) > 1 for is_call, run in runs
            )
        return total

    def _joined_system(self, messages: Sequence[Message]) -> int:
        system = next((m for m in (*self.envelope.system, *messages) if m.role == "system"), None)
        if not (system and system.texts):
            return 0
        last = system.texts[-1].text
        return self.count(last + "\n") - self.count(last) - _SHARED_HEADER_TOKENS

    def _image(self, message: Message, image: Media) -> int:
        formula = self._formula
        if formula.patch_multiplier:
            most = self._most_patches(image.detail)
            size = reading.image_size(image)
            patches = math.prod(math.ceil(side / _PATCH_PIXELS) for side in size) if size else most
            return math.ceil(min(patches, most) * formula.patch_multiplier)
        if not (formula.image_base or formula.image_tile):
            raise ValueError(
                f"{message.where} has an image, whose cost depends on the model, and model is "
                f"{self.name or None!r}. Pass one that takes images, or add it to CHAT_MODELS."
            )
        if image.detail == "low":
            return formula.image_base
        size = reading.image_size(image)
        return formula.image_base + formula.image_tile * (_tiles(size) if size else _MOST_TILES)

    def _most_patches(self, detail: str | None) -> int:
        if self._is_custom or self.version < (5, 4):
            return self._formula.max_patches
        if detail == "original":
            return 30_000 if self.version >= (5, 6) else self._formula.max_patches
        return 2500 if detail == "high" or self.version < (5, 5) else self._formula.max_patches

    def _caveats(self, messages: Sequence[Message]) -> list[str]:
        envelope, every = self.envelope, (*self.envelope.system, *messages)
        found = []
        if self.tools or any(m.calls or m.results for m in every):
            found.append("tools, calls and results are estimated")
        if envelope.output:
            found.append("the output schema is estimated")
        if any((len(m.texts) != 1 and not m.calls) or m.fixed or m.name for m in every):
            found.append("messages with names or several parts are estimated")
        if self._is_responses:
            found.append("the overheads of Responses have varied")
        elif self._is_custom or not _RECORDED.match(self.name):
            found.append("no recording confirms this model's overheads")
        return found


# The models whose plain requests were recorded, and were counted exactly.
_RECORDED = re.compile(
    r"(gpt-3\.?5-turbo|gpt-4(o|\.1|-turbo)?|gpt-5(\.[46])?)(-mini|-nano|-sol)?(-(?!0301)[\d-]+)?$"
)


def _tiles(size: tuple[int, int]) -> int:
    scale = min(1, 2048 / max(size), 768 / min(size))
    return math.prod(math.ceil(side / 512) for side in scaled(size, scale))


def _without_constraints(schema: Any, is_names: bool = False) -> Any:
    """The decoder enforces these, so the model isn't shown them."""
    if isinstance(schema, list):
        return [_without_constraints(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    hidden = () if is_names else ("required", "additionalProperties")
    return {
        key: _without_constraints(value, not is_names and key == "properties")
        for key, value in schema.items()
        if key not in hidden or isinstance(value, dict)
    }


def _unindented(arguments: str) -> str:
    """The API writes JSON arguments out again with no space between their parts."""
    try:
        json_values.parse(arguments, "arguments")
    except ValueError:
        return arguments
    return "".join(re.findall(rf'{json_values.STRING}|[^"\s]+', arguments))
