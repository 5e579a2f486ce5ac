"""Look up people and chats by the names and ids that users type."""

from msgspec import Struct

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.store.record import Connection, rows, value
from weloom_pipeline.vocabulary import OWNER


class Person(Struct, frozen=True):
    person_id: int
    name: str


class Chat(Struct, frozen=True):
    chat_id: int
    session_id: str
    name: str
    session_type: str


def get_person(db: Connection, person_id: int) -> Person:
    name = value(db, "select name from people where person_id = ?", person_id)
    if name is None:
        missing = "No account is known to be yours" if person_id == OWNER else f"There is no person p{person_id}"
        raise NotFound(f"{missing}. See `weloom people`.")
    return Person(person_id, name)


def find_person(db: Connection, wanted: str) -> Person:
    """By `p12`, `me`, an account id, a current name or alias, or a former name, in that order. Never a guess."""
    wanted = wanted.strip()
    if wanted.lower() in ("me", "我"):
        return get_person(db, OWNER)
    named = "select distinct person_id from accounts join account_names n using (account_id)"
    for statement in (
        "select distinct person_id from accounts where 'p' || person_id = ?1",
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
