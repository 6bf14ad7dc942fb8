"""Keeps a ranking of tokenizers on the standard sample, in a file or on the Hub."""

from __future__ import annotations

import os
from datetime import datetime, timezone
from functools import partial

from ._comparison import Comparison, Names, compare
from ._sheet import ESTIMATE, LOSSY, UNKNOWN, Board
from ._stores import store_at


def _enter(rows: list[Comparison], board: Board) -> None:
    now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    for row in rows:
        ratios = (f"{ratio or 0:.3f}" for ratio in (row.tokens_per_word, row.chars_per_token))
        marks = {UNKNOWN: str(row.unknown_tokens or ""), ESTIMATE: "" if row.exact else "yes"}
        marks[LOSSY] = "yes" if row.lossy and not row.unknown_tokens else ""
        board.put([row.tokenizer, str(row.tokens), str(row.vocab_size or ""), *ratios, now], marks)


def update_leaderboard(
    path: str | os.PathLike[str], tokenizers: Names | None = None
) -> list[Comparison]:
    """Compare tokenizers on the standard sample, and put those that load on the board at `path`.

    >>> update_leaderboard("board.csv", ["gpt-4"])[0].tokens
    968

    Args:
        path: A CSV file, or `hf://datasets/OWNER/NAME/FILE.csv`.
        tokenizers: As in `compare`.
    Returns: Their rows, as `compare` gives them.
    Raises: `ValueError` for a board that can't be read, which is left as it is, and `OSError`.
    """
    store = store_at(os.fspath(path))
    rows = compare(None, tokenizers)
    if measured := [row for row in rows if row.error is None]:
        store.update(partial(_enter, measured))
    return rows
