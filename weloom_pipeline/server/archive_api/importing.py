"""Routes that say what the archive holds, and add to it."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from msgspec import Struct
from msgspec.structs import asdict
from starlette.requests import ClientDisconnect

from weloom_pipeline.archive import overview
from weloom_pipeline.archive.uploads import BATCH_PATTERN, upload_path
from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.sample.folder import is_demo
from weloom_pipeline.server.api_docs import answers
from weloom_pipeline.server.archive_api.jobs import Job, JobName
from weloom_pipeline.server.archive_api.shapes import Limit, Offset
from weloom_pipeline.server.dependencies import CurrentSettings, Json, Record
from weloom_pipeline.server.guards import allow_body
from weloom_pipeline.sources.limits import FILE_BYTES
from weloom_pipeline.store.files import replacing

router = APIRouter()

_RAW_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}


class Summary(overview.Totals, frozen=True):
    timezone: str
    is_sample: bool
    has_model: bool
    dagster_url: str
    job: Job | None


class Received(Struct, frozen=True):
    bytes: int


@router.get("", responses=answers(Summary))
def summarise_archive(request: Request, db: Record, settings: CurrentSettings) -> Json:
    """The archive in figures."""
    summary = Summary(
        **asdict(overview.totals(db)),
        timezone=settings.zone.key,
        is_sample=is_demo(settings.root),
        has_model=settings.ai.is_configured,
        dagster_url=f"http://127.0.0.1:{settings.ui_port}",
        job=request.app.state.runner.latest,
    )
    return Json(summary)


@router.get("/status", responses=answers(overview.Attention))
def archive_status(db: Record, settings: CurrentSettings) -> Json:
    """What waits for a build, what was rejected and why, and what only the user can settle."""
    return Json(overview.attention(db, settings))


@router.get("/files", responses=answers(overview.FilePage))
def list_files(db: Record, offset: Offset = 0, limit: Limit = 50) -> Json:
    """The exports that were imported, the latest first."""
    return Json(overview.imported_files(db, offset, limit))


@router.put("/uploads/{batch}", responses=answers(Received), openapi_extra=_RAW_BODY)
async def upload_export(
    request: Request,
    settings: CurrentSettings,
    batch: Annotated[str, Path(pattern=BATCH_PATTERN, description="Random hex digits, the same for related files.")],
    name: Annotated[str, Query(max_length=1000, description="The file's name, with any folders of the export.")],
) -> Json:
    """Store one file of a batch; the body is the file. Then start a build on the batch."""
    allow_body(request, FILE_BYTES)
    try:
        with replacing(upload_path(settings, batch, name)) as draft, draft.open("wb") as file:
            async for part in request.stream():
                await run_in_threadpool(file.write, part)
            return Json(Received(file.tell()))
    except ClientDisconnect:
        raise WeLoomError("The upload was cut off. Send the file again.") from None
    except OSError as error:
        raise WeLoomError(f"The file could not be stored in {settings.data_dir}: {error.strerror}.") from None


@router.post("/job", responses=answers(Job))
def start_job(
    request: Request,
    name: Annotated[JobName, Body()],
    batch: Annotated[str | None, Body(pattern=BATCH_PATTERN)] = None,
) -> Json:
    """Start the Dagster job `build`, on a batch or else the data folder, or `analyze`, which may call the model."""
    return Json(request.app.state.runner.start(name, batch))


@router.get("/job", responses=answers(Job))
def read_job(request: Request) -> Json:
    """The progress, and then the outcome, of the job last started here."""
    if request.app.state.runner.latest is None:
        raise NotFound("No job has been started since this server was. Start one with POST /archive/job.")
    return Json(request.app.state.runner.latest)
