"""A chat request: picks the way to count it, and counts or trims it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._support import checks
from .._text.meter import Meter
from . import tools as tool_definitions
from . import trimming
from .estimate import Estimator
from .messages import Message
from .template import TemplateCounter

Counter = Callable[[list[Any]], int]


class Request:
    """`template_meter` gives the meter for a template's output, or `None` for OpenAI's rules."""

    def __init__(
        self,
        meter: Meter,
        template_meter: Callable[[], tuple[Any, Meter] | None],
        *,
        tools: Iterable[Any] | None,
        system: Any,
        model: str | None,
        counter: Counter | None = None,
    ) -> None:
        if counter is not None and (tools is not None or system is not None):
            raise ValueError("counter covers the whole request, so leave out tools and system.")
        if not (system is None or isinstance(system, (str, list, tuple))):
            raise checks.wrong_type("system", "a str or a list of blocks", system)
        listed = [] if tools is None else list(checks.items(tools, "tools"))
        definitions = tool_definitions.as_dicts(listed)
        self._meter = meter
        self._counter = counter
        self._system = [Message({"role": "system", "content": system}, "system")] if system else []
        self._estimator = Estimator(meter, model, definitions)
        self._count = self._estimator.request
        if counter is None and (rendered := template_meter()):
            self._count = TemplateCounter(*rendered, self._estimator, definitions).request

    def _measure(self, messages: Sequence[Message]) -> int:
        if self._counter is None:
            return self._count([*self._system, *messages])
        tokens = self._counter([message.raw for message in messages])
        return checks.integer(tokens, "What counter returns", 0)

    def count(self, raw: Sequence[Any]) -> int:
        return self._measure([Message(m, f"messages[{index}]") for index, m in enumerate(raw)])

    def trim(
        self, raw: Sequence[Any], max_tokens: int, step_tokens: int | None, *, drop_thinking: bool
    ) -> list[Any]:
        raw = trimming.without_thinking(raw) if drop_thinking else raw
        weigh = self._estimator.without_images
        return trimming.trim(self._meter, raw, max_tokens, self._measure, weigh, step_tokens)
