"""Look up people and chats by the names and ids that users type."""

import unicodedata
from collections import defaultdict

from msgspec import Struct

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.store.record import Connection, rows, snapshot, value
from weloom_pipeline.vocabulary import OWNER


class Person(Struct, frozen=True):
    person_id: int
    name: str


class Chat(Struct, frozen=True):
    chat_id: int
    session_id: str
    name: str
    session_type: str


class Account(Struct, frozen=True):
    account_id: int
    platform: str
    source_id: str
    name: str

    @property
    def label(self) -> str:
        return f"{self.platform}:{self.source_id}"


class Listing(Struct):
    """A person, as `weloom people` shows them."""

    person_id: int
    name: str
    accounts: list[Account] = []
    aliases: list[str] = []
    chats: int = 0
    messages: int = 0
    last_time: int = 0


class Suggestion(Struct, frozen=True):
    """People who go by one name, and so may be one person."""

    name: str
    person_ids: list[int]


def fold(name: str) -> str:
    """One spelling for names that differ only in case, width or spaces."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def get_person(db: Connection, person_id: int) -> Person:
    """The id of someone since linked gives the person they joined."""
    statement = "select name from people where person_id = ?"
    name = value(db, statement, person_id)
    if name is None and (joined := rows(db, "select person_id from accounts where account_id = ?", person_id)):
        return get_person(db, joined[0][0])
    if name is None:
        missing = "No account is known to be yours" if person_id == OWNER else f"There is no person p{person_id}"
        raise NotFound(f"{missing}. See `weloom people`.")
    return Person(person_id, name)


def find_person(db: Connection, wanted: str) -> Person:
    """By `p12`, `me`, an account id, a current name or alias, or a former name, in that order. Never a guess."""
    wanted = wanted.strip()
    if wanted.lower() in ("me", "我"):
        return get_person(db, OWNER)
    if wanted[:1] in ("p", "P") and wanted[1:].isdecimal() and len(wanted) < 12:
        known = "select 1 from accounts where person_id = ?1 or account_id = ?1"
        if value(db, known, int(wanted[1:])):
            return get_person(db, int(wanted[1:]))
    named = "select distinct person_id from accounts join account_names n using (account_id)"
    for statement in (
        "select distinct person_id from accounts where ?1 in (source_id, platform || ':' || source_id)",
        f"{named} where n.name = ?1 collate nocase and (n.is_alias or n.name = accounts.name)",
        f"{named} where n.name = ?1 collate nocase",
    ):
        found = [get_person(db, person_id) for (person_id,) in rows(db, statement, wanted)]
        if len(found) == 1:
            return found[0]
        if found:
            choices = ", ".join(f"p{person.person_id} ({person.name})" for person in found)
            raise WeLoomError(f"Several people are called {wanted}: {choices}. Use one of these ids.")
    raise NotFound(f"Nobody is called {wanted}. See `weloom people`.")


def find_chat(db: Connection, wanted: str) -> Chat:
    """By session id, `c12` or name. Never a guess."""
    select = "select chat_id, session_id, display_name, session_type from sessions"
    for condition in (
        "?1 in (session_id, 'c' || chat_id)",
        "display_name = ?1 collate nocase",
        "source_account_id = ?1",
    ):
        found = [Chat(*row) for row in rows(db, f"{select} where {condition}", wanted.strip())]
        if len(found) == 1:
            return found[0]
        if found:
            choices = ", ".join(chat.session_id for chat in found)
            raise WeLoomError(f"Several chats are called {wanted}: {choices}. Use one of these ids.")
    raise NotFound(f"No chat is called {wanted}. See `weloom inspect --chats`.")


def chats_of(db: Connection, person_id: int) -> list[int]:
    """The chats a person was in."""
    statement = "select distinct chat_id from members join accounts using (account_id) where person_id = ?"
    return [chat_id for (chat_id,) in rows(db, statement, person_id)]


def accounts_of(db: Connection, person_id: int) -> list[int]:
    return [account_id for (account_id,) in rows(db, "select account_id from accounts where person_id = ?", person_id)]


def find_accounts(db: Connection, wanted: str) -> list[int]:
    """The one account that `wechat:wxid_a` or `wxid_a` names, or else every account of the person meant."""
    statement = "select account_id from accounts where ? in (source_id, platform || ':' || source_id)"
    found = rows(db, statement, wanted.strip())
    return [found[0][0]] if len(found) == 1 else accounts_of(db, find_person(db, wanted).person_id)


def list_people(db: Connection) -> list[Listing]:
    """The owner first, then whoever wrote most."""
    with snapshot(db):
        people = {
            person_id: Listing(person_id, name) for person_id, name in rows(db, "select person_id, name from people")
        }
        for person_id, *account in rows(db, "select person_id, account_id, platform, source_id, name from accounts"):
            people[person_id].accounts.append(Account(*account))
        aliases = (
            "select distinct person_id, n.name from account_names n join accounts using (account_id) where is_alias"
        )
        for person_id, alias in rows(db, aliases):
            people[person_id].aliases.append(alias)
        totals = """
            select person_id, count(distinct chat_id), sum(message_count), coalesce(max(last_time), 0)
            from members join accounts using (account_id) group by 1"""
        for person_id, *figures in rows(db, totals):
            person = people[person_id]
            person.chats, person.messages, person.last_time = figures
    return sorted(people.values(), key=lambda person: (person.person_id != OWNER, -person.messages, person.person_id))


def suggested_links(db: Connection) -> list[Suggestion]:
    """Namesakes on different platforms, or with a private chat each. Strangers in groups are too often alike."""
    statement = """
        select n.name, person_id, platform, account_id in (
            select account_id from members join sessions using (chat_id) where session_type = 'private')
        from account_names n join accounts using (account_id) order by 2"""
    bearers = defaultdict(list)
    for row in rows(db, statement):
        bearers[fold(row[0])].append(row)
    found: dict[tuple[int, ...], Suggestion] = {}
    for name, namesakes in bearers.items():
        if len({platform for _, _, platform, _ in namesakes}) == 1:
            namesakes = [row for row in namesakes if row[3]]
        person_ids = sorted({row[1] for row in namesakes})
        if name and len(person_ids) > 1:
            found.setdefault(tuple(person_ids), Suggestion(namesakes[0][0], person_ids))
    return list(found.values())
