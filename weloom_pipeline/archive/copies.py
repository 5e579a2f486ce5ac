"""Keep track of the backups and exported files that WeLoom writes, since a `forget` must account for them."""

from pathlib import Path

from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import Connection, rows

ARCHIVE_EXPORT = "archive.jsonl"


def note_copy(db: Connection, path: Path, *, is_backup: bool = False) -> None:
    db.execute("insert or replace into copies values (?, ?)", (str(path.resolve()), is_backup))


def is_part_of_archive(settings: Settings, path: Path) -> bool:
    own = settings.db_path, settings.profile_path, settings.root / ".env", settings.dagster_dir, settings.reports_dir
    beside = f"{settings.db_path.resolve()}-", str(settings.staging_path.resolve())
    path = path.resolve()
    return any(path.is_relative_to(place.resolve()) for place in own) or str(path).startswith(beside)


def exports_in_storage(db: Connection, settings: Settings) -> list[Path]:
    """What `forget` deletes. The default names are looked for too, since the folder may have been moved."""
    storage = settings.storage_dir.resolve()
    noted = {Path(path): is_backup for path, is_backup in rows(db, "select path, is_backup from copies")}
    paths = {*noted, *storage.glob("reply_dataset*.json*"), storage / ARCHIVE_EXPORT}
    inside = (path for path in paths if not noted.get(path) and path.resolve().is_relative_to(storage))
    # The list may have come with a restored file, and must not be able to name the record.
    return sorted(path for path in inside if path.is_file() and not is_part_of_archive(settings, path))


def copies_elsewhere(db: Connection, settings: Settings) -> list[Path]:
    """What `forget` only names: every backup, and exports outside storage/. One on an unplugged drive counts."""
    storage = settings.storage_dir.resolve()
    noted = [(Path(path), is_backup) for path, is_backup in rows(db, "select path, is_backup from copies order by 1")]
    return [
        path
        for path, is_backup in noted
        if (is_backup or not path.is_relative_to(storage)) and (path.exists() or not path.parent.exists())
    ]
