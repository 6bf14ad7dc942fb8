"""Builds the page's HTML. Every string that a user supplied passes through `_text`."""

from __future__ import annotations

import html
import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from .. import _tooling
from .._support.escaping import visible
from ..compare import Comparison, compare
from ..compare._sheet import ESTIMATE, UNKNOWN, Board
from . import names

MAX_CHARS = 1_000_000
SHOWN_TOKENS = 5000

# Where the cut is too far in to draw from the start, this much is drawn on each side of it.
_AROUND_CUT_TOKENS = 300
_GAP_CHARS = 200
_HEADINGS = ("Tokenizer", "Tokens", "Vocab", "Tokens/word", "Chars/token", "Unknown", "Ratio")


class _Entry(NamedTuple):
    """A tokenizer's result, with what a reader must know to compare it."""

    name: str
    tokens: int
    unknown: object
    is_estimate: bool
    is_lossy: bool

    @property
    def label(self) -> str:
        return self.name + "\xa0*" * self.is_lossy

    @property
    def figure(self) -> str:
        return f"{'~' * self.is_estimate}{self.tokens:,}"


def _entry(row: Comparison) -> _Entry:
    return _Entry(row.tokenizer, row.tokens or 0, row.unknown_tokens, not row.exact, row.lossy)


def _text(value: object) -> str:
    escaped = html.escape(visible(str(value), keep="\n\t\f"))
    return escaped.replace("\f", '<span class="page-break"></span>')


