"""Lists the files under a folder, without those that are hidden or ignored by git."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

Ignores = list[tuple[Path, GitIgnoreSpec]]


def walk(folder: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    """In name order. Links to folders are not followed."""
    root = Path(folder).resolve()
    ignores = {folder: _inherited(root)}
    for parent, folders, names in os.walk(folder, onerror=on_error):
        here = root / os.path.relpath(parent, folder)
        rules = ignores.pop(parent) + _rules(here, ".gitignore")
        folders[:] = sorted(name for name in folders if _wanted(here / name, "/", rules))
        ignores.update((os.path.join(parent, name), rules) for name in folders)
        paths = (
            os.path.join(parent, name) for name in sorted(names) if _wanted(here / name, "", rules)
        )
        yield from filter(os.path.isfile, paths)


def _inherited(folder: Path) -> Ignores:
    """The rules from the top of the repository down to the folder, unless they ignore it whole."""
    chain = [folder, *folder.parents]
    top = next((at for at, parent in enumerate(chain) if os.path.exists(parent / ".git")), None)
    if top is None:
        return []
    rules = _rules(chain[top], ".git/info/exclude")
    for parent in chain[top:0:-1]:
        rules += _rules(parent, ".gitignore")
    return [] if top and _ignored(folder, "/", rules) else rules


def _rules(folder: Path, name: str) -> Ignores:
    try:
        lines = (folder / name).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError:
        return []
    return [(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines)))]


def _is_pattern(line: str) -> bool:
    """Git passes over a line that it can't parse."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _wanted(path: Path, suffix: str, rules: Ignores) -> bool:
    return not path.name.startswith(".") and not _ignored(path, suffix, rules)


def _ignored(path: Path, suffix: str, rules: Ignores) -> bool:
    verdicts = (
        spec.check_file(path.relative_to(base).as_posix() + suffix) for base, spec in rules[::-1]
    )
    return next((verdict.include for verdict in verdicts if verdict.include is not None), False)
