"""Grapheme boundaries near a position, found without reading the text from its start."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regex import Pattern


@cache
def _patterns() -> tuple[Pattern[str], Pattern[str]]:
    import regex

    joins_next = r"\p{GCB=Prepend}\p{GCB=L}\u200d"
    joins_previous = (
        r"\p{GCB=Extend}\p{GCB=SpacingMark}\p{GCB=V}\p{GCB=T}\p{GCB=RI}\p{InCB=Consonant}\u200d\n"
    )
    certain_start = regex.compile(rf"(?r)(?<![{joins_next}])[^{joins_previous}]")
    return certain_start, regex.compile(r"\X")


def _stands_alone(char: str) -> bool:
    return " " <= char < "\u0300" or "\u0400" <= char < "\u0483" or "\u4e00" <= char <= "\u9fff"


def around(text: str, position: int) -> tuple[int, int]:
    """The nearest boundaries at or before `position`, and at or after it."""
    if not 0 < position < len(text):
        return position, position
    before, after = text[position - 1], text[position]
    if before == "\n" or (_stands_alone(before) and (after == "\n" or _stands_alone(after))):
        return position, position
    certain_start, grapheme = _patterns()
    found = certain_start.search(text, 0, position + 1)
    start, chars = found.start() if found else 0, 64
    # Short slices, because \X looks back over a whole run of flags for each one.
    while True:
        clusters = grapheme.findall(text[start : start + chars])
        if start + chars < len(text):
            clusters.pop()  # It may go on past the slice.
        chars = 64 if clusters else chars * 2
        for cluster in clusters:
            if start + len(cluster) > position:
                return (start, start) if start == position else (start, start + len(cluster))
            start += len(cluster)
