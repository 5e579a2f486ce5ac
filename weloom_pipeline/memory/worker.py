"""The thread that extracts queued words in the background. The queue is in the record, so a kill loses none."""

import logging
import threading
from typing import TYPE_CHECKING, Self

import apsw

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.memory import audit, extraction, ledger, queue
from weloom_pipeline.memory.embedding import embed_missing
from weloom_pipeline.memory.lapsing import expire_lapsed_tasks
from weloom_pipeline.memory.model import Space
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.partitions import all_partitions
from weloom_pipeline.store.record import Connection, opened, value

if TYPE_CHECKING:
    from weloom_pipeline.llm.client import ModelClient

_POLL_SECONDS = 5
_log = logging.getLogger(__name__)


class Worker:
    """Use it as a context manager. It also looks now and then for what other processes have queued."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._woken, self._is_stopping = threading.Event(), False
        self._client: ModelClient | None = None
        self._thread = threading.Thread(target=self._run, name="memory", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """The rules get a moment to finish what is queued; a call to a model is abandoned."""
        self._is_stopping = True
        self.wake()
        if self._client:
            self._client.cancel()
        self._thread.join(2)

    def wake(self) -> None:
        self._woken.set()

    def _run(self) -> None:
        with opened(self.settings.db_path, create=True) as db:
            is_first = has_news = True
            while True:
                is_last = self._is_stopping
                try:
                    self._work(db, is_first=is_first, has_news=has_news)
                    is_first = False
                except (WeLoomError, apsw.Error) as error:
                    if not self._is_stopping:
                        _log.warning("Background work on memories will be tried again: %s", error)
                if is_last:
                    return
                has_news = self._woken.wait(_POLL_SECONDS)
                self._woken.clear()

    def _work(self, db: Connection, *, is_first: bool, has_news: bool) -> None:
        spaces = [Space(db, self.settings, partition) for partition in all_partitions(db).values()]
        if is_first:
            for space in spaces:
                ledger.index_missing(space)
                expire_lapsed_tasks(space)
            # Whoever held a lease before this start was most likely killed.
            if value(db, "select 1 from memory_queue where leased_until"):
                db.execute("update memory_queue set leased_until = 0")
        if value(db, "select 1 from memory_queue where not failed"):
            has_news, self._client = True, extraction.model_client(self.settings)
            for space in spaces if not (self._client and self._is_stopping) else []:
                queue.drain(space, self._client)
        audit.flush(db, wait=False)
        for space in spaces if has_news and not self._is_stopping else []:
            if embed_missing(space, batches=4):
                self.wake()
