"""Reads back the parts of a history that a query or a reference asks for. Nothing is stored."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from .._shorten import relevance
from .._shorten.options import Focus
from .._shorten.shortener import Shortener, Style
from .._support.search import largest_fitting
from .._text import counting
from .._text.meter import Meter
from .formats.reading import read_message
from .message import Message, ref_of
from .recall_tool import RECALL_NAME
from .transcripts import call_text, label, quoted_text

_USAGE = 'Send "ref", a reference as a note gives it, or "query", a few words to search for.'
# A long entry is condensed to leave room for this many, and is left out rather than cut smaller.
_LONG_ENTRIES, _LEAST_TOKENS = 3, 40
_MOST_MISSES = 20


class Quotable(NamedTuple):
    """What one speaker said in a message, or one result."""

    speaker: str
    text: str
    message_index: int
    ref: str


def recall(
    meter: Meter, raws: Sequence[Any], max_tokens: int, query: object, ref: object, line: object
) -> str:
    """The last three come from a model, so a mistake in them gets an answer and no error."""
    answer = _answer(meter, raws, max_tokens, query, ref, line)
    return Shortener(meter, answer, Style()).at(max_tokens).text


def _answer(
    meter: Meter, raws: Sequence[Any], max_tokens: int, query: object, ref: object, line: object
) -> str:
    if not isinstance(query, (str, type(None))) or type(ref) not in (str, int, type(None)):
        return f"ref and query must be strings. {_USAGE}"
    if line is not None and (ref is None or not re.fullmatch(r"[1-9][0-9]{,8}", str(line))):
        return 'Send "line" as a number from 1, together with "ref".'
    words, wanted = (query or "").strip(), str("" if ref is None else ref).strip()
    if not (words or wanted):
        return _USAGE
    entries = [*_entries(raws, skips_own=not wanted)]
    if wanted:
        wanted = wanted.removeprefix("ref ")
        entries = [e for e in entries if e.ref == wanted] or [
            e for e in entries if str(e.message_index) == wanted
        ]
        if not entries:
            return f"Nothing has the ref {label(wanted)[:80]!r}. {_USAGE}"
        if line is not None:
            return _from_line(meter, entries[0], int(str(line)), max_tokens)
    if not (best := [*range(len(entries))] if wanted else best_entries(entries, words)):
        return "Nothing in the conversation matches that query. Try other words."
    return quoted(meter, entries, best, words, max_tokens, _write)


def _write(chosen: list[Quotable]) -> str:
    return "\n\n".join(f"[{each.speaker}, ref {label(each.ref)}]\n{each.text}" for each in chosen)


def _from_line(meter: Meter, entry: Quotable, first: int, max_tokens: int) -> str:
    """As many whole lines as fit, and where to go on. A line that is too long alone is cut."""
    lines = entry.text.split("\n")
    if first > len(lines):
        return f"It has only {len(lines)} lines."

    def draft(text: str, last: int) -> str:
        rest = f"\n[Goes on at line {last + 1} of {len(lines)}]" if last < len(lines) else ""
        return _write([entry._replace(text=quoted_text(text))]) + rest

    def up_to(last: int) -> str:
        return draft("\n".join(lines[first - 1 : last]), last)

    def start_of_line(tokens: int) -> str:
        return draft(Shortener(meter, lines[first - 1], Style("head", "…")).at(tokens).text, first)

    count = partial(counting.count, meter, ceiling=2 * max_tokens)
    found = largest_fitting(up_to, count, max_tokens, first, len(lines), first, 10)
    return found or largest_fitting(start_of_line, count, max_tokens, 0, max_tokens, 0) or ""


def _entries(raws: Sequence[Any], *, skips_own: bool) -> Iterator[Quotable]:
    """`skips_own` leaves out the tool's own calls and answers, which hold a query's every word."""
    names: dict[object, str] = {}
    first_uses: dict[object, int] = {}
    for index, raw in enumerate(raws):
        message = read_message(raw, index)
        said = [message.words]
        for call in message.calls:
            names[call.id] = call.name
            said += [] if skips_own and call.name == RECALL_NAME else [call_text(call)]
        if text := "\n".join(filter(None, said)):
            yield Quotable(speaker_of(message), text, index, str(index))
        for result in message.results:
            name = result.name or names.get(result.id) or "a tool"
            text = "\n".join(part.text for part in message.texts if part.result is result)
            first_uses.setdefault(result.id, index)
            if not (skips_own and name == RECALL_NAME):
                yield Quotable(
                    f"result of {label(name)}", text, index, ref_of(result, index, first_uses)
                )


def speaker_of(message: Message) -> str:
    return f"{message.role} ({label(message.name)})" if message.name else message.role


def best_entries(entries: Sequence[Quotable], query: str) -> list[int]:
    """The positions of those that match, or are near a match, best first."""
    texts = [f"{each.speaker} {each.text}" for each in entries]
    scores = relevance.scores_of_texts(texts, query, flows=True)
    return sorted(scores, key=lambda at: (-scores[at], -at))


def quoted(
    meter: Meter,
    entries: Sequence[Quotable],
    best: Sequence[int],
    query: str,
    max_tokens: int,
    write: Callable[[list[Quotable]], str],
) -> str:
    """As many of the best entries as fit, written in their own order."""
    count = partial(counting.count, meter)
    frame = count(write([]))
    room, misses, chosen = max_tokens - frame, 0, list[tuple[int, Quotable]]()
    for at in best:
        entry, heading = entries[at], count(write([entries[at]._replace(text="")])) - frame + 1
        most = min(room, max(max_tokens // min(len(best), _LONG_ENTRIES), _LEAST_TOKENS)) - heading
        shortener = Shortener(meter, entry.text, Style(focus=Focus(query=query or None)))
        if most > 0 and (
            shortener.whole_tokens(most) <= most or most >= _LEAST_TOKENS or not chosen
        ):
            text = _quoted_within(shortener, count, most)
            chosen.append((at, entry._replace(text=text)))
            room -= heading + count(text)
        elif (misses := misses + 1) > _MOST_MISSES:
            break

    def draft(size: int) -> str:
        return write([entry for _, entry in sorted(chosen[:size])])

    return (chosen and largest_fitting(draft, count, max_tokens, 1, len(chosen), len(chosen))) or ""


def _quoted_within(shortener: Shortener, count: Callable[[str], int], max_tokens: int) -> str:
    """It is quoted after the cut, since a cut can bring any words to the start of a line."""

    def draft(tokens: int) -> str:
        return quoted_text(shortener.at(tokens).text)

    return largest_fitting(draft, count, max_tokens, 0, max_tokens, max_tokens) or ""
