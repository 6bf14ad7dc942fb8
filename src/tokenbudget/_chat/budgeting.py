"""Counts or trims a conversation, by the rules that its model and tokenizer call for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from .._models import models
from .._models.models import Model
from .._models.names import without_fine_tune
from .._support import checks
from .._text.meter import Meter
from .access import Keys
from .counting import chat_models
from .counting.base import Costs
from .counting.claude import ClaudeCosts
from .counting.gemini import GeminiCosts
from .counting.open_models import OpenModelCosts
from .counting.openai import OpenAICosts
from .counting.sizer import Sizer, TextCaches
from .counting.templates import TemplateCosts
from .envelope import Envelope
from .formats import completions, responses
from .formats.reading import format_of, read_message
from .message import Message, malformed
from .sizes import RequestSize
from .trim_options import CheckedOptions
from .trimming import outcome, reducing
from .trimming.drafts import Drafts
from .trimming.outcome import Trimmed, size_of

Counter = Callable[[list[Any]], int]

_CACHED_TEXTS = 50_000
_CACHED_PROMPTS = 1000
# Only to guide a search that something else decides.
_ROUGH_FORMULA = chat_models.ChatModel(image_base=1000)


class Template(NamedTuple):
    """What renders a chat template, and the meter for what it writes."""

    pretrained: Any
    get_meter: Callable[[], Meter]


class Chat:
    """Counts and trims messages for one tokenizer, and caches the counts."""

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
        self._caches = TextCaches(meter, _CACHED_TEXTS)
        self._prompt_caches: TextCaches | None = None

    def count(self, envelope: Envelope, raws: Sequence[Any]) -> RequestSize:
        return size_of(self._costs(envelope, raws), _read_all(raws))

    def tokens(self, envelope: Envelope, raws: Sequence[Any]) -> int:
        """Quicker than `count`, which also finds the caveats."""
        return self._costs(envelope, raws).total(_read_all(raws))

    def trim(
        self,
        envelope: Envelope,
        raws: Sequence[Any],
        max_tokens: int,
        options: CheckedOptions,
        counter: Counter | None = None,
        *,
        may_estimate: bool = False,
        has_more_room: bool = False,
    ) -> Trimmed:
        """`may_estimate` lets a tokenizer with no rules for messages go by rough ones.

        A caller that `has_more_room` gets a `BudgetError` before what must stay is cut.
        """
        has_rules = self._model is not None or self._template is not None
        is_rough = counter is not None or (may_estimate and not has_rules)
        make_costs = partial(self._rough_costs if is_rough else self._costs, envelope, raws)
        measure = counter and partial(_ask, counter)
        has_caps = envelope.is_request and not self._template

        def trim(max_tokens: int, options: CheckedOptions) -> Trimmed:
            lost_media: dict[int, list[Keys]] = {}
            while True:
                drafts = Drafts(raws, max_tokens, options, make_costs, measure, lost_media)
                trimmed = reducing.trimmed(drafts, has_more_room=has_more_room)
                over = outcome.excess(trimmed, drafts.pinned) if has_caps else {}
                if all({*paths} <= {*lost_media.get(index, ())} for index, paths in over.items()):
                    return trimmed
                # The notes free tokens, which may bring back older messages with more media.
                for index, paths in over.items():
                    lost_media.setdefault(index, []).extend(paths)

        if not options.recall_tokens:
            return trim(max_tokens, options)
        from .recalled_turns import with_recall

        return with_recall(trim(max_tokens, options), trim, max_tokens, options)

    def _rough_costs(self, envelope: Envelope, raws: Sequence[Any], ceiling: int) -> Costs:
        return OpenAICosts(Sizer(self._caches, ceiling), None, envelope, None, _ROUGH_FORMULA)

    def _costs(self, envelope: Envelope, raws: Sequence[Any], ceiling: int | None = None) -> Costs:
        spelling, model = self._name, self._model
        if envelope.model is not None:
            named, found = without_fine_tune(envelope.model), models.find(envelope.model)
            if found or chat_models.from_user(named):
                spelling, model = named, found
        sizer = Sizer(self._caches, ceiling)
        costs = costs_for(sizer, model, spelling, envelope, raws)
        if self._template:
            if self._prompt_caches is None:
                self._prompt_caches = TextCaches(self._template.get_meter(), _CACHED_PROMPTS)
            rendered = Sizer(self._prompt_caches, ceiling)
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


def _ask(counter: Counter, messages: Sequence[Message]) -> int:
    with checks.noting("counter is called with a list of messages, and returns their tokens."):
        tokens = counter([message.raw for message in messages])
    return checks.integer(tokens, "What counter returns", 0)


def costs_for(
    sizer: Sizer, model: Model | None, spelling: str | None, envelope: Envelope, raws: Sequence[Any]
) -> Costs:
    formula = chat_models.from_user(spelling, model and model.name)
    if formula or model is None or model.maker == "openai":
        if model is None and spelling:
            # A name that only starts like a known one, such as a deployment's.
            formula = formula or chat_models.shipped(spelling)
        api, is_parallel = _openai_api(envelope, raws), partial(_answers_parallel_calls, raws)
        return OpenAICosts(sizer, model, envelope, api, formula, is_parallel)
    if model.maker == "claude":
        return ClaudeCosts(sizer, model, envelope)
    if model.maker == "gemini":
        return GeminiCosts(sizer, model, envelope)
    return OpenModelCosts(sizer, model, envelope)


def _openai_api(envelope: Envelope, raws: Sequence[Any]) -> str | None:
    """Which of OpenAI's APIs is meant, going by the request, its tools or its last message."""
    last = read_message(raws[-1], len(raws) - 1).api if raws and envelope.api is None else None
    hints = [envelope.api, *(tool.api for tool in envelope.tools), last]
    return next((api for api in hints if api in (completions.API, responses.API)), None)


def _answers_parallel_calls(raws: Sequence[Any], message: Message) -> bool:
    index = message.index or 0
    beside = (at for at in (index - 1, index + 1) if 0 <= at < len(raws))
    roles = (format_of(raws[at], at).glance(raws[at], at)[0] for at in beside)
    return len(message.results) > 1 or "tool" in roles
