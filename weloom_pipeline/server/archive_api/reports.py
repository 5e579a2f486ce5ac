"""Routes that read reports and say what bringing them up to date would cost."""

from fastapi import APIRouter
from msgspec import Struct

from weloom_pipeline.reports import library
from weloom_pipeline.reports.ledger import Entry
from weloom_pipeline.server.api_docs import answers
from weloom_pipeline.server.archive_api.markdown import Element, parse_markdown
from weloom_pipeline.server.archive_api.shapes import Limit, Offset
from weloom_pipeline.server.dependencies import CurrentSettings, Json, Record

router = APIRouter()


class ReportPage(Struct, frozen=True):
    reports: list[Entry]
    total: int


class Rendered(Struct, frozen=True):
    entry: Entry
    markdown: str
    body: list[Element | str]


@router.get("/reports", responses=answers(ReportPage))
def list_reports(db: Record, offset: Offset = 0, limit: Limit = 50) -> Json:
    """The reports that have been written."""
    entries = library.list_reports(db)
    return Json(ReportPage(entries[offset : offset + limit], len(entries)))


@router.get("/reports/{key}", responses=answers(Rendered))
def read_report(db: Record, settings: CurrentSettings, key: str) -> Json:
    """`main`, `persona`, `p12` for a person or `c5` for a group. `body` is the Markdown parsed, with no HTML."""
    report = library.read_report(db, settings, key)
    return Json(Rendered(report.entry, report.markdown, parse_markdown(report.markdown)))


@router.get("/analysis", responses=answers(library.Status))
def analysis_status(db: Record, settings: CurrentSettings) -> Json:
    """Which reports are missing, stale or failed, and what the next analysis would cost."""
    return Json(library.report_status(db, settings))
