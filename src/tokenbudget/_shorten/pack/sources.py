"""Reads what `pack` is given, and leaves out what is private or can't be read."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from ..._errors import InputTooLargeError, TokenBudgetError
from ..._io import files, folders
from ..._io.decoding import Decoding
from ..._io.signatures import suffix_of
from ..._support import checks
from ...documents._reading import Extract, read_pieces
from ..options import MAX_CONDENSED_CHARS, format_of_name
from .secret_shapes import SECRET_FILE
from .secrets import holds_a_private_key

_MOST_CHARS = 1_000_000_000


class _Source(NamedTuple):
    name: str
    path: str
    is_named: bool


class Sources:
    """`on_read` is given the size of each read."""

    def __init__(
        self,
        sources: Any,
        include: Iterable[str],
        exclude: Iterable[str],
        decoding: Decoding,
        on_read: Callable[[int], None] | None = None,
    ) -> None:
        self.texts: dict[str, str] = {}
        self.skipped: dict[str, str] = {}
        included, excluded = _patterns(include, "include"), _patterns(exclude, "exclude")
        self._include, self._exclude = map(GitIgnoreSpec.from_lines, (included, excluded))
        #: The names in the patterns, such as ".github" and "**" in ".github/**".
        self._included_names = {name for pattern in included for name in pattern.split("/")}
        self._decoding = decoding
        self._on_read = on_read
        if isinstance(sources, Mapping):
            for name, text in sources.items():
                name = checks.string(
                    os.fspath(name) if isinstance(name, os.PathLike) else name,
                    "Each name in sources",
                )
                if self._is_wanted(name):
                    self.texts[name] = checks.text(text, f"sources[{name!r}]")
        else:
            self._read(_paths(sources))
        if not self.texts:
            reasons = "; ".join(f"{name}: {why}" for name, why in [*self.skipped.items()][:3])
            raise ValueError(f"There is nothing to pack: {reasons or 'no file was found'}.")

    def _is_wanted(self, *names: str) -> bool:
        """A file in a folder has two names: in the pack, and within that folder."""
        is_included = not len(self._include) or any(map(self._include.match_file, names))
        if is_included and not any(map(self._exclude.match_file, names)):
            return True
        self.skipped[names[0]] = "excluded" if is_included else "not included"
        return False

    def _is_asked_for(self, hidden_name: str) -> bool:
        """As in a shell, a wildcard alone matches no hidden name."""
        named = (name for name in self._included_names if name.startswith("."))
        return any(fnmatchcase(hidden_name, name) for name in named)

    def _holds_secrets(self, file_name: str) -> bool:
        return bool(SECRET_FILE.fullmatch(file_name)) and file_name not in self._included_names

    def _read(self, paths: list[str]) -> None:
        found: dict[str, _Source] = {}
        for source in self._found(paths):
            if (place := os.path.realpath(source.path)) not in found or source.is_named:
                found[place] = source
        has_code = any(format_of_name(source.name) == "code" for source in found.values())
        chars = 0
        for name, path, is_named in found.values():
            # Beside source code, HTML is a template, whose markup matters.
            extract: Extract = "office" if has_code and "htm" in suffix_of(name) else "all"
            try:
                with closing(read_pieces(path, self._decoding, extract, self._on_read)) as pieces:
                    text = files.joined(pieces, MAX_CONDENSED_CHARS, path)
            except (TokenBudgetError, ValueError, OSError) as error:
                if is_named:
                    raise
                why = getattr(error, "strerror", None) or str(error)
                self.skipped[name] = why.removeprefix(f"{path}: ").replace(path, name)
                continue
            if not is_named and holds_a_private_key(text):
                self.skipped[name] = "it holds a private key"
                continue
            self.texts[name] = text
            self.skipped.pop(name, None)
            if (chars := chars + len(text)) > _MOST_CHARS:
                raise InputTooLargeError(
                    f"The files are over the limit of {_MOST_CHARS:,} characters. Exclude some."
                )

    def _found(self, paths: list[str]) -> Iterator[_Source]:
        """Names are relative to the one folder, or to the folder that holds all of the paths."""
        is_one_folder = len(paths) == 1 and os.path.isdir(paths[0])
        holders = (
            os.path.abspath(path if is_one_folder else os.path.join(path, "..")) for path in paths
        )
        is_local = not any(os.path.isabs(path) or path.startswith("..") for path in paths)
        base = os.getcwd() if is_local and not is_one_folder else os.path.commonpath([*holders])

        def name_of(path: str) -> str:
            return Path(os.path.relpath(path, base)).as_posix()

        def skip(path: str, why: str) -> None:
            self.skipped[name_of(path) + "/" * os.path.isdir(path)] = why

        for path in paths:
            if not os.path.isdir(path):
                yield from [_Source(name_of(path), path, True)] * self._is_wanted(name_of(path))
                continue
            for file in folders.walk(
                path,
                lambda error: skip(error.filename, str(error.strerror)),
                skip,
                self._is_asked_for,
            ):
                if os.path.islink(file):  # `walk` has skipped those to files that are listed.
                    skip(file, "a link that leads out of the folder, or to a file that is skipped")
                elif self._holds_secrets(os.path.basename(file)):
                    skip(file, "a file of that name holds secrets")
                elif self._is_wanted(name_of(file), os.path.relpath(file, path)):
                    yield _Source(name_of(file), file, False)


def _paths(sources: Any) -> list[str]:
    given = (
        [sources] if isinstance(sources, (str, os.PathLike)) else checks.items(sources, "sources")
    )
    paths = []
    for each in given:
        if not isinstance(each, (str, os.PathLike)):
            raise checks.wrong_type("Each of sources", "a path", each)
        paths.append(os.fsdecode(each))
        os.stat(each)  # A path that is missing is a mistake, unlike a file that can't be read.
    if not paths:
        raise ValueError("There is nothing to pack: sources is empty.")
    return paths


def _patterns(patterns: Iterable[str], name: str) -> list[str]:
    given = [patterns] if isinstance(patterns, str) else checks.items(patterns, name)
    return [checks.string(each, f"Each of {name}") for each in given]
