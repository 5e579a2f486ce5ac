"""Invented histories, and each format's way of writing one. Every person and id here is made up."""

import io
import json
import zipfile
from datetime import UTC, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from weloom_pipeline.sources.files import describe
from weloom_pipeline.sources.formats import read_export
from weloom_pipeline.stages.pending import offered_files, rejected_files

START = 1_750_000_000
NAMES = {"me": "知遥", "lan": "阿岚", "he": "老贺"}
NUMBERS = {"me": 100200301, "lan": 100200417, "he": 100200588}
_PHRASES = [
    "周六去旧书市场吗",
    "我想找一本星图手册",
    "九点地铁口见",
    "音箱谁来搬",
    "see you at the ferry",
    "番茄苗到货了",
]


class Said(NamedTuple):
    time: int
    who: str
    text: str
    number: int

    @property
    def id(self):
        return str(7_000_000_000_000_000_000 + self.number)


def history(random, count, people=("me", "lan"), start=START, gaps=(0, 0, 0, 1, 20, 400, 30_000, 500_000)):
    """Bursts within one second, long silences, and short answers that repeat."""
    said, time = [], start
    for number in range(count):
        time += random.choice(gaps)
        text = "好" if random.random() < 0.2 else f"{random.choice(_PHRASES)} #{number}"
        said.append(Said(time, random.choice(people), text, number))
    return said


def talk(*lines, start=START, step=60):
    """From strings such as "me: 好"."""
    return [Said(start + at * step, *line.split(": ", 1), at) for at, line in enumerate(lines)]


def iso(time, zone=UTC):
    return datetime.fromtimestamp(time, zone).isoformat().replace("+00:00", "Z")


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def weflow(said, *, ids=True, owner="me", peer="lan", group=None, names_owner=True):
    messages = [
        {
            "localId": at,
            "createTime": one.time,
            "type": "文本消息",
            "localType": 1,
            "content": one.text,
            "isSend": int(one.who == owner),
            "senderUsername": f"wxid_{one.who}" if names_owner or one.who != owner else None,
            "senderDisplayName": NAMES[one.who],
        }
        | ({"platformMessageId": one.id} if ids else {})
        for at, one in enumerate(said, 1)
    ]
    wxid, name = (f"{group}@chatroom", group) if group else (f"wxid_{peer}", NAMES[peer])
    return {"session": {"wxid": wxid, "displayName": name, "type": "群聊" if group else "私聊"}, "messages": messages}


def chatlab(said, *, ids=True, group=None, title=NAMES["lan"], jsonl=False, **meta):
    """As WeFlow writes it, with no owner, unless `meta` gives one."""
    meta = {"name": group or title, "platform": "wechat", "type": "group" if group else "private", **meta}
    header = {"chatlab": {"version": "0.0.2"}, "meta": meta | ({"groupId": f"{group}@chatroom"} if group else {})}
    members = [{"platformId": f"wxid_{who}", "accountName": NAMES[who]} for who in sorted({one.who for one in said})]
    messages = [
        {"sender": f"wxid_{one.who}", "accountName": NAMES[one.who], "timestamp": one.time, "type": 0}
        | {"content": one.text, "platformMessageId": one.id if ids else str(at)}
        for at, one in enumerate(said, 1)
    ]
    if not jsonl:
        return header | {"members": members, "messages": messages}
    tagged = (("header", [header]), ("member", members), ("message", messages))
    return lines({"_type": tag} | record for tag, records in tagged for record in records)


def qq(said, *, version=6, ids=True, owner="me", peer="lan", group=None):
    info = {"name": group or NAMES[peer], "type": "group" if group else "private"}
    if version > 4:
        info |= {"selfUid": f"u_{owner}", "selfUin": str(NUMBERS[owner])}
    if version > 5:
        info |= {"peerUid": "730415226"} if group else {"peerUid": f"u_{peer}", "peerUin": str(NUMBERS[peer])}
    messages = []
    for one in said:
        sender = {"uid": f"u_{one.who}", "uin": str(NUMBERS[one.who]), "name": NAMES[one.who]}
        content = {"text": one.text, "elements": [{"type": "text", "data": {"text": one.text}}]}
        if version == 4:
            record = {"messageId": one.id if ids else "", "timestamp": iso(one.time), "messageType": 2}
        else:
            record = {"id": one.id if ids else "", "seq": str(one.number), "timestamp": one.time * 1000}
            record["type"] = "text" if version == 6 else "type_1"
        messages.append(record | {"sender": sender, "content": content})
    return {"metadata": {"name": "QQChatExporter"}, "chatInfo": info, "messages": messages}


