"""Open the SQLite record, bring it to the current schema, and write to it in transactions."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apsw

from weloom_pipeline.errors import WeLoomError

Connection = apsw.Connection

if not apsw.connections():
    # SQLite counts its allocations under one lock, which makes two busy threads slower than one.
    apsw.shutdown()
    apsw.config(apsw.SQLITE_CONFIG_MEMSTATUS, False)
    apsw.initialize()

APPLICATION_ID = 0x57654C6D
MIGRATIONS = sorted(folder for folder in (Path(__file__).parent / "schema").iterdir() if folder.name.isdigit())
SCHEMA_VERSION = len(MIGRATIONS)
# A writer may have to wait out the one transaction of a very large build.
BUSY_MILLISECONDS = 30 * 60 * 1000

AMONG = "in (select value from json_each(?))"
"""Tests a column against a JSON list, however long, which is the statement's next parameter."""
AMONG_1 = AMONG.replace("?", "?1")
"""The same against parameter 1, for a statement that may use its list more than once."""


def private_folder(path: Path) -> Path:
    """Create a folder that only its owner can read."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def private_storage(folder: Path) -> None:
    """A clone brings an empty storage/ with git's permissions; a folder of another name is the user's."""
    if private_folder(folder).name == "storage":
        folder.chmod(0o700)


def connect(path: Path, *, create: bool = False) -> Connection:
    """Open the record for one thread at a time. Without `create`, a missing archive is the user's error."""
    if not path.exists():
        if not create:
            raise WeLoomError(f"There is no archive at {path}. Put exports in data/ and run `weloom build`.")
        private_storage(path.parent)
        path.touch(mode=0o600)
    db = apsw.Connection(str(path))
    try:
        db.set_busy_timeout(BUSY_MILLISECONDS)
        _migrate(db, path)
        db.execute(
            "pragma synchronous = full; pragma secure_delete = on; pragma journal_size_limit = 4000000"
        ).fetchall()
    except (apsw.NotADBError, apsw.CorruptError):
        db.close()
        raise WeLoomError(f"{path} is damaged. Move it aside and run `weloom restore` with a backup.") from None
    except BaseException:
        db.close()
        raise
    return db


@contextmanager
def opened(path: Path, *, create: bool = False) -> Iterator[Connection]:
    db = connect(path, create=create)
    try:
        yield db
    finally:
        db.close()


@contextmanager
def transaction(db: Connection, mode: str = "immediate") -> Iterator[None]:
    """All or nothing. Inside another transaction it is simply part of that one."""
    if db.in_transaction:
        yield
        return
    db.execute(f"begin {mode}")
    try:
        yield
        db.execute("commit")
    finally:
        if db.in_transaction:
            db.execute("rollback")


@contextmanager
def snapshot(db: Connection) -> Iterator[None]:
    """Several reads that see one state of the archive, whatever a build commits meanwhile."""
    with transaction(db, "deferred"):
        yield


def flush_log(path: Path) -> None:
    """Send what a long transaction has written so far to the disk, so that its commit has little left to wait for."""
    with path.with_name(f"{path.name}-wal").open("rb+") as log:
        os.fsync(log.fileno())


def rows(db: Connection, statement: str, *values: Any) -> list[Any]:
    return db.execute(statement, values).fetchall()


def value(db: Connection, statement: str, *values: Any) -> Any:
    """The first column of the first row, or None."""
    found = rows(db, statement, *values)
    return found[0][0] if found else None


def get_meta(db: Connection, name: str) -> Any:
    return value(db, "select value from meta where name = ?", name)


def set_meta(db: Connection, name: str, content: str | int | None) -> None:
    db.execute("insert or replace into meta values (?, ?)", (name, content))


def reserve(db: Connection, counter: str, count: int) -> int:
    """Take `count` numbers from a counter in `meta` and return the first. None is ever handed out twice."""
    return int(value(db, "update meta set value = value + ?1 where name = ?2 returning value - ?1", count, counter))


def bump_revision(db: Connection) -> int:
    """Mark a change to messages, people or the index: readers reload, and staged work starts over."""
    return reserve(db, "revision", 1) + 1


def _migrate(db: Connection, path: Path) -> None:
    # Read together, since another process may be creating the record this moment.
    with snapshot(db):
        version, maker = db.pragma("user_version"), db.pragma("application_id")
        is_foreign = maker != APPLICATION_ID and value(db, "select count(*) from sqlite_schema")
    if is_foreign:
        raise WeLoomError(f"{path} is not a WeLoom archive. Move it aside, or set WELOOM_DB_PATH.")
    if version > SCHEMA_VERSION:
        raise WeLoomError(
            f"{path} has schema {version}, from a newer WeLoom; this one knows up to {SCHEMA_VERSION}. Upgrade WeLoom."
        )
    if version < SCHEMA_VERSION:
        apply_migrations(db, SCHEMA_VERSION)


def apply_migrations(db: Connection, version: int) -> None:
    """Bring a new or older record up to a schema version, all or nothing."""
    db.pragma("page_size", 16384)
    db.pragma("journal_mode", "wal")
    with transaction(db):
        for migration in MIGRATIONS[db.pragma("user_version") : version]:
            for script in sorted(migration.glob("*.sql")):
                db.execute(script.read_text(encoding="utf-8"))
        db.pragma("application_id", APPLICATION_ID)
        db.pragma("user_version", version)
