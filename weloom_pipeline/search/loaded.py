"""What a process keeps of each archive between searches, and when it must read it again."""

from collections.abc import Callable, Hashable
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

from weloom_pipeline.search.names import Directory
from weloom_pipeline.search.passages import Library
from weloom_pipeline.search.shelves import Shelf, recorded_shelf
from weloom_pipeline.store.record import Connection, rows
from weloom_pipeline.store.segments import load_index

Part = TypeVar("Part")

_MOST_PARTS = 12
_parts: dict[tuple[str, str], tuple[Hashable, Any]] = {}
_loading = RLock()


class Loaded:
    """One state of an archive. Use it within the snapshot in which it was made."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        statement = """select (select value from meta where name = 'revision'),
            (select value from meta where name = 'passages_stamp'),
            (select coalesce(max(message_id), 0) from unindexed_messages)"""
        revision, self._passages_stamp, self._last_recorded = rows(db, statement)[0]
        self._revision = Path(db.filename).stat().st_ino, revision

    def _part(self, name: str, version: Hashable, make: Callable[[Hashable, Any], Part]) -> Part:
        """`make` is given the version and the part that this one replaces."""
        with _loading:
            held, part = _parts.pop((self.db.filename, name), (None, None))
            if held != version:
                part = make(held, part)
            _parts[self.db.filename, name] = version, part
            for oldest in list(_parts)[:-_MOST_PARTS]:
                del _parts[oldest]
            return part  # type: ignore[no-any-return]

    @cached_property
    def built(self) -> Shelf:
        return self._part("index", self._revision, lambda *_: Shelf(load_index(self.db)))

    @cached_property
    def shelves(self) -> list[Shelf]:
        """The built index, then what was recorded since, if anything."""

        def extend(held: Any, earlier: Shelf | None) -> Shelf | None:
            is_start = held and held[0] == self._revision and held[1] < self._last_recorded
            return recorded_shelf(self.db, earlier if is_start else None)

        recorded = (
            self._part("recorded", (self._revision, self._last_recorded), extend) if self._last_recorded else None
        )
        return [self.built, recorded] if recorded else [self.built]

    @cached_property
    def directory(self) -> Directory:
        # Recording a message can add an account or a chat without a new revision.
        counts = "select (select count(*) from members), (select count(*) from account_names)"
        return self._part("names", (self._revision, *rows(self.db, counts)), lambda *_: Directory(self.db))

    @cached_property
    def library(self) -> Library:
        return self._part("reports", (self._revision[0], self._passages_stamp), lambda *_: Library(self.db))

    @property
    def years(self) -> range:
        """Those in which the archive has messages, give or take one."""

        def make() -> range:
            times = self.built.scene_time
            first, last = (1970 + int(time) // 31_556_952 for time in (times.min(), times.max() + 86400))
            return range(max(first - 1, last - 40), min(last, 2200) + 1)

        return self.built.kept("years", make) if len(self.built.index) else range(0)