def qq_chunked(said, folder, **options):
    """The files of the folder, by path."""
    export = qq(said, **options)
    messages, names = export.pop("messages"), ["chunks/c000001.jsonl", "chunks/c000002.jsonl"]
    half = len(messages) // 2
    files = {
        "manifest.json": export | {"chunked": {"chunks": [{"relativePath": name} for name in names]}},
        names[0]: lines(messages[:half]),
        names[1]: lines(messages[half:]),
        "avatars.json": {"1": "data:image/png;base64,AAAA"},
    }
    return {f"{folder}/{name}": content for name, content in files.items()}


def telegram(said, *, peer="lan", first_id=1, chat_type="personal_chat", **_):
    messages = [
        {"id": first_id + one.number, "type": "message", "date_unixtime": str(one.time), "from": NAMES[one.who]}
        | {"from_id": f"user{NUMBERS[one.who]}", "text": one.text}
        for one in said
    ]
    return {"name": NAMES[peer], "type": chat_type, "id": NUMBERS[peer], "messages": messages}


def whatsapp(said, *, ios=True, names=NAMES, zone="Asia/Shanghai", **_):
    stamp = "[%Y/%m/%d, %H:%M:%S]" if ios else "%Y/%m/%d %H:%M -"
    return "".join(
        f"{datetime.fromtimestamp(one.time, ZoneInfo(zone)):{stamp}} {names[one.who]}: {one.text}\n" for one in said
    )


def events(said, session="s1"):
    return [
        {"event_id": f"{session}:{one.number}", "text": one.text, "role": "user" if one.who == "me" else "assistant"}
        | {"source": "web", "session_id": session, "occurred_at": iso(one.time)}
        for one in said
    ]


def chatgpt(said, name="c1"):
    mapping, parent = {"root": {"message": None, "parent": None}}, "root"
    for one in said:
        message = {"id": f"{name}-{one.number}", "author": {"role": "user" if one.who == "me" else "assistant"}}
        message |= {"create_time": one.time + 0.25, "content": {"content_type": "text", "parts": [one.text]}}
        mapping[message["id"]], parent = {"message": message, "parent": parent}, message["id"]
    return {"title": f"话题 {name}", "id": name, "mapping": mapping, "current_node": parent}


def claude(said, name="c1"):
    messages = [
        {"uuid": f"{name}-{one.number}", "sender": "human" if one.who == "me" else "assistant", "text": one.text}
        | {"created_at": iso(one.time), "content": [{"type": "text", "text": one.text}]}
        for one in said
    ]
    return {"uuid": name, "name": f"话题 {name}", "chat_messages": messages}


def deepseek(said, name="c1"):
    mapping, parent = {"root": {"parent": None, "children": [], "message": None}}, "root"
    for at, one in enumerate(said, 1):
        fragments = [{"type": "REQUEST" if one.who == "me" else "RESPONSE", "content": one.text}]
        mapping[parent]["children"].append(str(at))
        message = {"inserted_at": iso(one.time), "fragments": fragments}
        mapping[str(at)], parent = {"parent": parent, "children": [], "message": message}, str(at)
    return {"id": name, "title": f"话题 {name}", "inserted_at": iso(said[0].time), "mapping": mapping}


def as_bytes(content):
    if not isinstance(content, str | bytes):
        content = json.dumps(content, ensure_ascii=False)
    return content if isinstance(content, bytes) else content.encode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return packed.getvalue()


def read(home, content, name="export.json"):
    """A file's chats and rows, with no build."""
    parts = [part for _, part in read_export(describe(home.write(name, content)), home.settings)]
    assert all(len(json.loads(part.records)) == len(part.rows) for part in parts)
    return list({id(part.chat): part.chat for part in parts}.values()), [row for part in parts for row in part.rows]


def readable(rows):
    return [row.content if row.words is None else row.words for row in rows]


def texts(home):
    return [text for (text,) in home.sql("select content from message_rows order by chat_id, create_time, ordinal")]


def rejections(home):
    """Reasons by path under data/."""
    with home.db() as db:
        found = rejected_files(db, offered_files(home.settings))
    return {file["path"].replace("\\", "/").rpartition("/data/")[2]: file["reason"] for file in found}
