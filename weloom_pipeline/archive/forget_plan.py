"""Work out what a `forget` takes away, and tell the user beforehand. Nothing here writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from weloom_pipeline.archive.copies import copies_elsewhere, exports_in_storage
from weloom_pipeline.archive.id_lists import column
from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.stages.quoting import Reply, find_quoting
from weloom_pipeline.store.people import get_person
from weloom_pipeline.store.record import AMONG_1, Connection, rows, snapshot
from weloom_pipeline.vocabulary import OWNER


class Target(Struct, frozen=True):
    """What the user asked to have forgotten."""

    kind: Literal["chat", "person", "message"]
    ids: list[int]


class Preview(Struct, frozen=True):
    messages: int
    chats: list[str]
    """The names of the chats that go whole."""
    other_chats: list[str]
    """The names of the chats that lose some messages."""
    people: list[str]
    """Those who go, being in no other chat."""
    quotations: int
    """Replies that stay, but lose the words they quote."""
    deleted_files: list[str]
    export_files: list[str]
    """Exports that still hold it, and that WeLoom leaves alone."""
    backups: list[str]
    """Backups and exported files that may still hold it, likewise."""


@dataclass(frozen=True)
class Plan:
    whole_chats: list[int]
    messages: dict[int, list[int]]
    """By chat: the messages that go from chats that stay."""
    quoting: list[int]
    barred_accounts: list[int]
    """The forgotten person's, which no import may bring back."""
    accounts: list[int]
    """All that go, with those left in no chat."""
    people: list[int]

    @property
    def touched_chats(self) -> list[int]:
        return [*self.whole_chats, *self.messages]

    @property
    def single_messages(self) -> list[int]:
        return [message_id for message_ids in self.messages.values() for message_id in message_ids]


def check_target(db: Connection, target: Target) -> None:
    if not target.ids:
        raise WeLoomError("Name a chat, a person or a message to forget.")
    if target.kind == "person" and OWNER in target.ids:
        raise WeLoomError("You cannot forget yourself. To remove the whole archive, delete the storage folder.")
    table = {"chat": "sessions", "person": "accounts", "message": "message_rows"}[target.kind]
    found = column(db, f"select {target.kind}_id from {table} where {target.kind}_id {AMONG_1}", target.ids)
    if missing := set(target.ids) - set(found):
        raise NotFound(f"There is no {target.kind} {target.kind[0]}{min(missing)}. Nothing was forgotten.")


def make_plan(db: Connection, target: Target) -> Plan:
    whole: list[int] = []
    barred: list[int] = []
    singles: list[Any] = []
    if target.kind == "chat":
        whole = column(db, f"select chat_id from sessions where chat_id {AMONG_1}", target.ids)
    elif target.kind == "message":
        singles = rows(db, f"select chat_id, message_id from message_rows where message_id {AMONG_1}", str(target.ids))
    else:
        barred = column(db, f"select account_id from accounts where person_id {AMONG_1}", target.ids)
        theirs = f"select distinct chat_id from members join sessions using (chat_id) where account_id {AMONG_1}"
        whole = column(db, f"{theirs} and session_type = 'private'", barred)
        in_groups = f"""select chat_id, message_id from message_rows
            where chat_id in ({theirs} and session_type = 'group') and account_id {AMONG_1}"""
        singles = rows(db, in_groups, str(barred))
    messages: dict[int, list[int]] = {}
    for chat_id, message_id in singles:
        messages.setdefault(chat_id, []).append(message_id)

    stranded = f"""
        select account_id from members join accounts using (account_id)
        where owner_choice is not 1 group by 1 having min(chat_id {AMONG_1})"""
    accounts = sorted({*barred, *(column(db, stranded, whole) if whole else [])})
    everyone = f"select person_id from accounts where person_id != {OWNER} group by 1 having min(account_id {AMONG_1})"
    names = column(db, f"select name from account_names where account_id {AMONG_1} and not is_alias", barred)
    quoting = [key for chat_id, gone in messages.items() for key in _quoting(db, chat_id, gone, names)]
    return Plan(whole, messages, quoting, barred, accounts, column(db, everyone, accounts))


def _quoting(db: Connection, chat_id: int, gone: list[int], names: list[str]) -> set[int]:
    staying = f"from message_rows where chat_id = {chat_id} and message_id not {AMONG_1}"
    statement = f"select message_id, reply_to, quoted, content, words {staying} and coalesce(quoted, reply_to) not null"
    if not (replies := rows(db, statement, str(gone))):
        return set()
    said = rows(db, f"select source_id, words, content from message_rows where message_id {AMONG_1}", str(gone))
    texts = [text for row in said for text in row[1:] if text]
    texts += column(db, f"select content from message_variants where message_id {AMONG_1}", gone)

    def still_said(wanted: list[str]) -> list[str]:
        statement = f"""select distinct trim(coalesce(words, content)) as text {staying}
            and text in (select value from json_each(?2))"""
        return column(db, statement, gone, wanted)

    return find_quoting(map(Reply._make, replies), {row[0] for row in said}, texts, names, still_said)


def describe(db: Connection, settings: Settings, plan: Plan) -> Preview:
    titles = f"select display_name from sessions where chat_id {AMONG_1} order by chat_id"
    counts = column(db, f"select message_count from sessions where chat_id {AMONG_1}", plan.whole_chats)
    paths = (
        f"select distinct path from import_files join export_chats using (digest) where chat_id {AMONG_1} order by 1"
    )
    return Preview(
        sum(counts) + len(plan.single_messages),
        column(db, titles, plan.whole_chats),
        column(db, titles, plan.messages),
        [get_person(db, person_id).name for person_id in plan.people],
        len(plan.quoting),
        list(map(str, exports_in_storage(db, settings))),
        [path for path in column(db, paths, plan.touched_chats) if Path(path).exists()],
        list(map(str, copies_elsewhere(db, settings))),
    )


def preview(db: Connection, settings: Settings, target: Target) -> Preview:
    with snapshot(db):
        check_target(db, target)
        return describe(db, settings, make_plan(db, target))
