"""Turns a name or a path into the source of a tokenizer, and says what is known of its model."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from .._engines import sources
from .._engines.bundled import OPEN_VOCABULARIES
from .._engines.openai.encodings import ENCODINGS
from .._engines.sources import Named
from .._errors import TokenizerLoadError, UnknownTokenizerError
from .._support import checks
from . import models
from .limits import Limits
from .models import Model
from .names import looks_hosted, without_fine_tune

# These makers' model names take precedence over a local path of the same name.
_OPENAI = ("openai", "harmony")
# These hosts publish such models on the Hub, under the very names by which they serve them.
_ON_THE_HUB_TOO = re.compile(r"(?i)snowflake/snowflake-arctic|tencent/(?:hy|hunyuan)")


def resolve(name: str | os.PathLike[str], revision: str | None) -> tuple[Named, str | None]:
    """The source, and the model if the name is one."""
    if revision is not None:
        checks.string(revision, "revision")
    if isinstance(name, os.PathLike):
        found: tuple[Named, str | None] = _local(os.fspath(name)), None
    elif isinstance(name, str):
        found = _built_in(name) or _elsewhere(name, revision)
    else:
        raise checks.wrong_type("name", "a str or a Path (TextTokenizer takes objects)", name)
    if revision != found[0].revision:
        raise ValueError(f"revision applies only to Hub ids, and {name!r} is not one.")
    return found


def in_catalogue(name: str, *, is_served: bool = False) -> tuple[Named, str | None] | None:
    """The source of a model's tokenizer, and the name that finds that model again.

    A name that `is_served` is a request's, which may be a file's or a Hub id, and loads neither.
    """
    from . import models

    model = models.find_served(name) if is_served else models.find(name)
    if model is None:
        return None
    if model.is_newer or model.maker == models.UNKNOWN.maker:
        models.warn_of_guess(model)
    if model.vocabulary in ENCODINGS:
        source = Named("encoding", model.vocabulary)
    else:
        source = Named("claude" if model.maker == "claude" else "bundled", model.vocabulary)
    if model.spelling:
        return source, model.spelling
    if model.name == source.name:
        return source, None
    return source, model.name if models.find(model.name) == model else f"ollama/{model.name}"


def _built_in(name: str) -> tuple[Named, str | None] | None:
    if name.lower() in ENCODINGS:
        return Named("encoding", name.lower()), None
    if name in OPEN_VOCABULARIES:
        return Named("bundled", name), None
    from .models import in_a_family  # It reads no table of limits, so start-up stays quick.

    model = without_fine_tune(name)
    known = in_a_family(model)
    if known and known.name == model and known.is_published and known.maker in _OPENAI:
        return Named("encoding", known.vocabulary), model
    if "/" not in model and not model.endswith(".json"):
        from .._engines.openai.encodings import known_to_tiktoken

        if encoding_name := known_to_tiktoken(name, model):
            return Named("encoding", encoding_name), None if encoding_name == name else model
    return None


def _elsewhere(name: str, revision: str | None) -> tuple[Named, str | None]:
    if (
        os.path.exists(name)
        or name.lower().endswith((".json", ".gguf"))
        or name.startswith((".", "/", "~"))
    ):
        return _local(name), None
    if not _ON_THE_HUB_TOO.match(name) and (found := in_catalogue(name)):
        return found
    if looks_hosted(name) or not re.fullmatch(r"[\w.-]+(/[\w.-]+)?", name):
        raise UnknownTokenizerError(f"Unknown tokenizer {name!r}.{near_matches(name)}")
    return Named("pretrained", name, revision), None


def _local(name: str) -> Named:
    path = os.path.abspath(os.path.expanduser(name))
    if os.path.isdir(path):
        return Named("pretrained", path)
    try:
        status = os.stat(path)
    except (OSError, ValueError) as error:
        raise UnknownTokenizerError(f"There is no tokenizer file or folder at {name!r}.") from error
    from .._io.gguf import is_gguf

    return Named(
        "gguf" if is_gguf(path) else "file", path, stamp=(status.st_mtime_ns, status.st_size)
    )


def as_typo(source: Named, error: TokenizerLoadError) -> UnknownTokenizerError | None:
    """The error for a bare name that the Hub doesn't have either, which is probably a typo."""
    owner, _, rest = source.name.rpartition("/")
    near = near_matches(rest)
    if source.kind != "pretrained" or os.path.isabs(source.name):
        return None
    if owner and not (near and owner == "openai"):
        return None
    return UnknownTokenizerError(
        f"Unknown tokenizer {source.name!r}: it is no encoding, known model or path.{near} {error}"
    )


def near_matches(name: str) -> str:
    from difflib import get_close_matches

    from . import limits

    models = (model for model in limits.table() if model == limits.undated(model))
    known = dict.fromkeys([*ENCODINGS, *OPEN_VOCABULARIES, *models])
    near = get_close_matches(name.lower().rpartition("/")[2], known)
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""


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
