"""What an image costs. Sizes come from the header of inline data; a URL is never fetched."""

from __future__ import annotations

import base64
import math
import struct
from collections.abc import Callable

from .models import ChatModel

Size = tuple[int, int]

_MOST_TILES = 8  # 768 by 2048 pixels.
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def cost(model: ChatModel, source: str, detail: str | None) -> int | None:
    """An image of unknown size costs the most that any could. `None` if the model takes none."""
    if model.patch_multiplier:
        patches = model.max_patches
        if size := read_size(source):
            patches = min(math.ceil(size[0] / 32) * math.ceil(size[1] / 32), patches)
        return math.ceil(patches * model.patch_multiplier)
    if not (model.image_base or model.image_tile):
        return None
    if detail == "low":
        return model.image_base
    size = read_size(source)
    return model.image_base + model.image_tile * (_tiles(*size) if size else _MOST_TILES)


def _tiles(width: int, height: int) -> int:
    scale = min(1, 2048 / max(width, height), 768 / min(width, height))
    return math.prod(math.ceil(round(side * scale, 6) / 512) for side in (width, height))


def read_size(source: str) -> Size | None:
    """The size of a PNG, GIF, JPEG or WebP image in a data URL or bare base64."""
    start = source.find(",", 0, 256) + 1 if source.startswith("data:") else 0

    def read(offset: int, length: int) -> bytes:
        first = start + offset // 3 * 4
        data = base64.b64decode(source[first : first + (length // 3 + 2) * 4], validate=True)
        return data[offset % 3 :][:length]

    try:
        size = _size(read)
    except (ValueError, struct.error):
        return None
    return size if size and all(size) else None


def _size(read: Callable[[int, int], bytes]) -> Size | None:
    head = read(0, 30)
    if head.startswith(b"\x89PNG"):
        return struct.unpack(">II", head[16:24])
    if head.startswith(b"GIF8"):
        return struct.unpack("<HH", head[6:10])
    if head[8:16] == b"WEBPVP8 ":
        width, height = struct.unpack("<HH", head[26:30])
        return width & 0x3FFF, height & 0x3FFF
    if head[8:16] == b"WEBPVP8L":
        (bits,) = struct.unpack("<I", head[21:25])
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if head[8:16] == b"WEBPVP8X":
        return int.from_bytes(head[24:27], "little") + 1, int.from_bytes(head[27:30], "little") + 1
    offset = 2
    while head.startswith(b"\xff\xd8"):
        lead, marker, length, _, height, width = struct.unpack(">BBHBHH", read(offset, 9))
        if lead != 0xFF:
            break
        if marker in _JPEG_FRAMES:
            return width, height
        offset += 1 if marker == 0xFF else 2 + length
    return None
