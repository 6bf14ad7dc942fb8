"""Lists the files under a folder as git sees them, without the hidden ones.

ripgrep's walker reads the `.gitignore` files. Git itself is never run, since a repository's
settings can name a program for it to start. The rules that the walker can miss are applied on top,
so where we differ from git, a file is skipped rather than listed.
"""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import cast

import rignore
from pathspec import GitIgnoreSpec

from .._support.lazy import cached_property

_Rules = list[tuple[Path, GitIgnoreSpec]]

_RULE_FILES = (".gitignore", ".git/info/exclude")
# The walker stops at a line that isn't UTF-8, and has other meanings for braces and a lone "!".
_MISREAD_RULES = re.compile(rb"(?m)[\x80-\xff{]|^!/?\s*$")
_EXCLUDES_FILE = re.compile(r'(?im)^\s*excludesfile\s*=\s*"?([^"\r\n]+?)"?\s*$')
_IGNORES_CASE = re.compile(r"(?im)^\s*ignorecase\s*(?:=\s*(?:true|yes|on|1))?\s*$")


def walk(
    folder: str,
    on_error: Callable[[OSError], None],
    on_skip: Callable[[str, str], None] = lambda path, reason: None,
    is_asked_for: Callable[[str], bool] = lambda name: False,
) -> list[str]:
    """In name order. A link is skipped if it leads to a folder, or to a file that is listed.

    A hidden file or folder is listed only if its name `is_asked_for`.
    """
    git, found = _GitView(Path(folder).resolve(), is_asked_for), []
    for parent, folders, names in os.walk(folder, onerror=on_error):
        here = git.root / os.path.relpath(parent, folder)
        git.enter(here)
        reasons = {name: git.why_skipped(here / name, "/") for name in sorted(folders)}
        folders[:] = [name for name, reason in reasons.items() if not reason]
        for name in sorted(names):
            reasons[name] = git.why_skipped(here / name, "")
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


class _GitView:
    def __init__(self, root: Path, is_asked_for: Callable[[str], bool]) -> None:
        self.root = root
        self._is_asked_for = is_asked_for
        chain = [root, *root.parents]
        top = next((at for at, each in enumerate(chain) if os.path.exists(each / ".git")), None)
        self._in_repository = top is not None
        self._top = chain[top or 0]
        self._rules_on_top: _Rules = []
        self._ignores_case = False
        #: The walker would wait forever on a named pipe, so beside one it reads no rules at all.
        self._has_pipe = any(map(_has_pipe, chain)) or _holds_a_pipe(root)
        self._listed = self._walked(ignores_case=False)
        if self._has_pipe:
            self._listed = self._walked(ignores_case=False)
        for folder in chain[top:0:-1] if top else ():
            self.enter(folder)

    def enter(self, folder: Path) -> None:
        """Takes up the rules of a folder that the walker may miss."""
        rules = _read(folder / ".gitignore")
        found = [rules] if self._has_pipe or _MISREAD_RULES.search(rules) else []
        if folder == self._top or os.path.exists(folder / ".git"):
            settings = _settings(folder)
            self._ignores_case |= bool(_IGNORES_CASE.search(settings))
            excludes = [_user_folder() / "ignore", *_EXCLUDES_FILE.findall(settings)][-1]
            found += map(
                _read, (folder / ".git/info/exclude", folder / os.path.expanduser(excludes))
            )
        self._rules_on_top += [(folder, _spec(each)) for each in found if each]

    def why_skipped(self, path: Path, suffix: str) -> str:
        if self._is_hidden(path):
            return "hidden"
        if suffix and path.is_symlink():
            return "a link to a folder"
        if self._is_ignored(path, suffix):
            return "ignored by git"
        return "" if suffix or os.path.isfile(path) else "not a regular file"

    def _is_hidden(self, path: Path) -> bool:
        name = path.name
        return name.startswith(".") and (name == ".git" or not self._is_asked_for(name))

    def _is_ignored(self, path: Path, suffix: str) -> bool:
        if path not in self._listed or (self._ignores_case and path not in self._listed_caseless):
            return True
        rules = ((base, spec) for base, spec in self._rules_on_top if path.is_relative_to(base))
        return any(spec.match_file(path.relative_to(at).as_posix() + suffix) for at, spec in rules)

    @cached_property
    def _listed_caseless(self) -> set[Path]:
        return self._walked(ignores_case=True)

    def _walked(self, *, ignores_case: bool) -> set[Path]:
        reads_rules = not self._has_pipe

        def is_pruned(path: Path) -> bool:
            if path != self.root and self._is_hidden(path):
                return True
            # The walker opens a folder's rules even if it is pruned, so its parent must be.
            self._has_pipe = self._has_pipe or _holds_a_pipe(path)
            return reads_rules and self._has_pipe

        walker = rignore.walk(
            self.root,
            ignore_hidden=False,
            read_ignore_files=False,
            read_git_ignore=reads_rules,
            read_git_exclude=reads_rules,
            read_global_git_ignore=False,
            read_parents_ignores=reads_rules and self._in_repository,
            require_git=self._in_repository,
            case_insensitive=ignores_case,
            should_exclude_entry=is_pruned,
        )
        listed = set[Path]()
        while True:
            try:
                listed.add(cast(Path, next(walker)))
            except StopIteration:
                return listed
            except OSError:  # `walk` meets the same folder, and reports it.
                continue


def _has_pipe(folder: Path | os.DirEntry[str]) -> bool:
    """Whether one of its files of rules is something that can't be read as a file."""
    paths = (os.path.join(folder, name) for name in _RULE_FILES)
    return any(os.path.exists(path) and not os.path.isfile(path) for path in paths)


def _holds_a_pipe(folder: Path) -> bool:
    with suppress(OSError), os.scandir(folder) as entries:
        return any(entry.is_dir() and _has_pipe(entry) for entry in entries)
    return False


def _user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")


def _settings(repository: Path) -> str:
    """Git's files of settings, joined in the order in which they override each other."""
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    own = [chosen] if chosen else [_user_folder() / "config", os.path.expanduser("~/.gitconfig")]
    paths = ["/etc/gitconfig", *own, repository / ".git/config"]
    return "\n".join(os.fsdecode(_read(Path(str(path)))) for path in paths)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError:
        return b""


def _spec(rules: bytes) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(
        filter(_is_pattern, os.fsdecode(rules.removeprefix(codecs.BOM_UTF8)).splitlines())
    )


def _is_pattern(line: str) -> bool:
    """Git passes over a line that it can't parse."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
