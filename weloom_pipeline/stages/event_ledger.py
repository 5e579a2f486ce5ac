"""An event id stands for one content: within its file, among the files of a build, and in the archive."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from weloom_pipeline.sources.events import PLATFORM
from weloom_pipeline.sources.rows import Part
from weloom_pipeline.store.messages import IS_EVENT
from weloom_pipeline.store.record import Connection, rows, value
from weloom_pipeline.text.secrets import MASK

_RECORDED = f"""
    select source_id, source_account_id, create_time, msg_type, kind, content, raw_ref is null
    from message_rows indexed by message_rows_by_event cross join sessions using (chat_id)
    where source_id in (select value from json_each(?)) and {IS_EVENT} and platform = '{PLATFORM}'"""


class EventLedger:
    """Holds two hashes and a line number of each event, so that millions fit in memory."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._has_events = bool(value(db, "select 1 from sessions where platform = ?", PLATFORM))
        self._columns = {name: array("q") for name in ("file", "line", "id", "content")}
        self._first_conflicts: dict[int, int] = {}
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)

    def note(self, file: int, part: Part) -> None:
        ids = [row.source_id for row in part.rows]
        contents = [(part.chat.source_id, row.create_time, row.msg_type, row.kind, row.content) for row in part.rows]
        for column, values in zip(
            self._columns.values(), ([file] * len(ids), part.lines, map(hash, ids), map(hash, contents)), strict=True
        ):
            column.extend(values)
        if not self._has_events:
            return
        recorded = {found[0]: found[1:] for found in rows(self._db, _RECORDED, json.dumps(ids))}
        for line, event_id, content in zip(part.lines, ids, contents, strict=True):
            known = recorded.get(event_id)
            # An event that was recorded live had its secrets masked before it was stored.
            is_same = known and known[:4] == content[:4] and (known[4] == content[4] or (known[5] and MASK in known[4]))
            self._counts[file]["duplicate" if is_same else "conflicting" if known else "new"] += 1
            if known and not is_same:
                self._first_conflicts[file] = min(line, self._first_conflicts.get(file, line))

    def refusals(self, files: Mapping[int, str]) -> dict[int, str]:
        """Why each of these files, given with its path, must be refused. Of two that clash, the later is."""
        clash = "line {}: its event_id has a different content {}"
        refused = {file: clash.format(line, "in the archive") for file, line in self._first_conflicts.items()}
        events = pl.DataFrame({name: np.frombuffer(column, np.int64) for name, column in self._columns.items()})
        events = events.filter(pl.col("id").is_duplicated() & pl.col("file").is_in(list(files))).sort("file", "line")
        for scope in (["file", "id"], ["id"]):
            first = pl.col("file", "line", "content").first().over(scope).name.prefix("first_")
            differing = (
                events.filter(~pl.col("file").is_in(list(refused)))
                .with_columns(first)
                .filter(pl.col("content") != pl.col("first_content"))
                .unique("file", keep="first")
            )
            for file, line, other, other_line in differing.select("file", "line", "first_file", "first_line").rows():
                refused[file] = clash.format(line, f"on line {other_line}{f' of {files[other]}' * (other != file)}")
        return {file: reason for file, reason in refused.items() if file in files}

    def against_archive(self, files: Iterable[int]) -> dict[str, int]:
        """How the rows of those of these files that conflict with the archive stand to it."""
        return dict(sum((self._counts[file] for file in files if file in self._first_conflicts), Counter()))
