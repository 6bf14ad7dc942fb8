"""Lists the files under a folder, without those that are hidden or ignored by git."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from pathspec import GitIgnoreSpec

Ignores = list[tuple[Path, GitIgnoreSpec]]


def walk(
    folder: str,
    on_error: Callable[[OSError], None],
    on_skip: Callable[[str, str], None] = lambda path, reason: None,
) -> list[str]:
    """In name order. A link is skipped if it leads to a folder, or to a file that is listed."""
    root, found = Path(folder).resolve(), []
    ignores = {folder: _inherited(root)}
    for parent, folders, names in os.walk(folder, onerror=on_error):
        here = root / os.path.relpath(parent, folder)
        rules = ignores.pop(parent) + _rules(here, ".gitignore")
        reasons = {name: _why_skipped(here / name, "/", rules) for name in sorted(folders)}
        folders[:] = [name for name, reason in reasons.items() if not reason]
        ignores.update((os.path.join(parent, name), rules) for name in folders)
        for name in sorted(names):
            reasons[name] = _why_skipped(here / name, "", rules)
            found += [] if reasons[name] else [os.path.join(parent, name)]
        for name in filter(reasons.get, reasons):
            on_skip(os.path.join(parent, name), reasons[name])
    links = [*filter(os.path.islink, found)]
    targets = {os.path.realpath(path) for path in {*found} - {*links}} if links else set()
    repeats = set()
    for link in links:
        if (target := os.path.realpath(link)) in targets:
            repeats.add(link)
            on_skip(link, "a link to a file that is listed")
        targets.add(target)
    return [path for path in found if path not in repeats]


def _why_skipped(path: Path, suffix: str, rules: Ignores) -> str:
    if path.name.startswith("."):
        return "hidden"
    if _ignored(path, suffix, rules):
        return "ignored by git"
    if suffix:
        return "a link to a folder" if path.is_symlink() else ""
    return "" if os.path.isfile(path) else "not a regular file"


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


def _ignored(path: Path, suffix: str, rules: Ignores) -> bool:
    verdicts = (
        spec.check_file(path.relative_to(base).as_posix() + suffix) for base, spec in rules[::-1]
    )
    return next((verdict.include for verdict in verdicts if verdict.include is not None), False)
