"""A Jupyter notebook's cells and text outputs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from .._support.escaping import fence_for, without_escapes

_INLINE_IMAGE = re.compile(r"data:image/[\w+.-]+;base64,[\w+/=]+")


def cells(text: str) -> Iterator[str]:
    notebook = json.loads(text)
    language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] != "code":
            yield _INLINE_IMAGE.sub("image", source).rstrip() + "\n\n"
            continue
        yield _fenced(source, language)
        yield from map(_output, cell.get("outputs", ()))


def _output(output: dict[str, Any]) -> str:
    data = output.get("data", {})
    if any(kind.startswith("image/") for kind in data):
        return "[Image]\n\n"
    text = output.get("text") or data.get("text/markdown") or data.get("text/plain")
    return _fenced("".join(text) if text else "\n".join(output.get("traceback", ())), "output")


def _fenced(text: str, language: str) -> str:
    fence = fence_for(text)
    text = without_escapes(text).rstrip()
    return f"{fence}{language}\n{text}\n{fence}\n\n" if text else ""
