"""The reports as a front shows them."""

import threading

from msgspec import Struct

from weloom_pipeline.errors import NotFound
from weloom_pipeline.reports.analysis import Analysis
from weloom_pipeline.reports.ledger import Entry, load_entries, load_entry, read_markdown
from weloom_pipeline.reports.planning import Estimate
from weloom_pipeline.reports.writing import is_current
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import Connection, get_meta, rows, snapshot


class Report(Struct, frozen=True):
    entry: Entry
    markdown: str


class Status(Struct, frozen=True):
    """The names of the reports that `analyze` would work on, and what it would cost."""

    missing: list[str]
    stale: list[str]
    failed: list[str]
    estimate: Estimate


_latest: dict[str, tuple[object, Status]] = {}
_planning = threading.Lock()


def list_reports(db: Connection) -> list[Entry]:
    """The main report and the persona, then the others by the size of their chats."""
    return sorted(load_entries(db).values(), key=lambda entry: (entry.person_id != 0, -entry.messages, entry.key))


def read_report(db: Connection, settings: Settings, key: str) -> Report:
    if (entry := load_entry(db, key)) and (markdown := read_markdown(settings.reports_dir / entry.path)) is not None:
        return Report(entry, markdown)
    raise NotFound(f"There is no report {key}. Run `weloom analyze`.")


def report_status(db: Connection, settings: Settings) -> Status:
    """Planned again only when the archive, the reports or the settings have changed."""
    # Whoever comes while it is being worked out gets that answer, and does not slow other views with a second.
    with _planning, snapshot(db):
        written = rows(db, "select max(rowid) from report_notes union all select max(rowid) from report_entries")
        state = settings, get_meta(db, "revision"), get_meta(db, "reports_revision"), written
        if (latest := _latest.get(db.filename)) is None or latest[0] != state:
            latest = _latest[db.filename] = state, _status(Analysis(db, settings))
        return latest[1]


def _status(analysis: Analysis) -> Status:
    status, entries = Status([], [], [], analysis.estimate()), analysis.writer.entries
    for outline in [*analysis.planner.owner_outlines(entries), *analysis.planner.contacts]:
        entry = entries.get(outline.subject.key)
        if not is_current(analysis.settings, outline, entry):
            listed = status.missing if entry is None else status.failed if entry.failure else status.stale
            listed.append(outline.subject.label if outline.subject.person_id == 0 else outline.subject.name)
    return status
