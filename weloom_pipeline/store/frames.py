"""Move frames into and out of the record."""

from collections.abc import Mapping
from functools import cache
from itertools import islice
from typing import Any

import polars as pl

from weloom_pipeline.store.record import Connection

# apsw does not cache a statement of more than 16 KB, which a few more rows would make.
_ROWS_A_STATEMENT = 384
_ROWS_A_SLICE = 8 * _ROWS_A_STATEMENT
_ROWS_A_READ = 50_000


def read_frame(db: Connection, schema: Mapping[str, Any], statement: str, *values: Any) -> pl.DataFrame:
    """A slice at a time, since a row takes several times the memory as a tuple that it does in a frame."""
    cursor, slices = db.execute(statement, values), [pl.DataFrame(schema=dict(schema))]
    while some := list(islice(cursor, _ROWS_A_READ)):
        slices.append(pl.DataFrame(some, schema=dict(schema), orient="row"))
    return pl.concat(slices, rechunk=True)


def insert_frame(db: Connection, table: str, frame: pl.DataFrame, verb: str = "insert") -> None:
    """Insert by the frame's column names. Many rows a statement, and no empty columns: binding is the main cost."""
    for rows in frame.iter_slices(_ROWS_A_SLICE):
        columns = [column for column in rows if column.null_count() < rows.height]
        width = len(columns)
        flat: list[Any] = [None] * (rows.height * width)
        for offset, column in enumerate(columns):
            flat[offset::width] = column.to_list()
        start = f"{verb} into {table} ({', '.join(column.name for column in columns)}) values "
        for at in range(0, len(flat), _ROWS_A_STATEMENT * width):
            values = flat[at : at + _ROWS_A_STATEMENT * width]
            db.execute(start + _marks(len(values) // width, width), values)


@cache
def _marks(rows: int, width: int) -> str:
    return ",".join([f"({','.join('?' * width)})"] * rows)
