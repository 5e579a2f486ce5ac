"""Save words in the archive, masked, as the messages that importing them as events would give."""

import time
import uuid
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.memory.model import Domain, Space
from weloom_pipeline.sources.events import event_chat, event_row
from weloom_pipeline.sources.rows import Chat, Row
from weloom_pipeline.store.messages import IS_EVENT, Message, select_messages
from weloom_pipeline.store.partitions import CHAT_PARTITION, DEFAULT, assign_chat, partition_of
from weloom_pipeline.store.record import Connection, reserve, rows, value
from weloom_pipeline.text.secrets import MASK, has_secret
from weloom_pipeline.vocabulary import week_of

Role = Literal["user", "assistant", "tool", "system"]
Category = Literal["conversation", "persona", "reference"]

EVENT_LIMIT = 200_000
_IN_SPACE = f"{CHAT_PARTITION.format('m.chat_id')} = ?"


class Event(Struct, frozen=True, kw_only=True):
    text: str
    role: Role = "user"
    category: Category = "conversation"
    event_id: str | None = None
    occurred_at: int | None = None


class Recorded(Struct):
    message_id: int
    event_id: str
    is_new: bool


def record(
    space: Space, events: Sequence[Event], source: str, session_id: str, domain: Domain | None = None
) -> list[Recorded]:
    """Save events and queue them for extraction, in one transaction. Sending an event again changes nothing."""
    _check(events, source, session_id)
    db, now = space.db, int(time.time())
    given = [
        event_row(event.event_id or uuid.uuid4().hex, event.text, event.role, source, event.category, when)
        for event in events
        for when in [event.occurred_at or now]
    ]
    with space.writing():
        chat_id = _chat(space, source, session_id)
        statement = """select message_id, source_id, create_time, kind, msg_type, coalesce(clean_text, words, content)
            from message_rows where chat_id = ? order by create_time desc, ordinal desc limit ?"""
        tail = rows(db, statement, chat_id, len(given) + 3)[::-1]
        earlier = [Row(when, kind=kind, msg_type=role, content=text) for _, _, when, kind, role, text in tail]
        cleaned = masked([*earlier, *given])
        for (message_id, *_, text), (now_reads, *_) in zip(tail, cleaned, strict=False):
            # A bare code is known for a secret only once the next message calls it one.
            if now_reads != text and MASK in now_reads:
                statement = (
                    "update message_rows set content = ?, clean_text = null where message_id = ? and raw_ref is null"
                )
                db.execute(statement, (now_reads, message_id))
        cleaned = cleaned[len(tail) :]
        resent = _resent(earlier, [(row.msg_type, text) for row, (text, *_) in zip(given, cleaned, strict=True)])
        resent = 0 if any(event.event_id for event in events) else resent
        saved = [Recorded(message_id, event_id, False) for message_id, event_id, *_ in tail[len(tail) - resent :]]
        for row, cleaning in list(zip(given, cleaned, strict=True))[resent:]:
            saved.append(_known(space, row, cleaning[0]) or _insert(space, chat_id, row, *cleaning, domain))
        if not value(db, "select message_count from sessions where chat_id = ?", chat_id):
            db.execute(
                "delete from sessions where chat_id = ?1; delete from chat_partitions where chat_id = ?1",
                (chat_id,) * 2,
            )
    return saved


def masked(events: Sequence[Row]) -> list[tuple[str, int, int]]:
    """Each row's clean text, reason and quality, by the cleaning that a build does."""
    import polars as pl

    from weloom_pipeline.transforms.cleaning import clean
    from weloom_pipeline.transforms.columns import RECORDED

    frame = pl.DataFrame(
        {name: [getattr(row, name, 0) for row in events] for name in RECORDED},
        schema=RECORDED,
    )
    cleaned = clean(frame).select("clean_text", "reason", "quality").rows()
    return [(text or row.content or "", *rest) for row, (text, *rest) in zip(events, cleaned, strict=True)]  # type: ignore[misc]


def masked_texts(texts: Sequence[str]) -> list[str]:
    """The consecutive messages of one conversation, masked."""
    return [text for text, _, _ in masked([Row(1, content=text) for text in texts])]


def find_message(space: Space, wanted: str) -> Message:
    """By event id or `m123`, in this partition alone."""
    by_event = f"(select message_id from message_rows where source_id = ? and {IS_EVENT})"
    found = select_messages(space.db, f"where m.message_id in {by_event} and {_IN_SPACE}", wanted, space.id)
    if not found and (number := wanted.removeprefix("m")).isascii() and number.isdigit() and len(number) < 18:
        found = select_messages(space.db, f"where m.message_id = ? and {_IN_SPACE}", int(number), space.id)
    if not found:
        raise NotFound(f"There is no event or message {wanted} in {space.partition}. Find ids with recall.")
    return found[0]


def _check(events: Sequence[Event], source: str, session_id: str) -> None:
    if not all(event.text.strip() for event in events):
        raise WeLoomError("A message is empty. Leave it out.")
    if any(len(event.text) > EVENT_LIMIT for event in events):
        raise WeLoomError(
            f"A message is longer than {EVENT_LIMIT:,} characters. Send it in parts, each with its own id."
        )
    names = [source, session_id, *(event.event_id for event in events if event.event_id is not None)]
    if not all(name.strip() and len(name) <= 300 and name.isprintable() for name in names):
        raise WeLoomError("Write a source, a session id or an event id with 1 to 300 printable characters.")
    if has_secret(source):
        raise WeLoomError("The source looks like a secret. Name the program that is sending.")


