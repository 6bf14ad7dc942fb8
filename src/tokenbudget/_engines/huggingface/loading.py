"""Gets Hugging Face tokenizers from a file, a folder or the Hub."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..._errors import TokenizerLoadError, UnknownTokenizerError, missing_extra, summary
from ..._io import decoding, hub
from ..._support.forks import OnceTable

# transformers uses a huge number as a placeholder when no limit is declared.
_NO_LIMIT = 10**9
_UNREACHABLE = {"LocalEntryNotFoundError", "OfflineModeIsEnabled"}
_imports: OnceTable[Any] = OnceTable()


def read_file(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read()
        codec, bom = decoding.Decoding().codec_for(data)
        return data[len(bom) :].decode(codec)
    except OSError as error:
        raise TokenizerLoadError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise TokenizerLoadError(f"{path} is not a valid tokenizer.json: {error}") from error


def _import_auto_tokenizer() -> Any:
    """Imports under a lock: transformers replaces its own module, so a rival gets an empty one."""
    from transformers import AutoTokenizer

    return AutoTokenizer


def load_pretrained(name: str, revision: str | None) -> Any:
    """What `AutoTokenizer` loads for a folder or Hub id, with remote code never run."""
    try:
        silence = None if os.path.isdir(name) else hub.unreachable(name, revision)
        if silence and not hub.is_cached(name, revision):
            raise _not_downloaded(name, silence) from silence
        auto_tokenizer = _imports.get("AutoTokenizer", _import_auto_tokenizer)
    except ImportError as error:
        raise missing_extra("hf", f"Loading {name!r} from Hugging Face") from error
    try:
        loaded = auto_tokenizer.from_pretrained(
            name, revision=revision, trust_remote_code=False, local_files_only=bool(silence)
        )
    except Exception as error:
        raise _explain(name, error) from error
    if len(loaded) <= len(loaded.added_tokens_decoder) + 1:
        # Given a config and no vocabulary, transformers builds an empty tokenizer.
        raise TokenizerLoadError(f"{name} has no tokenizer files, such as tokenizer.json.")
    return loaded


def declared_window(pretrained: Any, revision: str | None) -> int | None:
    """sentence-transformers' limit, where it silently truncates, or else the tokenizer's."""
    from transformers.utils.hub import cached_file

    config = {}
    if name := pretrained.name_or_path:
        with suppress(OSError, ValueError):  # Most models have no such file.
            is_local = os.path.isdir(name) or bool(hub.unreachable(name, revision))
            path = cached_file(
                name, "sentence_bert_config.json", revision=revision, local_files_only=is_local
            )
            config = json.loads(Path(path or "").read_bytes())
    limit = config.get("max_seq_length") or pretrained.model_max_length
    return int(limit) if limit < _NO_LIMIT else None


def serialise(tokenizer: Any) -> str:
    """The pipeline of a tokenizers or transformers object, as JSON."""
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    try:
        return str(backend.to_str())
    except Exception as error:
        raise TokenizerLoadError(
            f"This {type(tokenizer).__name__} cannot be written as a tokenizer.json "
            f"({summary(error)}). Pass a fast tokenizer with no steps written in Python."
        ) from error


def shareable_unigram(tokenizer: Any) -> Any:
    """The tokenizer's model, if it is a Unigram that doesn't sample. We never change one."""
    model = getattr(tokenizer, "backend_tokenizer", tokenizer).model
    return model if type(model).__name__ == "Unigram" and not getattr(model, "alpha", 0) else None


def _explain(name: str, error: BaseException) -> TokenizerLoadError:
    if os.path.isdir(name):
        return TokenizerLoadError(f"Cannot load a tokenizer from {name}: {summary(error)}")
    refusal, causes = hub.refusal(error), hub.causes(error)
    if not refusal and {type(cause).__name__ for cause in causes} & _UNREACHABLE:
        return _not_downloaded(name, causes[-1])
    kind = UnknownTokenizerError if refusal == hub.NO_REPOSITORY else TokenizerLoadError
    return kind(f"Cannot load {name!r} from the Hugging Face Hub: {refusal or summary(error)}")


def _not_downloaded(name: str, cause: BaseException) -> TokenizerLoadError:
    return TokenizerLoadError(
        f"Cannot download {name!r} from the Hugging Face Hub, and it is not cached: "
        f"{summary(cause)}"
    )
