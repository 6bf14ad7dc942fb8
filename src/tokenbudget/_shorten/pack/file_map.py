"""The list of files that opens a pack. Folders are folded to a count where it would be too long."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush

from ..._support.escaping import visible
from ..._support.search import largest_fitting
from ..file_roles import role_of


class FileMap:
    """A folder is its path with a slash at its end, and the top one is ""."""

    def __init__(self, names: Sequence[str], count: Callable[[str], int]) -> None:
        self._count = count
        self._entries: dict[str, dict[str, None]] = defaultdict(dict)
        self._files: Counter[str] = Counter()
        for name in names:
            folders = ["", *(name[: at + 1] for at, char in enumerate(name[:-1]) if char == "/")]
            self._files.update(folders)
            for folder, entry in zip(folders, [*folders[1:], name], strict=True):
                self._entries[folder][entry] = None

    def whole(self) -> str:
        return self._text([*self._files])

    def folded(self, max_tokens: int) -> str:
        """Opens source before other folders, and then the shallowest, as far as they fit."""
        opened: list[str] = []
        waiting, room = [(0, 0, "")], max_tokens - self._count(self._text([]))
        while waiting:
            *_, folder = heappop(waiting)
            entries = self._entries[folder]
            lines = "".join(map(self._line, entries)) if len(entries) <= room else None
            if lines and (cost := self._count(lines) - self._count(self._line(folder))) <= room:
                opened.append(folder)
                room -= cost
                for inner in filter(self._files.__contains__, entries):
                    heappush(waiting, (role_of(inner), inner.count("/"), inner))
        most = len(opened)
        return (
            largest_fitting(
                lambda n: self._text(opened[:n]), self._count, max_tokens, 0, most, most
            )
            or ""
        )

    def _text(self, opened: list[str]) -> str:
        return f"# Files\n{''.join(self._lines({*opened}))}\n"

    def _lines(self, opened: set[str]) -> Iterator[str]:
        pending = [""]
        while pending:
            if (entry := pending.pop()) in opened:
                pending += filter(None, reversed(self._entries[entry]))
            else:
                yield self._line(entry)

    def _line(self, entry: str) -> str:
        if files := self._files[entry]:
            return f"{visible(entry) or './'} ({files:,} file{'s' * (files > 1)})\n"
        return visible(entry) + "\n"
