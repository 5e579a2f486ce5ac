"""The log of every decision, skip and recall."""

import json
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress

import apsw
from msgspec import Struct

from weloom_pipeline.memory.model import Space
from weloom_pipeline.store.messages import get_messages
from weloom_pipeline.store.partitions import Partition, partition_id
from weloom_pipeline.store.record import BUSY_MILLISECONDS, Connection, rows, transaction
from weloom_pipeline.text.secrets import mask

_INSERT = """insert into memory_audit (partition_id, time, action, reason, memory_id, message_id, query, related)
    values (?, ?, ?, ?, ?, ?, ?, ?)"""
# Recalls that found the record locked, by archive. A reader must not wait for a build.
_unwritten: dict[str, deque[tuple[Partition, int, str, str, str]]] = defaultdict(deque)


class Entry(Struct):
    audit_id: int
    time: int
    action: str
    reason: str
    memory_id: int | None
    message_id: int | None
    query: str | None
    related: list[int]
    text: str | None
    """The memory's or the message's text as it stands now."""


class AuditPage(Struct):
    entries: list[Entry]
    next_before: int | None


def log(
    space: Space,
    action: str,
    reason: str,
    memory_id: int | None = None,
    message_id: int | None = None,
    related: Sequence[int] = (),
) -> None:
    """Call it in the transaction that it describes."""
    entry = space.id, int(time.time()), action, reason, memory_id, message_id, None, json.dumps(list(related))
    space.db.execute(_INSERT, entry)


def log_recall(space: Space, reason: str, query: str | None, found: Sequence[int]) -> None:
    entry = space.partition, int(time.time()), reason, mask(query or "")[:200], json.dumps(list(found))
    _unwritten[space.db.filename].append(entry)
    flush(space.db, wait=False)


def flush(db: Connection, *, wait: bool) -> None:
    """Write the recalls that are waiting. They are not worth a sync of the disk."""
    waiting = _unwritten[db.filename]
    if not waiting or db.in_transaction:
        return
    db.set_busy_timeout(BUSY_MILLISECONDS if wait else 0)
    db.execute("pragma synchronous = normal")
    try:
        with suppress(apsw.BusyError), transaction(db):
            while waiting:
                partition, when, reason, query, found = waiting.popleft()
                number = partition_id(db, partition, create=True)
                db.execute(_INSERT, (number, when, "recall", reason, None, None, query or None, found))
    finally:
        db.execute("pragma synchronous = full")
        db.set_busy_timeout(BUSY_MILLISECONDS)


def recent(space: Space, limit: int = 50, before: int | None = None) -> AuditPage:
    flush(space.db, wait=False)
    statement = """
        select audit_id, time, action, reason, memory_id, message_id, query, related, text
        from memory_audit a left join memories using (memory_id)
        where a.partition_id = ? and audit_id < coalesce(?, 1 << 62) order by audit_id desc limit ?"""
    entries = [Entry(*row) for row in rows(space.db, statement, space.id, before, limit + 1)]
    messages = get_messages(space.db, [entry.message_id for entry in entries if entry.message_id])
    for entry in entries:
        entry.related = json.loads(str(entry.related))
        if entry.text is None and entry.message_id in messages:
            entry.text = messages[entry.message_id].text[:200]
    return AuditPage(entries[:limit], entries[limit - 1].audit_id if len(entries) > limit else None)
