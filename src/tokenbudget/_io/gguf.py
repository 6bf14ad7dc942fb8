"""Reads the header of a GGUF file, and never its weights."""

from __future__ import annotations

import math
import mmap
import os
import struct
from typing import Any, NamedTuple

MAGIC = b"GGUF"

# By the number that the format gives each type of value.
_SCALARS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
# The largest vocabularies have about half a million merges, in a header of 16 MB.
_MOST_ITEMS, _MOST_HEADER_BYTES, _MOST_ENTRIES = 4_000_000, 256_000_000, 100_000
_MOST_DIMENSIONS = 8
# Each type of tensor by its number: its name, and the weights and bytes of one block.
_TENSOR_TYPES = {
    0: ("F32", 1, 4), 1: ("F16", 1, 2), 2: ("Q4_0", 32, 18), 3: ("Q4_1", 32, 20),
    6: ("Q5_0", 32, 22), 7: ("Q5_1", 32, 24), 8: ("Q8_0", 32, 34), 10: ("Q2_K", 256, 84),
    11: ("Q3_K", 256, 110), 12: ("Q4_K", 256, 144), 13: ("Q5_K", 256, 176), 14: ("Q6_K", 256, 210),
    15: ("Q8_K", 256, 292), 16: ("IQ2_XXS", 256, 66), 17: ("IQ2_XS", 256, 74),
    18: ("IQ3_XXS", 256, 98), 19: ("IQ1_S", 256, 50), 20: ("IQ4_NL", 32, 18),
    21: ("IQ3_S", 256, 110), 22: ("IQ2_S", 256, 82), 23: ("IQ4_XS", 256, 136), 24: ("I8", 1, 1),
    25: ("I16", 1, 2), 26: ("I32", 1, 4), 27: ("I64", 1, 8), 28: ("F64", 1, 8),
    29: ("IQ1_M", 256, 56), 30: ("BF16", 1, 2), 34: ("TQ1_0", 256, 54), 35: ("TQ2_0", 256, 66),
    39: ("MXFP4", 32, 17),
}  # fmt: skip


class GgufHeader(NamedTuple):
    values: dict[str, Any]
    #: Each tensor's type, shape and bytes, by its name.
    tensors: dict[str, tuple[str, tuple[int, ...], int]]

    def of_model(self, key: str) -> Any:
        """A value whose key starts with the architecture, such as `llama.context_length`."""
        return self.values.get(f"{self.values.get('general.architecture')}.{key}")

    @property
    def window(self) -> int | None:
        tokens = self.of_model("context_length")
        return tokens if type(tokens) is int and tokens > 0 else None


def is_gguf(path: str | os.PathLike[str]) -> bool:
    """By its name, or by how it starts, since Ollama's blobs have no suffix."""
    if os.fspath(path).lower().endswith(".gguf"):
        return True
    try:
        if not os.path.isfile(path):  # Reading from a pipe would use up its start.
            return False
        with open(path, "rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def read_header(path: str | os.PathLike[str]) -> GgufHeader:
    """Raises `ValueError` for a file that is no GGUF file, or is cut short or damaged."""
    with open(path, "rb") as file:
        start = file.read(8)
        if start == b"version ":
            raise ValueError(f"{path} is a Git LFS pointer, not the file itself. Run git lfs pull.")
        if not start.startswith(MAGIC):
            raise ValueError(f"{path} is not a GGUF file: it doesn't start with {MAGIC!r}.")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                return _HeaderReader(data).header()
            except (struct.error, EOFError):
                raise ValueError(f"{path} is a GGUF file that is cut short.") from None
            except ValueError as error:
                raise ValueError(f"{path} is not a GGUF file that can be read: {error}.") from None


class _HeaderReader:
    def __init__(self, data: mmap.mmap) -> None:
        self._data, self._at = data, len(MAGIC)

    def header(self) -> GgufHeader:
        if (version := self._number("I")) not in (2, 3):
            raise ValueError(f"its version is {version}, or it is big-endian")
        tensors, entries = (self._count(_MOST_ENTRIES, "entries") for _ in range(2))
        values = {self._strings(1)[0]: self._value(self._number("I")) for _ in range(entries)}
        listed = sorted(self._tensor() for _ in range(tensors))
        alignment = values.get("general.alignment", 32)
        if type(alignment) is not int or alignment < 1:
            raise ValueError(f"its alignment is {alignment!r}")
        size = len(self._data) - math.ceil(self._at / alignment) * alignment
        found, ends = {}, [*(offset for offset, *_ in listed), size][1:]
        for (offset, name, kind, shape), end in zip(listed, ends, strict=True):
            # A tensor of a type that is new to us takes all the room up to the next one.
            dtype, weights, block = _TENSOR_TYPES.get(kind, (f"type {kind}", 0, 0))
            nbytes = math.prod(shape) // weights * block if weights else max(end - offset, 0)
            if offset + nbytes > size:
                raise EOFError
            found[name] = dtype, shape, nbytes
        return GgufHeader(values, found)

    def _tensor(self) -> tuple[int, str, int, tuple[int, ...]]:
        name, dimensions = self._strings(1)[0], self._number("I")
        if dimensions > _MOST_DIMENSIONS:
            raise ValueError(f"a tensor claims {dimensions:,} dimensions")
        shape, kind = self._numbers("Q", dimensions), self._number("I")
        return self._number("Q"), name, kind, shape[::-1]  # The file has the innermost first.

    def _value(self, kind: int) -> Any:
        is_array = kind == _ARRAY
        kind, count = (
            (self._number("I"), self._count(_MOST_ITEMS, "items")) if is_array else (kind, 1)
        )
        if kind != _STRING and kind not in _SCALARS:
            raise ValueError(f"it has a value of the unknown type {kind}")
        items = self._strings(count) if kind == _STRING else self._numbers(_SCALARS[kind], count)
        return [*items] if is_array else items[0]

    def _count(self, most: int, what: str) -> int:
        count: int = self._number("Q")
        if count > most:
            raise ValueError(f"its header claims {count:,} {what}, over the limit of {most:,}")
        return count

    def _number(self, code: str) -> Any:
        return self._numbers(code, 1)[0]

    def _numbers(self, code: str, count: int) -> tuple[Any, ...]:
        layout = struct.Struct(f"<{count}{code}")
        self._at += layout.size
        self._check_size(self._at)
        return layout.unpack_from(self._data, self._at - layout.size)

    def _strings(self, count: int) -> list[str]:
        data, at, found, length_at = self._data, self._at, [], struct.Struct("<Q").unpack_from
        limit = min(len(data), _MOST_HEADER_BYTES)
        for _ in range(count):
            start = at + 8
            if (at := start + length_at(data, at)[0]) > limit:
                self._check_size(at)
            found.append(data[start:at].decode(errors="replace"))
        self._at = at
        return found

    def _check_size(self, end: int) -> None:
        if end > _MOST_HEADER_BYTES:
            raise ValueError(f"its header claims {end:,} bytes, over the limit of 256 MB")
        if end > len(self._data):
            raise EOFError
