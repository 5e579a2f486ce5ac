"""The steps between the contact reports and the main report, as files that a person can read."""

from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from weloom_pipeline.reports.claims import Claim, in_time_order, read_claims, render
from weloom_pipeline.reports.cues import STRONG, WEAK
from weloom_pipeline.reports.ledger import ROUNDS_FOLDER, read_markdown
from weloom_pipeline.reports.notes import load_notes
from weloom_pipeline.reports.planning import Outline, Planner, largest_first
from weloom_pipeline.reports.subjects import MAIN
from weloom_pipeline.reports.wording import Wording
from weloom_pipeline.reports.writing import Writer
from weloom_pipeline.store.files import write_text
from weloom_pipeline.store.record import Connection
from weloom_pipeline.vocabulary import Flag

_CONTACTS, _EVENTS, _PROMISES, _TOPICS = 15, 45, 10, 10
_FEW_CONTACTS = 3
"""With no more than these, the timeline has room for lesser events."""


def model_rounds(db: Connection, main: Outline, words: Wording) -> dict[str, str]:
    """By path: each merge across contacts, and in round 0 the contacts' claims that go straight to the last one."""
    files = {}
    level = load_notes(db, (call.key for call in main.root.children)) if main.root else []
    while level:
        for note in level:
            number = note.round if note.report_key == MAIN else 0
            remarks = [words("by model", model=note.model)]
            files[f"round_{number}/{note.key}.md"] = render(
                words("title round", round=number), remarks, note.claims, words.zone
            )
        below = load_notes(db, (key for note in level if note.report_key == MAIN for key in note.children))
        level = [note for note in below if note.report_key == MAIN]
    return files


def local_round(planner: Planner, writer: Writer, words: Wording) -> dict[str, str]:
    """With no model there is one round: the main contacts' events in one timeline, their promises and topics."""
    name = _digest_name(planner)
    if markdown := read_markdown(planner.settings.reports_dir / ROUNDS_FOLDER / name):
        return {name: markdown}
    contacts = largest_first(planner.contacts)[:_CONTACTS]
    events, promises, topics = list[Claim](), list[Claim](), list[Claim]()
    weakest = WEAK if len(contacts) <= _FEW_CONTACTS else STRONG
    for outline in contacts:
        extracts = writer.extracts(outline.subject, words)
        events += _from(outline, extracts.events(_EVENTS // len(contacts), weakest), words)
        promises += _from(outline, extracts.promises(2, STRONG), words)
        topics += _from(outline, extracts.topics(max(1, _TOPICS // len(contacts)), fewest_days=3), words)
    claims = [*in_time_order(events), *in_time_order(promises)[-_PROMISES:], *topics]
    return {name: render(words("title round", round=1), [words("by rule")], claims, words.zone)}


def local_main(planner: Planner, writer: Writer, words: Wording) -> list[Claim]:
    return [claim for markdown in local_round(planner, writer, words).values() for claim in read_claims(markdown)]


def main_contacts(planner: Planner, words: Wording) -> list[Claim]:
    claims, names = [], Counter(outline.subject.name for outline in planner.contacts)
    for outline in largest_first(planner.contacts)[:_CONTACTS]:
        name = outline.subject.label if names[outline.subject.name] > 1 else outline.subject.name
        talk = planner.histories.talk(outline.subject.chat_ids)
        ends = talk.message_id[talk.having(Flag.SPEECH)][[0, -1]].tolist()
        text = words.between("contact", outline.times, name=name, messages=outline.messages)
        claims.append(Claim(words("contacts"), text, tuple(dict.fromkeys(ends))))
    return claims


def replace_files(folder: Path, files: dict[str, str]) -> None:
    for path in [*folder.glob("round_*/*.md"), *folder.glob("digest-*.md")]:
        if path.relative_to(folder).as_posix() not in files:
            path.unlink()
    for name, markdown in files.items():
        if read_markdown(folder / name) != markdown:
            write_text(folder / name, markdown)


def _digest_name(planner: Planner) -> str:
    """Named for what it was drawn from, so that a stale one is never read."""
    return f"digest-{planner.fingerprint}.md"


def _from(outline: Outline, claims: list[Claim], words: Wording) -> list[Claim]:
    """Each with the name of its chat, unless that is who speaks."""
    name = outline.subject.name
    return [c if c.text.startswith(name) else replace(c, text=words("in chat", name=name, text=c.text)) for c in claims]
