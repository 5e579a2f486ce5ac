"""Find a message by what a user types, and read what the export said about it."""

import re

from msgspec import Struct

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.store.people import fold
from weloom_pipeline.store.raw import read_record
from weloom_pipeline.store.record import Connection, rows

_CITATION = re.compile(r"\[?(m?)#?([0-9]{1,18})\]?")


class Original(Struct, frozen=True):
    """One export's reading of a message, unmasked."""

    content: str | None
    record: bytes | None


def find_message(db: Connection, wanted: str) -> int:
    """By `m123`, `[m123]`, `123` or an event_id. Never a guess."""
    statement = """
        select message_id from sessions cross join message_rows m using (chat_id)
        where platform = 'event' and m.source_id = ?"""
    found = set()
    if cited := _CITATION.fullmatch(fold(wanted)):
        found = {
            number for (number,) in rows(db, "select message_id from message_rows where message_id = ?", int(cited[2]))
        }
    if not (found and cited and cited[1]):
        found |= {number for (number,) in rows(db, statement, wanted.strip())}
    if len(found) > 1:
        raise WeLoomError(f"{wanted} could be {', '.join(f'm{number}' for number in sorted(found))}. Use one of these.")
    if not found:
        raise NotFound(f"There is no message {wanted}. Find ids with `weloom query`.")
    return int(found.pop())


def originals(db: Connection, message_id: int) -> list[Original]:
    """The reading in use, then those of other exports that differed from it."""
    statement = """
        select content, raw_ref from message_rows where message_id = ?1
        union all select content, raw_ref from message_variants where message_id = ?1"""
    return [Original(content, read_record(db, raw_ref)) for content, raw_ref in rows(db, statement, message_id)]
