"""What the schema says an archive consists of, so that no copy depends on a list kept by hand."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from weloom_pipeline.archive.carried import BadCopy
from weloom_pipeline.store.record import APPLICATION_ID, SCHEMA_VERSION, Connection, apply_migrations, rows

_INDEX_TABLES = ("postings", "phrases_")


@contextmanager
def blank_record(version: int, path: Path | None = None) -> Iterator[Connection]:
    """An empty record as the release with that schema made it; in memory, unless a path is given."""
    if version > SCHEMA_VERSION:
        raise BadCopy(f"it has schema {version}, from a newer WeLoom. Upgrade WeLoom")
    if version < 1:
        raise BadCopy("it holds no WeLoom archive")
    with closing(apsw.Connection(str(path or ":memory:"))) as db:
        apply_migrations(db, version)
        yield db


def is_record(db: Connection) -> bool:
    return bool(db.pragma("application_id") == APPLICATION_ID)


def columns_by_table(db: Connection) -> dict[str, list[str]]:
    """Every table that holds rows of its own, but for the term index, which a build makes again from them."""
    statement = """
        select t.name, c.name from pragma_table_list t, pragma_table_info(t.name) c
        where t.schema = 'main' and t.type in ('table', 'shadow')
            and (t.name not like 'sqlite%' or t.name = 'sqlite_sequence')
        order by t.name = 'sqlite_sequence', t.name, c.cid"""
    tables: dict[str, list[str]] = {}
    for table, name in rows(db, statement):
        tables.setdefault(table, []).append(name)
    return {
        table: names
        for table, names in tables.items()
        if not ("segment_id" in names or table.startswith(_INDEX_TABLES))
    }


def holds_blobs(db: Connection, table: str) -> bool:
    statement = "select 1 from pragma_table_info(?) where upper(type) in ('BLOB', 'ANY', '')"
    return bool(rows(db, statement, table))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def replace_logic(db: Connection, model: Connection | None) -> None:
    """Drop the views and triggers, and make those of `model`. A file's own could do anything when it is read."""
    statement = "select type, name, sql from sqlite_schema where type in ('view', 'trigger') order by rowid"
    for kind, name, _ in rows(db, statement):
        db.execute(f"drop {kind} if exists {quoted(name)}")
    for _, _, definition in rows(model, statement) if model else ():
        db.execute(definition)
