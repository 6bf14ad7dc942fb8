"""Holds a request to its API's caps on images and bytes, which no count of tokens shows."""

from __future__ import annotations

from collections.abc import Container

from ..._models.caps import caps_of
from ..access import Keys
from ..message import Media
from .outcome import Trimmed

# What a token of text may take in a body, with its escapes.
_BYTES_PER_TOKEN = 6


def excess(trimmed: Trimmed, pinned: Container[int]) -> dict[int, list[Keys]]:
    """For each message, the media that must become a note. The oldest go first."""
    every = [(message.index or 0, media) for message in trimmed.messages for media in message.media]
    model, envelope = trimmed.costs.model, trimmed.costs.envelope
    if not (caps := every and caps_of(model, on_bedrock=envelope.is_on_bedrock)):
        return {}
    images = sum(media.kind == "image" for _, media in every) - caps.images
    size = trimmed.tokens * _BYTES_PER_TOKEN + sum(_bytes(media) for _, media in every) - caps.bytes
    found: dict[int, list[Keys]] = {}
    for index, media in every:
        helps = (images > 0 and media.kind == "image") or (size > 0 and _bytes(media))
        if helps and media.as_note and index not in pinned:
            found.setdefault(index, []).append(media.path)
            images -= media.kind == "image"
            size -= _bytes(media)
    return found


def _bytes(media: Media) -> int:
    """Its size in the request's body, as base64."""
    return len(media.data) if isinstance(media.data, str) else len(media.data) * 4 // 3
