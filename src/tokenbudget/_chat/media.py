"""What can be read from inline images, PDFs and recordings. A URL is never fetched."""

from __future__ import annotations

import base64
import io
from typing import NamedTuple

from .message import Media

Size = tuple[int, int]

# Nearly every image gives its size within this much base64.
_HEADER_CHARS = 1 << 14
_SAMPLED_PAGES = 8
# For a recording that doesn't say how long it is: 64 kbit/s, which is low for sound and video.
_BYTES_PER_SECOND = 8000


class Sample(NamedTuple):
    """`text` is a sample, and the whole has `scale` times as much. Plain text has no pages."""

    pages: int
    text: str
    scale: float = 1.0


def content(media: Media, max_chars: int | None = None) -> bytes:
    """Empty if the body doesn't hold the content."""
    data = media.data
    if not isinstance(data, str):
        return data
    start = data.find(",", 0, 256) + 1 if data.startswith("data:") else 0
    if "://" in data[:12]:
        return b""
    try:
        return base64.urlsafe_b64decode(data[start : max_chars and start + max_chars] + "==")
    except ValueError:
        return b""


def image_size(media: Media) -> Size | None:
    if media.size:
        return media.size
    import imagesize

    for max_chars in (_HEADER_CHARS, None):
        width, height = imagesize.get(io.BytesIO(content(media, max_chars)))
        if width > 0 and height > 0:
            return int(width), int(height)
    return None


def document(media: Media) -> Sample | None:
    data = content(media)
    if not data.startswith(b"%PDF-"):
        return Sample(0, data.decode(errors="replace")) if data and b"\0" not in data else None
    import logging

    from pypdf import PdfReader

    # pypdf warns of every flaw that it works around, which is no concern of a count.
    if not (logger := logging.getLogger("pypdf")).handlers:
        logger.addHandler(logging.NullHandler())
    try:
        pages = PdfReader(io.BytesIO(data)).pages
        texts = [page.extract_text() for page in pages[:: len(pages) // _SAMPLED_PAGES + 1]]
        return Sample(len(pages), "\n".join(texts), len(pages) / len(texts))
    except Exception:  # A damaged or locked PDF can raise anything.
        return None


def seconds(media: Media) -> float | None:
    from tinytag import TinyTag, TinyTagException

    if not (data := content(media)):
        return None
    try:
        tag = TinyTag.get(file_obj=io.BytesIO(data), tags=False)
        duration = tag.duration
        if duration and tag.bitrate and data.startswith(b"RIFF"):
            # A WAV file that was written as a stream claims the largest size that there is.
            duration = min(duration, len(data) * 8 / 1000 / tag.bitrate)
    except TinyTagException:
        duration = None
    return duration or len(data) / _BYTES_PER_SECOND
