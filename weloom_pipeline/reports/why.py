"""Walk a claim back through the merge rounds to the messages it rests on."""

from collections.abc import Iterator
from datetime import tzinfo

from msgspec import Struct

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.reports.claims import CITATION, Claim, dated, read_claims
from weloom_pipeline.reports.history import read_messages
from weloom_pipeline.reports.ledger import Entry, digest, read_markdown
from weloom_pipeline.reports.library import list_reports
from weloom_pipeline.reports.notes import Note, Step, load_note, load_notes
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.messages import Message
from weloom_pipeline.store.record import Connection
from weloom_pipeline.text.terms import fold


class Source(Struct, frozen=True):
    """An earlier claim that cites one of the same messages."""

    report: str
    step: Step
    round: int
    text: str
    message_ids: tuple[int, ...]
    sources: list["Source"]


class Trail(Struct, frozen=True):
    report: str
    name: str
    path: str
    section: str
    text: str
    origin: str
    """`model`; `rule` for what was measured or picked out locally; `edited` where the file is not as written."""
    sources: list[Source]
    messages: list[Message]


def why(db: Connection, settings: Settings, wanted: str, report_key: str | None = None, limit: int = 5) -> list[Trail]:
    """The claims that hold some words, or that cite a message given as `m123`. A whole pasted line works too."""
    wanted = wanted.strip().removeprefix("- ")
    citation = CITATION.fullmatch(f"[{wanted.strip('[]').lower()}]")
    words = _searchable(CITATION.sub("", wanted))
    if not (citation or words):
        raise WeLoomError("Give a few words of a claim, or one message that it cites, as m123.")
    trails: list[Trail] = []
    for entry in (entry for entry in list_reports(db) if report_key in (None, entry.key)):
        markdown = read_markdown(settings.reports_dir / entry.path) or ""
        if not (citation[0] in markdown if citation else words in _searchable(markdown)):
            continue
        for claim in read_claims(markdown):
            if int(citation[1]) in claim.message_ids if citation else words in _searchable(claim.text):
                trails.append(_trail(db, settings, entry, claim, markdown))
            if len(trails) == limit:
                return trails
    if not trails:
        raise NotFound(
            f"No report has a claim that {'cites' if citation else 'says'} {wanted}. Copy a few words of one."
        )
    return trails


def _trail(db: Connection, settings: Settings, entry: Entry, claim: Claim, markdown: str) -> Trail:
    note, zone = load_note(db, entry.root or ""), settings.zone
    written = {(_searchable(dated(c, zone)), c.message_ids) for c in note.claims} if note else set()
    is_models = (_searchable(claim.text), claim.message_ids) in written
    origin = "model" if is_models else "rule" if digest(markdown) == entry.sha256 else "edited"
    sources = list(_sources(db, note, set(claim.message_ids), zone)) if note and is_models else []
    messages = read_messages(db, claim.message_ids)
    return Trail(entry.key, entry.name, entry.path, claim.section, claim.text, origin, sources, messages)


def _sources(db: Connection, note: Note, message_ids: set[int], zone: tzinfo) -> Iterator[Source]:
    for child in load_notes(db, note.children):
        for claim in child.claims:
            if shared := message_ids.intersection(claim.message_ids):
                earlier = list(_sources(db, child, shared, zone))
                yield Source(child.report_key, child.step, child.round, dated(claim, zone), claim.message_ids, earlier)


def _searchable(text: str) -> str:
    return fold("".join(text.replace("\\", "").split()))
