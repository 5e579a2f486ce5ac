"""WeFlow and EchoTrace (WeChat): one JSON file a chat, with `messages` and a `session` or, from the API, `talker`."""

from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from weloom_pipeline.errors import BadExport
from weloom_pipeline.settings import Settings
from weloom_pipeline.sources.document import Document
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
from weloom_pipeline.sources.wechat import kind_of, take_apart
from weloom_pipeline.vocabulary import Kind


class Session(Struct, rename="camel"):
    wxid: Loose = None
    nickname: Loose = None
    remark: Loose = None
    display_name: Loose = None
    type: Loose = None


class Sender(Struct, rename={"number": "senderID", "name": "displayName"}):
    number: Loose = None
    wxid: Loose = None
    name: Loose = None


class Record(Struct, gc=False, rename="camel"):
    create_time: Loose = None
    type: Loose = None
    local_type: Loose = None
    content: Loose = None
    is_send: Loose | bool = None
    sender_username: Loose = None
    sender_display_name: Loose = None
    platform_message_id: Loose = None
    server_id: Loose = None
    reply_to_message_id: Loose = None
    quoted_content: Loose = None
    senderID: Loose = None


def recognises(document: Document) -> bool:
    return document.has("messages") and (document.raw("session").startswith(b"{") or document.has("talker"))


def read(document: Document, settings: Settings) -> Iterator[Part]:
    chat, zone = _chat_of(document), settings.zone
    voices: set[tuple[str | None, bool | None]] = set()

    @cache
    def listed_senders() -> dict[str | None, Sender]:
        if not document.has("senders"):
            document.look_further()
        return {str(sender.number): sender for sender in document.field("senders", list[Sender]) or []}

    @cache
    def who_and_what(
        number: Loose, account: Loose, name: Loose, is_send: Loose, code: Loose, label: Loose
    ) -> tuple[str, str | None, bool | None, str, int]:
        if number is not None and (listed := listed_senders().get(str(number))):
            account, name = listed.wxid, listed.name
        is_self, raw_type = as_flag(is_send), as_id(code) or ""
        sender = _sender_of(chat, as_id(account), is_self) or f"{BY_NAME}{name or ''}"
        kind = Kind.REPLY if label == "引用消息" else kind_of(raw_type, str(label or ""))
        if kind != Kind.NOTICE:
            voices.add((as_id(account), is_self))
        return sender, as_words(name or None), is_self, raw_type or str(label or ""), kind.value

    for records, block in document.messages(Record):
        rows = []
        # The hottest loop of a build: the usual shapes of a time, an id and a text get by without a call.
        for record in records:
            sender, name, is_self, msg_type, kind = who_and_what(
                record.senderID, record.sender_username, record.sender_display_name, record.is_send,
                record.local_type, record.type,
            )  # fmt: skip
            time, content = record.create_time, record.content
            source_id = record.platform_message_id or record.server_id
            row = Row(
                time if type(time) is int and 0 < time < LAST_TIME else as_time(time, zone),
                sender,
                name,
                is_self,
                source_id if type(source_id) is str and source_id.isalnum() and source_id != "0" else as_id(source_id),
                msg_type,
                kind,
                content if type(content) is str else as_words(content),
            )
            if kind or record.quoted_content:
                row.kind, row.quoted = kind or Kind.REPLY, as_words(record.quoted_content or None)
                row.reply_to = as_id(record.reply_to_message_id)
                take_apart(row)
            rows.append(row)
        yield Part(chat, rows, block)
    if not chat.is_group and voices == {(chat.source_id, True)}:
        # Notes to oneself.
        chat.owner_id = chat.source_id


def _chat_of(document: Document) -> Chat:
    session = document.field("session", Session) or Session(wxid=document.field("talker", str))
    if not (wxid := as_id(session.wxid)):
        raise BadExport("its session has no wxid, so the chat cannot be told from others")
    names = [str(name) for name in (session.display_name, session.remark, session.nickname) if name]
    return Chat(
        platform="wechat",
        name=(names or [wxid])[0],
        is_group=wxid.endswith("@chatroom") or str(session.type).strip().lower() in ("群聊", "group"),
        source_id=wxid,
        id_scope=IdScope.PLATFORM,
        other_names=names,
    )


def _sender_of(chat: Chat, account: str | None, is_self: bool | None) -> str | None:
    """The chat's own id stands in for a sender whom the exporter did not know."""
    known = None if account == chat.source_id else account
    if is_self:
        return known or SELF
    if chat.is_group or (known and is_self is None):
        return known
    return chat.source_id
