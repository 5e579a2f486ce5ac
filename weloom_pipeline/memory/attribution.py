"""Keep each memory with the right person when accounts are linked, unlinked, or found to be the owner's."""

import json
from collections.abc import Mapping
from itertools import groupby, pairwise

from weloom_pipeline.memory import ledger
from weloom_pipeline.memory.forgetting import erase_traces, resting_on
from weloom_pipeline.memory.model import Space
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.partitions import all_partitions
from weloom_pipeline.store.record import AMONG, Connection, get_meta, rows, set_meta, transaction
from weloom_pipeline.vocabulary import OWNER

_SPEAKER = "(select account_id from message_rows r where r.message_id = memory_evidence.message_id)"
# The subjects p12 and p12/daughter, where account 12 is the owner's. The range keeps to the index.
_OWNER_AS_CONTACT = """select memory_id from accounts a cross join partitions p cross join memories m
    where a.person_id = 0 and m.partition_id = p.partition_id and m.method != 'hand'
        and m.subject >= 'p' || a.account_id and m.subject < 'p' || a.account_id || '0'
        and exists (select 1 from memory_evidence e where e.memory_id = m.memory_id)"""


def drop_misattributed(db: Connection) -> None:
    """Once an account turns out to be the owner's, or not to be, its words wait to be read again as the right one's."""
    former = get_meta(db, "former_owners") or "[]"
    has_changed = former != (get_meta(db, "former_owners_in_memory") or "[]")
    if not (has_changed or rows(db, f"{_OWNER_AS_CONTACT} limit 1")):
        return
    as_owner = """not (select is_self from messages m where m.message_id = memory_evidence.message_id)
        and memory_id in (select memory_id from memories where subject not glob 'p[0-9]*' and method != 'hand')"""
    condition = f"({as_owner}) or memory_id in ({_OWNER_AS_CONTACT})"
    with transaction(db):
        _reopen_replaced(db, resting_on(db, condition))
        erase_traces(db, condition)
        set_meta(db, "former_owners_in_memory", former)


def _reopen_replaced(db: Connection, memory_ids: list[int]) -> None:
    """What another person's words closed never stopped being true: it lasts for as long as they seemed to."""
    for memory_id in memory_ids:
        db.execute(
            """update memories set (status, valid_until, replaced_by) = (
                select iif(status = 'active', 'active', 'superseded'), valid_until, replaced_by
                from memories where memory_id = ?1)
            where replaced_by = ?1 and status = 'superseded' """,
            (memory_id,),
        )


def follow_links(db: Connection, settings: Settings, before: Mapping[int, int]) -> None:
    """Call it in the transaction that links or unlinks. `before` gives each account's person until then."""
    now = dict(rows(db, "select account_id, person_id from accounts"))
    moves = {(old, now[account]) for account, old in before.items() if old != now[account]}
    moves = {move for move in moves if OWNER not in move}
    for old, new in moves:
        moving = [account for account, person in before.items() if (person, now[account]) == (old, new)]
        staying = [account for account, person in before.items() if person == old and account not in moving]
        _move(db, old, new, moving, staying)
    for partition in all_partitions(db).values():
        for person in {person for move in moves for person in move}:
            _mend_timelines(Space(db, settings, partition), person)


def _move(db: Connection, old: int, new: int, moving: list[int], staying: list[int]) -> None:
    """A whole person takes all their memories along. One of their accounts takes those drawn from its words."""
    first_quotes = "select min(rowid) from memory_evidence group by memory_id"
    listed = json.dumps(resting_on(db, f"rowid in ({first_quotes}) and {_SPEAKER} {AMONG}", json.dumps(moving)))
    statement = f"""update memories set subject = 'p{new:d}' || substr(subject, length('p{old:d}') + 1)
        where {_about(old)} and (? or memory_id {AMONG})"""
    db.execute(statement, (not staying, listed))
    # What both said is kept for whoever said it first, and read again for the other.
    for person, others in ((new, staying), (old, moving)):
        statement = f"""delete from memory_evidence where {_SPEAKER} {AMONG}
            and memory_id in (select memory_id from memories where {_about(person)} and method != 'hand')
            returning message_id"""
        shared = rows(db, statement, json.dumps(others))
        db.executemany("delete from memory_extractions where message_id = ? and state in ('done', 'fallback')", shared)


def _mend_timelines(space: Space, person: int) -> None:
    """Each key has one value at a time again, and none stays closed by what is now another person's."""
    is_closed_by_other = "(select subject from memories next where next.memory_id = m.replaced_by) != m.subject"
    for memory in ledger.select(space, f"{_about(person)} and +status = 'superseded' and {is_closed_by_other}"):
        ledger.close(space, memory, "active", None)
    clauses = f"{_about(person)} and +status in ('active', 'superseded') order by subject, key, confirmed_at, memory_id"
    for _, versions in groupby(ledger.select(space, clauses), key=lambda memory: (memory.subject, memory.key)):
        for older, newer in pairwise(versions):
            if older.valid_until is None or older.valid_until > newer.valid_from:
                ledger.close(space, older, "superseded", newer.valid_from, newer.memory_id)


def _about(person: int) -> str:
    """SQL for the subjects p12 and p12/daughter."""
    return f"subject >= 'p{person:d}' and subject < 'p{person:d}0'"
