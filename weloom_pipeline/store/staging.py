"""The DuckDB file that carries one build's work from step to step. It is disposable, and gone after a build."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import apsw
import duckdb
import msgspec
import polars as pl

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.store.files import check_room

T = TypeVar("T")

_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "400MB",
    # The file lives for seconds: compressing or syncing it would only cost time.
    "fsync_mode": "none",
    "force_compression": "uncompressed",
}


class Staging:
    def __init__(self, db: duckdb.DuckDBPyConnection, path: Path) -> None:
        self._db, self._path = db, path
        db.execute("create table if not exists notes (name text primary key, content blob)")

    def run(self, statement: str, **frames: pl.DataFrame) -> None:
        """Run SQL that may name these frames."""
        with self._cursor(frames) as cursor:
            cursor.execute(statement)

    def query(self, statement: str, **frames: pl.DataFrame) -> pl.DataFrame:
        with self._cursor(frames) as cursor:
            found: pl.DataFrame = cursor.sql(statement).pl()
        return found

    def write(self, table: str, frame: pl.DataFrame) -> None:
        self.run(f"create or replace table {table} as from frame", frame=frame)

    def append(self, table: str, frame: pl.DataFrame) -> None:
        self.run(
            f"create table if not exists {table} as from frame limit 0; insert into {table} from frame", frame=frame
        )

    def read(self, table: str) -> pl.DataFrame:
        return self.query(f"from {table}")

    def put(self, name: str, note: object) -> None:
        self._db.execute("insert or replace into notes values (?, ?)", [name, msgspec.msgpack.encode(note)])

    def get(self, name: str, kind: type[T]) -> T | None:
        found = self._db.execute("select content from notes where name = ?", [name]).fetchall()
        return msgspec.msgpack.decode(found[0][0], type=kind) if found else None

    def stash(self, name: str, content: object) -> None:
        """Keep something too bulky for a cell in a file of its own, which goes when staging does."""
        packed = msgspec.msgpack.encode(content)
        with self._path.with_name(f"{self._path.name}.{name}").open("wb") as file:
            file.writelines([zlib.crc32(packed).to_bytes(4), packed])

    def unstash(self, name: str) -> Any:
        path = self._path.with_name(f"{self._path.name}.{name}")
        stored = memoryview(path.read_bytes() if path.exists() else b"")
        if stored[:4] != zlib.crc32(stored[4:]).to_bytes(4):
            raise duckdb.IOException(f"{path.name} is damaged")
        return msgspec.msgpack.decode(stored[4:])

    @contextmanager
    def _cursor(self, frames: dict[str, pl.DataFrame]) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._db.cursor() as cursor:
            for name, frame in frames.items():
                cursor.register(name, frame.to_arrow())
            yield cursor


@contextmanager
def open_staging(path: Path) -> Iterator[Staging]:
    """A file that cannot be read or written is thrown away, so that the next build starts clean."""
    try:
        with duckdb.connect(path, config=_CONFIG) as db:
            yield Staging(db, path)
        # DuckDB says nothing when the disk fills as it closes.
        check_room(path.parent)
    except (OSError, apsw.FullError, apsw.IOError):
        # On a full disk this also makes the room that Dagster needs to record the failure.
        discard_staging(path)
        raise
    except duckdb.Error as error:
        # A wrong checksum comes as the base class itself.
        if type(error) is not duckdb.Error and not isinstance(error, duckdb.OperationalError | duckdb.FatalException):
            raise
        discard_staging(path)
        cause = "the disk is full" if "No space left" in str(error) else str(error).splitlines()[0]
        raise WeLoomError(f"The staging file failed: {cause}. Nothing was lost; run `weloom build` again.") from None


def discard_staging(path: Path) -> None:
    for leftover in path.parent.glob(f"{path.name}*"):
        shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
