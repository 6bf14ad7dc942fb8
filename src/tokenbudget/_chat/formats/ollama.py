"""Ollama's own API, which is Chat Completions with a few other keys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..access import get
from ..envelope import Envelope
from ..message import (
    Media,
)
from .base import Format, Reader, reported
from .content import inline

#: From Ollama 0.12.6, these have `/api/chat` refuse a long request, where it would cut it silently.
NEVER_TRUNCATE = {"truncate": False, "shift": False}


def is_native(request: Mapping[str, Any]) -> bool:
    return any(request.get(key) is not None for key in ("options", "keep_alive"))


def read_extras(message: Reader) -> None:
    for at, image in enumerate(get(message.raw, "images") or ()):
        message.add(Media(("images", at), "image", inline(image, get(image, "value"))))


def read_options(request: Mapping[str, Any], envelope: Envelope) -> None:
    options = request.get("options")
    envelope.context_window = get(options, "num_ctx") or request.get("num_ctx")
    envelope.read_output_limit(
        request, [("options", "num_predict")], is_its_api=options is not None
    )
    if request.get("think") is not None:
        envelope.thinking = "on" if request["think"] else "off"


FORMAT = Format(
    "ollama",
    read_extras=read_extras,
    read_chat_options=read_options,
    read_usage=lambda answer: reported(answer, "prompt_eval_count"),
)
