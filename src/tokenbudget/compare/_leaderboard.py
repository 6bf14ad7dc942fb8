"""Keeps a ranking of tokenizers on the standard sample, in a file or on the Hub."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from .._io import disk, hub
from ._comparison import Comparison, Names, compare
from ._sheet import ESTIMATE, LOSSY, MAX_BYTES, UNKNOWN, Board, parse

Change = Callable[[Board], None]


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


class _OnDisk:
    def __init__(self, path: str) -> None:
        self._path = Path(path)

    def read(self) -> Board:
        try:
            with open(self._path, "rb") as file:
                return parse(file.read(MAX_BYTES + 1), str(self._path))
        except FileNotFoundError:
            return Board()

    def update(self, change: Change) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with disk.locked(self._path):
            change(board := self.read())
            disk.write_atomically(self._path, board.dump())


class _OnHub:
    def __init__(self, path: str) -> None:
        found = re.fullmatch(r"hf://datasets/([^/@]+/[^/@]+)(?:@([^/]+))?/(.+)", path)
        if not found:
            raise ValueError(f"{path} must have the form hf://datasets/OWNER/NAME/FILE.csv.")
        name, revision, self._file = found.groups()
        self._path = path
        self._repository = hub.Repository(name, revision, "dataset")

    def read(self, commit: str | None = None) -> Board:
        data = self._repository.read(self._file, MAX_BYTES + 1, commit)
        return parse(data or b"", self._path)

    def update(self, change: Change) -> None:
        commit = self._repository.head_commit()
        change(board := self.read(commit))
        self._repository.upload(self._file, board.dump(), commit)


def store_at(path: str) -> _OnDisk | _OnHub:
    return _OnHub(path) if path.startswith("hf:") else _OnDisk(path)
