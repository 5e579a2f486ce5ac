"""Restore a backup or an open export. It is unpacked and verified apart, and put in place only once it is sound."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import apsw
from msgspec import DecodeError, Struct, structs

from weloom_pipeline.archive.backup import unpack_backup
from weloom_pipeline.archive.carried import (
    PROFILE,
    RECORD,
    REPORTS,
    BadCopy,
    is_plain_path,
    report_files,
    scratch_folder,
    scratch_path,
)
from weloom_pipeline.archive.copies import note_copy
from weloom_pipeline.archive.id_lists import column
from weloom_pipeline.archive.open_form import unpack_archive
from weloom_pipeline.archive.tables import blank_record, columns_by_table, is_record, quoted, replace_logic
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.reports.ledger import load_entries
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.files import run_lock, write_text
from weloom_pipeline.store.owner import inherit_owner_names
from weloom_pipeline.store.record import (
    SCHEMA_VERSION,
    get_meta,
    opened,
    private_folder,
    private_storage,
    rows,
    set_meta,
    transaction,
    value,
)

_PLACING = "placing"
# What a build with nothing to import writes.
_BOOKKEEPING = ("meta", "import_files", "copies", "sqlite_sequence")


class Restored(Struct, frozen=True):
    messages: int
    chats: int
    files: int


def restore(settings: Settings, path: Path, progress: Progress = silent) -> Restored:
    if not path.is_file():
        raise WeLoomError(f"There is no file at {path}. Check the path.")
    with run_lock(settings.storage_dir, progress):
        _check_vacant(settings)
        private_storage(settings.storage_dir)
        with scratch_folder(settings, "restore") as folder:
            if shutil.disk_usage(folder).free < path.stat().st_size:
                raise WeLoomError(f"The disk is too full to restore {path}. Free some space and run this again.")
            apart = structs.replace(
                settings, db_path=folder / RECORD, profile_path=folder / PROFILE, reports_dir=folder / REPORTS
            )
            try:
                with path.open("rb") as file:
                    is_zip = file.read(2) == b"PK"
                (unpack_backup if is_zip else unpack_archive)(path, folder, progress)
                _verify(apart.db_path, progress)
            except BadCopy as error:
                raise WeLoomError(f"{path} cannot be restored: {error}. Nothing was changed.") from None
            with opened(apart.db_path) as db:
                note_copy(db, path, is_backup=True)
                inherit_owner_names(db)
                chats, messages = rows(db, "select count(*), coalesce(sum(message_count), 0) from sessions")[0]
                lacks_index = get_meta(db, "derivation") is None
            if lacks_index:
                from weloom_pipeline.stages.steps import derive_again

                derive_again(apart, progress)
            return Restored(messages, chats, _put_in_place(apart, settings))


def _check_vacant(settings: Settings) -> None:
    """An archive with nothing in it, as `init` or `serve` makes, is no obstacle."""
    record, elsewhere = settings.db_path, "Restore into an empty folder, or move that aside first."
    if record.exists():
        with opened(record) as db, blank_record(SCHEMA_VERSION) as blank:
            for table in columns_by_table(blank).keys() - _BOOKKEEPING:
                seeded = value(blank, f"select count(*) from {quoted(table)}")
                if rows(db, f"select 1 from {quoted(table)} limit 1 offset ?", seeded):
                    raise WeLoomError(f"{record} already holds an archive, which restore never overwrites. {elsewhere}")
    elif (log := Path(f"{record}-wal")).exists() and log.stat().st_size:
        raise WeLoomError(f"{log} holds the last changes of an earlier archive. {elsewhere}")
    if (placing := scratch_path(settings, "restore") / _PLACING).exists():
        _take_back(settings, placing.read_text(encoding="utf-8").split("\n"))
    if report_files(settings):
        raise WeLoomError(f"{settings.reports_dir} holds reports, which restore never overwrites. {elsewhere}")


def _verify(record: Path, progress: Progress) -> None:
    """The checksums show that the file is as it was written; this, that what was written is an archive."""
    progress("Verifying", 0, 1)
    try:
        with closing(apsw.Connection(str(record))) as db:
            db.pragma("trusted_schema", False)
            with blank_record(db.pragma("user_version") if is_record(db) else 0) as model:
                found = columns_by_table(db)
                for table, names in columns_by_table(model).items():
                    if found.get(table) != names:
                        raise BadCopy(f"its table {table} is not as its schema version has it")
                if (verdict := value(db, "pragma quick_check(1)")) != "ok":
                    raise BadCopy(f"its record is damaged ({verdict})")
                with transaction(db):
                    replace_logic(db, model)
            db.pragma("journal_mode", "wal")
        with opened(record) as db:
            named = [text for entry in load_entries(db).values() for text in (entry.path, entry.key)]
            if not all(map(is_plain_path, [*named, *column(db, "select distinct path from report_chunks")])):
                raise BadCopy("one of its reports names a file outside the archive")
    except (apsw.NotADBError, apsw.CorruptError, apsw.SQLError, DecodeError) as error:
        raise BadCopy(f"its record is damaged ({error})") from None
    progress("Verifying", 1, 1)


def _put_in_place(apart: Settings, settings: Settings) -> int:
    """The record goes last. Until then the archive does not exist, and a second try takes the files back."""
    files = report_files(apart)
    write_text(apart.storage_dir / _PLACING, "\n".join(files))
    try:
        moves = {source: settings.reports_dir / name.removeprefix(f"{REPORTS}/") for name, source in files.items()}
        for source, place in (moves | {apart.profile_path: settings.profile_path}).items():
            if source.exists():
                private_folder(place.parent)
                shutil.move(source, place)
        if settings.db_path.exists():
            _fill(settings.db_path, apart.db_path)
        else:
            apart.db_path.chmod(0o600)
            with apart.db_path.open("rb+") as written:
                os.fsync(written.fileno())
            apart.db_path.replace(settings.db_path)
    except BaseException:
        _take_back(settings, list(files))
        raise
    return len(files)


def _fill(empty: Path, source: Path) -> None:
    """One transaction, in place of a rename: a server may have the empty archive open."""
    with opened(empty) as db, opened(source) as full:
        if (revision := get_meta(db, "revision")) == get_meta(full, "revision"):
            set_meta(full, "revision", revision + 1)
        with db.backup("main", full, "main") as copy:
            copy.step()


def _take_back(settings: Settings, names: list[str]) -> None:
    present = report_files(settings)
    for path in (settings.profile_path, *(present[name] for name in names if name in present)):
        path.unlink(missing_ok=True)
