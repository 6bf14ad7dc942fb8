"""What a model's API asks of a request, beyond its window."""

from __future__ import annotations

from typing import NamedTuple

from .models import Model

_MB = 1_000_000


class Caps(NamedTuple):
    """An API's limits on the images and bytes of one request."""

    images: int
    bytes: int


def caps_of(model: Model | None, *, on_bedrock: bool) -> Caps | None:
    if model and model.maker == "claude":
        has_long_window = (model.limits.context_window or 0) > 200_000
        return Caps(600 if has_long_window else 100, (20 if on_bedrock else 32) * _MB)
    if model and model.maker == "openai":
        return Caps(1500, 512 * _MB)
    return Caps(3600, 100 * _MB) if model and model.maker == "gemini" else None


#: For each tier of Claude, the first version that refuses thinking once anything before it changes.
_BINDS_THINKING_SINCE = {
    "fable": (5, 1),
    "mythos": (5, 2),
    "opus": (5, 5),
    "sonnet": (5, 5),
    "haiku": (5, 5),
}


def binds_thinking(model: Model | None) -> bool:
    if model is None or model.maker != "claude":
        return False
    return any(
        tier in model.name and model.version >= since
        for tier, since in _BINDS_THINKING_SINCE.items()
    )
