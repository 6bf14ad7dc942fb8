"""HTML as Markdown. lxml parses it, and anydoc converts it as the one chapter of an EPUB."""

from __future__ import annotations

import io
import re
import zipfile
from typing import Any

import webencodings
from lxml import etree

from .._errors import InputTooLargeError
from ._anydoc import converted
from ._spelling_out import Styles, shifted_classes, spell_out

_LABEL = re.compile(rb"""(?i)<(?:meta[^>]*?charset|\?xml[^>]*?encoding)\s*=\s*["']?\s*([\w:.-]+)""")
# Old pages leave hundreds of these open, and each would be one level deeper.
_FONT = re.compile(r"(?i)</?font\b[^<>]*>")
_SYMBOL_FONT = re.compile(
    r"""(?i)<font [^<>]*face=["']?(symbol|wingdings)\b[^<>]*>([^<]*)</font>"""
)
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_UNSEEN = ("head", "script", "style", "noscript", "template", "svg", "iframe")
# Unless these hold other blocks, anydoc would join their words to those around them.
_OTHER_BLOCKS = frozenset(
    """address article aside button center dd details dialog div dl dt fieldset figcaption figure
    footer form header legend main menu nav option section summary textarea""".split()
)
_CHILDREN = {
    **dict.fromkeys(("ul", "ol"), ("li",)),
    **dict.fromkeys(("thead", "tbody", "tfoot"), ("tr",)),
    "table": ("caption", "thead", "tbody", "tfoot", "tr"),
    "tr": ("td", "th"),
}
_STRUCTURE = {*_CHILDREN, "li", "td", "th"}
_BLOCKS = {*_OTHER_BLOCKS, *_STRUCTURE, *"p pre blockquote hr h1 h2 h3 h4 h5 h6".split()}
_KEPT_ATTRIBUTES = ("rowspan", "colspan", "start", "value", "type", "reversed")
_STATES = {"checkbox": "☐☒", "radio": "☐☒"}
# anydoc refuses deeper nesting, which only unclosed tags produce.
_DEEPEST = 100
# anydoc refuses a page of about this many, but only after it has taken gigabytes.
_MOST_TAGS = 2_000_000
# A class that hides a block is often taken off by a script, as for tabs. One on these is meant.
_INLINE = ("span", "b", "i", "em", "small", "sup")
_CLASS_RULE = re.compile(r"(?<![^}])([^{}@]+)\{([^{}]*)\}")
_CSS_ASIDES = re.compile(r"(?s)/\*.*?\*/|@[^{};]*(?:;|\{(?:[^{}]|\{[^{}]*\})*\})")
_HIDES = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_EPUB = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book.opf"/>'
    "</rootfiles></container>",
    "book.opf": '<package><manifest><item id="page" href="page.xhtml" '
    'media-type="application/xhtml+xml"/></manifest>'
    '<spine><itemref idref="page"/></spine></package>',
}


def labelled_encoding(head: bytes, outer_label: str | None = None) -> str:
    """As a browser reads the page's label: Shift_JIS is cp932, and ISO-8859-1 is Windows-1252."""
    label = _LABEL.search(head)
    encoding = webencodings.lookup(outer_label or (label[1].decode() if label else ""))
    # A label that could be read as ASCII is not in UTF-16, whatever it says.
    is_usable = encoding and not encoding.name.startswith(("utf-16", "x-user", "replacement"))
    return str(encoding.codec_info.name) if encoding and is_usable else "utf-8"


def markdown_of_html(html: str) -> str:
    if html.count("<") > _MOST_TAGS:
        raise InputTooLargeError(f"it is over the limit of {_MOST_TAGS:,} tags")
    html = _SYMBOL_FONT.sub(r'<span style="font-family:\1">\2</span>', html)
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True
    )
    html = re.sub(r"(?i)</(?:body|html)>", "", _NOT_IN_XML.sub("", _FONT.sub("", html)))
    page = etree.fromstring(html.encode() or b" ", parser)
    if any("depth" in error.message for error in parser.error_log):
        raise InputTooLargeError("its tags are nested too deeply")
    if page is None:
        return ""
    css = "".join(style.text or "" for style in page.iter("style"))
    spell_out(page, Styles(shifted_classes(css), {}))
    _apply_styles(page, css)
    _simplify(page)
    with zipfile.ZipFile(book := io.BytesIO(), "w") as archive:
        for name, text in _EPUB.items():
            archive.writestr(name, text)
        archive.writestr("page.xhtml", etree.tostring(page, encoding="utf-8"))
    return converted(book.getvalue())


