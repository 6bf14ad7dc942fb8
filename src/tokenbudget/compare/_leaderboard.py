"""Keeps a ranking of tokenizers on the standard sample, in a file or on the Hub."""

from __future__ import annotations

import os
import re
from datetime import datetime, timezone
from pathlib import Path

from .._boards import sheet
from .._io import disk, hub
from ._comparison import Comparison, Names, compare

_MAX_BYTES = 10_000_000


class _OnDisk:
    def __init__(self, path: str) -> None:
        self._path = Path(path)

    def read(self) -> bytes:
        try:
            with open(self._path, "rb") as file:
                return file.read(_MAX_BYTES + 1)
        except FileNotFoundError:
            return b""

    def update(self, rows: list[Comparison]) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with disk.locked(self._path.parent):
            disk.write_atomically(self._path, _merged(self.read(), str(self._path), rows))


class _OnHub:
    def __init__(self, path: str) -> None:
        found = re.fullmatch(r"hf://datasets/([^/@]+/[^/@]+)(?:@([^/]+))?/(.+)", path)
        if not found:
            raise ValueError(f"{path} must have the form hf://datasets/OWNER/NAME/FILE.csv.")
        name, revision, self._file = found.groups()
        self._path = path
        self._repository = hub.Repository(name, revision, "dataset")

    def read(self, commit: str | None = None) -> bytes:
        return self._repository.read(self._file, _MAX_BYTES + 1, commit) or b""

    def update(self, rows: list[Comparison]) -> None:
        commit = self._repository.head_commit()
        self._repository.upload(self._file, _merged(self.read(commit), self._path, rows), commit)


def _store(path: str) -> _OnDisk | _OnHub:
    return _OnHub(path) if path.startswith("hf:") else _OnDisk(path)


def _parse(data: bytes, name: str) -> sheet.Board:
    if len(data) > _MAX_BYTES:
        raise ValueError(f"{name} is over the 10 MB limit for a leaderboard.")
    return sheet.parse(data, name)


def _merged(data: bytes, name: str, rows: list[Comparison]) -> bytes:
    board = _parse(data, name)
    now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    for row in rows:
        ratios = (f"{ratio or 0:.3f}" for ratio in (row.tokens_per_word, row.chars_per_token))
        board.put([row.tokenizer, str(row.tokens), str(row.vocab_size), *ratios, now])
    return board.dump()


def read_leaderboard(path: str) -> sheet.Board:
    return _parse(_store(path).read(), path)


def update_leaderboard(
    path: str | os.PathLike[str], tokenizers: Names | None = None
) -> list[Comparison]:
    """Compare tokenizers on the standard sample, and put those that load on the board at `path`.

    `path` is a CSV file or `hf://datasets/OWNER/NAME/FILE.csv`. A board that can't be read raises
    `ValueError` and is left as it is.
    """
    store = _store(os.fspath(path))
    rows = compare(None, tokenizers)
    if measured := [row for row in rows if row.error is None]:
        store.update(measured)
    return rows
