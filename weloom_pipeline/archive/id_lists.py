"""Run statements whose parameters are lists, however long."""

import json
from collections.abc import Iterable
from typing import Any

from weloom_pipeline.store.record import Connection


def column(db: Connection, statement: str, *lists: Iterable[object]) -> list[Any]:
    """The first column of each row."""
    return [row[0] for row in db.execute(statement, [json.dumps(list(items)) for items in lists])]


def change(db: Connection, statement: str, ids: Iterable[int]) -> None:
    db.execute(statement, (json.dumps(list(ids)),))
