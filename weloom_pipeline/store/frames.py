"""Move frames into and out of the record."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from weloom_pipeline.store.record import Connection

_ROWS_A_STATEMENT = 64
_ROWS_A_SLICE = 256 * _ROWS_A_STATEMENT


def read_frame(db: Connection, schema: Mapping[str, Any], statement: str, *values: Any) -> pl.DataFrame:
    return pl.DataFrame(db.execute(statement, values).fetchall(), schema=dict(schema), orient="row")


def insert_frame(db: Connection, table: str, frame: pl.DataFrame, verb: str = "insert", suffix: str = "") -> None:
    """Insert by the frame's column names. Many rows a statement, and no empty columns: binding is the main cost."""
    for rows in frame.iter_slices(_ROWS_A_SLICE):
        columns = [column for column in rows if suffix or column.null_count() < rows.height]
        width = len(columns)
        flat: list[Any] = [None] * (rows.height * width)
        for offset, column in enumerate(columns):
            flat[offset::width] = column.to_list()
        start = f"{verb} into {table} ({', '.join(column.name for column in columns)}) values "
        one_row, step = f"({','.join('?' * width)})", _ROWS_A_STATEMENT * width
        whole = len(flat) - len(flat) % step
        for count, size, span in (
            (_ROWS_A_STATEMENT, step, range(0, whole, step)),
            (1, width, range(whole, len(flat), width)),
        ):
            if span:
                db.executemany(f"{start}{','.join([one_row] * count)} {suffix}", (flat[at : at + size] for at in span))
