"""Who gets a report: each person, over all their private chats, and each group."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from weloom_pipeline.errors import NotFound
from weloom_pipeline.store.people import find_chat, find_person
from weloom_pipeline.store.record import Connection, rows

ReportKind = Literal["person", "group", "main", "persona"]
MAIN, PERSONA = "main", "persona"


class Subject(Struct, frozen=True):
    """What one report is about."""

    key: str
    """`p12` for a person, `c5` for a chat, `main`, `persona`, or `persona-p12` for a contact's persona."""
    kind: ReportKind
    name: str
    person_id: int | None
    chat_ids: tuple[int, ...]

    @property
    def label(self) -> str:
        """Unique even where two people have one name."""
        return f"{self.name} ({self.key})"


def list_subjects(db: Connection) -> list[Subject]:
    """The most recently active first. A private chat without exactly one other person stands by itself."""
    names = dict(rows(db, "select person_id, name from people"))
    statement = """
        select chat_id, session_type, display_name,
            (select json_group_array(distinct person_id) from members m join accounts using (account_id)
             where m.chat_id = s.chat_id and not is_owner and s.session_type = 'private')
        from sessions s where message_count > 0 order by last_time desc, chat_id"""
    chats: dict[tuple[str, ReportKind, str, int | None], list[int]] = {}
    for chat_id, session_type, title, others in rows(db, statement):
        if len(people := json.loads(others)) == 1:
            chats.setdefault((f"p{people[0]}", "person", names[people[0]], people[0]), []).append(chat_id)
        else:
            chats[f"c{chat_id}", "group" if session_type == "group" else "person", title, None] = [chat_id]
    return [Subject(*about, tuple(sorted(chat_ids))) for about, chat_ids in chats.items()]


def find_subject(db: Connection, subjects: Sequence[Subject], wanted: str) -> Subject:
    """By a report's key or label, or by anything that names a person or a chat. Never a guess."""
    if found := [subject for subject in subjects if wanted.strip() in (subject.key, subject.label)]:
        return found[0]
    with suppress(NotFound):
        person = find_person(db, wanted)
        found = [subject for subject in subjects if subject.person_id == person.person_id]
    if not found:
        with suppress(NotFound):
            chat = find_chat(db, wanted)
            found = [subject for subject in subjects if chat.chat_id in subject.chat_ids]
    if not found:
        raise NotFound(f"No group, and nobody you have a private chat with, is called {wanted}. See `weloom people`.")
    return found[0]


def owner_accounts(db: Connection) -> dict[int, list[int]]:
    """By chat, the owner's accounts that wrote in it."""
    statement = """
        select chat_id, json_group_array(account_id) from members join accounts using (account_id)
        where is_owner and message_count group by 1"""
    return {chat_id: json.loads(accounts) for chat_id, accounts in rows(db, statement)}


def persona_key(person_id: int) -> str:
    return f"{PERSONA}-p{person_id}" if person_id else PERSONA
