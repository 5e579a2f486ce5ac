"""The archive over HTTP: what the page shows, for any program to use."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi import APIRouter, FastAPI

from weloom_pipeline.archive.uploads import clear_abandoned
from weloom_pipeline.reports.library import report_status
from weloom_pipeline.search.searcher import Searcher
from weloom_pipeline.server.archive_api import importing, messages, people, reports
from weloom_pipeline.server.archive_api.jobs import Runner
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import opened


def _warm_up(settings: Settings) -> None:
    """Load the index and price the reports before a view asks. Whatever fails here is reported to that view."""
    with suppress(Exception), opened(settings.db_path) as db:
        Searcher(db, settings).search("你好 hello")
        report_status(db, settings)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    settings: Settings = app.state.settings
    app.state.runner = Runner(settings)
    clear_abandoned(settings)
    warming = threading.Thread(target=_warm_up, args=[settings])
    warming.start()
    yield
    warming.join()


router = APIRouter(tags=["archive"], lifespan=_lifespan)
for module in (importing, messages, people, reports):
    router.include_router(module.router, prefix="/archive")
