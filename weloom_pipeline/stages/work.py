"""What the steps of a build share: the staged work, and the notes they leave each other."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import polars as pl
from msgspec import Struct

from weloom_pipeline.progress import Progress
from weloom_pipeline.settings import Settings
from weloom_pipeline.sources.rows import Chat
from weloom_pipeline.store.record import Connection, get_meta, opened
from weloom_pipeline.store.staging import Staging, open_staging
from weloom_pipeline.transforms.columns import CLEANED, RECORDED, TURNS

T = TypeVar("T")

Figures = dict[str, int | str | dict[str, int]]
"""What a step reports: counts and names, never chat text."""

STEPS = ("raw_sessions", "raw_messages", "cleaned_messages", "turns", "term_indexes", "serving_store")


class StagedFile(Struct):
    path: str
    stamp: str
    digest: str | None = None
    format: str | None = None
    rows_read: int = 0
    rows_new: int = 0
    rejection: str | None = None


class StagedExport(Struct):
    """One chat as one file has it."""

    number: int
    file: int
    chat: Chat


class State(Struct):
    revision: int
    """The record that this work was staged against."""
    steps_done: int = 0
    batches: int = 0
    rebuilds_all: bool = False


@dataclass
class Work:
    settings: Settings
    db: Connection
    staging: Staging
    state: State
    progress: Progress

    def read(self, batch: int, *columns: str) -> pl.DataFrame:
        """These columns of a batch, from whichever step made them."""
        steps = {"messages": {*RECORDED, "is_changed", "is_new"}, "cleaned": set(CLEANED), "turns": set(TURNS)}
        wanted = {table: [column for column in columns if column in made] for table, made in steps.items()}
        frames = [
            self.staging.query(f"select {', '.join(names)} from {table}_{batch}")
            for table, names in wanted.items()
            if names
        ]
        return pl.DataFrame([column for frame in frames for column in frame])

    def each_batch(self, task: str, step: Callable[[int], T], workers: int = 2) -> Iterator[T]:
        for done, result in enumerate(ahead(step, range(self.state.batches), workers)):
            self.progress(task, done + 1, self.state.batches)
            yield result


def ahead(make: Callable[[int], T], items: Iterable[int], workers: int = 1) -> Iterator[T]:
    """`map` on other threads, running no further ahead than there are workers."""
    with ThreadPoolExecutor(workers) as pool:
        waiting = []
        for item in items:
            waiting.append(pool.submit(make, item))
            if len(waiting) > workers:
                yield waiting.pop(0).result()
        while waiting:
            yield waiting.pop(0).result()


@contextmanager
def staged_work(settings: Settings, step: str, progress: Progress) -> Iterator[Work | None]:
    """The work that is ready for a step, or None. Work staged against an older record is not ready."""
    number = STEPS.index(step)
    if number and not settings.staging_path.exists():
        yield None
        return
    with opened(settings.db_path, create=True) as db, open_staging(settings.staging_path) as staging:
        revision = get_meta(db, "revision")
        state = staging.get("state", State) or State(revision)
        if state.revision != revision or state.steps_done < number:
            yield None
            return
        state.steps_done = number
        staging.put("state", state)
        yield Work(settings, db, staging, state, progress)
        state.steps_done = number + 1
        staging.put("state", state)
