"""Find what is wrong with the reports, without changing anything."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from weloom_pipeline.errors import NotFound
from weloom_pipeline.reports import ledger
from weloom_pipeline.reports.claims import cited_ids
from weloom_pipeline.reports.ledger import Entry
from weloom_pipeline.reports.passages import passages_of, stored_passages
from weloom_pipeline.reports.personas import persona_outline
from weloom_pipeline.reports.planning import Planner
from weloom_pipeline.reports.writing import is_current
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import Connection, rows

_ANALYZE = "Run `weloom analyze`."


class Finding(Struct, frozen=True):
    problem: Literal["missing", "stale", "failed", "edited", "unindexed", "false citation"]
    report: str
    advice: str


class _Index(Struct):
    reports: list[Entry]


def examine(db: Connection, settings: Settings) -> list[Finding]:
    entries = ledger.load_entries(db)
    return [*_against_archive(db, settings, entries), *_against_files(db, settings, entries)]


def unresolved_citations(db: Connection, settings: Settings) -> tuple[int, dict[str, list[int]]]:
    """How many citations the reports hold, and by report those that are no message of the chats it was drawn from."""
    total, faults = 0, {}
    for entry in ledger.load_entries(db).values():
        cited = cited_ids(ledger.read_markdown(settings.reports_dir / entry.path) or "")
        total += len(cited)
        if false := _false_citations(db, entry, cited):
            faults[entry.key] = false
    return total, faults


def _against_archive(db: Connection, settings: Settings, entries: dict[str, Entry]) -> Iterator[Finding]:
    planner = Planner(db, settings)
    outlines = {outline.subject.key: outline for outline in [*planner.owner_outlines(entries), *planner.contacts]}
    yield from (Finding("missing", o.subject.label, _ANALYZE) for key, o in outlines.items() if key not in entries)
    for entry in entries.values():
        outline = outlines.get(entry.key)
        if entry.kind == "persona" and entry.person_id:
            with suppress(NotFound):
                outline = persona_outline(planner, entry.person_id)
        if entry.failure:
            yield Finding("failed", entry.label, f"{entry.failure} {_remedy(entry)}")
        elif outline is None or not is_current(settings, outline, entry):
            is_same_talk = outline and outline.fingerprint == entry.fingerprint
            cause = "The model, the prompts or the settings have" if is_same_talk else "Its chats have"
            needs_key = entry.writer == "model" and not settings.ai.is_configured
            remedy = "Only a model replaces a model's report: set AI_API_KEY. " * needs_key + _remedy(entry)
            yield Finding("stale", entry.label, f"{cause} changed. {remedy}")


def _against_files(db: Connection, settings: Settings, entries: dict[str, Entry]) -> Iterator[Finding]:
    folder, indexed = settings.reports_dir, None
    with suppress(FileNotFoundError, msgspec.DecodeError):
        indexed = msgspec.json.decode((folder / ledger.INDEX_FILE).read_bytes(), type=_Index).reports
    if entries and indexed != list(entries.values()):
        yield Finding("missing" if indexed is None else "stale", ledger.INDEX_FILE, _ANALYZE)
    for entry in entries.values():
        if (markdown := ledger.read_markdown(folder / entry.path)) is None:
            yield Finding("missing", entry.label, f"{entry.path} is gone. Writing it again is free. {_remedy(entry)}")
            continue
        if ledger.digest(markdown) != entry.sha256:
            advice = f"Before {entry.path} is next replaced, your version is kept in {ledger.SET_ASIDE_FOLDER}/."
            yield Finding("edited", entry.label, f"{advice} To undo the edit, delete it. {_remedy(entry)}")
        if stored_passages(db, entry) != passages_of(entry, markdown):
            yield Finding("unindexed", entry.label, f"Search does not have its text. {_ANALYZE}")
        if false := _false_citations(db, entry, cited_ids(markdown)):
            listed = ", ".join(f"m{message_id}" for message_id in false[:5])
            yield Finding("false citation", entry.label, f"Its chats have no {listed}. Delete it. {_remedy(entry)}")
    known = {folder / entry.path for entry in entries.values()}
    for path in sorted({path for pattern in ledger.REPORT_PATTERNS for path in folder.glob(pattern)} - known):
        yield Finding("unindexed", path.relative_to(folder).as_posix(), "This archive did not write it. Move it away.")


def _remedy(entry: Entry) -> str:
    is_contacts = entry.kind == "persona" and entry.person_id
    return f"Run `weloom analyze --persona p{entry.person_id}`." if is_contacts else _ANALYZE


def _false_citations(db: Connection, entry: Entry, cited: list[int]) -> list[int]:
    statement = "select message_id, chat_id from message_rows where message_id in (select value from json_each(?))"
    chat_of, sources = dict(rows(db, statement, json.dumps(cited))), set(entry.source_chats)
    return [message_id for message_id in cited if chat_of.get(message_id) not in sources]
