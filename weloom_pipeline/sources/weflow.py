"""WeFlow and EchoTrace (WeChat): one JSON file a chat, with `session` and `messages`."""

from collections.abc import Iterator
from datetime import tzinfo
from functools import cache

from msgspec import Struct

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources.jsonio import Document, decode
from weloom_pipeline.sources.rows import SELF, Chat, Loose, Part, Row, as_flag, as_id, as_time
from weloom_pipeline.sources.wechat import kind_of, split_content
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
    reply_to_message_id: Loose = None
    quoted_content: Loose = None
    senderID: Loose = None


def recognises(document: Document) -> bool:
    return document.has("session", "messages")


def read(document: Document, zone: tzinfo) -> Iterator[Part]:
    session = document.field("session", Session) or Session()
    if not (wxid := as_id(session.wxid)):
        raise BadExport("its session has no wxid, so the chat cannot be told from others")
    names = [str(name) for name in (session.display_name, session.remark, session.nickname) if name]
    is_group = wxid.endswith("@chatroom") or session.type in ("群聊", "group")
    chat = Chat(platform="wechat", name=(names or [wxid])[0], is_group=is_group, source_id=wxid, other_names=names)
    senders = {str(sender.number): sender for sender in document.field("senders", list[Sender]) or []}

    @cache
    def who(number: Loose, account: Loose, name: Loose, is_send: Loose) -> tuple[str, str | None, bool]:
        if listed := senders.get(str(number)):
            account, name = listed.wxid, listed.name
        sender, is_self = as_id(account), as_flag(is_send)
        if is_self and sender in (None, wxid):
            sender = SELF
        elif not is_group and not is_self:
            sender = wxid
        return sender or f"name:{name or ''}", str(name) if name else None, is_self

    @cache
    def what(code: Loose, label: Loose) -> tuple[str, int]:
        raw_type = str(code or "").strip()
        return raw_type or str(label or ""), kind_of(raw_type, str(label or "")).value

    def row(record: Record) -> Row:
        sender, name, is_self = who(record.senderID, record.sender_username, record.sender_display_name, record.is_send)
        msg_type, kind = what(record.local_type, record.type)
        content = None if record.content is None else str(record.content)
        time = as_time(record.create_time, zone)
        found = Row(time, sender, name, is_self, as_id(record.platform_message_id), msg_type, kind, content)
        if kind:
            quoted = str(record.quoted_content) if record.quoted_content else None
            found.words, found.quoted = split_content(kind, content or "", quoted)
            found.reply_to = as_id(record.reply_to_message_id)
            if kind == Kind.NOTICE:
                found.sender = None
        return found

    for block in document.message_blocks():
        yield Part(chat, list(map(row, decode(block, list[Record]))), block)
