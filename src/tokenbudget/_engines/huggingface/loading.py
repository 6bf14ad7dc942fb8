"""Gets Hugging Face tokenizers from a file, a folder or the Hub."""

from __future__ import annotations

import os
from typing import Any

from ..._errors import TokenizerLoadError, UnknownTokenizerError, missing_extra, summary


def read_file(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read()
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise TokenizerLoadError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise TokenizerLoadError(f"{path} is not a valid tokenizer.json: {error}") from error


def load_pretrained(name: str, revision: str | None) -> Any:
    """What `AutoTokenizer` loads for a folder or Hub id, with remote code never run."""
    try:
        from transformers import AutoTokenizer
    except ImportError as error:
        raise missing_extra("hf", f"Loading {name!r} from Hugging Face") from error
    try:
        loaded = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
    except Exception as error:
        raise _explain(name, error) from error
    if len(loaded) <= len(loaded.added_tokens_decoder) + 1:
        # Given a config and no vocabulary, transformers builds an empty tokenizer.
        raise TokenizerLoadError(f"{name} has no tokenizer files, such as tokenizer.json.")
    return loaded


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
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    found = {type(link).__name__ for link in chain}
    if os.path.isdir(name):
        return TokenizerLoadError(f"Cannot load a tokenizer from {name}: {summary(error)}")
    if "GatedRepoError" in found:
        return TokenizerLoadError(
            f"{name} is gated: accept its terms on the Hub, and set HF_TOKEN."
        )
    if "RevisionNotFoundError" in found:
        return TokenizerLoadError(f"{name} has no such revision on the Hugging Face Hub.")
    if found & {"RepositoryNotFoundError", "HFValidationError"}:
        return UnknownTokenizerError(
            f"The Hub has no public repository {name!r}. For a private one, set HF_TOKEN."
        )
    if found & {"LocalEntryNotFoundError", "OfflineModeIsEnabled"}:
        return TokenizerLoadError(
            f"Cannot download {name!r} from the Hugging Face Hub, and it is not cached: "
            f"{summary(chain[-1])}"
        )
    return TokenizerLoadError(f"Cannot load {name!r} from the Hugging Face Hub: {summary(error)}")
