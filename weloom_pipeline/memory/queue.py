"""Work through what waits for extraction: recorded words at once, imported history when the user asks."""

import json
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import apsw
import msgspec
from msgspec import Struct

from weloom_pipeline.errors import NotFound
from weloom_pipeline.llm.outcomes import Cancelled
from weloom_pipeline.memory import audit, extraction
from weloom_pipeline.memory.attribution import drop_misattributed
from weloom_pipeline.memory.lapsing import expire_lapsed_tasks
from weloom_pipeline.memory.model import Decision, Domain, Source, Space
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.store.partitions import CHAT_PARTITION, Partition, all_partitions
from weloom_pipeline.store.record import rows, snapshot, transaction, value

if TYPE_CHECKING:
    from weloom_pipeline.llm.client import ModelClient

_LEASE_SECONDS = 600
_CHATS = f"select chat_id from sessions s where {CHAT_PARTITION.format('s.chat_id')} = ?1"


class Batch(Struct):
    """What a run of extraction did."""

    processed: int = 0
    failed: int = 0
    decisions: list[Decision] = []
    model_error: str | None = None
    """The model's last failure; the rules read those messages instead."""
    actions: dict[str, int] = {}


class Overview(Struct):
    memories: int
    pending: int
    """Imported messages that nobody has asked to extract yet."""
    queued: int
    failed: int
    partitions: list[Partition]
    has_model: bool
    """Whether extraction would call a model."""


def overview(space: Space) -> Overview:
    db, number = space.db, space.id
    drop_misattributed(db)
    with snapshot(db):
        statement = f"""select count(*), count(*) filter (where state = 'failed')
            from memory_extractions cross join message_rows using (message_id) where +chat_id in ({_CHATS})"""
        seen, failed = rows(db, statement, number)[0]
        total = value(db, f"select total(message_count) from sessions where chat_id in ({_CHATS})", number)
        statement = "select total(not failed), total(failed) from memory_queue where partition_id = ?"
        queued, failed_told = map(int, rows(db, statement, number)[0])
        active = value(db, "select count(*) from memories where partition_id = ? and status = 'active'", number)
        partitions = [*all_partitions(db).values()]
    has_model = extraction.uses_model(space.settings)
    return Overview(active, int(total) - seen, queued, failed + failed_told, partitions, has_model)


def drain(
    space: Space, client: "ModelClient | None", message_ids: Sequence[int] | None = None, limit: int = -1
) -> Batch:
    """Extract queued words in order: all that no one else has taken, or those of some messages."""
    db, batch = space.db, Batch()
    drop_misattributed(db)
    statement = """select item_id, message_id, told, domain from memory_queue
        where partition_id = ?1 and not failed and leased_until <= unixepoch()
            and (?2 = 'null' or message_id in (select value from json_each(?2))) order by item_id limit ?3"""
    for item_id, message_id, told, domain in rows(db, statement, space.id, json.dumps(message_ids), limit):
        if client is None or _lease(space, item_id):
            _extract(space, client, batch, message_id, told, domain, item_id)
    return batch


def extract_pending(
    space: Space, limit: int, *, retry: bool = False, chat_id: int | None = None, progress: Progress = silent
) -> Batch:
    """Extract up to `limit` imported messages. `retry` takes those where extraction or the model failed instead."""
    db, client = space.db, extraction.model_client(space.settings)
    if retry:
        db.execute("update memory_queue set failed = 0, leased_until = 0 where partition_id = ?", (space.id,))
    batch = drain(space, client, limit=limit)
    state = "state != 'done' and state in ('failed', 'fallback')" if retry else "state is null"
    # With a chat named, or a small partition, the chat's index beats walking every id.
    statement = f"""select create_time, message_id from message_rows left join memory_extractions using (message_id)
        where {state} and {"" if chat_id or space.id else "+"}chat_id in ({_CHATS} and chat_id = coalesce(?2, chat_id))
        order by message_id limit ?3"""
    waiting = rows(db, statement, space.id, chat_id, limit - batch.processed - batch.failed)
    for done, (_, message_id) in enumerate(sorted(waiting), 1):
        _extract(space, client, batch, message_id, is_retry=retry)
        progress("Extracting memories", done, len(waiting))
    expire_lapsed_tasks(space)
    return batch


def _lease(space: Space, item_id: int) -> bool:
    """Claim an item before paying a model for it."""
    statement = "update memory_queue set leased_until = ? where item_id = ? and leased_until <= unixepoch() returning 1"
    with transaction(space.db):
        return bool(value(space.db, statement, int(time.time()) + _LEASE_SECONDS, item_id))


def _extract(
    space: Space,
    client: "ModelClient | None",
    batch: Batch,
    message_id: int | None,
    told: str | None = None,
    domain: Domain | None = None,
    item_id: int | None = None,
    *,
    is_retry: bool = False,
) -> None:
    """The decisions and the note that the item is done are one transaction, so a kill repeats nothing."""
    db = space.db
    try:
        source = extraction.source_of(db, message_id) if message_id else msgspec.json.decode(told or "", type=Source)
        reading = extraction.read(space, source, client, domain)
        with space.writing():
            if not _is_still_waiting(space, message_id, item_id, is_retry):
                return
            decisions = extraction.apply(space, source, reading, message_id)
            _settle(space, message_id, item_id, "fallback" if reading.model_error else "done")
    except (apsw.FullError, apsw.IOError, Cancelled):
        raise
    except Exception as error:
        # One item's fault must not hold up those behind it. Its text stays out of the log.
        with space.writing():
            if not isinstance(error, NotFound):
                audit.log(space, "skip", f"failed: {type(error).__name__}", message_id=message_id)
            _settle(space, message_id, item_id, "failed")
        batch.failed += 1
        return
    batch.processed += 1
    batch.model_error = reading.model_error or batch.model_error
    for decision in decisions:
        batch.actions[decision.action] = batch.actions.get(decision.action, 0) + 1
    if len(batch.decisions) < 1000:
        batch.decisions += decisions


def _is_still_waiting(space: Space, message_id: int | None, item_id: int | None, is_retry: bool) -> bool:
    """Another worker may have been quicker, or the user may have had the words forgotten."""
    if item_id:
        return bool(value(space.db, "select 1 from memory_queue where item_id = ?", item_id))
    statement = """select coalesce(state, 'pending') from message_rows left join memory_extractions using (message_id)
        where message_id = ?"""
    return value(space.db, statement, message_id) in (("failed", "fallback") if is_retry else ("pending",))


def _settle(space: Space, message_id: int | None, item_id: int | None, state: str) -> None:
    statement = "insert or replace into memory_extractions select message_id, ? from message_rows where message_id = ?"
    space.db.execute(statement, (state, message_id))
    if state == "failed" and message_id is None:
        space.db.execute("update memory_queue set failed = 1 where item_id = ?", (item_id,))
    else:
        space.db.execute("delete from memory_queue where item_id = ?", (item_id,))
