"""What WeChat's display text means. WeFlow, EchoTrace and WeFlow's ChatLab files all word it this way."""

import html
import re

from weloom_pipeline.sources.rows import Row
from weloom_pipeline.vocabulary import Kind

_APP_MESSAGE = 49
_BY_CODE = {
    1: Kind.TEXT, 3: Kind.IMAGE, 34: Kind.VOICE, 42: Kind.CARD, 43: Kind.VIDEO, 47: Kind.STICKER, 48: Kind.LOCATION,
    50: Kind.CALL, 10000: Kind.NOTICE, 10002: Kind.NOTICE,
}  # fmt: skip
_BY_APP_SUBTYPE = {
    5: Kind.LINK, 6: Kind.FILE, 8: Kind.FILE, 24: Kind.FILE, 19: Kind.FORWARD, 57: Kind.REPLY, 62: Kind.NOTICE,
    2000: Kind.PAYMENT, 2001: Kind.PAYMENT,
}  # fmt: skip
# The first that matches counts, so a label comes before any shorter one inside it.
_BY_LABEL = {
    "文本": Kind.TEXT, "引用": Kind.REPLY, "图片": Kind.IMAGE, "视频号": Kind.CARD, "通话": Kind.CALL,
    "视频": Kind.VIDEO, "表情": Kind.STICKER, "位置": Kind.LOCATION, "链接": Kind.LINK, "图文": Kind.LINK,
    "文件": Kind.FILE, "聊天记录": Kind.FORWARD, "转账": Kind.PAYMENT, "红包": Kind.PAYMENT, "系统": Kind.NOTICE,
    "拍一拍": Kind.NOTICE, "名片": Kind.CARD, "音乐": Kind.CARD, "小程序": Kind.CARD, "群公告": Kind.CARD,
    "语音": Kind.VOICE, "text": Kind.TEXT, "image": Kind.IMAGE, "voice": Kind.VOICE, "video": Kind.VIDEO,
    "system": Kind.NOTICE, "quote": Kind.REPLY, "reply": Kind.REPLY, "sticker": Kind.STICKER, "emoji": Kind.STICKER,
    "file": Kind.FILE, "link": Kind.LINK,
}  # fmt: skip
_WORDLESS = frozenset({Kind.IMAGE, Kind.VIDEO, Kind.STICKER, Kind.CALL})
_TRANSCRIPT = "[语音转文字]"
_XML = re.compile(r"\s*(?:[\w@.-]+:\s*)?<(?:\?xml|msg|appmsg|sysmsg|\w+[ >].*</)", re.DOTALL)
_MEDIA_FOLDER = re.compile(r"(?:\.\.?|media|images|voices|videos|emojis|files)[/\\](?:.*[/\\])?")
_AUDIO_NAME = re.compile(r"\.(?:wav|silk|mp3|amr)$")
_QUOTE_OPENING = re.compile(r"\[引用[ ：]")
_TAG = re.compile(r"\[([^\]]{1,12})\]")


def kind_of(code: str, label: str) -> Kind:
    """By WeChat's code, which every version agrees on; by the label where the code is missing or says too little."""
    if code.isdecimal() and len(code) < 20:
        subtype, base = divmod(int(code), 2**32)
        if subtype and base == _APP_MESSAGE:
            return _BY_APP_SUBTYPE.get(subtype, Kind.CARD)
        if base in _BY_CODE:
            return _BY_CODE[base]
    words = f"{label} {code}".lower()
    if not words.strip():
        return Kind.TEXT
    unlabelled = Kind.LINK if code == str(_APP_MESSAGE) else Kind.OTHER
    return next((kind for word, kind in _BY_LABEL.items() if word in words), unlabelled)


def kind_by_wording(content: str) -> Kind | None:
    """For a file that kept WeChat's text but not its code."""
    if tag := _TAG.match(content):
        return None if (kind := kind_of("", tag[1])) == Kind.OTHER else kind
    return Kind.PAYMENT if content == "微信红包" else Kind.NOTICE if "拍了拍" in content else None


def take_apart(row: Row) -> None:
    """Set apart the readable words of a message that is not plain text, and the words it quotes."""
    kind, content = row.kind, row.content or ""
    if kind in _WORDLESS:
        row.words = ""
    elif kind == Kind.VOICE:
        if content.startswith(_TRANSCRIPT):
            row.words = content.removeprefix(_TRANSCRIPT)
        elif content.startswith("[") or _is_markup_or_path(content) or _AUDIO_NAME.search(content):
            row.words = ""
    elif kind != Kind.NOTICE and _XML.match(content) and (kind != Kind.REPLY or "<appmsg" in content):
        _read_markup(row, content)
    elif kind == Kind.REPLY:
        _split_quotation(row, content)
    elif kind != Kind.NOTICE and (folder := _MEDIA_FOLDER.match(content)):
        row.words = f"[文件] {content[folder.end() :]}" if kind == Kind.FILE else ""
    if row.kind == Kind.NOTICE:
        row.sender = None
    if row.quoted and _is_markup_or_path(row.quoted):
        row.quoted = _element("title", row.quoted) or None


def _is_markup_or_path(text: str) -> bool:
    return bool(_XML.match(text) or _MEDIA_FOLDER.match(text))


def _split_quotation(row: Row, content: str) -> None:
    if (opening := _QUOTE_OPENING.search(content)) and content.rstrip().endswith("]"):
        said = content.rstrip()[opening.end() : -1]
        row.words, row.quoted = content[: opening.start()], row.quoted or said.partition("：")[2] or said


def _read_markup(row: Row, xml: str) -> None:
    own, _, referred = xml.partition("<refermsg>")
    row.words = _element("title", own)
    if row.kind in (Kind.LINK, Kind.OTHER):
        row.kind = next((kind for code, kind in _BY_APP_SUBTYPE.items() if f"<type>{code}</type>" in own), row.kind)
    if referred:
        row.quoted = row.quoted or _element("content", referred) or None
        row.reply_to = row.reply_to or _element("svrid", referred) or None


def _element(name: str, xml: str) -> str:
    text = xml.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()
    text = text[9:-3] if text.startswith("<![CDATA[") else html.unescape(text)
    return "" if _XML.match(text) else text