def problem(message: object) -> str:
    return f'<p class="problem" role="alert">{_text(message)}</p>'


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(f"<th>{_text(cell)}</th>" for cell in header)
    body = "".join(f"<tr>{''.join(f'<td>{_text(cell)}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="scroller"><table class="figures"><tr>{head}</tr>{body}</table></div>'


def _cells(row: Comparison) -> list[str]:
    figures = (row.vocab_size, row.tokens_per_word, row.chars_per_token, row.unknown_tokens)
    return [_entry(row).label, _entry(row).figure] + [
        "-" if value is None else f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"
        for value in (*figures, row.ratio)
    ]


def _footnotes(entries: list[_Entry]) -> str:
    notes = [
        f"* {entry.name} lost text (unknown tokens: {entry.unknown}), so its count is too low."
        if entry.unknown
        else f"* {entry.name} drops whitespace, case or characters, so its count is too low."
        for entry in entries
        if entry.is_lossy
    ]
    if any(entry.is_estimate for entry in entries):
        notes.append("~ is an estimate: that model's own tokenizer is not published.")
    return "".join(f"<p>{_text(note)}</p>" for note in notes)


def _figures(row: Comparison) -> str:
    return _table(_HEADINGS[:-1], [_cells(row)[:-1]]) + _footnotes([_entry(row)])


def _chart(entries: list[_Entry]) -> str:
    most = max(entry.tokens for entry in entries) or 1
    bars = "".join(
        f"<div>{_text(entry.label)}</div>"
        f'<div class="bar{" lossy" * entry.is_lossy}" '
        f'style="width: {entry.tokens / most:.1%}"></div><div class="count">{entry.figure}</div>'
        for entry in entries
    )
    return f'<div class="chart" role="img" aria-label="Tokens per tokenizer">{bars}</div>'


def _check_size(text: str) -> None:
    if len(text) > MAX_CHARS:
        raise ValueError(
            f"This page takes {MAX_CHARS:,} characters. For more, use the command line."
        )


def analysis(text: str, name: str, budget: int | None) -> str:
    _check_size(text)
    if budget is not None and budget < 0:
        raise ValueError("The budget can't be negative.")
    try:
        tok = names.load(name)
    except ValueError as error:
        return problem(error)
    (row,) = compare(text, [name])
    kept = len(text if budget is None else tok.truncate(text, budget))
    summary = "" if budget is None else "It fits. "
    if kept < len(text):
        summary = f"A budget of {budget:,} keeps {kept:,} of {len(text):,} characters. "
        summary += '<a href="#the-cut">Go to the cut.</a> '
    if has_tokens := _tooling.vocab_size(tok) is not None:
        pieces = tok.split(text)
    else:
        pieces = re.findall(r"\s*\S{1,40}|\s+", text)
        summary += "This model gives counts only, so its tokens aren't coloured. "
    drawing, extent = _drawn(pieces, kept, is_coloured=has_tokens)
    return f'{_figures(row)}<p>{summary}{extent}</p><div class="tokens">{drawing}</div>'


def condensed(text: str, name: str, budget: int | None, focus: tuple[Any, str]) -> str:
    """The result, and then the text with what went greyed. `focus` is a format and a query."""
    if budget is None or budget < 0:
        return analysis(text, name, budget)
    _check_size(text)
    kept = names.load(name).condense(text, budget, format=focus[0], query=focus[1].strip() or None)
    if kept.text == text:
        return analysis(text, name, budget)
    drawing, position = "", 0
    for start, end in (*kept.spans, (len(text), len(text))):
        gap = text[position:start]
        if len(gap) > 3 * _GAP_CHARS:
            hidden = f"\n⋮ {len(gap) - 2 * _GAP_CHARS:,} more characters\n"
            gap = gap[:_GAP_CHARS] + hidden + gap[-_GAP_CHARS:]
        drawing += f'<i class="dropped">{_text(gap)}</i><mark>{_text(text[start:end])}</mark>'
        position = end
    whole = f'<h3>What is kept, and what goes</h3><div class="tokens">{drawing}</div>'
    (row,) = compare(text, [name])
    sizes = f"from {_entry(row).figure} to {_entry(row)._replace(tokens=kept.tokens).figure} tokens"
    copy = f'<button class="copy" data-text="{html.escape(json.dumps(kept.text))}">Copy</button>'
    return (
        f"{_figures(row)}<p>Condensed as {kept.format}, {sizes}.{copy}</p>"
        f'<div class="tokens result">{_text(kept.text)}</div>{whole if kept.spans else ""}'
    )


def _drawn(pieces: list[str], kept: int, *, is_coloured: bool) -> tuple[str, str]:
    """The pieces with a cut after `kept` characters, and a sentence if only some are drawn."""
    starts = list(accumulate(map(len, pieces), initial=0))
    at_cut, is_cut = bisect_right(starts, kept) - 1, kept < starts[-1]
    shown, extent = range(min(len(pieces), SHOWN_TOKENS)), ""
    if is_cut and at_cut + _AROUND_CUT_TOKENS > SHOWN_TOKENS:
        shown = range(at_cut - _AROUND_CUT_TOKENS, min(at_cut + _AROUND_CUT_TOKENS, len(pieces)))
        extent = "The text around the cut is shown."
    elif len(pieces) > SHOWN_TOKENS:
        extent = "The start of the text is shown."
    before: list[str] = []
    after: list[str] = []
    for number, at in enumerate(at for at in shown if pieces[at]):
        inside, colour = max(kept - starts[at], 0), f' class="c{number % 4}"' * is_coloured
        for side, part in ((before, pieces[at][:inside]), (after, pieces[at][inside:])):
            side += [f"<span{colour}>{_text(part)}</span>"] if part else []
    cut = '<span id="the-cut"></span><b class="cut">cut</b>' * is_cut
    return f'{"".join(before)}{cut}<i class="dropped">{"".join(after)}</i>', extent


def comparison(text: str, chosen: list[str]) -> str:
    _check_size(text)
    if not chosen:
        raise ValueError("Choose at least one tokenizer.")
    failed = names.problems_with(chosen)
    problems = "".join(map(problem, failed.values()))
    rows = compare(text, [name for name in chosen if name not in failed])
    if not rows:
        return problems
    entries = [*map(_entry, rows)]
    return problems + _table(_HEADINGS, map(_cells, rows)) + _footnotes(entries) + _chart(entries)


def leaderboard(board: Board) -> str:
    if not (rows := board.ranking()):
        return "<p>No tokenizer has been added yet.</p>"
    entries = [
        _Entry(
            row[0],
            int(row[1]),
            board.mark(row, UNKNOWN),
            bool(board.mark(row, ESTIMATE)),
            board.is_lossy(row),
        )
        for row in rows
    ]
    cells = (
        [entry.label, entry.figure, *row[2:]] for entry, row in zip(entries, rows, strict=True)
    )
    return _table(board.header, cells) + _footnotes(entries) + _chart(entries)
