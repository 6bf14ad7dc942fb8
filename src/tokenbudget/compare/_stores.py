"""Where a leaderboard is kept: in a file, or on the Hub."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from .._io import disk, hub
from ._sheet import MAX_BYTES, Board, parse

Change = Callable[[Board], None]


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
