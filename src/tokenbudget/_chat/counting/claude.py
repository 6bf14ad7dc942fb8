"""Claude's rules, on Anthropic's API and on Bedrock. They are fitted to recordings."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from ..._engines.claude import FRAMES
from ..._models.models import Model
from .. import media as reading
from ..access import get, to_json
from ..envelope import Envelope
from ..message import Media, Message, Thought, Tool
from .base import SEALED_TOKENS_PER_CHAR, Costs, Frame, scaled
from .sizer import Sizer

# The system prompt that explains tools: when the model may answer without one, and when it can't.
_TOOL_PROMPTS: dict[tuple[str, tuple[int, int]], tuple[int, int]] = {
    ("opus", (5, 0)): (286, 406),
    ("sonnet", (5, 0)): (354, 474),
    ("opus", (4, 8)): (290, 410),
    ("", (4, 6)): (497, 589),
    ("", (4, 5)): (496, 588),
    ("", (4, 1)): (313, 315),
    ("", (4, 0)): (313, 315),
    ("", (3, 7)): (313, 315),
    ("sonnet", (3, 5)): (294, 261),
    ("haiku", (3, 5)): (264, 355),
    ("haiku", (3, 0)): (264, 340),
    ("opus", (3, 0)): (530, 281),
    ("sonnet", (3, 0)): (159, 235),
}
# What that prompt says of parallel calls in 4.5 and 4.6, where calling a tool is optional.
_PARALLEL_PROMPT = 207
_LARGEST_TOOL_PROMPT = (675, 804)
_THINKING_PROMPTS = {"on": 29, "adaptive": 17}
_OUTPUT_PROMPT = 135
_DEFINITION_TOKENS = 40
_CITATIONS_PROMPT = 510
# The tags that number each piece of a cited document.
_CITED_PIECE_TOKENS = 12
_SENTENCE_END = re.compile(r"[.!?]\s+\S|[。！？]\S")
_TASK_BUDGET_PROMPT = 45
_TURN_TOKENS = 3
_TOOL_TOKENS = 6
_CALL_TOKENS = 22
_ARGUMENT_TOKENS = 14
_PARALLEL_TOKENS = 32
_RESULT_TOKENS = 18
_THOUGHT_TOKENS = 10
_DOCUMENT_TOKENS = 40
# A signature is the encrypted thinking plus this much overhead.
_SEAL_CHARS = 300
_PATCH_PIXELS = 28


class ClaudeCosts(Costs):
    hosted_tool_tokens = 1500

    def __init__(self, sizer: Sizer, model: Model, envelope: Envelope) -> None:
        super().__init__(sizer, model, envelope)
        self._tier = next((tier for tier in ("opus", "sonnet", "haiku") if tier in model.name), "")
        self._request_tokens = FRAMES[model.vocabulary.removeprefix("claude-")]
        self.keeps_thoughts = self.version >= ((4, 5) if self._tier == "opus" else (4, 6))

    def _frame(self) -> Frame:
        envelope = self.envelope
        other = self._request_tokens - (0 if envelope.expects_reply else _TURN_TOKENS)
        if self.version <= (4, 6):
            other += _THINKING_PROMPTS.get(envelope.thinking or "", 0)
        if envelope.output:
            other += _OUTPUT_PROMPT + self.count(to_json(envelope.output.schema, spaced=True))
            other += _DEFINITION_TOKENS * len(get(envelope.output.schema, "$defs") or ())
        other += _TASK_BUDGET_PROMPT * envelope.has_task_budget
        system = sum(self.texts(m) + len(m.texts) - 1 for m in envelope.system if m.texts)
        return Frame(system, self._tools(), other)

    def _tools(self) -> int:
        envelope = self.envelope
        if not envelope.tools:
            return 0
        prompts = _TOOL_PROMPTS.get((self._tier, self.version)) or _TOOL_PROMPTS.get(
            ("", self.version)
        )
        total = (prompts or _LARGEST_TOOL_PROMPT)[envelope.tool_choice in ("any", "named")]
        if envelope.tool_choice == "named":
            total += 3 + self.count(envelope.chosen_tool)
        elif envelope.tool_choice == "auto" and not envelope.allows_parallel_calls:
            total -= _PARALLEL_PROMPT * ((4, 5) <= self.version <= (4, 6))
        return total + bool(envelope.system) + sum(map(self._tool, self.tools))

    def _tool(self, tool: Tool) -> int:
        shown = {"description": tool.description, "name": tool.name, "parameters": tool.schema}
        total = _TOOL_TOKENS + self.count(to_json(tool.raw if tool.caveat else shown, spaced=True))
        return total + (self.count(to_json(tool.examples, spaced=True)) if tool.examples else 0)

    def _body(self, message: Message) -> int:
        total = self.texts(message) + _RESULT_TOKENS * len(message.results)
        for call in message.calls:
            total += _CALL_TOKENS + self.count(call.name) + self.arguments(call, _ARGUMENT_TOKENS)
        if len(message.calls) > 1:
            total += _PARALLEL_TOKENS
        if message.added_tools:
            total += sum(map(self._tool, message.tools))
        if message.attachments or message.media:
            total += self._documents(message)
        return total + _TURN_TOKENS

    def _documents(self, message: Message) -> int:
        files = {media.path for media in message.media if media.kind == "file"}
        documents = files | {each.path for each in message.attachments}
        return _DOCUMENT_TOKENS * len(documents) + _CITED_PIECE_TOKENS * _cited_pieces(message)

    def _thought(self, thought: Thought) -> int:
        # What is shown may be a summary, and then the signature holds the thinking itself.
        sealed = math.ceil((thought.sealed_chars - _SEAL_CHARS) * SEALED_TOKENS_PER_CHAR)
        return _THOUGHT_TOKENS + max(self.count(thought.text), sealed)

    def _context(self, messages: Sequence[Message]) -> int:
        """Refunds the tokens for a change of role where two messages have the same role."""
        if not messages:
            return 0
        total, previous, is_opening = 0, None, True
        for message in messages:
            role = "user" if message.role == "tool" else message.role
            if is_opening:
                # Gateways move opening system messages into the system prompt.
                total += (12 if role == "assistant" else previous == "system") - _TURN_TOKENS
                is_opening = role == "system"
            elif role == previous:
                total += 1 - _TURN_TOKENS
            previous = role
        is_prefill = previous == "assistant" and self.envelope.expects_reply
        cites = any(each.cited_by for message in messages for each in message.attachments)
        return total - _TURN_TOKENS * is_prefill + _CITATIONS_PROMPT * cites

    def _image(self, message: Message, image: Media) -> int:
        most_pixels, most_tokens = (2576, 4784) if self.version >= (4, 7) else (1568, 1568)
        size = reading.image_size(image)
        if size is None:
            return most_tokens + 4
        sides = scaled(size, min(1, most_pixels / max(size)))
        return min(math.prod(math.ceil(side / _PATCH_PIXELS) for side in sides), most_tokens) + 4

    def _caveats(self, messages: Sequence[Message]) -> list[str]:
        return ["Claude's overheads are fitted to recordings"]


def _cited_pieces(message: Message) -> int:
    cited_by, total = dict(message.attachments), 0
    for part in message.texts:
        around = {cited_by.get(part.path[:depth]) for depth in range(len(part.path))}
        if "sentence" in around:
            total += 1 + len(_SENTENCE_END.findall(part.text))
        elif "block" in around:
            total += 1
    return total
