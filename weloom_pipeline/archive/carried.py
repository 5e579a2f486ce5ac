"""What a backup or an open export carries beside the record, and where each is put together."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from weloom_pipeline.archive.copies import is_part_of_archive, note_copy
from weloom_pipeline.archive.forgetting import finish_forgetting
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.progress import Progress
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.files import replacing, run_lock
from weloom_pipeline.store.record import Connection, opened, private_folder, value

RECORD, PROFILE, REPORTS = "weloom.sqlite", "profile.json", "reports"
_CACHE = ".api_cache"
# No dot first, which rules out `..`, `.env` and drafts; nothing that Windows reads as a drive, a folder or a device.
_PLAIN_PART = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))[^.\\:\x00-\x1f][^\\:\x00-\x1f]{0,254}")


class BadCopy(WeLoomError):
    """A file given to `restore` is not a whole, sound copy of an archive."""


def is_plain_path(relative: str) -> bool:
    return all(part == _CACHE or _PLAIN_PART.fullmatch(part) for part in relative.split("/"))


def report_files(settings: Settings) -> dict[str, Path]:
    """The reports and the model cache, by their names in a copy."""
    folder, found = settings.reports_dir, {}
    # WELOOM_REPORTS_DIR may name a folder that holds these too.
    places = settings.db_path, settings.staging_path, settings.dagster_dir, settings.data_dir
    others = tuple(str(place) for place in places if folder in place.parents)
    for path in sorted(folder.rglob("*")):
        name = f"{REPORTS}/{path.relative_to(folder).as_posix()}"
        if is_plain_path(name) and path.is_file() and not (path.is_symlink() or str(path).startswith(others)):
            found[name] = path
    return found


def carried_files(settings: Settings) -> dict[str, Path]:
    return ({PROFILE: settings.profile_path} if settings.profile_path.is_file() else {}) | report_files(settings)


def unpacked_file(folder: Path, name: str, mode: str = "xb") -> IO[bytes]:
    """Open the place for a file that a copy names. No name can lead out of `folder`."""
    if not (name in (RECORD, PROFILE) or (name.startswith(f"{REPORTS}/") and is_plain_path(name))):
        raise BadCopy(f"it names the file {name[:100]!r}, which is no part of an archive")
    path = folder / name
    try:
        private_folder(path.parent)
        return path.open(mode)
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise BadCopy(f"it names the file {name[:100]!r} twice") from None


def scratch_path(settings: Settings, purpose: str) -> Path:
    """Named as staging is, so that the next build or forget clears what a kill leaves there."""
    return settings.staging_path.with_name(f"{settings.staging_path.name}.{purpose}")


@contextmanager
def scratch_folder(settings: Settings, purpose: str) -> Iterator[Path]:
    folder = scratch_path(settings, purpose)
    shutil.rmtree(folder, ignore_errors=True)
    try:
        yield private_folder(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_destination(db: Connection, settings: Settings, path: Path, *, may_replace: bool) -> None:
    """An earlier export gives way to a new one. Any other file stays unless the user says otherwise."""
    if is_part_of_archive(settings, path):
        raise WeLoomError(f"{path} is part of the archive itself. Choose another place.")
    if path.is_dir():
        raise WeLoomError(f"{path} is a folder. Give a file's name.")
    is_earlier_export = value(db, "select 1 from copies where path = ? and not is_backup", str(path.resolve()))
    if path.exists() and not (may_replace or is_earlier_export):
        raise WeLoomError(f"{path} exists. Choose another name, or add --force to replace it.")


@contextmanager
def copying(
    settings: Settings, path: Path, progress: Progress, *, is_backup: bool, may_replace: bool
) -> Iterator[tuple[Connection, Path]]:
    """The record and the draft of `path`, with no build or report run under way."""
    with opened(settings.db_path) as db, run_lock(settings.storage_dir, progress):
        check_destination(db, settings, path, may_replace=may_replace)
        finish_forgetting(settings, progress)
        with replacing(path) as draft:
            yield db, draft
        note_copy(db, path, is_backup=is_backup)
