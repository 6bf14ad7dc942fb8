"""Chooses the rules that count a request."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from ..._models.models import Model
from ..envelope import Envelope
from ..formats import completions, responses
from ..formats.reading import read_message
from ..formats.registry import format_of
from ..message import Message
from . import chat_models
from .base import Costs
from .claude import ClaudeCosts
from .gemini import GeminiCosts
from .open_models import OpenModelCosts
from .openai import OpenAICosts
from .sizer import Sizer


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
