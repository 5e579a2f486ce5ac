"""What routes are given: the settings, a connection to the record, and fast JSON responses."""

from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import msgspec
from fastapi import Depends, Request, Response

from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import Connection, connect

LARGEST_INTEGER = 2**63 - 1
"""The bound for any number that reaches SQLite."""


class Pool:
    """Open connections, each lent to one borrower at a time. Opening one costs more than most requests do."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle = deque([connect(path, create=True)])

    @contextmanager
    def borrow(self) -> Iterator[Connection]:
        try:
            db = self._idle.pop()
        except IndexError:
            db = connect(self.path)
        try:
            yield db
        finally:
            self._idle.append(db)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


class Json(Response):
    """Return `Json(structs)` from a route: msgspec encodes it, and FastAPI's own slow encoder is skipped."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return msgspec.json.encode(content, enc_hook=str)


# These are async so that they cost no hop to a worker thread.
async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


async def _record(request: Request) -> AsyncIterator[Connection]:
    with request.app.state.pool.borrow() as db:
        yield db


CurrentSettings = Annotated[Settings, Depends(_settings)]
Record = Annotated[Connection, Depends(_record)]
"""Held until the response has been sent, a streamed one too."""
