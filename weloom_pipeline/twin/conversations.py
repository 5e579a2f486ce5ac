"""Saved conversations with twins."""

import json
import time
from datetime import date

import msgspec
from msgspec import Struct

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.memory.twins import forget_conversation
from weloom_pipeline.store.people import accounts_of
from weloom_pipeline.store.record import Connection, rows, transaction, value
from weloom_pipeline.twin.corrections import add_correction
from weloom_pipeline.twin.evidence import clipped
from weloom_pipeline.twin.records import Casting, Correction, Exchange, History, Reply
from weloom_pipeline.vocabulary import OWNER

_LONGEST_HISTORY = 200
"""More exchanges than any prompt holds."""


class Conversation(Struct, frozen=True):
    conversation_id: int
    person_id: int
    name: str
    with_id: int | None
    until: date | None
    title: str
    updated_at: int
    exchanges: int

    @property
    def casting(self) -> Casting:
        return Casting(self.person_id, self.with_id, self.until)

    def check_casting(self, person_id: int | None, with_id: int | None, until: date | None) -> None:
        """Refuse to go on as another twin, which must not know all that this one has said. None asks for no change."""
        pairs = (person_id, self.person_id), (with_id, self.with_id or OWNER), (until, self.until)
        if any(wanted not in (None, saved) for wanted, saved in pairs):
            raise WeLoomError("A conversation keeps its twin, listener and date. Leave them out, or start a new one.")


def memory_key(conversation_id: int) -> str:
    """What the memory knows a conversation by."""
    return f"twin-{conversation_id}"


def _conversations(db: Connection, clauses: str, *values: object) -> list[Conversation]:
    statement = f"""
        select conversation_id, now_id, coalesce((select name from people where person_id = now_id), ''), with_id,
            until, title, updated_at, (select count(*) from twin_exchanges where conversation_id = c.conversation_id)
        from (select *, coalesce((select person_id from accounts where account_id = t.person_id), person_id)
            as now_id from twin_conversations t) c {clauses}"""
    found = rows(db, statement, *values)
    return msgspec.convert(
        [dict(zip(Conversation.__struct_fields__, row, strict=True)) for row in found], list[Conversation]
    )


def list_conversations(
    db: Connection, person_id: int | None = None, limit: int = 50, offset: int = 0
) -> list[Conversation]:
    """The one last spoken in comes first."""
    ids = None if person_id is None else json.dumps([person_id, *accounts_of(db, person_id)])
    clauses = """
        where ?1 is null or person_id in (select value from json_each(?1))
        order by (select max(exchange_id) from twin_exchanges where conversation_id = c.conversation_id) desc
        limit ?2 offset ?3"""
    return _conversations(db, clauses, ids, limit, offset)


def get_conversation(db: Connection, conversation_id: int) -> Conversation:
    if found := _conversations(db, "where conversation_id = ?", conversation_id):
        return found[0]
    raise NotFound(f"There is no conversation {conversation_id}. See `weloom chat --list`.")


def delete_conversation(db: Connection, conversation_id: int) -> None:
    """With the memories that rest on it alone. Its corrections stay with the persona."""
    with transaction(db):
        get_conversation(db, conversation_id)
        forget_conversation(db, memory_key(conversation_id))
        for table in ("twin_exchanges", "twin_conversations"):
            db.execute(f"delete from {table} where conversation_id = ?", (conversation_id,))


def select_exchanges(db: Connection, clauses: str, *values: object) -> list[Exchange]:
    statement = f"""
        select exchange_id, conversation_id, time, text, reply,
            exchange_id in (select exchange_id from twin_corrections)
        from twin_exchanges {clauses}"""
    return [
        Exchange(number, conversation_id, when, text, msgspec.json.decode(reply, type=Reply), bool(is_corrected))
        for number, conversation_id, when, text, reply, is_corrected in rows(db, statement, *values)
    ]


def latest_exchanges(db: Connection, conversation_id: int, limit: int, before: int | None = None) -> list[Exchange]:
    """Oldest first."""
    clauses = "where conversation_id = ?1 and (?2 is null or exchange_id < ?2) order by 1 desc limit ?3"
    return select_exchanges(db, clauses, conversation_id, before, limit)[::-1]


def unsummarised(db: Connection, conversation_id: int) -> tuple[str, list[Exchange]]:
    """The summary, and the exchanges after it."""
    statement = "select summary, summarised_through from twin_conversations where conversation_id = ?"
    summary, through = next(iter(rows(db, statement, conversation_id)), ("", 0))
    clauses = "where conversation_id = ? and exchange_id > ? order by 1 desc limit ?"
    return summary, select_exchanges(db, clauses, conversation_id, through, _LONGEST_HISTORY)[::-1]


def as_turn(exchange: Exchange) -> tuple[str, list[str]]:
    """A reply that the user rejected is not shown to the model again, which would take it for an example."""
    return exchange.text, [] if exchange.is_corrected else exchange.reply.bubbles


def history_of(db: Connection, conversation_id: int, person_id: int) -> History:
    """Refused where the twin has spoken from the chats of an account that is no longer this person's."""
    summary, exchanges = unsummarised(db, conversation_id)
    accounts = list({account for exchange in exchanges for account in exchange.reply.accounts})
    parted = "select 1 from accounts where account_id in (select value from json_each(?)) and person_id != ?"
    if value(db, parted, json.dumps(accounts), person_id):
        raise WeLoomError("This twin spoke for an account that is now someone else's. Start a new conversation.")
    return History([as_turn(exchange) for exchange in exchanges], summary)


def save_exchange(db: Connection, conversation_id: int | None, casting: Casting, text: str, reply: Reply) -> Exchange:
    """Without an id, this starts a conversation."""
    now = int(time.time())
    with transaction(db):
        if conversation_id is None:
            statement = "insert into twin_conversations values (null, ?, ?, ?, ?, '', 0, ?) returning conversation_id"
            until = casting.until and casting.until.isoformat()
            conversation_id = int(
                value(db, statement, casting.person_id, casting.with_id, until, clipped(text, 40), now)
            )
        get_conversation(db, conversation_id)
        db.execute("update twin_conversations set updated_at = ? where conversation_id = ?", (now, conversation_id))
        statement = "insert into twin_exchanges values (null, ?, ?, ?, ?) returning exchange_id"
        exchange_id = value(db, statement, conversation_id, now, text, msgspec.json.encode(reply).decode())
    return Exchange(exchange_id, conversation_id, now, text, reply)


def correct(db: Connection, exchange_id: int, better: str = "") -> Correction:
    with transaction(db):
        found = select_exchanges(db, "where exchange_id = ?", exchange_id)
        if not found:
            raise NotFound(f"There is no exchange {exchange_id}.")
        (exchange,) = found
        if not exchange.reply.bubbles:
            raise WeLoomError("The twin said nothing there, so there is nothing to correct.")
        casting = get_conversation(db, exchange.conversation_id).casting
        return add_correction(db, casting, exchange, better)
