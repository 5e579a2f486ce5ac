"""Read cleaned messages from the record. Nothing here returns unmasked text."""

import json
from collections.abc import Iterable

from msgspec import Struct

from weloom_pipeline.errors import NotFound
from weloom_pipeline.store.record import Connection, rows

IS_EVENT = "(msg_type = 'user' or msg_type = 'assistant' or msg_type = 'tool' or msg_type = 'system')"
"""Spelt as in the index `message_rows_by_event`, so that a query can use it."""


class Message(Struct, frozen=True):
    """One message as every reader sees it. `text` is empty where cleaning dropped it, as for a picture."""

    message_id: int
    chat_id: int
    chat: str
    create_time: int
    person_id: int | None
    speaker: str
    is_self: bool
    kind: str
    is_speech: bool
    text: str
    quoted: str | None


_SELECT = """
    select m.message_id, m.chat_id, s.display_name, m.create_time, m.person_id, coalesce(m.speaker, ''),
        m.speaker_role = 'self', m.content_kind, m.is_speech, m.normalized_content, m.quoted_content
    from cleaned_messages m cross join sessions s using (chat_id)
"""
_ORDER = "m.create_time {0}, m.ordinal {0}, m.message_id {0}"


def select_messages(db: Connection, clauses: str, *values: object) -> list[Message]:
    """Messages chosen by SQL clauses over `cleaned_messages m` and `sessions s`."""
    return [
        Message(number, chat_id, chat, time, person, speaker, bool(is_self), kind, bool(is_speech), text, quoted)
        for number, chat_id, chat, time, person, speaker, is_self, kind, is_speech, text, quoted in rows(
            db, _SELECT + clauses, *values
        )
    ]


def get_messages(db: Connection, message_ids: Iterable[int]) -> dict[int, Message]:
    """The messages that exist among these ids."""
    clauses = "where m.message_id in (select value from json_each(?))"
    return {message.message_id: message for message in select_messages(db, clauses, json.dumps(list(message_ids)))}


def get_message(db: Connection, message_id: int) -> Message:
    if found := get_messages(db, [message_id]):
        return found[message_id]
    raise NotFound(f"There is no message m{message_id}. Find ids with `weloom query`.")


def neighbours(db: Connection, message_id: int, before: int, after: int, *, kept_only: bool = False) -> list[Message]:
    """A message among those around it in its chat, oldest first."""
    centre = get_message(db, message_id)

    def side(comparison: str, direction: str, limit: int) -> list[Message]:
        # Adding zero keeps SQLite from planning the statement again for each value.
        clauses = f"""
            where m.chat_id = ?1 and m.create_time {comparison}= ?2 and (m.is_kept or not (?5 + 0))
                and (m.create_time, m.ordinal, m.message_id) {comparison}
                    (?2, (select ordinal from message_rows where message_id = ?3), ?3)
            order by {_ORDER.format(direction)} limit ?4 + 0
        """
        return select_messages(db, clauses, centre.chat_id, centre.create_time, message_id, limit, kept_only)

    return [*reversed(side("<", "desc", before)), centre, *side(">", "asc", after)]
