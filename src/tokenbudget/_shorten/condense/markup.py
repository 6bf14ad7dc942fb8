"""HTML: its headings and text, then menus, and last scripts and styles. XML: outer elements first.

Whatever is kept comes inside the tags of its own elements.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import chain

from ..._outline.markup import ASIDE, Element, MarkupOutline
from ..._outline.outline import outer_first, scopes_at
from ..._support.spans import Span, SpanSet
from .ranking import BudgetShare, Ranking, line_starts, sentence_starts

_INLINE = frozenset("a abbr b cite code em font i kbd mark q s small span strong sub sup u".split())
_PROSE = frozenset("p pre li dd dt blockquote h1 h2 h3 h4 h5 h6".split())
_HEADINGS = ("title", "h1", "h2", "h3")
_MENUS = frozenset("nav header footer aside button select noscript svg template".split())
_MENU_ROLE = re.compile(r"""role=["']?(?:navigation|banner|contentinfo|search|menu)""")
# A block with more of its text in links than this is a menu.
_MOST_LINKED_SHARE = 0.7
# Headings come first only while they leave most of the budget for the text.
_HEADINGS_SHARE = 0.1
# In HTML, a longer tag is shown by its name alone. Its attributes tell a reader least.
_LONGEST_TAG_CHARS = 32
_SHORTEST_DIVIDED_CHARS = 200


class _Rank(IntEnum):
    PROSE = 0
    OTHER_TEXT = 1
    MENU = 2


class MarkupRanking(Ranking):
    most_share = 0.5

    def __init__(self, text: str) -> None:
        outline = MarkupOutline(text)
        self._elements, self._texts, self._is_html = outline.scopes, outline.texts, outline.is_html
        tags = (tag for each in self._elements for tag in (each.head, each.foot) if tag)
        sentences = (
            sentence_starts(text, start, end)
            for start, end in self._texts
            if end - start > _SHORTEST_DIVIDED_CHARS
        )
        lines = (line_starts(text, e.start, e.end) for e in self._elements if e.name == ASIDE)
        super().__init__(text, sorted({0, *chain(*tags, *self._texts, *sentences, *lines)}))

    def order(self, share: BudgetShare) -> Iterator[Span]:
        yield from self._page_text(share) if self._is_html else self._outer_elements()
        yield from self.units(0, len(self.text))

    def standing_out(self) -> Iterator[Span]:
        """In its text alone, such as a log that a page quotes."""
        found, texts = super().standing_out(), SpanSet(self._texts)
        return (lines for lines in found if not any(texts.missing(lines)))

    def _outer_elements(self) -> Iterator[Span]:
        """An element that is short comes whole, since its tag alone would say little."""
        for element in outer_first([each for each in self._elements if each.name != ASIDE]):
            is_short = element.end - element.start <= _SHORTEST_DIVIDED_CHARS
            yield (element.start, element.end) if is_short else element.head
        for text in self._texts:
            yield from self.units(*text)

    def _page_text(self, share: BudgetShare) -> Iterator[Span]:
        blocks, ranks = self._ranked_blocks()
        for name in _HEADINGS:
            headings = [
                text
                for text, block in zip(self._texts, blocks, strict=True)
                if block and block.name == name
                if ranks[block] < _Rank.MENU or name == "h1"
            ]
            if share(headings) <= _HEADINGS_SHARE:
                yield from headings
        for at in sorted(range(len(blocks)), key=lambda at: ranks[blocks[at]]):
            yield from self.units(*self._texts[at])

    def _ranked_blocks(self) -> tuple[list[Element | None], dict[Element | None, _Rank]]:
        """The block that holds each run of text, and each block's rank."""
        blocks: list[Element | None] = []
        chars, linked_chars = Counter[Element | None](), Counter[Element | None]()
        for start, end in self._texts:
            path = scopes_at(self._elements, start)
            blocks.append(next((each for each in path[::-1] if each.name not in _INLINE), None))
            chars[blocks[-1]] += end - start
            linked_chars[blocks[-1]] += (end - start) * any(each.name == "a" for each in path)
        ranks, main = {}, next((each for each in self._elements if each.name == "main"), None)
        for block in chars:
            path = scopes_at(self._elements, block.start) if block else []
            name = block.name if block else ""
            is_linked = linked_chars[block] > _MOST_LINKED_SHARE * chars[block]
            is_beside_main = main and main not in path and name != "title"
            if (is_linked and name not in _HEADINGS) or is_beside_main or self._in_a_menu(path):
                ranks[block] = _Rank.MENU
            elif name in _PROSE or chars[block] > _SHORTEST_DIVIDED_CHARS:
                ranks[block] = _Rank.PROSE
            else:
                ranks[block] = _Rank.OTHER_TEXT
        return blocks, ranks

    def _in_a_menu(self, path: list[Element]) -> bool:
        return any(each.name in _MENUS or _MENU_ROLE.search(self.text, *each.head) for each in path)

    def context(self, position: int) -> Sequence[Span]:
        elements = scopes_at(self._elements, position)
        heads = (part for element in elements for part in self._short_head(element))
        return [*heads, *(element.foot for element in elements if element.foot)]

    def _short_head(self, element: Element) -> list[Span]:
        start, end = element.head
        opener, closer = self.text.find("<", start, end), self.text.rfind(">", start, end)
        if not self._is_html or element.name == ASIDE or closer - opener <= _LONGEST_TAG_CHARS:
            return [element.head]
        return [(start, opener + len(element.name) + 2), (closer, end)]

    def around(self, match: Span) -> Span:
        """The smallest element around it that isn't inline, unless that is long."""
        blocks = [each for each in scopes_at(self._elements, match[0]) if each.name not in _INLINE]
        for block in blocks[-1:]:
            if block.end - block.start <= 3 * _SHORTEST_DIVIDED_CHARS:
                return block.start, max(block.end, match[1])
        return match
