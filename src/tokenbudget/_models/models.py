"""Looks a model up by any spelling of its name, and says what its API asks of a request."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from .._support import log
from . import hosted, names
from .families import FAMILIES, STAND_IN, VARIANTS, Family, Version
from .limits import Limits, limits_of, table

# A version further on than this is more likely a typo, such as gpt-40.
_MAJORS_AHEAD = 3
_NUMBER_OR_SIZE = re.compile(r"v?[\d.]+|[ae]?(\d+x)?[\d.]+[bkm]|q\d\w*|[bf][fp]\d+|[kms]")
_LONGEST_NAME = 200
_ON_VERTEX = re.compile(
    r"(?i)(?:gateway/)?(?:vertex_ai|google[-_](?:vertex|cloud)\w*|projects|publishers)[/:]"
)
# Ours, which finds such a model again, and those by which Ollama serves a file from the Hub.
_LOCAL_PREFIXES = ("local:", "hf.co/", "huggingface.co/")
_CLOSED_MAKERS = ("openai", "claude", "gemini")
_HOSTS_OWN_PREFIX = re.compile(r"^(?:databricks|snowflake|openai|anthropic)-")


_MB = 1_000_000


class Model(NamedTuple):
    name: str
    maker: str
    version: Version
    vocabulary: str
    is_published: bool
    #: Whether its version is past all that are known, so that its tokenizer is a guess.
    is_newer: bool
    is_ollama: bool
    #: Limits that come from its host or release, and the full name that selects them.
    own_limits: Limits | None = None
    spelling: str | None = None
    #: Whether it is Gemini on Vertex, which counts differently.
    is_on_vertex: bool = False

    @property
    def limits(self) -> Limits:
        if self.own_limits is None and (self.is_newer or self.is_ollama):
            return Limits()
        limits = self.own_limits or limits_of(self.name)
        return limits._replace(is_input_only=True) if self.maker == "gemini" else limits


#: What a model that nothing knows is counted as.
UNKNOWN = Model("unknown-model", "other", (0, 0), STAND_IN, False, False, False)


@lru_cache(maxsize=256)
def find(spelling: str) -> Model | None:
    if len(spelling) > _LONGEST_NAME or not spelling:
        return None
    if spelling == UNKNOWN.name:
        return UNKNOWN
    if spelling.lower().endswith("[1m]"):  # Claude's long window.
        model = find(spelling[:-4])
        return model and _with_limits(model, model.limits._replace(context_window=10**6), spelling)
    if spelling.lower().startswith(_LOCAL_PREFIXES):
        return _local(spelling)
    model = in_a_family(spelling)
    if model and model.maker == "gemini" and _ON_VERTEX.match(spelling):
        model = model._replace(is_on_vertex=True, spelling=spelling.lower())
    is_plain = model and model.name == spelling.lower() and model.name in table()
    if is_plain or (model and model.is_ollama):
        return model
    listing = hosted.listing_of(spelling) or (model and hosted.Listing("", model.name))
    return _as_hosted(model, listing, spelling) if listing else None


def find_served(spelling: str) -> Model | None:
    """As `find`, but the name may also be a file's or a Hub id, as on a local server."""
    return find(spelling) or _local(spelling[-_LONGEST_NAME // 2 :])


def _local(spelling: str) -> Model | None:
    """An open model's family. It has no limits, since the server sets the window."""
    words = names.of_local_model(spelling).split("-")
    for length in range(len(words), 0, -1):
        model = in_a_family("-".join(words[:length]))
        if model and model.maker not in _CLOSED_MAKERS:
            return model._replace(
                # Other words may name a model that was tuned, and has tokens of its own.
                is_published=model.is_published and length == len(words),
                is_ollama=spelling.lower().startswith(_LOCAL_PREFIXES[1:]),
                own_limits=Limits(),
                spelling=spelling
                if spelling.lower().startswith(_LOCAL_PREFIXES)
                else _LOCAL_PREFIXES[0] + "-".join(words),
            )
    return None


def _as_hosted(model: Model | None, listing: hosted.Listing, spelling: str) -> Model | None:
    hosts, limits = hosted.table().get(listing.model, {}), hosted.limits_of(listing)
    if model is None and (listing.host or hosts):
        model = in_a_family(f"litellm/{_HOSTS_OWN_PREFIX.sub('', listing.model)}")
        model = model and model._replace(is_ollama=False, spelling=spelling.lower())
    if model is None:
        stand_in = UNKNOWN._replace(name=listing.model)
        return _with_limits(stand_in, limits, spelling) if hosts else None
    # A dated release's own entry outranks the limits that it would borrow.
    has_own = listing.host in hosts or model.name not in table()
    differs = limits.context_window not in (None, model.limits.context_window)
    return _with_limits(model, limits, spelling) if has_own and differs else model


def _with_limits(model: Model, limits: Limits, spelling: str) -> Model:
    return model._replace(own_limits=limits, spelling=spelling.lower())


def in_a_family(spelling: str) -> Model | None:
    name = names.normalised(spelling)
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
    if model.maker == UNKNOWN.maker:
        log.warn(
            "%r has no vocabulary here, so its counts are estimates that aim high. If it is an "
            "open model, load it by its Hub id for exact ones.",
            model.name,
        )
        return
    log.warn(
        "%r is newer than the models that this release knows. It gets its family's newest "
        "tokenizer, so counts are estimates, and it has no limits: set context_window yourself.",
        model.name,
    )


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
