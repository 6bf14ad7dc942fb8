"""Cuts a text to a budget, by slicing it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from .._io import files
from .._outline import boundaries, graphemes
from .._outline.boundaries import CONTEXT_CHARS, Boundary
from .._outline.cut_points import CutPoints
from . import counting
from .meter import Meter
from .sides import Head, Side, Tail
from .streams import Segment, take

Keep = Literal["head", "tail", "both"]
KEEPS: tuple[Keep, ...] = ("head", "tail", "both")

_SINGLE_STEPS = 64
# Reading a text this short whole is quicker than reading it in segments ("tiny fields" benchmark).
_SHORT_CHARS = 200


class Ends(NamedTuple):
    """What a truncation keeps, and the count of the three parts joined."""

    head: str
    marker: str
    tail: str
    tokens: int


def truncate(
    meter: Meter,
    text: str,
    max_tokens: int,
    keep: Keep = "head",
    marker: str = "",
    boundary: Boundary = "token",
) -> str:
    kept = ends(meter, text, max_tokens, keep, marker, boundary)
    return kept.head + kept.marker + kept.tail


def ends(
    meter: Meter,
    text: str,
    max_tokens: int,
    keep: Keep,
    marker: str,
    boundary: Boundary,
    cut_points: CutPoints = graphemes.around,
) -> Ends:
    """A text that fits is all `head`."""
    is_one_slice = keep != "both" and not marker and boundary == "token"
    if is_one_slice and len(text) <= min(_SHORT_CHARS, meter.segment_chars):
        return _slice_of_short_text(meter, text, max_tokens, keep, cut_points)
    # A long run with no seam is segmented from its start, so counts from its end aren't exact.
    is_forward_only = meter.engine.seams.forced_chars is not None
    from_tail = keep == "tail" and not is_forward_only
    first = (Tail if from_tail else Head)(meter, text, max_tokens, cut_points)
    if not first.overflows:
        return Ends(text, "", "", first.seam_within(len(text) + 1)[1])
    marker_tokens = counting.count(meter, marker, max_tokens) if marker else 0
    if marker_tokens > max_tokens:
        marker, marker_tokens = "", 0
    room = max_tokens - marker_tokens
    tail_share = {"head": 0, "tail": room, "both": room // 2}[keep]
    if from_tail:
        head: Side = Head(meter, text, -1)
        tail = first
    else:
        head, tail = first, Tail(meter, text, tail_share or -1, cut_points)

    def size(head_chars: int, tail_chars: int) -> int:
        """The result's exact count. Only the part between the innermost seams is read again."""
        start, before = head.seam_within(head_chars)
        outer, after = (0, 0) if is_forward_only else tail.seam_within(tail_chars)
        lead, left = meter.segment(text, start, head_chars)
        right = text[len(text) - tail_chars : len(text) - outer]
        if is_forward_only and tail_chars:
            return counting.count(meter, text[:head_chars] + marker + right)
        return before + meter.count(Segment(lead, left + marker + right)) + after

    head_chars = tail_chars = 0
    tokens = marker_tokens
    if keep != "tail":
        limit = max_tokens - tail_share
        head_chars, tokens = _cut(head, room - tail_share, limit, boundary, lambda n: size(n, 0))
    if tail_share:
        limit = tokens + tail_share
        tail_chars, tokens = _cut(tail, tail_share, limit, boundary, lambda n: size(head_chars, n))
    return Ends(text[:head_chars], marker, text[len(text) - tail_chars :], tokens)


def _slice_of_short_text(
    meter: Meter, text: str, max_tokens: int, keep: Keep, cut_points: CutPoints
) -> Ends:
    ruler, count, end = meter.engine.measure(text), meter.engine.count, len(text)
    if ruler.size <= max_tokens:
        return Ends(text, "", "", ruler.size)
    if max_tokens <= 0:
        return Ends("", "", "", 0)
    if keep == "head":
        chars, tokens = retreat(
            ruler.cut(max_tokens)[0],
            max_tokens,
            lambda chars: cut_points(text, chars)[0],
            lambda chars: count(text[:chars]),
        )
        return Ends(text[:chars], "", "", tokens)
    chars, tokens = retreat(
        end - ruler.cut(ruler.size - max_tokens)[1],
        max_tokens,
        lambda chars: end - cut_points(text, end - chars)[1],
        lambda chars: count(text[end - chars :]),
    )
    return Ends("", "", text[end - chars :], tokens)


def _cut(
    side: Side, share: int, limit: int, boundary: Boundary, size: Callable[[int], int]
) -> tuple[int, int]:
    """How many characters keep `share` tokens while the result fits `limit`, and its count."""
    deepest = side.depth_of(share)
    for kind in boundaries.from_coarsest(boundary):
        for depth in side.boundaries(kind, side.depth_of(share // 2 - 2), deepest):
            if side.snap(depth) == depth and (tokens := size(depth)) <= limit:
                if depth and 2 * (limit - tokens) <= share:
                    return depth, tokens
                break
    return retreat(deepest, limit, side.snap, size)


def retreat(
    depth: int, limit: int, snap: Callable[[int], int], size: Callable[[int], int]
) -> tuple[int, int]:
    """Step back to the nearest boundary that fits: a slice can count higher than in place."""
    steps = 0
    while True:
        depth = snap(depth)
        tokens = size(depth)
        if tokens <= limit or not depth:
            return depth, tokens
        # One at a time finds the nearest. Doubling after that bounds the cost on hostile text.
        steps += 1
        depth = max(depth - 2 ** max(steps - _SINGLE_STEPS, 0), 0)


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
