"""Event JSONL: one event a line. One bad line refuses the whole file."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from weloom_pipeline.errors import BadExport
from weloom_pipeline.settings import Settings
from weloom_pipeline.sources.document import Document
from weloom_pipeline.sources.jsonio import as_array, line_records
from weloom_pipeline.sources.rows import LAST_TIME, SELF, Chat, Part, Row
from weloom_pipeline.vocabulary import Kind

PLATFORM = "event"
ROLES = ("user", "assistant", "tool", "system")
_CATEGORIES = {"conversation": Kind.TEXT, "persona": Kind.PERSONA, "reference": Kind.REFERENCE}


class Event(Struct, gc=False):
    event_id: str | int
    text: str
    role: str
    source: str
    session_id: str | int
    occurred_at: str
    category: str | None = None


def event_chat(source: str, session_id: str) -> Chat:
    # Escaped, so that no two pairs of source and session spell the same id.
    source_id = f"{source.replace('%', '%25').replace('/', '%2F')}/{session_id}"
    return Chat(platform=PLATFORM, name=f"{source}/{session_id}", is_group=False, source_id=source_id, is_topic=True)


def event_row(event_id: str, text: str, role: str, source: str, category: str, time: int) -> Row:
    """The user is the owner and each source's assistant a contact. Tools and the system are nobody."""
    kind = _CATEGORIES[category]
    if role == "user":
        return Row(time, SELF, None, True, event_id, role, kind.value, text)
    if role == "assistant":
        return Row(time, f"assistant:{source}", source, False, event_id, role, kind.value, text)
    return Row(time, None, None, None, event_id, role, (kind or Kind.OTHER).value, text)


def recognises(document: Document) -> bool:
    """By any two of the telling keys, so that a first line that lacks one is still refused as a bad line."""
    return sum(map(document.has, ("event_id", "role", "occurred_at"))) >= 2


def read(document: Document, settings: Settings) -> Iterator[Part]:
    if document.opening.lstrip().startswith(b"["):
        raise BadExport("its events are in a JSON list; write one event a line instead")
    chats: dict[tuple[str, str], Chat] = {}
    for numbers, lines, events in line_records(document.file, Event):
        by_chat: dict[tuple[str, str], list[tuple[int, bytes, Row]]] = defaultdict(list)
        for number, line, event in zip(numbers, lines, filter(None, events), strict=True):
            by_chat[event.source, str(event.session_id)].append((number, line, _row(number, event)))
        for key, found in by_chat.items():
            places, originals, rows = zip(*found, strict=True)
            chat = chats[key] = chats.get(key) or event_chat(*key)
            yield Part(chat, rows, as_array(originals), places)


def _row(number: int, event: Event) -> Row:
    event_id, category = str(event.event_id), event.category or "conversation"
    try:
        moment = datetime.fromisoformat(event.occurred_at)
    except ValueError:
        moment = None
    if not (event_id.strip() and event.source.strip() and str(event.session_id).strip()):
        fault = "event_id, source and session_id may not be empty"
    elif event.role not in ROLES:
        fault = f"the role {event.role[:40]!r} is not one of {', '.join(ROLES)}"
    elif category not in _CATEGORIES:
        fault = f"the category {category[:40]!r} is not one of {', '.join(_CATEGORIES)}"
    elif moment and not moment.tzinfo:
        fault = f"occurred_at {event.occurred_at!r} has no time zone; end it with Z or an offset such as +08:00"
    elif not moment or not 0 < (time := int(moment.timestamp())) < LAST_TIME:
        fault = f"occurred_at {event.occurred_at[:40]!r} is not a time such as 2026-05-02T21:30:00+08:00"
    else:
        return event_row(event_id, event.text, event.role, event.source, category, time)
    raise BadExport(f"line {number}: {fault}")
