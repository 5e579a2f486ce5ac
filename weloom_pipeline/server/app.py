"""The HTTP service: the memory, archive search, the twins and the page, behind one set of guards."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from weloom_pipeline import __version__
from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.memory.worker import Worker
from weloom_pipeline.server import archive_api, memory_api, twin_api
from weloom_pipeline.server.api_docs import add_docs
from weloom_pipeline.server.dependencies import Json, Pool
from weloom_pipeline.server.guards import Guards
from weloom_pipeline.settings import Settings

PAGE = Path(__file__).parent / "page"
# Windows' registry often calls a script plain text, and a browser then refuses to run the page.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(settings: Settings) -> FastAPI:
    """Creates an empty archive where there is none."""
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    pool, worker = Pool(settings.db_path), Worker(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with worker:
            yield
        pool.close()

    app = FastAPI(
        title="WeLoom",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        exception_handlers={
            WeLoomError: _expected_failure,
            RequestValidationError: _invalid_request,
            UnicodeEncodeError: _invalid_text,
        },
    )
    app.state.settings, app.state.pool, app.state.worker = settings, pool, worker
    app.add_middleware(Guards, server=settings.server)

    @app.get("/health", tags=["service"])
    async def health() -> dict[str, str]:
        """Whether the server is up."""
        return {"status": "ok", "version": __version__}

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html")

    for module in (memory_api, archive_api, twin_api):
        app.include_router(module.router)
    app.mount("/page", StaticFiles(directory=PAGE))
    add_docs(app)
    return app


async def _expected_failure(_: Request, error: WeLoomError) -> Json:
    return Json({"detail": str(error)}, 404 if isinstance(error, NotFound) else 400)


async def _invalid_request(_: Request, error: RequestValidationError) -> Json:
    # FastAPI's own answer repeats the input, which may hold a secret or be impossible to encode.
    faults = [{"loc": fault["loc"], "msg": fault["msg"], "type": fault["type"]} for fault in error.errors()]
    return Json({"detail": faults}, 422)


async def _invalid_text(_: Request, error: UnicodeEncodeError) -> Json:
    return Json({"detail": "The text holds half of a surrogate pair. Send whole Unicode characters."}, 400)
