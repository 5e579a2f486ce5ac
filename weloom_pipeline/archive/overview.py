"""What an archive holds, and what in it needs the user."""

from pathlib import Path

from msgspec import Struct

from weloom_pipeline.settings import Settings
from weloom_pipeline.stages.pending import changed_files, offered_files, record_is_stale
from weloom_pipeline.store.owner import owner_questions
from weloom_pipeline.store.record import Connection, rows, snapshot, value


class Totals(Struct, frozen=True):
    owner: str | None
    messages: int
    chats: int
    people: int
    """Not counting the owner."""
    first_time: int | None
    last_time: int | None


class Rejection(Struct, frozen=True):
    path: str
    reason: str


class Attention(Struct, frozen=True):
    new_files: int
    """Exports in the data folder that are new or have changed."""
    needs_build: bool
    rejected: int
    rejected_files: list[Rejection]
    """The latest hundred that are still on disk."""
    questions: list[str]


class ImportedFile(Struct, frozen=True):
    path: str
    format: str
    rows_read: int
    rows_new: int
    imported_at: int


class FilePage(Struct, frozen=True):
    files: list[ImportedFile]
    total: int


def totals(db: Connection) -> Totals:
    statement = """
        select (select name from people where person_id = 0), coalesce(sum(message_count), 0), count(*),
            (select count(distinct person_id) from accounts where not is_owner), min(first_time), max(last_time)
        from sessions"""
    return Totals(*rows(db, statement)[0])


def attention(db: Connection, settings: Settings) -> Attention:
    with snapshot(db):
        new = len(changed_files(db, settings, offered_files(settings)))
        is_stale = bool(value(db, "select 1 from sessions limit 1")) and record_is_stale(db, settings)
        refused = "select path, rejection from import_files where rejection is not null order by imported_at desc"
        rejected = [Rejection(path, reason) for path, reason in rows(db, refused) if _is_on_disk(Path(path))]
        return Attention(new, bool(new) or is_stale, len(rejected), rejected[:100], owner_questions(db))


def _is_on_disk(path: Path) -> bool:
    """A member of a zip is named by a path that runs on through the zip."""
    return any(place.is_file() for place in (path, *path.parents))


def imported_files(db: Connection, offset: int, limit: int) -> FilePage:
    """The latest first."""
    imported = "from import_files where rejection is null and format is not null and rows_read"
    statement = f"select path, format, rows_read, rows_new, imported_at {imported} order by 5 desc, 3 desc limit ?, ?"
    with snapshot(db):
        files = [ImportedFile(*row) for row in rows(db, statement, offset, limit)]
        return FilePage(files, value(db, f"select count(*) {imported}"))
