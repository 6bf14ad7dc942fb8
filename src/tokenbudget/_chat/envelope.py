"""One neutral view of all that a request holds beside its messages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Literal, NamedTuple

from .access import Keys, get
from .message import Caveat, Message, Tool

# Ollama's ways to ask for any amount of output.
_NO_LIMIT = (-1, -2)


class OutputSchema(NamedTuple):
    schema: Any
    name: str = ""
    description: str = ""


@dataclass
class Envelope:
    #: False for messages that come alone, as in `count_messages`.
    is_request: bool = True
    api: str | None = None
    model: str | None = None
    #: System text that is outside the list of messages.
    system: list[Message] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    tool_choice: Literal["auto", "none", "any", "named"] = "auto"
    chosen_tool: str = ""
    allows_parallel_calls: bool = True
    output: OutputSchema | None = None
    #: Whether it asks for JSON, with no schema.
    wants_json: bool = False
    thinking: Literal["off", "on", "adaptive", "deep"] | None = None
    #: Whether reasoning from earlier turns is shown to the model, where the request says.
    keeps_thoughts: bool | None = None
    has_task_budget: bool = False
    template_options: dict[str, Any] = field(default_factory=dict)
    output_tokens: int | None = None
    #: What the budget leaves for output, if it was worked out from a window.
    output_room: int | None = None
    #: Where the request has its output limit, or would have it.
    output_paths: list[Keys] = field(default_factory=list)
    context_window: int | None = None
    #: Whether it says what to do with thinking that a changed history has invalidated.
    has_block_binding: bool = False
    #: Whether the provider puts a cache breakpoint on the last message by itself.
    caches_last_message: bool = False
    #: How finely images are shown, where the request says.
    media_detail: str | None = None
    #: False for a finished conversation, such as a fine-tuning example.
    expects_reply: bool = True
    caveats: list[Caveat] = field(default_factory=list)

    @property
    def is_on_bedrock(self) -> bool:
        return self.api == "bedrock" or "anthropic." in (self.model or "")

    def read_output_limit(self, request: Any, paths: Sequence[Keys], *, is_its_api: bool) -> None:
        """Takes the limit from any of a format's `paths`. A new one would go in the first."""
        limits = {path: reduce(get, map(str, path), request) for path in paths}
        given = [path for path, tokens in limits.items() if tokens and tokens not in _NO_LIMIT]
        if given:
            self.output_tokens, self.output_paths = limits[given[0]], given
        elif is_its_api and self.output_tokens is None:
            self.output_paths = [paths[0]]
