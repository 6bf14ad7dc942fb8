"""Keeps users' text from acting as anything but text."""

from __future__ import annotations

import json
import re

_CONTROLS = "\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"


def visible(text: str, *, keep: str = "") -> str:
    """Control characters, other than those in `keep`, written as Python would escape them."""
    return re.sub(f"[{_CONTROLS}]", lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], text)


def json_text(value: object, *, indent: int | None = None) -> str:
    """Readable JSON with no raw control character, so that it is safe in a terminal."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return re.sub(f"(?!\n)[{_CONTROLS}]", lambda found: f"\\u{ord(found[0]):04x}", text)


def cell(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from reading a cell as a formula."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "'")) else text
