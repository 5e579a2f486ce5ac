"""The ChatLab interchange format, as one JSON object or as JSONL."""

from collections.abc import Iterator
from datetime import tzinfo
from functools import cache

from msgspec import Struct, field

from weloom_pipeline.errors import BadExport
from weloom_pipeline.settings import Settings
from weloom_pipeline.sources import wechat
from weloom_pipeline.sources.document import Document
from weloom_pipeline.sources.files import as_text
from weloom_pipeline.sources.jsonio import as_array, line_records
from weloom_pipeline.sources.rows import BY_NAME, Chat, IdScope, Loose, Part, Row, as_id, as_time, as_words
from weloom_pipeline.vocabulary import Kind

# Named, since the numbers mean other things in the exports that these merge with.
_TYPES = {
    "0": ("text", Kind.TEXT), "1": ("image", Kind.IMAGE), "2": ("voice", Kind.VOICE), "3": ("video", Kind.VIDEO),
    "4": ("file", Kind.FILE), "5": ("sticker", Kind.STICKER), "7": ("link", Kind.LINK),
    "8": ("location", Kind.LOCATION), "20": ("red_packet", Kind.PAYMENT), "21": ("transfer", Kind.PAYMENT),
    "22": ("poke", Kind.NOTICE), "23": ("call", Kind.CALL), "24": ("share", Kind.CARD), "25": ("reply", Kind.REPLY),
    "26": ("forward", Kind.FORWARD), "27": ("contact", Kind.CARD), "80": ("system", Kind.NOTICE),
    "81": ("recalled", Kind.RECALLED), "99": ("other", Kind.OTHER),
}  # fmt: skip
_PLATFORMS = {"weixin": "wechat", "微信": "wechat"}
_ID_SCOPES = {"wechat": IdScope.PLATFORM, "qq": IdScope.PLATFORM, "telegram": IdScope.EXPORTER}
# Shorter numbers are positions in some earlier file.
_SHORTEST_SERVER_ID = 10


class Meta(Struct, rename="camel"):
    name: Loose = None
    platform: Loose = None
    type: Loose = None
    group_id: Loose = None
    owner_id: Loose = None


class Record(Struct, gc=False, rename="camel"):
    """A message, a member or, in JSONL, the header."""

    line_type: Loose = field(default=None, name="_type")
    meta: Meta | None = None
    platform_id: Loose = None
    sender: Loose = None
    account_name: Loose = None
    group_nickname: Loose = None
    timestamp: Loose = None
    type: Loose = None
    content: Loose = None
    platform_message_id: Loose = None
    reply_to_message_id: Loose = None


def recognises(document: Document) -> bool:
    if document.raw("_type") == b'"header"':
        return True
    # Without `members` so far, a WeFlow `session` may yet follow the messages.
    return document.has("chatlab", "meta", "messages") and (document.has("members") or not document.is_partial)


def read(document: Document, settings: Settings) -> Iterator[Part]:
    zone = settings.zone
    if not document.has("messages"):
        yield from _read_lines(document, zone)
        return
    chat = _chat_of(document, document.field("meta", Meta))
    for member in document.field("members", list[Record]) or []:
        _add_member(chat, member)
    for records, block in document.messages(Record):
        yield Part(chat, [_row(chat, record, zone) for record in records], block)


def _read_lines(document: Document, zone: tzinfo) -> Iterator[Part]:
    chat = None
    for numbers, lines, listed in line_records(document.file, Record, skips_unreadable=True):
        rows: list[Row] = []
        originals: list[bytes] = []
        for line, record in zip(lines, listed, strict=True):
            if record and record.line_type == "header":
                # In files joined end to end, each header starts another chat.
                if chat and rows:
                    yield Part(chat, rows, as_array(originals))
                chat, rows, originals = _chat_of(document, record.meta), [], []
            elif not chat:
                raise BadExport(f"line {numbers[0]}: ChatLab JSONL needs its header, then each message, on one line")
            elif record and record.line_type == "member":
                _add_member(chat, record)
            else:
                rows.append(_row(chat, record, zone) if record else Row(None))
                originals.append(line)
        if chat and rows:
            yield Part(chat, rows, as_array(originals))


def _chat_of(document: Document, meta: Meta | None) -> Chat:
    if not meta:
        raise BadExport("its ChatLab header has no `meta`, so the chat cannot be told from others")
    platform = str(meta.platform or "unknown").strip().lower()
    platform = _PLATFORMS.get(platform, platform)
    is_group = str(meta.type or ("group" if meta.group_id else "")).strip().lower() == "group"
    return Chat(
        platform=platform,
        name=str(meta.name or as_text(document.file.path.stem)),
        is_group=is_group,
        source_id=as_id(meta.group_id) if is_group else None,
        owner_id=as_id(meta.owner_id),
        id_scope=_ID_SCOPES.get(platform, IdScope.CHAT),
    )


def _add_member(chat: Chat, member: Record) -> None:
    if account := as_id(member.platform_id):
        chat.members[account] = str(member.account_name or member.group_nickname or "")


@cache
def _type_of(code: Loose) -> tuple[str, int]:
    name, kind = _TYPES.get(as_id(code) or "0") or next(
        (known for known in _TYPES.values() if known[0] == str(code).lower()), (f"type_{code}", Kind.OTHER)
    )
    return name, kind.value


def _row(chat: Chat, record: Record, zone: tzinfo) -> Row:
    msg_type, kind = _type_of(record.type)
    sender = as_id(record.sender)
    name = as_words(record.account_name or record.group_nickname or chat.members.get(sender or "") or None)
    source_id, content = _stable_id(chat, record.platform_message_id), as_words(record.content)
    time = as_time(record.timestamp, zone)
    row = Row(time, sender or f"{BY_NAME}{name or ''}", name, None, source_id, msg_type, kind, content)
    if sender and record.group_nickname:
        chat.members[sender] = str(record.group_nickname)
    if record.reply_to_message_id:
        row.kind, row.reply_to = kind or Kind.REPLY, _stable_id(chat, record.reply_to_message_id)
    if kind and sender and sender == chat.source_id:
        row.kind = Kind.NOTICE
    elif chat.platform == "wechat" and kind in (Kind.LINK, Kind.CARD, Kind.OTHER):
        row.kind = wechat.kind_by_wording(content or "") or kind
    if row.kind:
        # Converters word their placeholders and paths much as WeFlow does.
        wechat.take_apart(row)
    return row


def _stable_id(chat: Chat, value: Loose) -> str | None:
    found = as_id(value)
    is_position = found and len(found) < _SHORTEST_SERVER_ID and found.isdecimal() and chat.platform != "telegram"
    return None if is_position else found
