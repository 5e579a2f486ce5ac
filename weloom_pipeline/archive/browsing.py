"""Page through people, chats and messages."""

import json

from msgspec import Struct

from weloom_pipeline.errors import NotFound
from weloom_pipeline.store.messages import Message, neighbours
from weloom_pipeline.store.people import Listing, fold, get_person, list_people, suggested_links
from weloom_pipeline.store.record import Connection, rows, snapshot, value


class ChatCard(Struct, frozen=True):
    chat_id: int
    name: str
    platform: str
    is_group: bool
    messages: int
    first_time: int | None
    last_time: int | None


class Member(Struct, frozen=True):
    person_id: int
    name: str
    messages: int


class ChatPage(Struct, frozen=True):
    chats: list[ChatCard]
    total: int


class PeoplePage(Struct, frozen=True):
    people: list[Listing]
    total: int


class PersonCard(Struct, frozen=True):
    person: Listing
    chats: list[ChatCard]
    """Private chats first, then the busiest; at most 30."""
    namesakes: list[Listing]
    """Others who go by the same name, and so may be this person."""


class Stretch(Struct, frozen=True):
    """Consecutive messages of one chat, oldest first."""

    chat: ChatCard
    messages: list[Message]
    has_earlier: bool
    has_later: bool


_SHOWN = 30


def _chats(db: Connection, clauses: str, *values: object) -> list[ChatCard]:
    statement = f"""
        select chat_id, display_name, platform, session_type, message_count, first_time, last_time
        from sessions {clauses}"""
    return [
        ChatCard(chat_id, name, platform, kind == "group", *figures)
        for chat_id, name, platform, kind, *figures in rows(db, statement, *values)
    ]


def get_chat(db: Connection, chat_id: int) -> ChatCard:
    if found := _chats(db, "where chat_id = ?", chat_id):
        return found[0]
    raise NotFound(f"There is no chat c{chat_id}. See `weloom inspect --chats`.")


def chats_with(db: Connection, person_id: int) -> list[ChatCard]:
    clauses = """
        where chat_id in (select chat_id from members join accounts using (account_id) where person_id = ?)
        order by session_type = 'group', message_count desc"""
    return _chats(db, clauses, person_id)


def chat_page(db: Connection, name: str, groups_only: bool, offset: int, limit: int) -> ChatPage:
    """The busiest first."""
    listed = _chats(db, "where session_type = 'group' or not ? order by message_count desc, chat_id", groups_only)
    if wanted := fold(name):
        listed = [chat for chat in listed if wanted in fold(chat.name)]
    return ChatPage(listed[offset : offset + limit], len(listed))


def busiest_members(db: Connection, chat_id: int) -> list[Member]:
    statement = """
        select person_id, sum(message_count) from members join accounts using (account_id)
        where chat_id = ? group by 1 order by 2 desc limit ?"""
    return [Member(person, get_person(db, person).name, said) for person, said in rows(db, statement, chat_id, _SHOWN)]


def people_page(db: Connection, name: str, offset: int, limit: int) -> PeoplePage:
    """The owner first, then whoever wrote most. `name` is part of a name or an alias."""
    listed = list_people(db)
    if wanted := fold(name):
        listed = [
            person
            for person in listed
            if any(wanted in fold(known) for known in (*person.aliases, *(account.name for account in person.accounts)))
        ]
    return PeoplePage(listed[offset : offset + limit], len(listed))


def person_card(db: Connection, person_id: int) -> PersonCard:
    with snapshot(db):
        person_id = get_person(db, person_id).person_id
        people = {person.person_id: person for person in list_people(db)}
        alike = {other for pair in suggested_links(db) if person_id in pair.person_ids for other in pair.person_ids}
        namesakes = [people[other] for other in sorted(alike - {person_id})[:_SHOWN]]
        return PersonCard(people[person_id], chats_with(db, person_id)[:_SHOWN], namesakes)


def stretch_around(db: Connection, message_id: int, before: int, after: int) -> Stretch:
    with snapshot(db):
        messages = neighbours(db, message_id, before + 1, after + 1)
        at = [message.message_id for message in messages].index(message_id)
        shown = messages[max(at - before, 0) : at + after + 1]
        return Stretch(get_chat(db, messages[at].chat_id), shown, at > before, len(messages) > at + after + 1)


def message_at(db: Connection, chat_ids: list[int], time: int | None) -> int:
    """The first message of these chats at or after `time`; failing that, or with no time, their last."""
    pick = """
        select message_id from message_rows where message_id in (
            select (select message_id from message_rows where chat_id = chat.value and create_time >= ?2
                    order by create_time {0}, ordinal {0}, message_id {0} limit 1) from json_each(?1) chat)
        order by create_time {0} limit 1"""
    chats = json.dumps(chat_ids)
    found = value(db, pick.format("asc"), chats, time) or value(db, pick.format("desc"), chats, -(2**62))
    if found is None:
        raise NotFound("There is no message in that chat. See `weloom inspect --chats`.")
    return int(found)
