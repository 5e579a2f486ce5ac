"""Run a build's first step in another process while this one is still importing Dagster.

Both are bound by the interpreter lock, so side by side they use two cores. The asset then collects the result.
"""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread
from typing import Any

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.progress import Progress
from weloom_pipeline.settings import Settings

WORTHWHILE_BYTES = 30_000_000
"""Less than this is parsed sooner than another process could start."""

Collect = Callable[[], dict[str, Any]]


@contextmanager
def head_start(settings: Settings, paths: Sequence[Path], progress: Progress) -> Iterator[Collect]:
    """Yields what waits for the step's figures. The caller holds the run lock."""
    context = multiprocessing.get_context("spawn")
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=_parse, args=(settings, paths, writer), daemon=True)
    process.start()
    writer.close()

    def collect() -> dict[str, Any]:
        try:
            while isinstance(news := reader.recv(), tuple):
                progress(*news)
        except EOFError:
            raise WeLoomError("Reading the exports was cut short. Nothing was lost: build again.") from None
        if isinstance(news, Exception):
            raise news
        return dict(news)

    try:
        yield collect
    finally:
        process.kill()
        process.join()
        reader.close()


def _parse(settings: Settings, paths: Sequence[Path], pipe: "Connection[Any, Any]") -> None:
    gc.set_threshold(100_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    from weloom_pipeline.stages.steps import start_build

    shown = -1

    def progress(task: str, done: int, total: int) -> None:
        # Once a hundredth: nobody reads the pipe at first, and a full one would stop the work.
        nonlocal shown
        if shown != (shown := 100 * done // max(total, 1)):
            pipe.send((task, done, total))

    try:
        pipe.send(start_build(settings, paths, progress))
    except Exception as error:
        pipe.send(error)


def _end_with_parent() -> None:
    """A killed parent frees the lock, and the next build must find staging unused."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
