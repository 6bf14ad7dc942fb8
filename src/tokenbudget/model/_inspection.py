"""Gathers a model's figures from its config and safetensors headers."""

import math
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from .._io import gguf
from .._io.hub import Repository
from .._public import public
from .._support import checks
from . import _config, _gguf
from ._safetensors import INDEX, SINGLE, Read, Tensor, read_json, read_tensors


@public(__package__)
@dataclass(frozen=True)
class ModelInfo:
    """A figure that can't be derived is `None`, and `reasons` says why under the figure's name.

    >>> inspect_model("openai-community/gpt2").kv_bytes_per_token
    73728

    Attributes:
        parameters: The number of each type, such as "BF16" or "Q4_K".
        tensors: Each `Tensor`, by its name.
    """

    context_window: int | None
    parameters: dict[str, int]
    weight_bytes: int
    kv_bytes_per_token: int | None
    reasons: dict[str, str]
    tensors: dict[str, Tensor] = field(repr=False)

    def tokens_in_memory(self, memory_bytes: int) -> int | None:
        """How many tokens of KV cache fit beside the weights, over all sequences.

        >>> inspect_model("openai-community/gpt2").tokens_in_memory(10**9)
        6129

        Returns: The number for `memory_bytes`, or `None` if the size of the cache is unknown.
        Raises: `ValueError` for a negative size.
        """
        spare = checks.integer(memory_bytes, "memory_bytes", 0) - self.weight_bytes
        return None if not self.kv_bytes_per_token else max(spare, 0) // self.kv_bytes_per_token


def inspect_model(model: str | os.PathLike[str], *, revision: str | None = None) -> ModelInfo:
    """A model's window, size and KV cache, from its headers. No weights are downloaded.

    >>> inspect_model("openai-community/gpt2").context_window
    1024

    Args:
        model: A Hub id, a folder, a GGUF file, or a `.safetensors` file or its index.
        revision: A branch, tag or commit on the Hub.
    Returns: A `ModelInfo`.
    Raises: `ValueError` for a model with no such weights or a damaged header, and `OSError` for one
        that can't be reached.
    """
    if not isinstance(model, (str, os.PathLike)):
        raise checks.wrong_type("model", "a str or a Path", model)
    if (path := Path(model).expanduser()).suffix.lower() == ".gguf" or gguf.is_gguf(path):
        if revision is not None:
            raise ValueError(f"revision applies only to Hub ids, and {model} is a local path.")
        header, in_files = _gguf.read(path)
        return _info(
            in_files,
            lambda: _gguf.context_window(header),
            lambda _: _gguf.kv_bytes_per_token(header),
        )
    read, candidates = _locate(model, revision)
    found = (read_tensors(read, file) for file in candidates)
    tensors = next((tensors for tensors in found if tensors is not None), None)
    if tensors is None:
        at = f" at revision {revision}" if revision else ""
        raise ValueError(f"{model} has no safetensors weights{at}: no {SINGLE} and no {INDEX}.")
    config, embedder = read_json(read, "config.json"), read_json(read, "sentence_bert_config.json")
    window = partial(_config.context_window, config, embedder)
    return _info(tensors, window, partial(_config.kv_bytes_per_token, config))


def _info(
    tensors: dict[str, Tensor], window: Callable[[], int], kv_bytes: Callable[[dict[str, int]], int]
) -> ModelInfo:
    parameters: Counter[str] = Counter()
    for tensor in tensors.values():
        parameters[tensor.dtype] += math.prod(tensor.shape)
    reasons = {}

    def derived(name: str, derive: Callable[[], int]) -> int | None:
        try:
            return derive()
        except _config.UnderivableError as reason:
            reasons[name] = str(reason)
            return None

    return ModelInfo(
        derived("context_window", window),
        dict(parameters.most_common()),
        sum(tensor.nbytes for tensor in tensors.values()),
        derived("kv_bytes_per_token", lambda: kv_bytes(parameters)),
        reasons,
        tensors,
    )


def _locate(model: str | os.PathLike[str], revision: str | None) -> tuple[Read, list[str]]:
    path = Path(model).expanduser()
    if isinstance(model, str) and not path.exists():
        local = model.startswith((".", "/", "~")) or model.endswith((".safetensors", ".json"))
        if not local:
            return Repository(model, revision).read, [SINGLE, INDEX]
    path.stat()
    if revision is not None:
        raise ValueError(f"revision applies only to Hub ids, and {model} is a local path.")
    if not path.is_dir():
        return partial(_read_local, path.parent), [path.name]
    others = [file.name for file in path.glob("*.safetensors")]
    alone = others if len(others) == 1 and "-of-" not in others[0] else []
    return partial(_read_local, path), [SINGLE, INDEX, *alone]


def _read_local(folder: Path, file: str, size: int) -> bytes | None:
    try:
        with open(folder / file, "rb") as opened:
            return opened.read(min(size, os.fstat(opened.fileno()).st_size))
    except FileNotFoundError:
        return None
