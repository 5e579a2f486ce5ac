"""WhatsApp's text export, from iOS or Android. It has no ids, no time zone and no mark of its owner."""

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache

import msgspec

from weloom_pipeline.errors import BadExport
from weloom_pipeline.settings import Settings
from weloom_pipeline.sources import limits
from weloom_pipeline.sources.document import Document
from weloom_pipeline.sources.files import ExportFile, as_text
from weloom_pipeline.sources.jsonio import NOT_UTF8, in_blocks, runs_of_lines
from weloom_pipeline.sources.rows import Chat, Part, Row
from weloom_pipeline.sources.whatsapp_dates import HEADERS, seconds_at, settle_dates
from weloom_pipeline.vocabulary import Kind

_MARK = "\u200e"
_TITLE = re.compile(
    r"[与與和] ?(.+?) ?的 ?WhatsApp ?(?:聊天|對話|对话)\w*"
    r"|(?:WhatsApp[ _-]?(?:Chat|聊天|對話)|(?:Chat|Conversa|Discussion)(?: d[eio])? WhatsApp)"
    r" (?:-|–|with|mit|met|con|com|avec|dengan) (.+)",
    re.IGNORECASE,
)
_COPY_MARK = re.compile(r"(?: ?\(\d\d?\)| - (?:副本|copy)| copy|的副本| 副本)+$", re.IGNORECASE)
_SENDER = re.compile(r"([^\n]{1,100}?):(?:[ \u00a0]|$)")
_INVISIBLE = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]|^~[ \u202f]")
_DELETED = re.compile(
    r"(?:This message was deleted|You deleted this message|[这此]条?消息已被?删除|[你您]已?删除了?[这此]条?消息"
    r"|此訊息已被?刪除|[你您]已刪除此訊息|Diese Nachricht wurde gelöscht|Se eliminó este mensaje)[.。]?"
)
_PLACEHOLDER = re.compile(
    r"null|<[^<>\n]*(?:omitted|attached:|省略|忽略|略去|附件[:：]|已附加|omitid|omis|ausgeschlossen|oculta|Anhang:)[^<>\n]*>"
    r"|(?:image|video|audio|sticker|GIF|document|Contact card|video note) omitted|Missed (?:voice|video) call"
    r"|(?:图片|图像|照片|视频|音频|贴图|文档|圖片|影片|音訊|貼圖|文件|GIF ?)已?(?:省略|忽略|略去)"
    r"|\S[^\n]{0,200}\.\w{2,5} ?"
    r"[(（](?:file attached|文件附件|附件檔案|已附加文件|Datei angehängt|archivo adjunto)[)）]"
)
_ENCRYPTION = re.compile("encrypted|加密")
_EDITED = re.compile(rf" ?{_MARK}?<(?:This message was edited|[这此]条?消息已经?过?编辑过?|此訊息已經?編輯)[.。]?>$")


def recognises(document: Document) -> bool:
    return _header_of(document) is not None


def read(document: Document, settings: Settings) -> Iterator[Part]:
    file, header, zone = document.file, _header_of(document) or HEADERS[0], settings.zone
    dates = (day for text in _texts(file) for day, _ in header.findall(text))
    days = settle_dates(dates, settings.whatsapp_date_order)
    chat = Chat(platform="whatsapp", name="", is_group=False, has_only_names=True)
    speakers: set[str | None] = set()
    borrowed_name, is_ios = None, header is HEADERS[0]
    for messages in _messages(file, header, days):
        for some in in_blocks(messages):
            rows = [_row(seconds_at(days[day], clock, zone), text, start, is_ios) for day, clock, start, text in some]
            if not speakers and rows[0].sender is None and _ENCRYPTION.search(rows[0].content or ""):
                borrowed_name = rows[0].sender_name
            speakers.update(row.sender for row in rows)
            yield Part(chat, rows, msgspec.json.encode([message[3] for message in some]))
    _name_chat(chat, file, {name for name in speakers if name}, borrowed_name)


def _header_of(document: Document) -> re.Pattern[str] | None:
    """One of the first lines must open a message. A file in another encoding counts, so that it is refused as that."""
    opening = document.opening[:2048].replace(b"\0", b"").decode(errors="ignore").lstrip()
    if opening.startswith("{"):
        return None
    return next((header for line in opening.split("\n")[:5] for header in HEADERS if header.match(line)), None)


