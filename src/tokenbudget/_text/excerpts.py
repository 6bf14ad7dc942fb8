"""Reads only as much of a large input as a truncation needs."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .._io import files
from .._outline.boundaries import CONTEXT_CHARS
from .meter import Meter
from .sides import Head, Side, Tail
from .streams import take
from .truncating import Keep


def excerpt(
    meter: Meter,
    pieces: Iterator[str],
    max_tokens: int,
    keep: Keep,
    read_end: Callable[[int], str | None],
) -> str:
    """A text that truncates to the same result as all of the pieces joined.

    `read_end` gives the text of the input's last bytes, or `None` to have the pieces read through.
    """

    def enough(side: type[Side], text: str) -> int | None:
        """The characters that decide this side's cut, if the text has them all."""
        read = side(meter, text, max_tokens + 1)
        needed = read.reach + CONTEXT_CHARS
        return needed if read.overflows and needed < len(text) else None

    head = take(pieces, 0)  # Even for a tail, since the start shows whether this is text at all.
    while keep != "tail" and not enough(Head, head):
        if not (more := take(pieces, len(head))):
            return head
        head += more
    if keep == "head":
        return head
    size = files.BLOCK_BYTES
    while (tail := read_end(size)) is not None:
        if enough(Tail, tail):
            return tail if keep == "tail" else head + tail
        size *= 4
    head, tail = ("", head) if keep == "tail" else (head, "")
    while more := take(pieces, max(4 * len(tail), 1 << 20)):
        tail += more
        tail = tail[-(enough(Tail, tail) or len(tail)) :]
    return head + tail
