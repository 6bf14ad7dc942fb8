"""Counts or trims a conversation, by the rules that its model and tokenizer call for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from .._errors import BudgetError
from .._models import models
from .._models.caps import caps_of
from .._models.models import Model
from .._models.names import without_fine_tune
from .._support import checks
from .._support.cache import Memory
from .._text.meter import Meter
from .access import Keys
from .counting import chat_models
from .counting.base import Costs
from .counting.choosing import costs_for, openai_api
from .counting.openai import OpenAICosts
from .counting.sizer import Known, Sizer
from .counting.templates import TemplateCosts
from .envelope import Envelope
from .formats.reading import read_message
from .formats.requests import envelope_of, with_lists
from .message import Message, malformed
from .sizes import RequestSize
from .trimming import caps, priorities
from .trimming.drafts import Drafts
from .trimming.options import TrimOptions

Counter = Callable[[list[Any]], int]

_REMEMBERED_TEXTS = 50_000
_REMEMBERED_PROMPTS = 1000
# Only to guide a search that something else decides.
_ROUGH_FORMULA = chat_models.ChatModel(image_base=1000)


class Template(NamedTuple):
    """The transformers tokenizer that owns a chat template, and the meter for what it writes."""

    pretrained: Any
    get_meter: Callable[[], Meter]


class Chat:
    """One tokenizer's way with conversations. It owns the memory of their texts' counts."""

    def __init__(
        self,
        meter: Meter,
        name: str,
        model: Model | None,
        template: Template | None,
        *,
        is_openai: bool,
    ) -> None:
        self._name = name
        self._model = model
        self._template = template
        self._is_openai = is_openai
        self._texts: Memory[int] = Memory(_REMEMBERED_TEXTS)
        self._known = Known(meter, self._texts)
        self._prompts: Known | None = None

    def count_messages(
        self,
        raws: list[Any],
        tools: Any,
        system: Any,
        model: str | None,
        expects_reply: bool = True,
    ) -> int:
        messages = _read_all(raws := with_lists(raws))
        envelope = self._envelope(raws, tools, system, model)
        envelope.expects_reply = expects_reply
        return self._costs(envelope, raws).total(messages)

    def truncate_messages(
        self,
        raws: list[Any],
        max_tokens: int,
        tools: Any,
        system: Any,
        model: str | None,
        counter: Counter | None,
        options: TrimOptions,
    ) -> list[Any]:
        if counter is not None and (tools is not None or system is not None):
            raise ValueError("counter covers the whole request, so leave out tools and system.")
        envelope = self._envelope(raws := with_lists(raws), tools, system, model)
        if counter is None:
            drafts = Drafts(raws, max_tokens, options, partial(self._costs, envelope, raws))
        else:

            def measure(messages: Sequence[Message]) -> int:
                return checks.integer(counter([m.raw for m in messages]), "What counter returns", 0)

            drafts = Drafts(raws, max_tokens, options, partial(self._rough, envelope), measure)
        return [message.raw for message in priorities.trim(drafts)]

    def trim_field(self, raws: Sequence[Any], max_tokens: int) -> tuple[list[Message], int] | None:
        """A history that is only part of a prompt, and its size. `None` if none of it fits.

        The prompt is counted whole afterwards, so rough numbers do for a tokenizer that has none.
        """
        envelope = self._envelope([*raws], None, None, None)
        has_own = self._model is not None or self._template is not None
        costs = partial(self._costs, envelope, raws) if has_own else partial(self._rough, envelope)
        drafts = Drafts(raws, max_tokens, TrimOptions(), costs)
        try:
            kept = priorities.trim(drafts)
        except BudgetError:
            return None
        return kept, drafts.costs.total(kept)

    def _rough(self, envelope: Envelope, ceiling: int) -> Costs:
        sizer = Sizer(self._known, ceiling)
        return OpenAICosts(sizer, None, envelope, None, _ROUGH_FORMULA)

    def count(self, envelope: Envelope, raws: Sequence[Any], caveats: list[str]) -> RequestSize:
        return _size(self._costs(envelope, raws), _read_all(raws), caveats)

    def trim(
        self,
        envelope: Envelope,
        raws: Sequence[Any],
        max_tokens: int,
        options: TrimOptions,
        caveats: list[str],
    ) -> tuple[list[Message], RequestSize]:
        lost: dict[int, list[Keys]] = {}
        make_costs = partial(self._costs, envelope, raws)
        while True:
            drafts = Drafts(raws, max_tokens, options, make_costs, lost_media=lost)
            kept = priorities.trim(drafts)
            size = _size(drafts.costs, kept, caveats)
            limits = (
                None
                if self._template
                else caps_of(drafts.costs.model, on_bedrock=envelope.is_on_bedrock)
            )
            over = caps.excess(kept, size.tokens, limits, drafts.pinned) if limits else {}
            if all({*paths} <= {*lost.get(index, ())} for index, paths in over.items()):
                return kept, size
            # The notes free tokens, which may bring back older messages with more media.
            for index, paths in over.items():
                lost.setdefault(index, []).extend(paths)

    def _envelope(self, raws: list[Any], tools: Any, system: Any, model: str | None) -> Envelope:
        envelope = envelope_of(raws, tools, system)
        envelope.model, envelope.is_request = model, False
        return envelope

    def _costs(self, envelope: Envelope, raws: Sequence[Any], ceiling: int | None = None) -> Costs:
        spelling, model = self._name, self._model
        if envelope.model is not None:
            named, found = without_fine_tune(envelope.model), models.find(envelope.model)
            # Beside messages alone, any name has always chosen among OpenAI's numbers.
            if (
                found
                or chat_models.from_user(named)
                or (self._is_openai and not envelope.is_request)
            ):
                spelling, model = named, found
        sizer = Sizer(self._known, ceiling)
        costs = costs_for(sizer, model, spelling, envelope, openai_api(envelope, raws))
        if self._template:
            self._prompts = self._prompts or Known(
                self._template.get_meter(), Memory(_REMEMBERED_PROMPTS)
            )
            rendered = Sizer(self._prompts, ceiling)
            return TemplateCosts(self._template.pretrained, rendered, costs)
        if model is None and not (self._is_openai or chat_models.from_user(spelling)):
            raise ValueError(
                f"{self._name} has no chat template, so the size of messages is unknown. Load a "
                "chat model by its name, Hub id or folder, or give truncate_messages a counter."
            )
        return costs


def _read_all(raws: Sequence[Any]) -> list[Message]:
    messages = [read_message(raw, index) for index, raw in enumerate(raws)]
    for message in messages:
        if message.calls:
            break
        if any(
            result.id is None and not (result.optional or result.name) for result in message.results
        ):
            raise malformed(message.index, "a tool result has no id, and no call is before it")
    return messages


def _size(costs: Costs, messages: Sequence[Message], caveats: list[str]) -> RequestSize:
    (system, tools, other), sizes = costs.sizes(messages)
    tokens = system + tools + other + sum(sizes)
    return RequestSize(
        tokens, system, tools, tuple(sizes), other, (*caveats, *costs.caveats(messages))
    )
