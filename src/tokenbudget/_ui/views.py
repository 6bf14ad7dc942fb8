"""Builds the page's HTML. Every string that a user supplied passes through `_text`."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence

from .._loading import get_tokenizer
from .._support.escaping import visible
from ..compare import Comparison, compare

MAX_CHARS = 1_000_000
SHOWN_TOKENS = 5000

CSS = """
.tokens { white-space: pre-wrap; overflow-wrap: anywhere; font-family: monospace; line-height: 1.9 }
.tokens span { color: #111; border-radius: 2px }
.tokens .c0 { background: #bfdbfe } .tokens .c1 { background: #fde68a }
.tokens .c2 { background: #bbf7d0 } .tokens .c3 { background: #fbcfe8 }
.tokens .dropped span { opacity: .4 }
.tokens .cut { background: #b91c1c; color: #fff; padding: 0 .4em; white-space: nowrap }
.figures td, .figures th { padding: .25em .8em; text-align: right; overflow-wrap: anywhere }
.figures td:first-child, .figures th:first-child { text-align: left }
.chart { display: grid; grid-template-columns: minmax(6em, max-content) 1fr; gap: .3em 1em }
.chart .bar { background: #2563eb; color: #fff; text-align: right; padding: 0 .4em; min-width: 3em }
.problem { color: #dc2626 !important }
"""
_HEADINGS = ("Tokenizer", "Tokens", "Vocabulary", "Tokens/word", "Chars/token", "Unknown", "Ratio")


def _text(value: object) -> str:
    return html.escape(visible(str(value), keep="\n\t"))


def problem(message: object) -> str:
    return f'<p class="problem" role="alert">{_text(message)}</p>'


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(f"<th>{_text(cell)}</th>" for cell in header)
    body = "".join(f"<tr>{''.join(f'<td>{_text(cell)}</td>' for cell in row)}</tr>" for row in rows)
    return f'<table class="figures"><tr>{head}</tr>{body}</table>'


def _cells(row: Comparison) -> list[str]:
    figures = (row.tokens, row.vocab_size, row.tokens_per_word, row.chars_per_token)
    return [row.tokenizer] + [
        "-" if value is None else f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"
        for value in (*figures, row.unknown_tokens, row.ratio)
    ]


def notes(rows: list[Comparison]) -> str:
    lossy = "can't represent some of this text, so it looks cheaper than it is."
    flagged = (row for row in rows if row.error or row.unknown_tokens)
    return "".join(problem(f"{row.tokenizer}: {row.error or lossy}") for row in flagged)


def _check_size(text: str) -> str:
    if len(text) > MAX_CHARS:
        raise ValueError(
            f"This page takes {MAX_CHARS:,} characters. For more, use the command line."
        )
    return text


def analysis(text: str, name: str, budget: int | None) -> str:
    rows = compare(_check_size(text), [name])
    if rows[0].error:
        return notes(rows)
    if budget is not None and budget < 0:
        raise ValueError("The budget can't be negative.")
    tok = get_tokenizer(name, slow_call_ms=None)
    kept = len(text if budget is None else tok.truncate(text, budget))
    pieces = tok.split_and_slice(text)
    before: list[str] = []
    after: list[str] = []
    position = 0
    for index, piece in enumerate(filter(None, pieces.slice(0, SHOWN_TOKENS))):
        inside = max(kept - position, 0)
        for side, part in ((before, piece[:inside]), (after, piece[inside:])):
            side += [f'<span class="c{index % 4}">{_text(part)}</span>'] if part else []
        position += len(piece)
    summary, cut = "It fits." if budget is not None else "", ""
    if kept < len(text):
        summary = f"A budget of {budget:,} keeps {kept:,} of {len(text):,} characters."
        cut = '<b class="cut">cut</b>' if after else ""
    if len(pieces) > SHOWN_TOKENS:
        summary += f" The first {SHOWN_TOKENS:,} tokens are shown."
    return (
        f"{table(_HEADINGS[:-1], [_cells(rows[0])[:-1]])}{notes(rows)}<p>{summary}</p>"
        f'<div class="tokens">{"".join(before)}{cut}<i class="dropped" style="font-style: normal">'
        f"{''.join(after)}</i></div>"
    )


def comparison(text: str, names: list[str]) -> str:
    if not names:
        raise ValueError("Choose at least one tokenizer.")
    rows = compare(_check_size(text), names)
    most = max(row.tokens or 1 for row in rows)
    bars = "".join(
        f'<div>{_text(row.tokenizer)}</div><div class="bar" style="width: {row.tokens / most:.1%}">'
        f"{row.tokens:,}</div>"
        for row in rows
        if row.tokens is not None
    )
    chart = f'<div class="chart" role="img" aria-label="Tokens per tokenizer">{bars}</div>'
    return table(_HEADINGS, map(_cells, rows)) + notes(rows) + chart
