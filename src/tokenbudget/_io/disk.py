"""Writes that leave either the old file or the new one, whenever they are interrupted."""

from __future__ import annotations

import glob
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def is_special(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Opens a temporary file, which replaces the target only once it is complete.

    Only a regular file is replaced. A pipe or a device is written to directly.
    """
    if is_special(path):
        with open(path, "wb") as file:
            yield file
        return
    target = path.resolve()  # A link stays a link.
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path, pattern: str) -> None:
    """Deletes leftover temporary files. The caller holds the lock, so none is in use."""
    for draft in folder.glob(f".{pattern}.{'[0-9a-f]' * 32}.tmp"):
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lets one process or thread at a time work on a path, and clears up after killed writes."""
    from filelock import FileLock

    if is_special(path):
        yield
        return
    target = path.resolve()
    with FileLock(lock := target.with_name(f".{target.name}.lock")):
        try:
            remove_drafts(target.parent, glob.escape(target.name))
            yield
        finally:
            # A waiter that then gets the removed file notices, and tries again. Windows refuses,
            # but there filelock removes the file itself.
            with suppress(OSError):
                lock.unlink()
