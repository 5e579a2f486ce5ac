"""The one schema that every format is read into."""

from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from enum import Enum

from msgspec import Raw, Struct

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources.jsonio import as_array, in_blocks

Loose = str | int | float | None
"""Other scripts turn numbers into strings and back."""

SELF = "self"
"""The account id of an owner whom the export marks but does not name."""
BY_NAME = "name:"
"""Opens the id of a chat or sender that an export knows by name alone."""
LAST_TIME = 10**10


class IdScope(Enum):
    """How far a message's id reaches."""

    PLATFORM = "platform"
    """An equal id in two exports proves that they are one chat."""
    CHAT = "chat"
    EXPORTER = "exporter"
    """Each member's account numbers the messages its own way."""


class Chat(Struct, kw_only=True):
    """One chat of one export. A reader may go on filling it in until the file ends."""

    platform: str
    name: str
    is_group: bool
    source_id: str | None = None
    """The chat's own id. Without one it is known by its other member, `id_hint`, shared messages, then its name."""
    id_hint: str | None = None
    former_id: str | None = None
    """An id that poorer exports may have given this chat."""
    id_scope: IdScope = IdScope.CHAT
    owner_id: str | None = None
    """The exporter's account, where the file says so once and not on each row."""
    members: dict[str, str] = {}
    """The accounts that the file lists, each with a name that its rows may not show."""
    other_names: list[str] = []
    """What else the contact is called."""
    is_topic: bool = False
    """One of many conversations with an assistant: its id and name are not the contact's."""
    has_only_names: bool = False
    """No ids and no time zone: the chat's and senders' names, and the times, may differ between exports."""


class Row(Struct, gc=False):
    """One message. Without a time it is a stub, which is counted but is no row of the archive."""

    create_time: int | None
    sender: str | None = None
    """None for a notice."""
    sender_name: str | None = None
    is_self: bool | None = None
    """None where the row has no marker."""
    source_id: str | None = None
    msg_type: str = ""
    kind: int = 0
    content: str | None = None
    words: str | None = None
    """The readable part of `content`, where that is not all of it; empty where there is none."""
    quoted: str | None = None
    reply_to: str | None = None
    edit_time: int | None = None


class Part(Struct):
    """Up to `RECORDS_PER_BLOCK` rows of a chat, and their original records as a JSON array in the same order."""

    chat: Chat
    rows: Sequence[Row]
    records: bytes
    lines: Sequence[int] = ()
    """Where each row stands in a file of events, which is refused by line."""


def parts_of(chat: Chat, rows: Sequence[Row], records: Sequence[bytes | Raw]) -> Iterator[Part]:
    for some, originals in zip(in_blocks(rows), in_blocks(records), strict=True):
        yield Part(chat, some, as_array(originals))


def as_id(value: Loose) -> str | None:
    """`123` and `"123"` are one id. Zero, empty and a float that has lost its last digits are none."""
    if type(value) is float:
        value = int(value) if abs(value) < 2**53 else None
    text = str(value).strip() if value else ""
    return text if text and text != "0" else None


def as_words(value: Loose) -> str | None:
    return None if value is None else str(value)


def as_flag(value: Loose | bool) -> bool | None:
    """None where the file does not say."""
    if not isinstance(value, str):
        return None if value is None else bool(value)
    word = value.strip().lower()
    if word not in _FLAGS:
        raise BadExport(f"{value[:40]!r} is not a yes or a no: expected true, false, 1 or 0")
    return _FLAGS[word]


_FLAGS = {"": None, "null": None} | {
    word: is_true
    for is_true, words in ((True, "1 true yes y 是"), (False, "0 false no n 否"))
    for word in words.split()
}


def as_time(value: Loose, zone: tzinfo) -> int | None:
    """Unix seconds from seconds, milliseconds or ISO text. `zone` serves text that names none."""
    if value and not isinstance(value, str) and 1 <= value < LAST_TIME:
        return int(value)
    if not value or (isinstance(value, str) and not (value := value.strip())):
        return None
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdecimal():
            moment = datetime.fromisoformat(value.upper())
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
        else:
            seconds = float(value)
        whole = int(seconds // 1000 if seconds >= LAST_TIME * 10 else seconds)
    except (ValueError, OverflowError):
        whole = -1
    if not 0 <= whole < LAST_TIME:
        raise BadExport(f"{str(value)[:40]!r} is not a time: expected Unix seconds, milliseconds or an ISO date")
    return whole or None
