"""Says in a rendered prompt where each list lost items, whatever the template is.

The prompt is rendered once more, with one item fewer or more in that list. Where the two texts
differ is where the list ends:

    Rows: [(0, 0), (1, 10), (2, 20)] Total?      the draft
    Rows: [(0, 0), (1, 10)] Total?               without its last item
    Rows: [(0, 0), (1, 10), (2, 20) [… 597 more]] Total?
"""

from __future__ import annotations

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

# Stands between the texts of messages, while they are compared as one text.
_BORDER = "\uffff"
_OPENERS = " \t#*-+<[({`/"
_CLOSERS = tuple(")]}>\"'")
_DIGITS = re.compile(r"\d+")


def mark_for(dropped: int) -> str:
    return f"[… {dropped} more]"


def with_marks(rendered: Any, others: Iterable[tuple[int, bool, Any]]) -> Any:
    """`rendered` is a text or messages.

    Each of `others` is a list's number of lost items, whether the other draft has an item fewer
    rather than one more, and that draft. A list that the template doesn't show gets no mark.
    """
    places, texts = _texts_of(rendered)
    joined, starts = _BORDER.join(texts), [*accumulate((len(s) + 1 for s in texts), initial=0)]
    marks = []
    for dropped, has_fewer, other in others:
        if (other_text := _BORDER.join(_texts_of(other)[1])) != joined:
            marks.append((_list_end(joined, other_text, has_fewer=has_fewer), dropped))
    for position, dropped in sorted(marks, reverse=True) if texts else ():
        at = bisect_right(starts, position) - 1
        if at and position == starts[at]:  # The list ended with the message before.
            at, position = at - 1, position - 1
        texts[at] = _inserted(texts[at], position - starts[at], dropped)
    if isinstance(rendered, str):
        return texts[0]
    from .._chat.access import edited

    return edited(rendered, dict(zip(places, texts, strict=True))) if marks else rendered


def _texts_of(rendered: Any) -> tuple[list[Any], list[str]]:
    """The path of each text, and the texts."""
    if isinstance(rendered, str):
        return [()], [rendered]
    from .._chat.formats.reading import read_message

    messages = enumerate(read_message(raw, at) for at, raw in enumerate(rendered))
    parts = [(at, part) for at, message in messages for part in message.texts if not part.load]
    return [(at, *part.path) for at, part in parts], [part.text for _, part in parts]


def _list_end(text: str, other: str, *, has_fewer: bool) -> int:
    """The position in `text` after the list's last item."""
    if (end := _end_of_difference(text, other)) is not None:
        return end
    # The template may also give a count or a total, so they are compared without their numbers.
    if (end := _end_of_difference(_DIGITS.sub("0", text), _DIGITS.sub("0", other))) is not None:
        for number in _DIGITS.finditer(text):
            end += len(number[0]) - 1 if number.start() < end else 0
        return end
    # It may align columns, or word a short list otherwise. The last line that differs will do.
    if not has_fewer:
        return text.rfind("\n", 0, _same_start(text, other)) + 1 or len(text)
    end = len(text) - _same_start(text[::-1], other[::-1])
    return text.find("\n", max(end - 1, 0)) + 1 or len(text)


def _end_of_difference(text: str, other: str) -> int | None:
    """If one is the other with something put in: where that ends in `text`, or would go."""
    shorter, added = min(len(text), len(other)), max(len(text) - len(other), 0)
    same_start = _same_start(text, other)
    same_end = _same_start(text[::-1], other[::-1])
    if same_start + same_end < shorter:
        return None
    # It may lie anywhere between these two. The later is right, unless what follows the list opens
    # as an item does, like "</ul>" after "<li>a</li>".
    earliest, end = shorter - same_end + added, same_start + added
    if text[end : end + 1] in ("", "\n", _BORDER):
        return end
    line_start = text.rfind("\n", 0, end) + 1
    if line_start >= earliest and not text.endswith(_CLOSERS, 0, end):
        return line_start
    return max(len(text[:end].rstrip(_OPENERS)), earliest)


def _same_start(text: str, other: str) -> int:
    """How many characters they open with alike."""
    sizes = range(1, len(other) + 1)
    return bisect_left(sizes, True, key=lambda size: not text.startswith(other[:size]))


def _inserted(text: str, position: int, dropped: int) -> str:
    """On a line of its own after a whole line. JSON gets the first form that leaves it valid."""
    before, mark, after = text[:position], mark_for(dropped), text[position:]
    if before.endswith("\n") or not before:
        plain = f"{mark}\n"
    else:
        plain = f"\n{mark}" if after[:1] in ("", "\n") else f" {mark}"
    if not _is_json(text):
        return before + plain + after
    item, member = f'"… {dropped} more"', f'"…": "{dropped} more"'
    forms = (f", {item}", item, f", {member}", member, f" {mark}")
    return next(filter(_is_json, (before + form + after for form in forms)), text)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), (dict, list))
    except (ValueError, RecursionError):
        return False
