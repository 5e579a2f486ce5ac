"""QQChatExporter: V4 to V6, as one JSON file or as a manifest with JSONL chunks."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from functools import cache

from msgspec import Raw, Struct

from weloom_pipeline.sources.jsonio import Document, blocks_of, decode, lines_of
from weloom_pipeline.sources.rows import Chat, Loose, Part, Row, as_flag, as_id, as_time
from weloom_pipeline.vocabulary import Kind

_KINDS = {
    label: kind.value
    for kind, labels in {
        Kind.TEXT: "2 type_1 text",
        Kind.REPLY: "9 type_3 reply",
        Kind.VOICE: "6 type_6 audio",
        Kind.FILE: "3 type_8 file",
        Kind.VIDEO: "7 type_9 video",
        Kind.CARD: "11 4 type_7 json",
        Kind.FORWARD: "8 type_11 forward",
        Kind.LOCATION: "25 type_17 type_25",
        Kind.NOTICE: "5 system",
    }.items()
    for label in labels.split()
}
_MEDIA = re.compile(
    r"\[(?:图片|视频|语音|文件|动画表情|商城表情|解析失败)(?:[: ：][^\]\n]{0,300})?\]|\[表情\d*\]|\[回复消息\]"
)
_ID_IN_NAME = re.compile(
    r"^friend_(u_[\w-]+?)_\d{8}_\d{6}|^(?:friend|group)_(?:.*_)?(\d{5,})_\d{8}_\d{6}|\((u_[\w-]+|\d{5,})\)"
)


class ChatInfo(Struct, rename="camel"):
    name: Loose = None
    type: Loose = None
    self_uid: Loose = None
    self_uin: Loose = None
    peer_uid: Loose = None


class Chunk(Struct, rename="camel"):
    file: str | None = None
    relative_path: str | None = None
    file_name: str | None = None


class Chunked(Struct):
    chunks: list[Chunk] = []


class Sender(Struct, gc=False, frozen=True):
    uid: Loose = None
    uin: Loose = None
    name: Loose = None


class Detail(Struct, gc=False, rename="camel"):
    text: Loose = None
    content: object = None
    title: object = None
    referenced_message_id: Loose = None


class Element(Struct, gc=False):
    type: Loose = None
    data: Detail | None = None


class Content(Struct, gc=False):
    text: Loose = None
    elements: Raw = Raw(b"[]")
    reply: Detail | None = None


class Record(Struct, gc=False, rename="camel"):
    id: Loose = None
    message_id: Loose = None
    timestamp: Loose = None
    sender: Sender | None = None
    type: Loose = None
    message_type: Loose = None
    content: Content | str | None = None
    system: Loose | bool = None
    is_system_message: Loose | bool = None
    recalled: Loose | bool = None
    is_recalled: Loose | bool = None


def recognises(document: Document) -> bool:
    return document.has("chatInfo", "messages") or document.has("chatInfo", "chunked")


def read(document: Document, zone: tzinfo) -> Iterator[Part]:
    info = document.field("chatInfo", ChatInfo) or ChatInfo()
    path = document.file.path
    named = _ID_IN_NAME.search(path.parent.name if document.has("chunked") else path.name)
    chat = Chat(
        platform="qq",
        name=str(info.name or path.stem),
        is_group=str(info.type).strip().lower() == "group",
        source_id=as_id(info.peer_uid),
        id_hint=next(filter(None, named.groups())) if named else None,
        has_global_ids=True,
    )
    own_uid, own_uin = as_id(info.self_uid), as_id(info.self_uin)

    @cache
    def who(sender: Sender | None) -> tuple[str, str | None, bool | None]:
        sender = sender or Sender()
        uid, uin, name = as_id(sender.uid), as_id(sender.uin), as_id(sender.name)
        is_self = bool((uid and uid == own_uid) or (uin and uin == own_uin)) if own_uid or own_uin else None
        return (own_uid if is_self else None) or uid or uin or f"name:{name or ''}", name, is_self

    def row(record: Record) -> Row:
        msg_type = str(record.type or record.message_type or "")
        content = record.content if isinstance(record.content, Content) else Content(record.content)
        text = None if content.text is None else str(content.text)
        source_id, kind = as_id(record.id or record.message_id), _KINDS.get(msg_type or "text", Kind.OTHER.value)
        found = Row(as_time(record.timestamp, zone), *who(record.sender), source_id, msg_type, kind, text)
        if kind == Kind.NOTICE or as_flag(record.system or record.is_system_message):
            found.kind, found.sender = Kind.NOTICE, None
        elif as_flag(record.recalled or record.is_recalled):
            found.kind = Kind.RECALLED
        elif kind or not text or "[" in text or "/" in text:
            _take_apart(found, content)
        return found

    for block in _blocks(document):
        yield Part(chat, list(map(row, decode(block, list[Record]))), block)


def _blocks(document: Document) -> Iterator[bytes]:
    if not document.has("chunked"):
        yield from document.message_blocks()
    chunks = (document.field("chunked", Chunked) or Chunked()).chunks
    for name in dict.fromkeys(chunk.relative_path or chunk.file or f"chunks/{chunk.file_name}" for chunk in chunks):
        yield from blocks_of(line for _, line in lines_of(document.file.beside(name)))


def _take_apart(row: Row, content: Content) -> None:
    """Separate what the sender typed from placeholders and from the quoted message."""
    text = row.content or ""
    listed = decode(content.elements, list[Element] | None) or []  # type: ignore[arg-type]
    elements = [(element.type, element.data or Detail()) for element in listed]
    if row.kind == Kind.CARD:
        titles = [str(data.title) for _, data in elements if data.title]
        row.words = titles[0] if titles else "" if text.startswith(("{", "[JSON")) or '{"' in text else None
    elif row.kind in (Kind.VOICE, Kind.VIDEO):
        row.words = ""
    if row.kind not in (Kind.TEXT, Kind.REPLY):
        return
    if reply := content.reply or next((data for kind, data in elements if kind == "reply"), None):
        row.kind, row.reply_to = Kind.REPLY, as_id(reply.referenced_message_id)
        row.quoted = str(reply.content) if reply.content else None
    if elements and (row.msg_type in ("text", "reply") or not text):
        words = "".join(str(data.text or "") for kind, data in elements if kind in ("text", "at"))
    else:
        words = text
        if row.kind == Kind.REPLY and text.startswith("[回复 "):
            # The quotation may itself hold a bracket and a newline, so look past it where it is known.
            past = text.find(row.quoted) + len(row.quoted) if row.quoted and row.quoted in text else 0
            before, closed, words = text[past:].partition("]\n")
            if not closed:
                before, _, words = text[past:].rpartition("]")
            row.quoted = row.quoted or before.partition(": ")[2]
        words = _MEDIA.sub("", words)
    if text and not words.strip() and row.kind == Kind.TEXT:
        row.kind = Kind.IMAGE if "[图片" in text else Kind.STICKER
    row.words = None if words == text else words
