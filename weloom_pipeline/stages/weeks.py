"""Choose the weeks that a build derives, and stage them in batches, each of which becomes one segment."""

import json
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weloom_pipeline.stages.work import Work
from weloom_pipeline.store.frames import read_frame
from weloom_pipeline.store.record import rows
from weloom_pipeline.store.segments import live_weeks, load_index, week_keys
from weloom_pipeline.transforms.columns import IN_ORDER, RECORDED
from weloom_pipeline.vocabulary import WEEK, WEEK_START, week_of

BATCH_ROWS = 200_000
BATCH_BYTES = 24_000_000
SMALL_SEGMENT = 4000
"""A segment this small is always folded into the next one."""

WEEK_KEY = week_keys(pl.col("chat_id"), week_of(pl.col("create_time")))
_PER_CHAT = week_keys(1, 0) - week_keys(0, 0)
_FIRST_WEEK = WEEK_START - WEEK * week_keys(0, 0)
_SIZES = {"key": pl.Int64, "rows": pl.Int64, "bytes": pl.Int64}


def week_key_sql(divide: str) -> str:
    """`WEEK_KEY` in SQL, given the dialect's integer division."""
    return f"(chat_id * {_PER_CHAT} + (create_time - {_FIRST_WEEK}) {divide} {WEEK})"


def in_batches(weeks: pl.DataFrame) -> list[pl.Series]:
    """Sorted week keys in even runs that each fit a batch. `weeks` has `key`, `rows` and `bytes`."""
    load = pl.max_horizontal(pl.col("rows") / BATCH_ROWS, pl.col("bytes") / BATCH_BYTES)
    share = (load.cum_sum() - load) / load.sum() * load.sum().ceil()
    return [batch["key"] for batch in weeks.sort("key").select("key", batch=share.floor()).partition_by("batch")]


def recorded_weeks(work: Work, keys: pl.Series) -> pl.DataFrame:
    start = f"{_FIRST_WEEK} + value % {_PER_CHAT} * {WEEK}"
    statement = f"""
        select {", ".join(f"m.{name}" for name in RECORDED)} from json_each(?) cross join message_rows m
        on chat_id = value / {_PER_CHAT} and create_time >= {start} and create_time < {start} + {WEEK}"""
    return read_frame(work.db, RECORDED, statement, json.dumps(keys.to_list()))


class Stager:
    """Writes `messages_N`: whole weeks in order, with `is_changed` and `is_new`."""

    def __init__(self, work: Work, pool: ThreadPoolExecutor) -> None:
        self._work, self._pool = work, pool
        self._frames: list[pl.DataFrame] = []
        self._writing: Future[None] | None = None
        self._weeks: set[int] = set()
        self.rows = work.state.batches = 0

    def add(self, messages: pl.DataFrame) -> None:
        """`messages` is in order."""
        if not messages.height:
            return
        self.rows += messages.height
        self._weeks.update(messages.select(WEEK_KEY.unique()).to_series())
        self._frames.append(messages.select(*RECORDED, "is_changed", "is_new"))
        size = sum(frame["content"].str.len_bytes().sum() for frame in self._frames)
        if sum(map(len, self._frames)) > BATCH_ROWS / 2 or size > BATCH_BYTES / 2:
            self._flush()

    def add_stale_weeks(self) -> None:
        """Add from the record the weeks that it marks as stale, and those whose segment should be rewritten."""
        db, staged = self._work.db, np.array(sorted(self._weeks), np.int64)
        if self._work.state.rebuilds_all:
            sizes = f"{week_key_sql('/')}, count(*), coalesce(sum(octet_length(content)), 0)"
            weeks = read_frame(db, _SIZES, f"select {sizes} from message_rows group by 1")
        else:
            marked = [week_keys(*row) for row in rows(db, "select chat_id, week from stale_weeks")]
            self._weeks.update(marked)
            weeks = pl.DataFrame([(key, 1, 0) for key in marked], _SIZES, orient="row")
            weeks = pl.concat([weeks, *self._to_compact(staged, self.rows + len(marked))])
        for keys in in_batches(weeks.filter(~pl.col("key").is_in(pl.Series(staged).implode())).group_by("key").max()):
            self.add(recorded_weeks(self._work, keys).sort(IN_ORDER).with_columns(is_changed=False, is_new=False))

    def close(self) -> None:
        self._flush()
        self._wait()
        self._work.staging.put("weeks", sorted(self._weeks))

    def _to_compact(self, staged: NDArray[np.int64], staged_rows: int) -> Iterator[pl.DataFrame]:
        """Fold small segments into the new one, doubling as they go, so that their number stays logarithmic."""
        index = load_index(self._work.db, ("chat_id", "create_time", "length"))
        keys = live_weeks(index)
        remains = index.is_live & ~np.isin(keys, staged)
        left = {segment_id: int(remains[span].sum()) for segment_id, span in index.segments.items()}
        listed = rows(self._work.db, "select segment_id, size, must_purge from segments")
        gathered = staged_rows % BATCH_ROWS
        for segment_id, size, must_purge in sorted(listed, key=lambda segment: left[segment[0]]):
            live, span = left[segment_id], index.segments[segment_id]
            is_small = staged_rows and live <= max(2 * gathered, SMALL_SEGMENT) and gathered + live <= BATCH_ROWS
            if live and (must_purge or is_small or live < size / 2):
                gathered += live
                kept = pl.DataFrame({"key": keys[span], "length": index["length"][span]}).filter(remains[span])
                yield kept.group_by("key").agg(rows=pl.len(), bytes=3 * pl.col("length").sum()).cast(pl.Int64)

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _flush(self) -> None:
        if not self._frames:
            return
        messages = pl.concat(self._frames).sort(IN_ORDER) if len(self._frames) > 1 else self._frames[0]
        self._wait()
        self._writing = self._pool.submit(self._work.staging.write, f"messages_{self._work.state.batches}", messages)
        self._work.state.batches += 1
        self._frames = []
