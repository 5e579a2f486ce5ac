"""What each call gave, once verified. Notes are kept for good, so that nothing is paid for twice."""

import json
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from weloom_pipeline.llm.calls import Usage
from weloom_pipeline.reports.claims import Claim
from weloom_pipeline.reports.material import claim_tokens
from weloom_pipeline.store.record import AMONG, Connection, rows, value

Step = Literal["read", "merge", "main", "persona"]
Cause = Literal["refused", "too long", "rejected", "unverified"]


class Gap(Struct, frozen=True):
    """Messages or claims that a call had to leave out."""

    cause: Cause
    lines: int
    first_id: int
    last_id: int
    times: tuple[int, int]


class Bill(Struct, frozen=True):
    """A sum over a note and the notes of the same report that it merged."""

    usage: Usage
    cost: float
    dropped: dict[str, int]
    gaps: list[Gap]
    messages_read: int


class Note(Struct, frozen=True, kw_only=True):
    key: str
    report_key: str
    step: Step
    round: int
    """0 for a call that read the chat itself."""
    claims: list[Claim]
    children: list[str]
    chats: list[int]
    times: tuple[int, int]
    """Of the first and last message behind it."""
    model: str
    prompts: dict[str, str]
    """The hash of each template behind it."""
    bill: Bill
    fault: str | None
    """Why the next run must try it again."""


def save_note(db: Connection, note: Note, message_ids: Sequence[int]) -> None:
    size = round(sum(map(claim_tokens, note.claims)))
    lists = [json.dumps(listed, separators=(",", ":")) for listed in (note.chats, message_ids, note.children)]
    values = note.key, note.report_key, note.fault is None, size, *lists, msgspec.json.encode(note).decode()
    db.execute("insert or replace into report_notes values (?, ?, ?, ?, ?, ?, ?, ?)", values)


def load_note(db: Connection, key: str) -> Note | None:
    stored = value(db, "select note from report_notes where note_key = ?", key)
    return msgspec.json.decode(stored, type=Note) if stored else None


def load_notes(db: Connection, keys: Iterable[str]) -> list[Note]:
    return [note for key in keys if (note := load_note(db, key))]


def note_keys(db: Connection) -> set[str]:
    return {key for (key,) in rows(db, "select note_key from report_notes")}


def settled_sizes(db: Connection) -> dict[str, int]:
    """The tokens of each note that needs no further call."""
    return dict(rows(db, "select note_key, tokens from report_notes where is_settled"))


def notes_reading(db: Connection, chat_ids: Iterable[int], message_ids: frozenset[int] | None = None) -> set[str]:
    """The notes that read these chats; with `message_ids`, only those that read one of them."""
    statement = f"""
        select note_key, message_ids from report_notes
        where exists (select 1 from json_each(chats) where value {AMONG})"""
    return {
        key
        for key, read in db.execute(statement, (json.dumps(list(chat_ids)),))
        if message_ids is None or not message_ids.isdisjoint(json.loads(read))
    }


def discard_notes(db: Connection, keys: set[str]) -> set[str]:
    """Delete these notes and every note that drew on them, and return the keys of all."""
    parents: dict[str, list[str]] = {}
    for parent, child in rows(db, "select note_key, value from report_notes, json_each(children)"):
        parents.setdefault(child, []).append(parent)
    doomed, latest = set(keys), keys
    while latest := {parent for key in latest for parent in parents.get(key, [])} - doomed:
        doomed |= latest
    db.execute(f"delete from report_notes where note_key {AMONG}", (json.dumps(list(doomed)),))
    return doomed
