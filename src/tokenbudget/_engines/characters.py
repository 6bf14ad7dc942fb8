"""Classes of characters for seam rules, taken from Unicode's data when they are first needed.

Each regex engine knows its own version of Unicode. So a class holds only characters that have had
their category since Unicode 3.2, on which all engines agree, and that NFC leaves alone.
"""

from __future__ import annotations

import re
from functools import cache

# Han and Hangul, which are too many to look up one by one.
_IDEOGRAPHS = "\u4e00-\u9fa5\uac00-\ud7a3"
_SCANNED = (range(0x3400), range(0xFB00, 0x10000))
# An apostrophe starts a contraction, and o200k joins a slash to a newline.
_JOINERS = "'/"


@cache
def classes(*, ascii_only: bool = False) -> dict[str, str]:
    """The insides of regex classes: `letter`, `punctuation`, and `sign`, which adds symbols."""
    from unicodedata import category, is_normalized, ucd_3_2_0

    members: dict[str, list[int]] = {"L": [], "P": [], "S": []}
    for codes in [range(128)] if ascii_only else _SCANNED:
        for char in map(chr, codes):
            kind = category(char)[0]
            settled = kind in members and ucd_3_2_0.category(char)[0] == kind
            if settled and char not in _JOINERS and is_normalized("NFC", char):
                members[kind].append(ord(char))
    return {
        "letter": _ranges(members["L"]) + ("" if ascii_only else _IDEOGRAPHS),
        "punctuation": _ranges(members["P"]),
        "sign": _ranges(sorted(members["P"] + members["S"])),
    }


def _ranges(codes: list[int]) -> str:
    present = set(codes)
    firsts = (code for code in codes if code - 1 not in present)
    lasts = (code for code in codes if code + 1 not in present)
    pairs = zip(firsts, lasts, strict=True)
    return "".join(f"{re.escape(chr(first))}-{re.escape(chr(last))}" for first, last in pairs)