def _texts(file: ExportFile) -> Iterator[str]:
    for run in runs_of_lines(file):
        try:
            yield run.decode().replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError as error:
            is_cut = error.reason == "unexpected end of data"
            raise BadExport("it is cut off in the middle of a character" if is_cut else NOT_UTF8) from None


def _messages(
    file: ExportFile, header: re.Pattern[str], days: dict[str, date]
) -> Iterator[list[tuple[str, str, int, str]]]:
    """Runs of messages: each one's date, clock, header length and whole text."""
    last: list[tuple[str, str, int, str]] = []
    for text in _texts(file):
        found = [match for match in header.finditer(text) if match[1] in days]
        starts = [*(match.start() for match in found), len(text)]
        if last:
            # The last message of a run may go on in the next.
            last = [(*last[0][:3], last[0][3] + text[: starts[0]])]
            if len(last[0][3]) > 2 * limits.MESSAGE_CHARACTERS:
                raise BadExport(f"it holds a message past the limit of {limits.MESSAGE_CHARACTERS:,} characters")
        messages = last + [
            (match[1], match[2], len(match[0]), text[match.start() : end])
            for match, end in zip(found, starts[1:], strict=True)
        ]
        last = messages[-1:]
        yield messages[:-1]
    yield last


@lru_cache(maxsize=4096)
def _name_in(written: str) -> str | None:
    """None where the colon stands inside quotation marks, as in: Ann changed the subject to "Plan: May"."""
    if written.count('"') % 2 or re.search("“[^”]*$|「[^」]*$", written):
        return None
    return " ".join(_INVISIBLE.sub("", written).split()) or None


def _row(time: int, text: str, start: int, is_ios: bool) -> Row:
    body = text[start:].rstrip("\n")
    found = _SENDER.match(body)
    if not found or not (name := _name_in(found[1])):
        return Row(time, msg_type="notice", kind=Kind.NOTICE, content=body)
    content = body[found.end() :]
    row = Row(time, name, name, None, None, "message", 0, content)
    first_line, _, caption = content.lstrip(_MARK).partition("\n")
    if _DELETED.fullmatch(first_line) and not caption:
        row.kind = Kind.RECALLED
    elif _PLACEHOLDER.fullmatch(first_line.rstrip()):
        row.kind, row.words = Kind.TEXT if caption.strip() else Kind.IMAGE, caption
    elif is_ios and content.startswith(_MARK) and text.startswith(_MARK):
        # iOS marks the whole line of an attachment, whatever language its placeholder is in.
        row.kind, row.words = Kind.IMAGE, ""
    elif is_ios and content.startswith(_MARK):
        # The app's own words, under a borrowed name.
        row.sender, row.msg_type, row.kind = None, "notice", Kind.NOTICE
    elif content.endswith((">", "omitted")):
        _strip_trailer(row, content)
    return row


def _strip_trailer(row: Row, content: str) -> None:
    """iOS puts a placeholder after a caption or a document's name, and both phones mark an edit at the end."""
    before, mark, after = content.rpartition(_MARK)
    if edited := _EDITED.search(content[-60:]):
        row.words, row.edit_time = content[: -len(edited[0])], row.create_time
    elif mark and _PLACEHOLDER.fullmatch(after):
        row.kind, row.words = Kind.FILE if "document" in after else Kind.TEXT, before


def _name_chat(chat: Chat, file: ExportFile, speakers: set[str], borrowed_name: str | None) -> None:
    """By the file's name or its folder's; failing those, on iOS, by the name that the opening notice borrows."""
    stem, folder = (
        _COPY_MARK.sub("", as_text(name)) for name in (file.path.stem, file.path.parent.name.removesuffix(".zip"))
    )
    is_plain = stem.lower().lstrip("_").startswith("chat")
    titled = _TITLE.fullmatch(stem) or (_TITLE.fullmatch(folder) if is_plain else None)
    title = _name_in(titled[1] or titled[2]) if titled else borrowed_name if is_plain else None
    if title and title not in speakers and (uncounted := re.sub(r" \d\d?$", "", title)) in speakers:
        title = uncounted
    chat.name = title or (folder if is_plain else stem)
    chat.source_id = title
    chat.is_group = len(speakers - {title}) > (1 if title else 2) or len(speakers) > 2