def _apply_styles(page: Any, css: str) -> None:
    """What a style hides gets the attribute `hidden`, and what it strikes out is put in `<s>`."""
    by_class: dict[str, str] = {}
    for selectors, rules in _CLASS_RULE.findall(_CSS_ASIDES.sub("", css)):
        for name in re.findall(r"(?:^|,)\s*\w*\.([\w-]+)\s*(?=,|$)", selectors):
            by_class[name] = by_class.get(name, "") + rules
    for element in page.xpath("body//*[@style or @class]"):
        own = element.get("style", "")
        shared = "".join(by_class.get(name, "") for name in element.get("class", "").split())
        is_shown_later = re.search(r"display\s*:\s*(?!\s|none)", shared + own)
        if _HIDES.search(own + shared * (element.tag in _INLINE and not is_shown_later)):
            element.set("hidden", "")
        elif "line-through" in own + shared and element.tag not in _CHILDREN:
            struck = etree.Element("s")
            struck.text, struck[:], element.text = element.text, element[:], None
            element.append(struck)


def _simplify(page: Any) -> None:
    """Leaves what a reader sees, as well-formed XML with no links or pictures."""
    depth = 0
    for event, element in [*etree.iterwalk(page, ("start", "end"))]:
        depth += 1 if event == "start" else -1
        if event == "end":
            continue
        tag, attributes = element.tag, dict(element.items())
        element.attrib.clear()
        element.attrib.update(
            {key: attributes[key] for key in _KEPT_ATTRIBUTES if key in attributes}
        )
        if tag in _UNSEEN or "hidden" in attributes:
            element.tag = "unseen"
        elif tag == "img":  # Its address may be the whole picture.
            alt = attributes.get("alt")
            element.tag, element.text = "unwrapped", f"(Image: {alt})" if alt else ""
        elif tag == "input" and (marks := _STATES.get(attributes.get("type", "").lower())):
            element.tag, element.text = "unwrapped", marks["checked" in attributes] + " "
        elif tag == "option" and "selected" in attributes:
            element.tag, element.text = "p", f"☒ {element.text or ''}"
        elif depth > _DEEPEST:
            element.tag, element.text = "unwrapped", f" {element.text or ''}"
        elif tag in _OTHER_BLOCKS:
            element.tag = (
                "div" if any(each.tag in _BLOCKS for each in element.iterdescendants()) else "p"
            )
        elif tag == "input" and attributes.get("type", "text") in (
            "text",
            "number",
            "date",
            "email",
        ):
            element.tag, element.text = "unwrapped", f" {attributes.get('value', '')} "
        elif tag == "a" or not (tag.isascii() and tag.isalnum()):
            element.tag = "unwrapped"
    etree.strip_elements(page, "unseen", with_tail=False)
    etree.strip_tags(page, "unwrapped")
    for container in [*page.iter(*_CHILDREN)]:
        _move_strays(container)


def _move_strays(container: Any) -> None:
    """A browser shows whatever stands loose in a list or a table, but anydoc would drop it."""
    allowed = _CHILDREN[container.tag]
    while wrappers := [
        e for e in container if e.tag not in _STRUCTURE and any(c.tag in allowed for c in e)
    ]:
        for wrapper in wrappers:
            wrapper.tag = "unwrapped"
        etree.strip_tags(container, "unwrapped")
    is_part = container.tag not in ("ul", "ol", "table")
    outer = next(container.iterancestors("table"), container) if is_part else container
    item = None
    for child, text in [(None, container.text), *((each, each.tail) for each in container)]:
        strays = []
        if child is not None:
            child.tail, item = None, child if child.tag == "li" else item
            strays += [] if child.tag in allowed else [child]
        if text and not text.isspace():
            strays.append(loose := etree.Element("p"))
            loose.text = text
        for stray in strays:
            (outer.addprevious if item is None else item.append)(stray)
