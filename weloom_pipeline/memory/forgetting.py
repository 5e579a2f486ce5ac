"""Remove what was drawn from forgotten messages."""

import json

from weloom_pipeline.memory import ledger
from weloom_pipeline.memory.model import CONTEXT
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.forgotten import Forgotten
from weloom_pipeline.store.messages import neighbours
from weloom_pipeline.store.people import accounts_of
from weloom_pipeline.store.record import AMONG, Connection, rows


def forget(db: Connection, settings: Settings, gone: Forgotten) -> None:
    """Safe to repeat after a kill."""
    messages = json.dumps([*gone.message_ids])
    accounts = [account for person in gone.people for account in (person, *accounts_of(db, person))]
    people, subjects = json.dumps(accounts), json.dumps([f"p{account}" for account in accounts])
    erase_traces(
        db, f"message_id {AMONG} or heard_by {AMONG}", json.dumps([*gone.message_ids, *_leaning(db, gone)]), people
    )
    about = f"substr(subject, 1, instr(subject || '/', '/') - 1) {AMONG}"
    erase_traces(db, f"memory_id in (select memory_id from memories where {about})", subjects)
    db.execute(
        f"delete from memory_queue where message_id {AMONG} or heard_by {AMONG} or told ->> 'subject' {AMONG}",
        (messages, people, subjects),
    )
    for table in ("memory_extractions", "memory_audit", "checkpoints"):
        db.execute(f"delete from {table} where message_id {AMONG}", (messages,))
    db.execute(f"delete from chat_partitions where chat_id {AMONG}", (json.dumps([*gone.whole_chats]),))
    # Any past query may repeat the forgotten words.
    db.execute("update memory_audit set query = null where query is not null")


def resting_on(db: Connection, condition: str, *values: object) -> list[int]:
    """The memories with evidence that meets a condition, and the user's corrections of them."""
    statement = f"""
        with recursive drawn(memory_id) as (
            select memory_id from memory_evidence where {condition}
            union select replaced_by from drawn join memories using (memory_id)
                where status in ('corrected', 'merged') and replaced_by is not null)
        select memory_id from drawn"""
    return [number for (number,) in rows(db, statement, *values)]


def erase_traces(db: Connection, condition: str, *values: object) -> None:
    """Erase every memory with evidence that meets a condition. Its other messages become pending again."""
    memory_ids = resting_on(db, condition, *values)
    listed = json.dumps(memory_ids)
    others = f"select message_id from memory_evidence where memory_id {AMONG}"
    db.execute(
        f"delete from memory_extractions where state in ('done', 'fallback') and message_id in ({others})", (listed,)
    )
    # Fragments whose summary goes are all that is left of their days.
    db.execute(f"update memories set status = 'active' where status = 'folded' and replaced_by {AMONG}", (listed,))
    ledger.erase(db, memory_ids)
    db.execute(f"delete from memory_audit where memory_id {AMONG}", (listed,))


def _leaning(db: Connection, gone: Forgotten) -> list[int]:
    """Messages that stay, but were understood with the help of one that goes, as 我也是 is."""
    statement = f"""select distinct message_id
        from memory_evidence cross join memories using (memory_id) cross join message_rows using (message_id)
        where method in ('model', 'context') and chat_id {AMONG}"""
    return [
        message_id
        for (message_id,) in rows(db, statement, json.dumps([*gone.touched_chats - gone.whole_chats]))
        if any(said.message_id in gone.message_ids for said in neighbours(db, message_id, CONTEXT, 0, kept_only=True))
    ]
