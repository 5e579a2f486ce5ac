"""Change who is who: link and unlink accounts, give aliases, and say which accounts are the owner's."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from weloom_pipeline.archive.forgetting import finish_forgetting
from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.memory.attribution import follow_links
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.files import run_lock
from weloom_pipeline.store.owner import settle_owner
from weloom_pipeline.store.people import Person, accounts_of, get_person
from weloom_pipeline.store.record import AMONG_1, Connection, bump_revision, opened, rows, transaction, value
from weloom_pipeline.vocabulary import OWNER

LONGEST_ALIAS = 100


def link(settings: Settings, person_ids: Sequence[int], progress: Progress = silent) -> Person:
    """Make these people one, who keeps the first one's id and name. Linked with the owner, they are the owner."""
    with _changing(settings, progress) as db:
        people = list(dict.fromkeys(get_person(db, person_id).person_id for person_id in person_ids))
        if len(people) < 2:
            raise WeLoomError("These are one person already. Name two different people; see `weloom people`.")
        accounts = [account for person_id in people for account in accounts_of(db, person_id)]
        if OWNER in people:
            _choose(db, accounts, True)
            return get_person(db, OWNER)
        statement = f"update accounts set linked_to = nullif(?2, account_id) where account_id {AMONG_1}"
        db.execute(statement, (json.dumps(accounts), people[0]))
        return get_person(db, people[0])


def unlink(settings: Settings, account_id: int, progress: Progress = silent) -> Person:
    """Make an account a person of its own again."""
    with _changing(settings, progress) as db:
        person_id = value(db, "select person_id from accounts where account_id = ?", account_id)
        if person_id is None:
            raise NotFound(f"There is no account {account_id}. See `weloom people`.")
        if len(accounts_of(db, person_id)) == 1:
            raise WeLoomError("That account is linked to no other. See `weloom people`.")
        if person_id == OWNER:
            _choose(db, [account_id], False)
            settle_owner(db, settings.owner_names)
        _detach(db, account_id)
        return get_person(db, account_id)


def choose_owner(
    settings: Settings, account_ids: Sequence[int], is_owner: bool = True, progress: Progress = silent
) -> None:
    """Record that these accounts are the owner's, or are not. That beats whatever any export says."""
    with _changing(settings, progress) as db:
        _choose(db, account_ids, is_owner)


def add_alias(settings: Settings, person_id: int, alias: str) -> Person:
    """Another name that commands and search know the person by."""
    alias = " ".join(alias.split())
    if not 0 < len(alias) <= LONGEST_ALIAS:
        raise WeLoomError(f"An alias takes 1 to {LONGEST_ALIAS} characters.")
    with _changing(settings) as db:
        person = get_person(db, person_id)
        statement = "insert into account_names values (?, ?, 1) on conflict do update set is_alias = 1"
        db.execute(statement, (min(accounts_of(db, person.person_id)), alias))
        return person


def remove_alias(settings: Settings, person_id: int, alias: str) -> Person:
    with _changing(settings) as db:
        person = get_person(db, person_id)
        statement = f"""delete from account_names
            where account_id {AMONG_1} and is_alias and name = ?2 collate nocase returning 1"""
        if not rows(db, statement, json.dumps(accounts_of(db, person.person_id)), " ".join(alias.split())):
            raise NotFound(f"{person.name} has no alias {alias}. See `weloom people show p{person.person_id}`.")
        return person


def _choose(db: Connection, account_ids: Sequence[int], is_owner: bool) -> None:
    for account_id in account_ids:
        statement = "update accounts set owner_choice = ?1, is_owner = is_owner or ?1 where account_id = ?2 returning 1"
        if not rows(db, statement, is_owner, account_id):
            raise NotFound(f"There is no account {account_id}. See `weloom people`.")
        if is_owner:
            _detach(db, account_id)


def _detach(db: Connection, account_id: int) -> None:
    """If the account stood for its person, the earliest of the others takes its place."""
    heir = value(db, "select min(account_id) from accounts where linked_to = ?", account_id)
    db.execute("update accounts set linked_to = nullif(?, account_id) where linked_to = ?", (heir, account_id))
    db.execute("update accounts set linked_to = null where account_id = ?", (account_id,))


@contextmanager
def _changing(settings: Settings, progress: Progress = silent) -> Iterator[Connection]:
    """One change, after which the chats it touches count as changed and the style profile is the owner's again."""
    who = "select account_id, person_id from accounts"
    with opened(settings.db_path) as db, run_lock(settings.storage_dir, progress):
        # A forget that was cut short names a person by id, and must not take along whoever is linked to them now.
        finish_forgetting(settings, progress)
        with transaction(db):
            before = set(rows(db, who))
            yield db
            settle_owner(db, settings.owner_names)
            follow_links(db, settings, dict(before))
            moved = before ^ set(rows(db, who))
            their_chats = f"select chat_id from members where account_id {AMONG_1}"
            db.execute(
                f"update sessions set revision = ?2 where chat_id in ({their_chats})",
                (json.dumps([account for account, _ in moved]), bump_revision(db)),
            )
            changes_owner = any(person_id == OWNER for _, person_id in moved)
            if changes_owner:
                settings.profile_path.unlink(missing_ok=True)
        if changes_owner:
            from weloom_pipeline.stages.style import write_profile

            write_profile(db, settings)
