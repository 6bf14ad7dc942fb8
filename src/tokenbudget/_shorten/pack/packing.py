"""`pack`, and the record that it returns.

`sources` reads the files and `layout` joins them into one text. `matching` ranks its passages for a
query, `overview` ranks the rest, and the packer of `condense` takes them until the budget is spent.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from ..._public import public
from ..._support.search import largest_fitting
from ..._support.spans import Span
from ..._text import counting
from ..._text.meter import Meter
from ..condense.packer import Packing
from ..options import Focus
from ..shortener import Shortener, Style
from .file_map import FileMap
from .matching import RankedFiles
from .overview import FilesRanking


@public()
@dataclass(frozen=True)
class Packed:
    """`spans` has the kept ranges of each file that is shown, and `skipped` why one wasn't read."""

    text: str = field(repr=False)
    tokens: int
    spans: dict[str, tuple[Span, ...]]
    skipped: dict[str, str]

    def __str__(self) -> str:
        return self.text


def pack(
    meter: Meter, texts: Mapping[str, str], skipped: dict[str, str], max_tokens: int, focus: Focus
) -> Packed:
    room = meter.room(max_tokens)
    layout = FilesRanking(texts, room)
    count = partial(counting.count, meter, ceiling=room)
    whole_tokens = Shortener(meter, layout.text, Style()).whole_tokens(room)
    fits_whole = whole_tokens <= room
    map_room = min(room // 10, room - whole_tokens) if fits_whole else room // 10
    file_map = FileMap([*texts], count)
    if len(texts) > map_room or count(opening := file_map.whole()) > map_room:
        # A map that can't name every file is worth less than the passages that a query asks for.
        opening = file_map.folded(map_room // 2 if focus.asks else map_room)
    ranked = RankedFiles(meter, layout, focus, keeps_ends=False)

    def with_map(packing: Packing) -> Packing:
        text = opening + packing.text
        return Packing(packing.spans, text, count(text))

    def draft(tokens: int) -> Packing:
        return with_map(ranked.packed(tokens))

    if fits_whole:
        whole = Packing(((0, len(layout.text)),), layout.text, whole_tokens)
        mapped = with_map(whole)
        spans, text, tokens = mapped if mapped.tokens <= room else whole
    else:
        rest = room - count(opening)
        found = largest_fitting(draft, lambda each: each.tokens, room, 0, rest, rest)
        spans, text, tokens = found or Packing((), "", 0)
    kept = {
        file.name: tuple(
            (start - file.opening[1], min(end - file.opening[1], len(file.text)))
            for start, end in own
        )
        for file, own in layout.kept_by_file(spans)
    }
    return Packed(text, tokens + meter.overhead, kept, skipped)
