"""What is known of the model behind a tokenizer."""

from __future__ import annotations

from typing import NamedTuple

from .._engines import sources
from . import models
from .limits import Limits
from .models import Model


class Facts(NamedTuple):
    name: str
    exact: bool
    model: Model | None


def facts_of(source: sources.Source, spelling: str | None) -> Facts:
    if vocabulary := sources.gguf_of(source):
        # The family's rules count a request if the file's own template can't.
        family = models.find_served(source.name) or models.find_served(vocabulary.name)
        return Facts(source.name, vocabulary.is_exact, family or models.UNKNOWN)
    is_vocabulary = spelling is None and getattr(source, "kind", "") == "bundled"
    if model := models.find(source.name if is_vocabulary else spelling or ""):
        return Facts(model.name, is_vocabulary or model.is_published, model)
    return Facts(spelling or source.name, True, None)


def limits_of(source: sources.Source, model: Model | None) -> Limits:
    """This is apart from `facts_of`, since for a Hub id it may need the network."""
    if pretrained := sources.pretrained_of(source):
        from .._engines.huggingface.loading import declared_window

        return Limits(declared_window(pretrained, getattr(source, "revision", None)))
    if vocabulary := sources.gguf_of(source):
        return Limits(vocabulary.window)
    return model.limits if model else Limits()
