"""Reads the headers of safetensors files, and never their weights."""

import json
import posixpath
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from .._public import public

#: Gives at most that many of a file's first bytes, or `None` if there is no such file.
Read = Callable[[str, int], bytes | None]

SINGLE = "model.safetensors"
INDEX = "model.safetensors.index.json"

_MAX_HEADER_BYTES = 25_000_000
_MAX_JSON_BYTES = 100_000_000


@public(__package__)
class Tensor(NamedTuple):
    """One tensor's type, shape and size in bytes.

    >>> inspect_model("openai-community/gpt2").tensors["wte.weight"].shape
    (50257, 768)
    """

    dtype: str
    shape: tuple[int, ...]
    nbytes: int


def read_json(read: Read, file: str) -> dict[str, Any] | None:
    data = read(file, _MAX_JSON_BYTES + 1)
    if data is not None and len(data) > _MAX_JSON_BYTES:
        raise ValueError(f"{file} is over the limit of 100 MB.")
    return None if data is None else _object(data, file)


def _object(data: bytes, what: str) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{what} is not JSON: {error}") from error
    if not isinstance(value, dict):
        raise ValueError(f"{what} is not a JSON object.")
    return value


def read_tensors(read: Read, file: str) -> dict[str, Tensor] | None:
    """The tensors of one file, or of all the shards that an index lists."""
    if not file.endswith(".json"):
        return _read_header(read, file)
    index = read_json(read, file)
    if index is None:
        return None
    weight_map = index.get("weight_map")
    if not (
        isinstance(weight_map, dict) and weight_map and all(map(_is_shard, weight_map.values()))
    ):
        raise ValueError(f"{file} has no weight_map from tensors to files beside it.")
    shards = sorted(set(weight_map.values()))
    tensors: dict[str, Tensor] = {}
    with ThreadPoolExecutor(8) as pool:
        for shard, found in zip(
            shards, pool.map(lambda s: _read_header(read, s), shards), strict=True
        ):
            if found is None:
                raise ValueError(f"{file} lists the shard {shard}, which is missing.")
            tensors |= found
    return tensors


def _is_shard(name: object) -> bool:
    return isinstance(name, str) and not posixpath.isabs(name) and ".." not in name.split("/")


def _read_header(read: Read, file: str) -> dict[str, Tensor] | None:
    prefix = read(file, 8)
    if prefix is None:
        return None
    if prefix == b"version ":
        raise ValueError(f"{file} is a Git LFS pointer, not the file itself. Run git lfs pull.")
    size = int.from_bytes(prefix, "little") if len(prefix) == 8 else 0
    if size > _MAX_HEADER_BYTES:
        raise ValueError(f"The header of {file} claims {size:,} bytes, over the limit of 25 MB.")
    data = read(file, 8 + size) or b""
    if len(data) < 8 + size:
        raise ValueError(f"The header of {file} is cut short: {len(data)} of {8 + size} bytes.")
    header = _object(data[8:], f"The header of {file}")
    return {
        name: _tensor(entry, name, file) for name, entry in header.items() if name != "__metadata__"
    }


def _tensor(entry: Any, name: str, file: str) -> Tensor:
    match entry:
        case {"dtype": str(dtype), "shape": [*shape], "data_offsets": [int(start), int(end)]} if (
            0 <= start <= end and all(type(side) is int and side >= 0 for side in shape)
        ):
            return Tensor(dtype, tuple(shape), end - start)
    raise ValueError(f"The header of {file} has a malformed entry for {name!r}.")
