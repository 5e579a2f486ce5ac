"""Remove what was drawn from forgotten messages."""

import json

import msgspec

from weloom_pipeline.llm.cache import AnswerCache
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.forgotten import Forgotten
from weloom_pipeline.store.people import accounts_of, chats_of
from weloom_pipeline.store.record import Connection, rows
from weloom_pipeline.twin.conversations import delete_conversation, list_conversations, select_exchanges
from weloom_pipeline.twin.records import Reply, Trace
from weloom_pipeline.vocabulary import OWNER

_WITHDRAWN = msgspec.json.encode(Reply(source="withdrawn", trace=Trace())).decode()


def forget(db: Connection, settings: Settings, gone: Forgotten) -> None:
    """Safe to repeat after a kill. The user's own words stay, except in conversations with someone who goes."""
    people = {number for person in gone.people for number in (person, *accounts_of(db, person))}

    def knew_of_it(person_id: int) -> bool:
        return person_id == OWNER or not gone.touched_chats.isdisjoint(chats_of(db, person_id))

    for conversation in list_conversations(db, limit=-1):
        if people & {conversation.person_id, conversation.with_id}:
            delete_conversation(db, conversation.conversation_id)
        elif knew_of_it(conversation.person_id):
            _withdraw(db, conversation.conversation_id, gone)
    db.execute(
        "delete from twin_corrections where person_id in (select value from json_each(?))", (json.dumps([*people]),)
    )
    # Where the exchange is withdrawn or was never kept, nothing shows that the rejected words are harmless.
    unproven = """
        select correction_id, person_id from twin_corrections c where not exists (
            select 1 from twin_exchanges e where e.exchange_id = c.exchange_id and reply != ?)"""
    for correction_id, person_id in rows(db, unproven, _WITHDRAWN):
        if knew_of_it(person_id):
            db.execute("update twin_corrections set rejected = '' where correction_id = ?", (correction_id,))
    db.execute("delete from twin_corrections where rejected = '' and better = ''; delete from twin_voices")
    # Words that wait for extraction carry the twin's last reply as their context.
    db.execute("update memory_queue set told = json_set(told, '$.earlier', json('[]')) where heard_by is not null")
    AnswerCache(settings).forget(gone.touched_chats)


def _withdraw(db: Connection, conversation_id: int, gone: Forgotten) -> None:
    """The first reply that may repeat something forgotten, and the later ones, which saw it."""
    for exchange in select_exchanges(db, "where conversation_id = ? order by 1", conversation_id):
        if exchange.reply.saw_derived_text or not gone.message_ids.isdisjoint(exchange.reply.seen_messages):
            statement = "update twin_exchanges set reply = ? where conversation_id = ? and exchange_id >= ?"
            db.execute(statement, (_WITHDRAWN, conversation_id, exchange.exchange_id))
            statement = "update twin_conversations set summary = '', summarised_through = 0 where conversation_id = ?"
            db.execute(statement, (conversation_id,))
            return
