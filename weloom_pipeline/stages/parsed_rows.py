"""Gather the parts that readers yield, and stage them as the tables `parsed` and `blocks`."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl

from weloom_pipeline.sources.rows import Part
from weloom_pipeline.store.raw import pack_all
from weloom_pipeline.store.staging import Staging
from weloom_pipeline.transforms.columns import PARSED
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK

_FLUSH_BYTES = 24_000_000
_FLUSH_ROWS = 120_000
_GETTERS = [attrgetter(name) for name in PARSED]


class RowWriter:
    """Compressing and inserting need no GIL, so they run on another thread while the next parts are read."""

    def __init__(self, staging: Staging, pool: ThreadPoolExecutor) -> None:
        self._staging, self._pool = staging, pool
        self._blocks = 0
        self._writing: Future[None] | None = None
        self._start_batch()

    def add(self, export: int, part: Part) -> None:
        # While the rows are still in the processor's cache.
        for getter, column in zip(_GETTERS, self._columns.values(), strict=True):
            column.extend(map(getter, part.rows))
        self._parts.append((export, len(part.rows), part.records))
        self._bytes += len(part.records)
        if self._bytes > _FLUSH_BYTES or len(self._columns["kind"]) > _FLUSH_ROWS:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._wait()

    def _start_batch(self) -> None:
        self._columns: dict[str, list[Any]] = {name: [] for name in PARSED}
        self._parts: list[tuple[int, int, bytes]] = []
        self._bytes = 0

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _flush(self) -> None:
        frame = pl.DataFrame([pl.Series(name, column, PARSED[name]) for name, column in self._columns.items()])
        self._wait()
        self._writing = self._pool.submit(self._write, frame, self._parts, self._blocks)
        self._blocks += len(self._parts)
        self._start_batch()

    def _write(self, frame: pl.DataFrame, parts: Sequence[tuple[int, int, bytes]], first_block: int) -> None:
        exports, sizes = (np.array([part[field] for part in parts], np.int64) for field in (0, 1))
        blocks = np.arange(first_block, first_block + len(parts))
        # A row's place among all rows is the order of the file; the offsets turn that into its place in its block.
        offsets = blocks * RECORDS_PER_BLOCK - (sizes.cumsum() - sizes)
        frame = frame.with_columns(
            export=pl.Series(exports.repeat(sizes)), raw_ref=pl.Series(offsets.repeat(sizes) + np.arange(frame.height))
        )
        self._staging.append("parsed", frame.drop_nulls("create_time"))
        records = pl.Series(pack_all([part[2] for part in parts]), dtype=pl.Binary)
        self._staging.append("blocks", pl.DataFrame({"block": blocks, "size": sizes, "records": records}))
