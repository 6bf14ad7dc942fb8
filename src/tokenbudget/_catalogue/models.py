"""Looks a model up by any spelling of its name."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from .._support import log
from . import names
from .families import FAMILIES, VARIANTS, Family, Version
from .limits import Limits, limits_of

# A version further on than this is more likely a typo, such as gpt-40.
_MAJORS_AHEAD = 3
_NUMBER_OR_SIZE = re.compile(r"v?[\d.]+|[ae]?(\d+x)?[\d.]+[bkm]|q\d\w*|[bf][fp]\d+|[kms]")
_LONGEST_NAME = 200


class Model(NamedTuple):
    name: str
    maker: str
    version: Version
    vocabulary: str
    is_published: bool
    #: Whether its version is past all that are known, so that its tokenizer is a guess.
    is_newer: bool
    is_ollama: bool

    @property
    def limits(self) -> Limits:
        return Limits() if self.is_newer or self.is_ollama else limits_of(self.name)


@lru_cache(maxsize=256)
def find(spelling: str) -> Model | None:
    name = names.normalised(spelling) if len(spelling) <= _LONGEST_NAME else None
    for family in FAMILIES if name else ():
        if name and (found := re.match(family.pattern, name.model)):
            return _member(family, found, name)
    return None


def _member(family: Family, found: re.Match[str], name: names.Name) -> Model | None:
    major, minor = [*found.groups(), None, None][:2]
    version = (int(major), int(minor or 0)) if major else family.default
    is_newer = bool(major) and version > family.newest
    generations = [each for each in family.generations if each.since <= version]
    if not (generations and generations[-1].vocabulary):
        return None
    if is_newer and version[0] > family.newest[0] + _MAJORS_AHEAD:
        return None
    rest, _, _tag = name.model[found.end() :].partition(":")
    first, *words = rest.split("-")
    if family.maker == "claude":
        words += name.model[: found.end()].split("-")[1:]
    if first not in ("", "vl") or not (is_newer or all(map(_is_variant, words))):
        return None
    vocabulary, is_published = generations[-1][1:]
    # A bare name such as llama3.1 is Ollama's way of writing it.
    is_ollama = name.is_ollama or bool(
        re.fullmatch(r"[a-z]+[\d.]*n?", name.model) and family.maker != "openai"
    )
    return Model(
        name.model,
        family.maker,
        version,
        vocabulary,
        is_published and not is_newer,
        is_newer,
        is_ollama,
    )


def _is_variant(word: str) -> bool:
    return word in VARIANTS or _NUMBER_OR_SIZE.fullmatch(word) is not None


@lru_cache(maxsize=256)
def warn_of_guess(model: Model) -> None:
    log.warn(
        "%r is newer than the models that this release knows. It gets its family's newest "
        "tokenizer, so counts are estimates, and it has no limits: set context_window yourself.",
        model.name,
    )
