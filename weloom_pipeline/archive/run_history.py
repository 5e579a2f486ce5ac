"""Remove the names of forgotten chats and people from Dagster's storage.

Dagster can delete a run or wipe an asset, which would blank everyone else's status too, and it leaves the bytes in
free pages. So this works on its SQLite files, row by row.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

import apsw

from weloom_pipeline.archive.scrubbing import scrub
from weloom_pipeline.store.record import Connection, rows, transaction

_DELETED = ("event_logs", "asset_event_tags", "asset_check_executions", "dynamic_partitions", "run_tags", "job_ticks")
# Rows that Dagster needs, and what blanks the part of them that may hold a name.
_BLANKED = {
    "asset_keys": "last_materialization = null, cached_status_data = null",
    "runs": "run_body = json_set(run_body, '$.run_config', json('{}'), '$.tags', json('{}')), partition = null",
}
_PARTITION_COLUMNS = {"partition", "partition_key"}


def forget_in_runs(folder: Path, names: Collection[str], handles: Collection[str]) -> None:
    """`handles`, such as `p12` and `c5`, end the keys of the partitions that go."""
    endings = tuple(f"({handle})" for handle in handles)
    # One Latin letter is in nearly every row, and identifies nobody.
    wanted = {*endings, *(name for name in names if len(name) > 1 or not name.isascii())}
    if not wanted:
        return
    pattern = re.compile("|".join(f"(?<![A-Za-z0-9]){re.escape(text)}(?![A-Za-z0-9])" for text in wanted))
    spellings = {form.encode() for text in wanted for form in (text, json.dumps(text)[1:-1])}
    for path in sorted(folder.rglob("*.db")):
        # The log first: a running Dagster may move it into the file and delete it at any moment.
        content = b""
        with suppress(FileNotFoundError):
            content = Path(f"{path}-wal").read_bytes()
        content += path.read_bytes()
        if any(spelling in content for spelling in spellings):
            with closing(apsw.Connection(str(path))) as db:
                db.set_busy_timeout(60_000)
                with transaction(db):
                    for (table,) in rows(db, "select name from sqlite_schema where type = 'table'"):
                        if table in _DELETED or table in _BLANKED:
                            _clear(db, table, pattern, endings)
                scrub(db)


def _clear(db: Connection, table: str, pattern: re.Pattern[str], endings: tuple[str, ...]) -> None:
    columns = [name for (name,) in rows(db, "select name from pragma_table_info(?)", table)]
    found = []
    for rowid, *cells in db.execute(f"select rowid, * from {table}"):
        partition = next((cell for name, cell in zip(columns, cells, strict=True) if name in _PARTITION_COLUMNS), None)
        # A partition is known by its id, so that a namesake's stays.
        if partition.endswith(endings) if partition else any(map(pattern.search, _texts(cells))):
            found.append((rowid,))
    change = f"update {table} set {_BLANKED[table]}" if table in _BLANKED else f"delete from {table}"
    db.executemany(f"{change} where rowid = ?", found)


def _texts(content: object) -> Iterator[str]:
    """Every string in a row, with Dagster's JSON taken apart."""
    if isinstance(content, str):
        try:
            nested = json.loads(content) if content.startswith("{") else None
        except ValueError:
            nested = None
        yield from [content] if nested is None else _texts(nested)
    elif isinstance(content, dict | list):
        for item in content.values() if isinstance(content, dict) else content:
            yield from _texts(item)
