"""Standard output and error: UTF-8, messages, colour and progress."""

from __future__ import annotations

import errno
import io
import logging
import os
import sys
import time
from typing import TYPE_CHECKING

from .._errors import TokenBudgetError
from .._support.escaping import visible

if TYPE_CHECKING:
    import rich.console
    import rich.progress

#: Errors that are the input's fault, and need no traceback.
EXPECTED = (TokenBudgetError, OSError, ValueError, MemoryError)

_QUIET_SECONDS = 0.5
_WRITE_ERRORS = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _WarnOnce(logging.Handler):
    """Says each kind of warning once per file."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[object] = set()

    def emit(self, record: logging.LogRecord) -> None:
        key = record.msg, record.args[:1] if isinstance(record.args, tuple) else None
        if key not in self._seen:
            self._seen.add(key)
            say(f"warning: {record.getMessage()}")


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    logging.getLogger("tokenbudget").handlers = [_WarnOnce()]
    # transformers would announce that torch is missing, which tokenizers don't need.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def say(message: str) -> None:
    print(f"tokenbudget: {visible(message)}", file=sys.stderr)


def write(text: str) -> None:
    """Writes to standard output. On a terminal, control characters are escaped."""
    sys.stdout.write(visible(text, keep="\n\t") if sys.stdout.isatty() else text)


def is_from_writing(error: BaseException) -> bool:
    """Whether it is an error that no input can cause."""
    return isinstance(error, OSError) and error.errno in _WRITE_ERRORS


def describe(error: BaseException, name: str | None = None) -> str:
    if isinstance(error, OSError) and error.strerror:
        name, message = name or error.filename, error.strerror
    else:
        message = "out of memory" if isinstance(error, MemoryError) else str(error)
    return message if name is None or message.startswith(str(name)) else f"{name}: {message}"


def fail(error: BaseException, name: str | None = None) -> None:
    say(describe(error, name))


def use_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (
        sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    )


def console() -> rich.console.Console:
    from rich.console import Console

    colour = use_colour()
    return Console(
        color_system="standard" if colour else None,
        force_terminal=colour,
        width=None if sys.stdout.isatty() else 200,
        markup=False,
        emoji=False,
        highlight=False,
    )


class Progress:
    """A bar on a terminal's standard error. It appears only once the work has taken a while."""

    def __init__(self, label: str, total_bytes: int | None) -> None:
        self._label = label
        self._total = total_bytes
        self._done = 0
        self._bar: rich.progress.Progress | None = None
        self._due = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else float("inf")

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self.hide()

    def advance(self, size: int) -> None:
        self.update(self._done + size, self._total)

    def update(self, done: int, total: int | None) -> None:
        self._done, self._total = done, total
        if self._bar is None and time.monotonic() >= self._due:
            self._show()
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=done)

    def print(self, line: str) -> None:
        """Write a line of results, without tangling it with the bar."""
        if sys.stdout.isatty() and sys.stderr.isatty():
            self.hide()
            self._due = time.monotonic() + _QUIET_SECONDS
        print(line)

    def _show(self) -> None:
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.DownloadColumn(),
            progress.TimeElapsedColumn(),
            console=Console(
                stderr=True, color_system=None if os.environ.get("NO_COLOR") else "auto"
            ),
            transient=True,
            redirect_stdout=False,
        )
        self._bar.add_task(self._label, total=self._total)
        self._bar.start()

    def hide(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None
