"""Keeps users' text from acting as anything but text."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

_CONTROLS = "\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78M])"
)


def without_escapes(text: str) -> str:
    """Without a terminal's codes for colours, cursor moves and links."""
    return _ESCAPE.sub("", text) if "\x1b" in text else text


def visible(text: str, *, keep: str = "") -> str:
    """Control characters, other than those in `keep`, written as Python would escape them."""
    return re.sub(f"[{_CONTROLS}]", lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], text)


def fence_for(text: str) -> str:
    """A Markdown fence that nothing in the text can close."""
    return "`" * (max(map(len, re.findall("```+", text)), default=2) + 1)


def json_text(value: object, *, indent: int | None = None) -> str:
    """Readable JSON with no raw control character, so that it is safe in a terminal."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=str)
    return re.sub(f"(?!\n)[{_CONTROLS}]", lambda found: f"\\u{ord(found[0]):04x}", text)


def cell(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from reading a cell as a formula."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "'")) else text


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns, with one line for each row whatever its cells hold."""
    cells = [[*map(visible, row)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
