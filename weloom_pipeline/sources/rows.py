"""The one schema that every format is read into."""

from datetime import datetime, tzinfo

from msgspec import Struct

from weloom_pipeline.errors import BadExport

Loose = str | int | float | None
"""Other scripts turn numbers into strings and back."""

SELF = "self"
"""The account id of an owner whom the export marks but does not name."""


class Chat(Struct, kw_only=True):
    """One chat of one export. A reader may go on filling it in until its last part."""

    platform: str
    name: str
    is_group: bool
    source_id: str | None = None
    """The chat's own id. Without one it is known by its other member, `id_hint`, shared message ids, then its name."""
    id_hint: str | None = None
    has_global_ids: bool = False
    """Whether an equal message id in two exports proves that they are one chat."""
    other_names: list[str] = []
    """What else the contact is called."""


class Row(Struct, gc=False, omit_defaults=True):
    """One message. Without a time it is a stub, which is counted but is no row of the archive."""

    create_time: int | None
    sender: str | None = None
    """None for a notice."""
    sender_name: str | None = None
    is_self: bool | None = None
    """None where the format has no marker."""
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
    rows: list[Row]
    records: bytes


def as_id(value: Loose) -> str | None:
    """`123` and `"123"` are one id; zero and empty are none."""
    text = str(value).strip() if value else ""
    return text if text and text != "0" else None


def as_flag(value: Loose | bool) -> bool:
    return value.strip().lower() in ("1", "true", "yes") if isinstance(value, str) else bool(value)


def as_time(value: Loose, zone: tzinfo) -> int | None:
    """Unix seconds from seconds, milliseconds or ISO text. `zone` serves text that names none."""
    if type(value) is int and 0 < value < 10**11:
        return value
    if not value:
        return None
    try:
        try:
            seconds = float(value)
        except ValueError:
            moment = datetime.fromisoformat(str(value).strip())
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
        whole = int(seconds // 1000 if seconds >= 10**11 else seconds)
    except (ValueError, OverflowError):
        whole = -1
    if not 0 <= whole < 10**11:
        raise BadExport(f"{str(value)[:40]!r} is not a time: expected Unix seconds, milliseconds or an ISO date")
    return whole or None
