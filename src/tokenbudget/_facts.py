"""What is known of the model behind a tokenizer."""

from __future__ import annotations

from typing import NamedTuple

from ._catalogue import models
from ._catalogue.limits import Limits
from ._catalogue.models import Model
from ._engines import sources


class Facts(NamedTuple):
    name: str
    exact: bool
    limits: Limits
    model: Model | None


def facts_of(source: sources.Source, spelling: str | None) -> Facts:
    is_vocabulary = spelling is None and getattr(source, "kind", "") == "bundled"
    if model := models.find(source.name if is_vocabulary else spelling or ""):
        limits = Limits() if is_vocabulary else model.limits
        return Facts(model.name, is_vocabulary or model.is_published, limits, model)
    window = None
    if pretrained := sources.pretrained_of(source):
        from ._engines.huggingface.loading import declared_window

        window = declared_window(pretrained, getattr(source, "revision", None))
    return Facts(spelling or source.name, True, Limits(window), None)
