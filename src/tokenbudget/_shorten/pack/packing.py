"""`pack`, and the record that it returns.

`sources` reads the files, `secrets` masks their keys and `layout` joins them into one text.
`matching` ranks its passages for a query, `overview` ranks the rest, and the packer of `condense`
takes them until the budget is spent.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..._errors import BudgetError
from ..._public import public
from ..._support.search import largest_fitting
from ..._support.spans import Span, SpanSet
from ..._text import counting
from ..._text.meter import Meter
from ..condense.packer import Packing
from ..options import Focus, format_of_name
from ..shortener import Shortener, Style
from .matching import RankedFiles
from .overview import FileMap, FilesRanking, asks_for_overview
from .secrets import MaskedText
from .sources import Sources


@public()
@dataclass(frozen=True)
class Packed:
    """The pack of some files, with what became of each, by name.

    >>> tok.pack({"a.txt": "Oban", "b.txt": "Mull"}, 20, exclude=["b.*"]).skipped
    {'b.txt': 'excluded'}

    Attributes:
        text, tokens: The pack, which is also its `str()`, and its count.
        spans: The kept ranges of each file that is shown, in its original text.
        skipped: Why each other file wasn't read.
        masked: How many secrets were replaced in what is shown of each file.
    """

    text: str = field(repr=False)
    tokens: int
    spans: dict[str, tuple[Span, ...]]
    skipped: dict[str, str]
    masked: dict[str, int] = field(default_factory=dict)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Migrates a pickle from before `masked`."""
        vars(self).update({"masked": {}} | state)

    def __str__(self) -> str:
        return self.text


def pack(meter: Meter, read: Sources, max_tokens: int, focus: Focus, *, masks: bool) -> Packed:
    """Secrets are masked first, so that neither a cut nor `score` can see a part of one."""
    masked = {
        name: MaskedText(text, is_code=format_of_name(name) == "code")
        for name, text in (read.texts if masks else {}).items()
    }
    texts = read.texts | {name: each.text for name, each in masked.items()}
    text, tokens, kept = _packed(meter, texts, max_tokens, focus)
    counts = {name: masked[name].masks_in(spans) for name, spans in kept.items() if masks}
    for name in filter(masked.get, kept):
        kept[name] = SpanSet(map(masked[name].in_original, kept[name])).spans
    return Packed(text, tokens, kept, read.skipped, {name: n for name, n in counts.items() if n})


def _packed(
    meter: Meter, texts: Mapping[str, str], max_tokens: int, focus: Focus
) -> tuple[str, int, dict[str, tuple[Span, ...]]]:
    room = meter.room(max_tokens)
    if focus.query and asks_for_overview(focus.query):
        focus = focus._replace(query=None)
    layout = FilesRanking(texts, room, is_overview=not focus.asks)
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
    if not kept:
        first = layout.files[0]
        frame = counting.count(meter, layout.shown(*first.opening) + layout.shown(*first.closing))
        raise BudgetError(max(frame, max_tokens) + 1, max_tokens, "a pack that shows any file")
    return text, tokens + meter.overhead, kept
