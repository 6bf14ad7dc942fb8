"""What the header of a GGUF file says about a model's weights, window and cache."""

import re
from pathlib import Path

from .._io.gguf import GgufHeader, read_header
from ._config import UnderivableError
from ._safetensors import Tensor

# llama.cpp and Ollama keep the cache as F16, unless they are told otherwise.
_CACHE_BYTES = 2
_PART = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")


def read(path: Path) -> tuple[GgufHeader, dict[str, Tensor]]:
    """The header, and the tensors of every part of a model that is split into several files."""
    paths = [path]
    if found := _PART.search(path.name):
        parts = (f"-{n:05}-of-{found[1]}" for n in range(1, int(found[1]) + 1))
        paths = [path.with_name(_PART.sub(part, path.name)) for part in parts] or paths
    headers = [*map(read_header, paths)]
    tensors = {name: Tensor(*each) for header in headers for name, each in header.tensors.items()}
    return headers[0], tensors


def context_window(header: GgufHeader) -> int:
    return header.window or _need(header, "context_length")


def kv_bytes_per_token(header: GgufHeader) -> int:
    if header.of_model("attention.causal") is False:
        raise UnderivableError("an encoder keeps no KV cache")
    if header.of_model("attention.kv_lora_rank"):
        raise UnderivableError("multi-head latent attention is not modelled")
    sliding = header.of_model("attention.sliding_window")
    is_sliding = isinstance(sliding, int) and 0 < sliding < context_window(header)
    if is_sliding or any(map(header.of_model, ("ssm.state_size", "attention.chunk_size"))):
        raise UnderivableError("sliding-window or other partial attention is not modelled")
    # A number of heads may be given for each layer.
    heads = header.of_model("attention.head_count_kv") or _need(header, "attention.head_count")
    all_heads = sum(heads) if isinstance(heads, list) else heads * _need(header, "block_count")
    key = header.of_model("attention.key_length") or (
        _need(header, "embedding_length") // _need(header, "attention.head_count")
    )
    return int(
        all_heads * (key + (header.of_model("attention.value_length") or key)) * _CACHE_BYTES
    )


def _need(header: GgufHeader, key: str) -> int:
    if type(value := header.of_model(key)) is not int or value < 1:
        raise UnderivableError(f"the header gives no {key}")
    return value
