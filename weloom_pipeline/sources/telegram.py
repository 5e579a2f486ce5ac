"""Telegram Desktop's result.json: one chat, or a whole account."""

import re
from collections.abc import Generator, Iterator
from datetime import tzinfo
from functools import lru_cache

from msgspec import UNSET, Struct, UnsetType, field

from weloom_pipeline.settings import Settings
from weloom_pipeline.sources.cursor import Cursor, cursor_on
from weloom_pipeline.sources.document import Document
from weloom_pipeline.sources.files import NotAChat
from weloom_pipeline.sources.rows import BY_NAME, SELF, Chat, IdScope, Loose, Part, Row, as_id, as_time, as_words
from weloom_pipeline.vocabulary import Kind

_TYPE = re.compile(rb"_chat|group|channel|saved_messages|replies|verification_codes", re.IGNORECASE)
_UNNAMED = {"saved_messages": "Saved Messages", "replies": "Replies", "verification_codes": "Verification Codes"}
_MEDIA = {
    "sticker": Kind.STICKER, "animation": Kind.STICKER, "voice_message": Kind.VOICE, "video_message": Kind.VIDEO,
    "video_file": Kind.VIDEO,
}  # fmt: skip


class Owner(Struct):
    user_id: Loose = None


class Poll(Struct, gc=False):
    question: object = None


class Record(Struct, gc=False):
    id: Loose = None
    type: Loose = None
    date: Loose = None
    date_unixtime: Loose = None
    edited: Loose = None
    edited_unixtime: Loose = None
    name: Loose = field(default=None, name="from")
    from_id: Loose = None
    action: Loose = None
    text: Loose | list[object] = None
    rich_message: object = None
    forwarded_from: Loose | UnsetType = UNSET
    reply_to_message_id: Loose = None
    reply_to_peer_id: Loose = None
    photo: Loose = None
    file: Loose = None
    file_name: Loose = None
    media_type: Loose = None
    place_name: Loose = None
    address: Loose = None
    location_information: object = None
    contact_information: object = None
    poll: Poll | None = None


def recognises(document: Document) -> bool:
    return document.raw("chats") == b"{" or (
        document.has("id", "messages") and bool(_TYPE.search(document.raw("type")))
    )


def read(document: Document, settings: Settings) -> Iterator[Part]:
    with cursor_on(document.file) as cursor:
        yield from (_read_account if document.raw("chats") == b"{" else _read_chat)(cursor, settings.zone)
        cursor.finish()


def _read_account(cursor: Cursor, zone: tzinfo) -> Iterator[Part]:
    chats: list[Chat] = []
    owner = None
    for key in cursor.fields():
        if key == "personal_information":
            owner = as_id(cursor.read(Owner).user_id)
        elif key in ("chats", "left_chats") and cursor.peek() == b"{":
            for _ in _listed(cursor):
                chats.append((yield from _read_chat(cursor, zone)))
        else:
            cursor.skip()
    if not chats:
        raise NotAChat("it has no chats in `chats.list`")
    owner = owner or next((chat.owner_id for chat in chats if chat.owner_id not in (None, SELF)), None)
    for chat in chats:
        chat.owner_id = owner or chat.owner_id


def _listed(cursor: Cursor) -> Iterator[None]:
    for key in cursor.fields():
        if key == "list":
            yield from cursor.items()
        else:
            cursor.skip()


def _read_chat(cursor: Cursor, zone: tzinfo) -> Generator[Part, None, Chat]:
    chat = Chat(platform="telegram", name="", is_group=False)
    header: dict[str, Loose] = {}
    senders: set[str | None] = set()
    for key in cursor.fields():
        if key == "messages":
            for records, block in cursor.blocks(Record):
                rows = [_row(record, zone) for record in records]
                senders.update(row.sender for row in rows)
                yield Part(chat, rows, block)
        elif key in ("name", "type", "id"):
            header[key] = cursor.read(Loose)  # type: ignore[arg-type]
        else:
            cursor.skip()
    chat_type = str(header.get("type")).strip().lower()
    chat.source_id = as_id(header.get("id"))
    chat.name = str(header.get("name") or _UNNAMED.get(chat_type) or f"Deleted account {chat.source_id}")
    chat.is_group = chat_type.endswith(("group", "channel"))
    chat.id_scope = IdScope.CHAT if chat_type.endswith(("supergroup", "channel")) else IdScope.EXPORTER
    others = {sender for sender in senders if sender and sender.isdecimal() and sender != chat.source_id}
    if chat_type == "saved_messages":
        chat.owner_id = chat.source_id
    elif chat_type in ("personal_chat", "bot_chat") and len(others) <= 1:
        chat.owner_id = others.pop() if others else SELF
    return chat


@lru_cache(maxsize=4096)
def _sender_of(account: Loose, name: Loose) -> tuple[str, str | None]:
    """A person's account is their bare number, which is also the id of a chat with them."""
    return (as_id(account) or "").removeprefix("user") or f"{BY_NAME}{name or ''}", as_words(name)


def _row(record: Record, zone: tzinfo) -> Row:
    time, text = as_time(record.date_unixtime or record.date, zone), record.text
    if record.type == "service":
        action = as_words(record.action)
        return Row(time, source_id=as_id(record.id), msg_type="service", kind=Kind.NOTICE, content=action)
    if isinstance(text, list):
        text = "".join(str((piece.get("text") if isinstance(piece, dict) else piece) or "") for piece in text)
    text = as_words(text) or (_rich_text(record.rich_message) if record.rich_message else "")
    sender, name = _sender_of(record.from_id, record.name)
    msg_type = str(record.media_type or ("photo" if record.photo else "file" if record.file else record.type or ""))
    row = Row(time, sender, name, None, as_id(record.id), msg_type, 0, text)
    if not text:
        row.kind, row.content = _without_caption(record)
    if record.forwarded_from is not UNSET:
        row.kind = Kind.FORWARD
    elif record.reply_to_message_id and not record.reply_to_peer_id:
        row.kind, row.reply_to = row.kind or Kind.REPLY, as_id(record.reply_to_message_id)
    if record.edited or record.edited_unixtime:
        row.edit_time = as_time(record.edited_unixtime or record.edited, zone)
    return row


def _without_caption(record: Record) -> tuple[int, str]:
    if record.media_type in _MEDIA:
        return _MEDIA[str(record.media_type)], ""
    if record.photo:
        return Kind.IMAGE, ""
    if record.file:
        return Kind.FILE, str(record.file_name or "")
    if record.location_information or record.place_name:
        return Kind.LOCATION, " ".join(str(part) for part in (record.place_name, record.address) if part)
    if record.poll or record.contact_information:
        return Kind.CARD, _rich_text(record.poll.question) if record.poll else ""
    return Kind.TEXT, ""


def _rich_text(value: object, depth: int = 0) -> str:
    """The layout of `rich_message` is not documented, so take what its `text` keys hold, a block a line."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and depth < 50:
        return "".join(_rich_text(item, depth + 1) for item in value)
    if not isinstance(value, dict) or depth >= 50:
        return ""
    pieces = []
    for key, item in value.items():
        if key in ("blocks", "items", "rows") and isinstance(item, list):
            pieces += [_rich_text(block, depth + 1) for block in item]
        elif key == "text" or (isinstance(item, dict | list) and key != "text_entities"):
            pieces.append(_rich_text(item, depth + 1))
    return "\n".join(filter(None, pieces))
