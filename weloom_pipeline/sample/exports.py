"""Write the sample's scripts out as the files that WeFlow and QQChatExporter would."""

import json
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from weloom_pipeline.sample.script import OWNER_NAME, ZONE, Bubble, Script, read_scripts

_WECHAT_TYPES = {
    "[图片]": ("图片消息", 3),
    "[语音]": ("语音消息", 34),
    "[表情包]": ("动画表情", 47),
    "[链接]": ("链接消息", 21474836529),
    "[文件]": ("文件消息", 25769803825),
    "[转账]": ("转账消息", 8589934592049),
}


def write_exports(folder: Path) -> list[Path]:
    """One file a chat. A file that is already right is left alone, so that a second build has nothing to do."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for script in read_scripts():
        export = _qq_export(script) if script.platform == "qq" else _weflow_export(script)
        content = json.dumps(export, ensure_ascii=False, indent=1).encode()
        paths.append(path := folder / f"{script.key}.json")
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)
    return paths


def _account(name: str) -> str:
    return f"sample{zlib.crc32(name.encode()):08x}"


def _message_id(bubble: Bubble) -> str:
    return f"{bubble.time}{zlib.crc32(bubble.text.encode()) % 10**9:09}"


def _weflow_export(script: Script) -> dict[str, Any]:
    session = {
        "wxid": f"{_account(script.name)}@chatroom" if script.is_group else f"wxid_{_account(script.name)}",
        "nickname": script.name,
        "displayName": script.name,
        "type": "群聊" if script.is_group else "私聊",
        "messageCount": len(script.bubbles),
    }
    messages = [{"localId": number, **_weflow_row(bubble)} for number, bubble in enumerate(script.bubbles, 1)]
    return {"weflow": {"version": "1.0.3", "generator": "WeFlow"}, "session": session, "messages": messages}


def _weflow_row(bubble: Bubble) -> dict[str, Any]:
    label, code = _WECHAT_TYPES.get(bubble.text.split(" ")[0], ("文本消息", 1))
    row = {
        "platformMessageId": _message_id(bubble),
        "createTime": bubble.time,
        "formattedTime": f"{datetime.fromtimestamp(bubble.time, ZONE):%Y-%m-%d %H:%M:%S}",
        "type": label,
        "localType": code,
        "content": bubble.text.replace("[语音]", "[语音转文字]"),
        "isSend": int(bubble.speaker == OWNER_NAME),
        "senderUsername": f"wxid_{_account(bubble.speaker)}",
        "senderDisplayName": bubble.speaker,
    }
    if quoted := bubble.quotes:
        row |= {
            "type": "引用消息",
            "localType": 244813135921,
            "content": f"{bubble.text}[引用 {quoted.speaker}：{quoted.text}]",
            "replyToMessageId": _message_id(quoted),
            "quotedSender": quoted.speaker,
            "quotedContent": quoted.text,
        }
    return row


def _qq_export(script: Script) -> dict[str, Any]:
    chat = {
        "name": script.name,
        "type": "private",
        "selfUid": f"u_{_account(OWNER_NAME)}",
        "selfName": OWNER_NAME,
        "peerUid": f"u_{_account(script.name)}",
    }
    messages = [{"seq": str(number), **_qq_row(bubble)} for number, bubble in enumerate(script.bubbles, 1)]
    return {"metadata": {"name": "QQChatExporter", "version": "0.1.0"}, "chatInfo": chat, "messages": messages}


def _qq_row(bubble: Bubble) -> dict[str, Any]:
    if bubble.text == "[图片]":
        content = {"text": "[图片:photo.jpg]", "elements": [{"type": "image", "data": {"filename": "photo.jpg"}}]}
    else:
        content = {"text": bubble.text, "elements": [{"type": "text", "data": {"text": bubble.text}}]}
    return {
        "id": _message_id(bubble),
        "timestamp": bubble.time * 1000,
        "time": datetime.fromtimestamp(bubble.time, UTC).isoformat(),
        "sender": {"uid": f"u_{_account(bubble.speaker)}", "name": bubble.speaker},
        "type": "text",
        "content": content,
        "recalled": False,
        "system": False,
    }
