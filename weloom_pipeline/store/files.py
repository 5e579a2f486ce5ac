"""Write files so that a kill leaves the old one or the new one, and keep two runs from overlapping."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.store.record import private_folder

_ROOM_FOR_A_RUN = 4 * 2**20


def check_room(folder: Path) -> None:
    """Stop while Dagster can still write its log: when it cannot, it says nothing that a user could act on."""
    if shutil.disk_usage(folder).free < _ROOM_FOR_A_RUN:
        raise OSError(errno.ENOSPC, "The disk is full")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place if the block ends well."""
    handle, name = tempfile.mkstemp(dir=private_folder(path.parent), prefix=".", suffix=".part")
    os.close(handle)
    draft = Path(name)
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def run_lock(storage: Path, progress: Progress = silent) -> Iterator[None]:
    """Held by whatever rewrites the archive or its reports. One thread may nest it; a kill frees it."""
    from filelock import FileLock, Timeout

    lock = FileLock(private_folder(storage) / "run.lock", is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        progress("Waiting for another run to finish", 0, 1)
        lock.acquire()
        progress("Waiting for another run to finish", 1, 1)
    try:
        yield
    finally:
        lock.release()
