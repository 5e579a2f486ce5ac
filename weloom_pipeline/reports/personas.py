"""A contact's persona profile, written on request from the chats they were in and no others."""

from weloom_pipeline.errors import NotFound
from weloom_pipeline.llm.outcomes import NotConfigured, Skip
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.reports.calls import merged
from weloom_pipeline.reports.ledger import Entry, load_entry, read_markdown, write_index
from weloom_pipeline.reports.notes import load_note
from weloom_pipeline.reports.planning import Estimate, Outline, Planner
from weloom_pipeline.reports.running import report_client, run_calls
from weloom_pipeline.reports.subjects import Subject, persona_key
from weloom_pipeline.reports.writing import Writer
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.files import run_lock
from weloom_pipeline.store.owner import former_owners
from weloom_pipeline.store.people import chats_of, get_person
from weloom_pipeline.store.record import Connection, opened
from weloom_pipeline.vocabulary import OWNER


def read_persona(db: Connection, settings: Settings, person_id: int, until: int | None = None) -> str | None:
    """None if there is none, if it read anything after `until`, or if it may rest on the words of another."""
    entry = load_entry(db, persona_key(person_id))
    if entry is None or (until is not None and entry.source_until > until):
        return None
    is_theirs = person_id == OWNER or set(chats_of(db, person_id)).issuperset(entry.source_chats)
    if not is_theirs or entry.mistakes_owner(former_owners(db)):
        return None
    return read_markdown(settings.reports_dir / entry.path)


def persona_outline(planner: Planner, person_id: int) -> Outline:
    """Their private chats, whose notes their report shares; failing those, the group episodes they took part in."""
    person, theirs = get_person(planner.db, person_id), set(chats_of(planner.db, person_id))
    sources = [outline for outline in planner.contacts if outline.subject.person_id == person_id]
    if not sources:
        groups = (o.subject for o in planner.contacts if theirs.issuperset(o.subject.chat_ids))
        sources = [outline for group in groups if (outline := planner.outline(group, person_id)) and outline.root]
    if person_id == OWNER or not sources:
        reason = "Your own is written by `weloom analyze`" if person_id == OWNER else f"{person.name} has said nothing"
        raise NotFound(f"{reason}, so there is no contact's persona to write. See `weloom people`.")
    chats = tuple(sorted(chat_id for source in sources for chat_id in source.subject.chat_ids))
    subject = Subject(persona_key(person_id), "persona", person.name, person_id, chats)
    report = merged(planner.prompts, "merge", subject, [source.root for source in sources if source.root])
    return planner.persona(subject, sources, sources, report)


def estimate_persona(settings: Settings, person_id: int) -> Estimate:
    with opened(settings.db_path) as db:
        planner = Planner(db, settings)
        return planner.estimate([persona_outline(planner, person_id).root], settings.report.budget_tokens)


def write_persona(settings: Settings, person_id: int, progress: Progress = silent) -> Entry:
    """Within the budget. Where the model fails nothing is written, and the twin goes on with the local style."""
    if not settings.ai.is_configured:
        raise NotConfigured
    with run_lock(settings.storage_dir, progress), opened(settings.db_path) as db, report_client(settings) as client:
        planner = Planner(db, settings)
        outline, writer = persona_outline(planner, person_id), Writer(planner)
        planner.estimate([outline.root], settings.report.budget_tokens).enforce_budget()
        [(_, failure)] = run_calls(planner, client, [outline], "Writing the persona profile", progress)
        note = load_note(db, outline.root.key) if outline.root else None
        if failure or not (note and note.claims):
            cause = failure or (note and note.fault) or "Nothing in the model's answer passed the citation checks."
            raise Skip(f"No persona was written for {outline.subject.name}. {cause}")
        is_from_groups = all(contact.subject.person_id != person_id for contact in planner.contacts)
        remark = writer.wording(outline.subject)("their episodes", name=outline.subject.name) if is_from_groups else ""
        entry = writer.write(outline, None, model_read=remark)
        write_index(db, settings)
        return entry
