"""Ollama's own API, which is Chat Completions with a few other keys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..access import get
from ..envelope import Envelope
from ..message import Media, Message
from .content import inline


def read_extras(message: Message) -> None:
    for image in get(message.raw, "images") or ():
        message.add_media(Media("image", inline(image, get(image, "value"))))


def read_options(request: Mapping[str, Any], envelope: Envelope) -> None:
    options = request.get("options")
    envelope.context_window = get(options, "num_ctx")
    if (get(options, "num_predict") or 0) > 0:  # Below zero means no limit.
        envelope.output_tokens = get(options, "num_predict")
    if request.get("think") is not None:
        envelope.thinking = "on" if request["think"] else "off"
