"""Writes that leave either the old file or the new one, whenever they are interrupted."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
import uuid
from contextlib import AbstractContextManager
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    target = path.resolve()  # A link stays a link.
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def locked(path: Path) -> AbstractContextManager[object]:
    """Lets one process or thread at a time work on a path.

    The lock file has to outlast its holders, so it goes among the temporary files.
    """
    from filelock import FileLock

    digest = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
    return FileLock(Path(tempfile.gettempdir(), f"tokenbudget-{digest}.lock"), mode=0o666)
