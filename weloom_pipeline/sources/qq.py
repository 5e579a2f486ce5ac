"""QQChatExporter: V4 to V6, as one JSON file or as a manifest with JSONL chunks."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from msgspec import Raw, Struct

from weloom_pipeline.errors import BadExport
from weloom_pipeline.settings import Settings
from weloom_pipeline.sources.document import Document
from weloom_pipeline.sources.files import as_text
from weloom_pipeline.sources.jsonio import as_array, decode, line_records
from weloom_pipeline.sources.rows import (
    BY_NAME,
    LAST_TIME,
    SELF,
    Chat,
    IdScope,
    Loose,
    Part,
    Row,
    as_flag,
    as_id,
    as_time,
    as_words,
)
from weloom_pipeline.vocabulary import Kind

_KINDS = {
    label: kind.value
    for kind, labels in {
        Kind.TEXT: "2 type_1 text",
        Kind.REPLY: "9 type_3 reply",
        Kind.VOICE: "6 type_6 audio",
        Kind.FILE: "3 type_8 file",
        Kind.IMAGE: "image",
        Kind.VIDEO: "7 type_9 video",
        Kind.CARD: "11 4 type_7 json",
        Kind.FORWARD: "8 type_11 forward",
        Kind.LOCATION: "25 type_17 type_25",
        Kind.NOTICE: "5 system",
    }.items()
    for label in labels.split()
}
_MEDIA = re.compile(
    r"\[(?:图片|视频|语音|文件|动画表情|商城表情|解析失败)(?:[: ：](?:[^\[\]\n]|\[[^\[\]\n]{0,80}\]){0,300})?\]"
    r"|\[表情\d*\]|\[回复消息\]"
)
_ID_IN_NAME = re.compile(
    r"^friend_(?:.*_)??(u_[\w-]+?)_\d{8}_\d{6}|^(?:friend|group)_(?:.*_)?(\d{5,})_\d{8}_\d{6}"
    r"|.*[(（](u_[\w-]+|\d{5,})[)）]"
)


class ChatInfo(Struct, rename="camel"):
    name: Loose = None
    type: Loose = None
    self_uid: Loose = None
    self_uin: Loose = None
    peer_uid: Loose = None
    peer_uin: Loose = None


class Chunk(Struct, rename="camel"):
    file: str | None = None
    relative_path: str | None = None
    file_name: str | None = None


class Chunked(Struct, rename="camel"):
    chunks: list[Chunk]
    chunks_dir: str | None = None


class Sender(Struct, gc=False):
    uid: Loose = None
    uin: Loose = None
    name: Loose = None
    nickname: Loose = None


class Detail(Struct, gc=False, rename="camel"):
    text: object = None
    name: object = None
    content: object = None
    title: object = None
    referenced_message_id: Loose = None


class Element(Struct, gc=False):
    type: Loose = None
    data: Detail | list[object] | Loose = None


class Content(Struct, gc=False):
    text: Loose = None
    elements: Raw = Raw(b"[]")
    reply: Detail | None = None


class Record(Struct, gc=False, rename="camel"):
    id: Loose = None
    message_id: Loose = None
    timestamp: Loose = None
    time: Loose = None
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


def is_chunk(document: Document) -> bool:
    return document.has("seq", "sender", "timestamp", "content")


def read(document: Document, settings: Settings) -> Iterator[Part]:
    info, zone = document.field("chatInfo", ChatInfo) or ChatInfo(), settings.zone
    chat = _chat_of(document, info)
    own_uid, own_uin = as_id(info.self_uid), as_id(info.self_uin)
    uid_of = {own_uin: own_uid, chat.former_id: chat.source_id}

    @cache
    def who_and_what(
        uid: Loose, uin: Loose, name: Loose, nickname: Loose, label: Loose, is_system: Loose, is_recalled: Loose
    ) -> tuple[str | None, str | None, bool | None, str, int]:
        msg_type = (as_id(label) or "").lower()
        kind = _KINDS.get(msg_type or "text", Kind.OTHER.value)
        is_stand_in = str(uin) == str(name) == "0" or (uid == "未知" and name == "系统消息")
        if kind == Kind.NOTICE or is_stand_in or as_flag(is_system):
            return None, None, None, msg_type, Kind.NOTICE.value
        uid, uin, name = (None if uid == "未知" else as_id(uid)), as_id(uin), as_id(name)
        if uin:
            uid = uid_of[uin] = uid or uid_of.get(uin)
        marks = [found == own for found, own in ((uid, own_uid), (uin, own_uin)) if found and own]
        is_self = any(marks) if marks else None
        sender = (own_uid or uid or SELF) if is_self else (uid or uin or f"{BY_NAME}{name or ''}")
        if nickname:
            chat.members[sender] = str(nickname)
        return sender, None if name == uid else name, is_self, msg_type, Kind.RECALLED if as_flag(is_recalled) else kind

    nobody = Sender()
    for records, block in _blocks(document):
        rows = []
        # A hot loop: the usual shapes of a time, an id and a text get by without a call.
        for record in filter(None, records):
            who, content, time = record.sender or nobody, record.content, record.timestamp
            sender, name, is_self, msg_type, kind = who_and_what(
                who.uid, who.uin, who.name, who.nickname, record.type or record.message_type,
                record.system or record.is_system_message, record.recalled or record.is_recalled,
            )  # fmt: skip
            if not isinstance(content, Content):
                content = Content(content)
            source_id = record.id or record.message_id
            text = content.text if type(content.text) is str else as_words(content.text)
            seconds = time // 1000 if type(time) is int else 0
            row = Row(
                seconds if LAST_TIME // 100 <= seconds < LAST_TIME else as_time(time or record.time, zone),
                sender,
                name,
                is_self,
                source_id if type(source_id) is str and source_id.isalnum() and source_id != "0" else as_id(source_id),
                msg_type,
                kind,
                text,
            )
            if kind or not text or "[" in text or "/" in text:
                _take_apart(row, content)
            rows.append(row)
        yield Part(chat, rows, block)


def _chat_of(document: Document, info: ChatInfo) -> Chat:
    path = document.file.path
    title = as_text(path.parent.name if document.has("chunked") else path.stem)
    # A member of a zip may have a plain name and leave the telling one to the zip.
    named = _ID_IN_NAME.match(title) or (path.parent.suffix == ".zip" and _ID_IN_NAME.match(path.parent.name))
    return Chat(
        platform="qq",
        name=str(info.name or title),
        is_group=str(info.type).strip().lower() == "group",
        source_id=as_id(info.peer_uid),
        id_hint=next(filter(None, named.groups())) if named else None,
        former_id=as_id(info.peer_uin),
        id_scope=IdScope.PLATFORM,
        owner_id=as_id(info.self_uid),
    )


def _blocks(document: Document) -> Iterator[tuple[Sequence[Record | None], bytes]]:
    if not (chunked := document.field("chunked", Chunked)):
        yield from document.messages(Record)
        return
    folder = chunked.chunks_dir or "chunks"
    written = (chunk.relative_path or chunk.file or chunk.file_name or "" for chunk in chunked.chunks)
    names = (name if re.search(r"[/\\]", name) else f"{folder}/{name}" for name in written)
    for file in {(found := document.file.beside(name)).path: found for name in names}.values():
        try:
            for _, lines, records in line_records(file, Record):
                yield records, as_array(lines)
        except BadExport as error:
            raise BadExport(f"{as_text(file.path.name)}, {error}") from None


def _take_apart(row: Row, content: Content) -> None:
    """Separate what the sender typed from placeholders, card data and the quoted message."""
    if row.kind in (Kind.NOTICE, Kind.RECALLED):
        return
    text = row.content or ""
    listed = decode(content.elements, list[Element] | None) or []  # type: ignore[arg-type]
    elements = [(element.type, element.data if isinstance(element.data, Detail) else Detail()) for element in listed]
    card = next((data for kind, data in elements if kind == "json"), None)
    if card and row.kind != Kind.REPLY:
        row.kind = Kind.FORWARD if "com.tencent.multimsg" in str(card.content) else Kind.CARD
        if card.title or "[JSON" in text or '{"' in text:
            row.words = str(card.title or "")
    elif row.kind in (Kind.VOICE, Kind.VIDEO, Kind.IMAGE) or (row.kind > Kind.REPLY and '{"' in text[:16]):
        row.words = ""
    elif row.kind in (Kind.TEXT, Kind.REPLY):
        if reply := content.reply or next((data for kind, data in elements if kind == "reply"), None):
            row.kind, row.reply_to = Kind.REPLY, as_id(reply.referenced_message_id)
            row.quoted = str(reply.content) if reply.content else None
        has_true_elements = elements and (row.msg_type in ("text", "reply") or not text)
        words = "".join(map(_typed, elements)) if has_true_elements else _MEDIA.sub("", _past_quotation(row, text))
        if text and not words.strip() and row.kind == Kind.TEXT:
            row.kind = Kind.IMAGE if "[图片" in text else Kind.STICKER
        row.words = None if words == text else words
        row.quoted = _MEDIA.sub("", row.quoted or "").strip() or None


def _typed(element: tuple[Loose, Detail]) -> str:
    kind, data = element
    if kind == "at" and not data.text and data.name:
        return f"@{str(data.name).removeprefix('@')}"
    return str(data.text or "") if kind in ("text", "at") else ""


def _past_quotation(row: Row, text: str) -> str:
    if row.kind != Kind.REPLY or not text.startswith(("[回复 ", "[回复:")):
        return text
    # The quotation may itself hold a bracket and a newline, so look past it where it is known.
    found = text.find(f"{row.quoted}]") if row.quoted else -1
    past = found + len(row.quoted or "") if found >= 0 else 0
    before, closed, words = text[past:].partition("]\n")
    if not closed:
        before, _, words = text[past:].partition("]") if past else text.rpartition("]")
    row.quoted = row.quoted or before.partition(": ")[2]
    return words