def _resent(earlier: list[Row], sent: list[tuple[str, str]]) -> int:
    """Clients without ids send the whole conversation each turn. This is how much of it the session ends with."""
    tail = [(row.msg_type, row.content) for row in earlier]
    return next((size for size in range(len(sent) - 1, 0, -1) if tail[-size:] == sent[:size]), 0)


def _known(space: Space, row: Row, text: str) -> Recorded | None:
    statement = f"""select message_id, msg_type, content, clean_text from message_rows m
        where source_id = ? and {IS_EVENT} and {_IN_SPACE}"""
    for message_id, role, content, clean_text in rows(space.db, statement, row.source_id, space.id):
        if role != row.msg_type or not ({text, row.content} & {content, clean_text} or content == MASK):
            raise WeLoomError(
                f"The event {row.source_id} is already recorded with other words. Give this one a new id."
            )
        return Recorded(message_id, str(row.source_id), False)
    return None


def _chat(space: Space, source: str, session_id: str) -> int:
    """A chat has one partition, so a session id that another partition has taken names a chat of its own here."""
    db = space.db
    statement = "select chat_id from sessions where platform = ? and source_account_id = ?"
    chat = event_chat(source, session_id)
    own = event_chat(source, f"{session_id}@{space.id}")
    for choice in (own, chat):
        chat_id = value(db, statement, choice.platform, choice.source_id)
        if chat_id is not None and partition_of(db, chat_id) == space.partition:
            return int(chat_id)
    is_reserved = session_id == "default" and space.partition != DEFAULT
    return _new_chat(space, chat if chat_id is None and not is_reserved else own)


def _new_chat(space: Space, chat: Chat) -> int:
    chat_id, session_id = reserve(space.db, "next_chat_id", 1), f"{chat.platform}:{chat.source_id}"
    if value(space.db, "select 1 from sessions where session_id = ?", session_id):
        raise WeLoomError(f"The session {chat.source_id} belongs to another persona or project. Use another id.")
    space.db.execute(
        """insert into sessions (chat_id, session_id, platform, source_account_id, display_name, session_type)
        values (?, ?, ?, ?, ?, 'private')""",
        (chat_id, session_id, chat.platform, chat.source_id, chat.name),
    )
    assign_chat(space.db, chat_id, space.partition)
    return chat_id


def _account(db: Connection, chat_id: int, row: Row) -> int | None:
    if row.sender is None:
        return None
    platform, name = (
        value(db, "select platform from sessions where chat_id = ?", chat_id),
        row.sender_name or row.sender,
    )
    account_id = value(db, "select account_id from accounts where platform = ? and source_id = ?", platform, row.sender)
    if account_id is None:
        account_id = reserve(db, "next_account_id", 1)
        statement = "insert into accounts (account_id, platform, source_id, name, is_owner) values (?, ?, ?, ?, ?)"
        db.execute(statement, (account_id, platform, row.sender, name, bool(row.is_self)))
        db.execute("insert into account_names (account_id, name) values (?, ?)", (account_id, name))
    statement = "insert or ignore into members (chat_id, account_id, marked_self, marked_other) values (?, ?, ?, ?)"
    db.execute(statement, (chat_id, account_id, row.is_self is True, row.is_self is False))
    return int(account_id)


def _insert(
    space: Space, chat_id: int, row: Row, text: str, reason: int, quality: int, domain: Domain | None
) -> Recorded:
    db, when = space.db, row.create_time or 0
    message_id, account_id = reserve(db, "next_message_id", 1), _account(db, chat_id, row)
    db.execute(
        """insert into message_rows
            (message_id, chat_id, create_time, ordinal, account_id, source_id, msg_type, kind, content, reason, quality)
        select ?1, ?2, ?3, coalesce(max(ordinal) + 1, 0), ?4, ?5, ?6, ?7, ?8, ?9, ?10
        from message_rows where chat_id = ?2 and create_time = ?3""",
        (message_id, chat_id, when, account_id, row.source_id, row.msg_type, row.kind, text, reason, quality),
    )
    tally = """message_count = message_count + 1, first_time = min(coalesce(first_time, ?1), ?1),
        last_time = max(coalesce(last_time, ?1), ?1)"""
    db.execute(f"update sessions set {tally} where chat_id = ?2", (when, chat_id))
    db.execute(f"update members set {tally} where chat_id = ?2 and account_id = ?3", (when, chat_id, account_id))
    db.execute("insert into unindexed_messages values (?)", (message_id,))
    db.execute("insert or ignore into stale_weeks values (?, ?)", (chat_id, week_of(when)))
    db.execute("insert into memory_extractions values (?, 'queued')", (message_id,))
    statement = "insert into memory_queue (partition_id, message_id, domain) values (?, ?, ?)"
    db.execute(statement, (space.id, message_id, domain))
    return Recorded(message_id, str(row.source_id), True)
