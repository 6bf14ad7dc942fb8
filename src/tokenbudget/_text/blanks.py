r"""Moves a chunk's end so that the next chunk isn't only whitespace, which embedding APIs reject.

"It rained\n" in chunks of two tokens would end with "\n". It becomes "It" and " rained\n".
"""

from __future__ import annotations

from collections.abc import Iterator

from .._outline import boundaries, graphemes
from .._outline.boundaries import visible_end, whitespace_end
from .lookahead import Lookahead, fits

# A character takes at most one token for each of its bytes.
_MOST_TOKENS_PER_CHAR = 4


def end_without_blank_chunk(ahead: Lookahead, covered: int, end: int, size: int) -> tuple[int, int]:
    """The chunk's `end` and `size`, changed only if the next chunk would otherwise be blank."""
    meter, text, start, limit = ahead.meter, ahead.text, ahead.start, ahead.limit
    if not text[start + end : start + end + 1].isspace() or ahead.piece[:end].isspace():
        return end, size
    run_end = whitespace_end(text, start + end)
    is_last = run_end == len(text)
    # The next chunk has to get this far to hold anything visible.
    reach = run_end if is_last else graphemes.around(text, run_end + 1)[1]
    is_near = (reach - start - end + 1) * _MOST_TOKENS_PER_CHAR <= limit
    if not is_last and (is_near or fits(meter, text, start + end, reach, limit)):
        return end, size
    words_end = visible_end(ahead.piece, 0, end)
    for other in _other_ends(ahead, max(covered, 0), words_end):
        # Whitespace between two visible characters can be shared between two chunks.
        room = limit if is_last or other >= words_end else 2 * limit - 1
        is_whole = graphemes.around(ahead.piece, other)[0] == other
        is_enough = not (is_last and words_end <= other < len(text) - start)
        if is_whole and is_enough and fits(meter, text, start + other, reach, room):
            tokens = ahead.count(other)
            if tokens <= limit and ahead.piece[:other].strip():
                return other, tokens
    return end, size


def _other_ends(ahead: Lookahead, covered: int, words_end: int) -> Iterator[int]:
    """Ends to try: in the whitespace, then before the last word, then inside that word."""
    piece = ahead.piece
    furthest = ahead.tokens.cut(min(ahead.limit, ahead.tokens.size))[0]
    if piece[words_end:furthest].isspace():
        yield furthest
    words = boundaries.gaps(piece[:words_end], "word", covered, words_end)
    last_word = next((gap for gap in reversed(words) if gap[1] < words_end), ())
    last_grapheme = graphemes.around(piece, words_end - 1)[0]
    yield from (end for end in (*last_word, last_grapheme) if end > covered)
