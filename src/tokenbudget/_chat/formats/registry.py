"""Every format, and the one place that finds which of them a message is in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..access import is_record
from ..message import Message, where
from . import (
    anthropic,
    bedrock,
    completions,
    gemini,
    interactions,
    langchain,
    mcp,
    ollama,
    pydantic_ai,
    responses,
)
from .base import ApiRules, Format, Messages

#: A message, a block or a tool goes to the first that claims it. The commonest blocks come first.
FORMATS: tuple[Format, ...] = tuple(
    module.FORMAT
    for module in (
        anthropic,
        langchain,
        completions,
        bedrock,
        interactions,
        responses,
        mcp,
        pydantic_ai,
        gemini,
        ollama,
    )
)

_MESSAGES = [format.messages for format in FORMATS if format.messages]


def format_of(raw: Any, index: int | None) -> Messages:
    if type(raw) is not dict and not is_record(raw):
        kind = type(raw).__name__
        raise TypeError(f"{where(index)} must be a dict or an SDK message, not {kind}.")
    for format in _MESSAGES:
        if format.claims(raw):
            return format
    return completions.MESSAGES  # It may have calls and no content. Otherwise, this says why not.


def rules_for(
    api: str | None, last_step: Iterable[Message], systems: Iterable[Message], has_opening: bool
) -> ApiRules:
    """Those of the API that the request or its last step names.

    A history with only roles and text could be meant for Anthropic's, so it may get that rule too.
    """
    names = {api, *(message.api for message in last_step)}
    alternates = any(format.rules.alternates for format in FORMATS if format.name in names)
    is_anthropics = anthropic.may_be_meant(has_opening, systems, api)
    return (anthropic.FORMAT.rules if is_anthropics else ApiRules())._replace(alternates=alternates)
