"""The formats that `chunk` knows, each with the reader that finds its structure."""

from __future__ import annotations

from collections.abc import Callable

from .code import source
from .markdown import Markdown
from .units import Document, plain

READERS: dict[str, Callable[[str], Document]] = {
    "text": plain,
    "markdown": Markdown,
    "code": source,
}
