"""OpenAI's best-known models, which load without the table of limits, so start-up stays quick."""

from __future__ import annotations

import re

# These outrank a path of the same name. Each is a family,
# then any number of the variants and dates below.
_FAMILIES = {
    "o200k_base": "gpt-5 gpt-4.5 gpt-4.1 gpt-4o chatgpt-4o o1 o3 o4-mini codex-mini",
    "o200k_harmony": "gpt-oss",
    "cl100k_base": "gpt-4 gpt-3.5 gpt-35 davinci-002 babbage-002 text-embedding-ada-002 "
    "text-embedding-3-small text-embedding-3-large",
}
ENCODING_OF = {
    model: encoding for encoding, models in _FAMILIES.items() for model in models.split()
}
_VARIANTS = (
    r"(-(mini|nano|pro|max|turbo|instruct|preview|latest|chat|codex|vision|audio|realtime|search"
    r"|transcribe|tts|deep-research|\d+[kb]|\d{4}(-\d\d-\d\d)?))*"
)


def encoding_of(model: str) -> str | None:
    for family, encoding in ENCODING_OF.items():
        point_release = r"(\.\d+)?" if family == "gpt-5" else ""
        rest = model.removeprefix(family)
        if model.startswith(family) and re.fullmatch(point_release + _VARIANTS, rest):
            return encoding
    return None
