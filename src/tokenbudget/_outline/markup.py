"""HTML and XML: each text stands in its elements. Broken and minified pages are read too."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._support.spans import Span
from .outline import Outline, Scope, ScopeKind

#: The name of the scope that a comment or a DTD is.
ASIDE = "!"

_MARKUP = re.compile(
    r"(?s)(?P<aside><!--|<!DOCTYPE[^<>\[]*\[)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<[!?][^<>]*>?"
    r"""|<(?P<slash>/?)(?P<name>[^\W\d][\w:.-]*)(?:[^<>=]+|=\s*"[^"]*"|=\s*'[^']*'|=)*>?"""
)
_COMMENT_END, _DTD_END = re.compile(r"-->|\Z"), re.compile(r"\]\s*>|\Z")
_REST_OF_LINE = re.compile(r"(?:\s*\n)?")
_IS_HTML = re.compile(r"(?is)<(?:!doctype html|html)\b|\A(?!\W*<\?xml).*?<(?:body|div|p)[ >]")
# In HTML, these have no end tag, hold no markup, and end where the next of their kind starts.
_VOID = frozenset("area base br col embed hr img input link meta source track wbr".split())
_RAW_ENDS = {name: re.compile(rf"(?i)</{name}|\Z") for name in ("script", "style")}
_ENDS_ITS_SIBLING = frozenset("p li dt dd tr td th option".split())
# An element that is nested deeper counts as a sibling, which bounds each text's context.
_MAX_DEPTH = 64


@dataclass(eq=False, slots=True)
class Element(Scope):
    """Its `head` and `foot` are its tags, with any indent before and line end after them."""

    name: str = ""


class MarkupOutline(Outline):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.is_html = _IS_HTML.search(text, 0, 20_000) is not None
        self.scopes: list[Element] = []
        #: The runs of text between tags. Comments, scripts and styles are none.
        self.texts: list[Span] = []
        self._open: list[Element] = []
        position = 0
        while tag := _MARKUP.search(text, position):
            start, end = self._with_margins(tag.span(), position)
            self._add_text(position, start)
            name = (tag["name"] or "").lower()
            if tag["slash"]:
                self._close(name, (start, end))
            elif name:
                self._start(name, (start, end), is_empty=tag[0].endswith("/>"))
                if name in _RAW_ENDS and self.is_html and not tag[0].endswith("/>"):
                    end = next(_RAW_ENDS[name].finditer(text, end)).start()
            elif tag[0].startswith("<![CDATA["):
                self._add_text(start, end)
            elif tag["aside"]:
                closer = next((_COMMENT_END if tag[0] == "<!--" else _DTD_END).finditer(text, end))
                self._start(ASIDE, (start, end), is_empty=False)
                start, end = self._with_margins(closer.span(), end)
                self._close(ASIDE, (start, end))
            position = end
        self._add_text(position, len(text))

    def _with_margins(self, tag: Span, least: int) -> Span:
        text, (start, end) = self.text, tag
        line_start = max(text.rfind("\n", least, start) + 1, least)
        if text[line_start - 1 : line_start] in ("", "\n") and not text[line_start:start].strip():
            start = line_start
        return start, next(_REST_OF_LINE.finditer(text, end)).end()

    def _add_text(self, start: int, end: int) -> None:
        if start < end and not self.text[start:end].isspace():
            self.texts.append((start, end))

    def _start(self, name: str, tag: Span, *, is_empty: bool) -> None:
        is_sibling = self.is_html and name in _ENDS_ITS_SIBLING and self._open[-1:]
        if (is_sibling and self._open[-1].name == name) or len(self._open) == _MAX_DEPTH:
            self._open.pop().end = tag[0]
        parent = self._open[-1] if self._open else None
        element = Element(ScopeKind.MEMBER, tag[0], len(self.text), parent, tag, name=name)
        self.scopes.append(element)
        if is_empty or (self.is_html and name in _VOID):
            element.end = tag[1]
        else:
            self._open.append(element)

    def _close(self, name: str, tag: Span) -> None:
        """It also closes what was left open inside. An end tag with no start is passed over."""
        if any(element.name == name for element in reversed(self._open)):
            while (element := self._open.pop()).name != name:
                element.end = tag[0]
            element.end, element.foot = tag[1], tag
