"""Goes through a command's files and folders. A bad one is reported, and the rest still read."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Iterator

from .._errors import BinaryFileError
from . import inputs, terminal

_MOST_PRINTED = 20


class Complaints:
    def __init__(self) -> None:
        self.count = 0

    def add(self, path: str, problem: str) -> str:
        """Returns the message."""
        message = f"{inputs.display_name(path)}: {problem}"
        self.count += 1
        if self.count <= _MOST_PRINTED:
            terminal.say(message)
        return message

    def finish(self) -> None:
        if self.count > _MOST_PRINTED:
            terminal.say(f"and {self.count - _MOST_PRINTED:,} more errors")


class InputFiles:
    """`on_error` is given each file that can't be read, and why."""

    def __init__(
        self,
        args: argparse.Namespace,
        label: str,
        on_error: Callable[[str, str], None] = lambda path, message: None,
    ) -> None:
        self._args = args
        self._complaints = Complaints()
        #: The files in folders that were passed over, and why.
        self.skipped: list[dict[str, str]] = []
        self.is_several = len(args.files) > 1 or any(map(os.path.isdir, args.files))
        self.has_errors = False
        self._on_error = on_error
        self._files = list(self._expanded(args.files or [inputs.STDIN]))
        self.total_bytes = inputs.total_bytes([path for path, _ in self._files])
        self.progress = terminal.Progress(label, self.total_bytes)

    def _expanded(self, paths: list[str]) -> Iterator[tuple[str, bool]]:
        """Each file, and whether the user named it."""
        for path in paths:
            if path != inputs.STDIN and os.path.isdir(path):
                from .._io.folders import walk

                found = walk(path, lambda error: self._fail(error.filename, error))
                yield from ((file, False) for file in found)
            else:
                yield path, True

    def complain(self, path: str, problem: str) -> str:
        """Report what is wrong with a part of a file. Returns the message."""
        self.has_errors = True
        return self._complaints.add(path, problem)

    def _fail(self, path: str, error: BaseException) -> None:
        terminal.say(message := terminal.describe(error, inputs.display_name(path)))
        self.has_errors = True
        self._on_error(path, message)

    def read_each(self, read: Callable[[str, Iterator[str]], None]) -> None:
        """Call `read` with each file's path and text."""
        with self.progress:
            for path, is_named in self._files:
                try:
                    with inputs.opened(path, self.progress) as file:
                        read(path, inputs.text_of(file, self._args, is_named=is_named))
                except terminal.EXPECTED as error:
                    if terminal.is_from_writing(error):
                        raise
                    if isinstance(error, BinaryFileError) and not is_named:
                        reason = str(error).removeprefix(f"{path}: ")
                        self.skipped.append({"file": path, "reason": reason})
                    else:
                        self._fail(path, error)
        self._complaints.finish()
        if skipped := len(self.skipped):
            terminal.say(f"skipped {skipped:,} binary file{'s' * (skipped > 1)}")
