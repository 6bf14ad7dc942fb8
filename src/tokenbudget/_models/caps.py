"""The most images and bytes that one request may have, where a model's maker documents them."""

from __future__ import annotations

from typing import NamedTuple

from .models import Model

_MB = 1_000_000


class Caps(NamedTuple):
    images: int
    bytes: int


def caps_of(model: Model | None, *, on_bedrock: bool) -> Caps | None:
    if model and model.maker == "claude":
        has_long_window = (model.limits.context_window or 0) > 200_000
        return Caps(600 if has_long_window else 100, (20 if on_bedrock else 32) * _MB)
    if model and model.maker == "openai":
        return Caps(1500, 512 * _MB)
    return Caps(3600, 100 * _MB) if model and model.maker == "gemini" else None
