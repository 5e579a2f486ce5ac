"""What WeChat's display text means. WeFlow, EchoTrace and WeFlow's ChatLab files all word it this way."""

import html
import re

from weloom_pipeline.vocabulary import Kind

_BY_CODE = {
    1: Kind.TEXT, 3: Kind.IMAGE, 34: Kind.VOICE, 42: Kind.CARD, 43: Kind.VIDEO, 47: Kind.STICKER, 48: Kind.LOCATION,
    49: Kind.LINK, 50: Kind.CALL, 10000: Kind.NOTICE, 10002: Kind.NOTICE,
}  # fmt: skip
_BY_APP_SUBTYPE = {
    5: Kind.LINK, 6: Kind.FILE, 8: Kind.FILE, 24: Kind.FILE, 19: Kind.FORWARD, 57: Kind.REPLY, 62: Kind.NOTICE,
    2000: Kind.PAYMENT, 2001: Kind.PAYMENT,
}  # fmt: skip
_BY_LABEL = {
    "文本": Kind.TEXT, "引用": Kind.REPLY, "图片": Kind.IMAGE, "视频号": Kind.CARD, "通话": Kind.CALL,
    "视频": Kind.VIDEO, "表情": Kind.STICKER, "位置": Kind.LOCATION, "链接": Kind.LINK, "图文": Kind.LINK,
    "文件": Kind.FILE, "聊天记录": Kind.FORWARD, "转账": Kind.PAYMENT, "红包": Kind.PAYMENT, "系统": Kind.NOTICE,
    "拍一拍": Kind.NOTICE, "名片": Kind.CARD, "音乐": Kind.CARD, "小程序": Kind.CARD, "群公告": Kind.CARD,
    "语音": Kind.VOICE, "text": Kind.TEXT, "image": Kind.IMAGE, "voice": Kind.VOICE, "video": Kind.VIDEO,
    "system": Kind.NOTICE,
}  # fmt: skip
_WORDLESS = frozenset({Kind.IMAGE, Kind.VIDEO, Kind.STICKER, Kind.CALL})
_TRANSCRIPT = "[语音转文字]"
_XML = re.compile(r"\s*(?:[\w@.-]+:\s*)?<(?:\?xml|msg|appmsg|sysmsg|\w+[ >].*</)", re.DOTALL)
_MEDIA_PATH = re.compile(r"(?:\.\.|media|images|voices|videos|emojis|files)[/\\](?:.*[/\\])?")


def kind_of(code: str, label: str) -> Kind:
    """By WeChat's code, which every version agrees on; by the label where a hand-made file has no code."""
    if code.isdecimal():
        subtype, base = divmod(int(code), 2**32)
        if subtype and base == 49:
            return _BY_APP_SUBTYPE.get(subtype, Kind.CARD)
        if base in _BY_CODE and base != 49:
            return _BY_CODE[base]
    words = f"{label} {code}".lower()
    if not words.strip():
        return Kind.TEXT
    return next((kind for word, kind in _BY_LABEL.items() if word in words), Kind.LINK if code == "49" else Kind.OTHER)


def split_content(kind: int, content: str, quoted: str | None = None) -> tuple[str | None, str | None]:
    """The readable words of a message (None if that is all of it) and the words it quotes."""
    if kind in _WORDLESS:
        return "", None
    if kind == Kind.VOICE:
        is_placeholder = content.startswith("[") or _MEDIA_PATH.match(content) or _XML.match(content)
        if content.startswith(_TRANSCRIPT):
            return content.removeprefix(_TRANSCRIPT), None
        return ("" if is_placeholder or re.search(r"\.(?:wav|silk|mp3|amr)$", content) else None), None
    if kind != Kind.TEXT and _XML.match(content) and (kind != Kind.REPLY or "<appmsg" in content):
        title = _element("title", content)
        return title, (quoted or _element("content", content.partition("<refermsg>")[2]) or None)
    if kind == Kind.REPLY:
        reply, marker, suffix = content.partition("[引用 ")
        if marker and suffix.rstrip().endswith("]"):
            said = suffix.rstrip()[:-1]
            return reply, quoted or said.partition("：")[2] or said
        return None, quoted
    if kind == Kind.FILE and (folder := _MEDIA_PATH.match(content)):
        return f"[文件] {content[folder.end() :]}", None
    return None, None


def _element(name: str, xml: str) -> str:
    text = xml.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()
    text = text[9:-3] if text.startswith("<![CDATA[") else html.unescape(text)
    return "" if _XML.match(text) else text
