"""Segments of a text that arrives in pieces."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .._engines.seams import Seams
from .._errors import run_too_long


class Segment(NamedTuple):
    """Text between two seams. `lead` is the character before it, for engines that need that."""

    lead: str
    text: str


def segments(
    seams: Seams, pieces: Iterable[str], chars: int, max_run_chars: int
) -> Iterator[Segment]:
    """Holds one segment of about `chars`, or one run with no seam, at a time."""
    lead, held, held_chars = "", [""], 0
    for block in _blocks(pieces, chars):
        before = held[-1][-1:]
        probe = before + block
        room = max_run_chars - held_chars
        if (
            len(block) > room
            and not seams.forced_chars
            and seams.first(probe, 1, room + len(before)) is None
        ):
            raise run_too_long(max_run_chars)
        seam = seams.last(probe, 1, len(probe))
        if seam is None:
            held.append(block)
            held_chars += len(block)
            if (forced := seams.forced_chars) and held_chars > forced:
                text, division = "".join(held), (held_chars - 1) // forced * forced
                yield Segment(lead, text[:division])
                lead, held, held_chars = "", [text[division:]], held_chars - division
            continue
        yield Segment(lead, "".join([*held, probe[len(before) : seam]]))
        lead = probe[seam - 1] if seams.needs_lead else ""
        held, held_chars = [probe[seam:]], len(probe) - seam
    if held_chars:
        yield Segment(lead, "".join(held))


def take(pieces: Iterator[str], chars: int) -> str:
    """Just over `chars` characters, or all that is left."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        chars -= len(piece)
        if chars < 0:
            break
    return "".join(taken)


def _blocks(pieces: Iterable[str], chars: int) -> Iterator[str]:
    """The same text in blocks of at most `chars`: small pieces joined, large ones divided."""
    held: list[str] = []
    size = 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size >= chars:
            text = "".join(held)
            whole = size - size % chars
            for start in range(0, whole, chars):
                yield text[start : start + chars]
            held, size = [text[whole:]] if whole < size else [], size - whole
    if size:
        yield "".join(held)
