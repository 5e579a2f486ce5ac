"""What the user does to memories by hand: add, browse, correct, merge and delete."""

import json
import time
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.memory import audit, deciding, ledger
from weloom_pipeline.memory.attribution import drop_misattributed
from weloom_pipeline.memory.forgetting import resting_on
from weloom_pipeline.memory.keys import essence
from weloom_pipeline.memory.model import (
    Candidate,
    Decision,
    Domain,
    Evidence,
    Memory,
    MemoryKind,
    Source,
    Space,
    Status,
)
from weloom_pipeline.memory.recording import find_message
from weloom_pipeline.memory.rules import extract
from weloom_pipeline.memory.screening import objection_to_text
from weloom_pipeline.memory.times import undated
from weloom_pipeline.store.record import AMONG, rows, snapshot


class Page(Struct):
    memories: list[Memory]
    next_before: int | None


class Changes(Struct, frozen=True, kw_only=True):
    """None leaves a field as it is."""

    text: str | None = None
    kind: MemoryKind | None = None
    domain: Domain | None = None
    importance: float | None = None
    confidence: float | None = None
    status: Literal["active", "done", "cancelled", "archived"] | None = None


class Deleted(Struct):
    memory_ids: list[int]
    message_ids: list[int]
    """These stay in the archive, but recall no longer returns them. `weloom forget --message` erases them."""


def understood(space: Space, text: str, said_at: int, **given: object) -> Candidate:
    """A text with what the rules make of it, under the fields that the user gave."""
    found = extract(Source(text=text, said_at=said_at), space.settings.zone)
    read = found[0] if len(found) == 1 and found[0].effect == "state" else Candidate(text=text)
    fields = {name: content for name, content in given.items() if content is not None}
    if fields.get("key", read.key) != read.key or fields.get("kind", read.kind) != read.kind:
        read = replace(read, key="", value="")
    return replace(read, **{"text": text, "quote": text, "confidence": 1.0} | fields)


def add(
    space: Space,
    text: str,
    *,
    event_id: str | None = None,
    quote: str | None = None,
    valid_from: int | None = None,
    **given: object,
) -> Decision:
    """Add a checked memory. With an event it rests on a quote from that message, and dates from it."""
    evidence, words = Evidence(text, valid_from or int(time.time())), text
    if event_id is not None:
        message = find_message(space, event_id)
        if not (message.is_speech and message.is_self) and given.get("subject") in (None, "user"):
            raise WeLoomError(f"{event_id} is not something the user said, so it cannot back a memory about them.")
        words = message.text
        evidence = Evidence(quote or words, message.create_time, message.message_id)
    elif quote is not None:
        raise WeLoomError("A quote needs the event that it is taken from. Give event_id too.")
    candidate = replace(understood(space, text, evidence.said_at, **given), quote=evidence.quote)
    with space.writing():
        return deciding.decide(space, candidate, evidence, words, "hand")


def browse(
    space: Space,
    kind: MemoryKind | None = None,
    domain: Domain | None = None,
    status: Status | Literal["all"] = "active",
    before: int | None = None,
    limit: int = 50,
) -> Page:
    """Newest first. Give a page's `next_before` as `before` for the next."""
    drop_misattributed(space.db)
    clauses = f"""{"status = ?2" if status != "all" else "?2 = 'all'"} and kind = coalesce(?3, kind)
        and domain = coalesce(?4, domain) and memory_id < ?5 order by memory_id desc limit ?6"""
    with snapshot(space.db):
        found = ledger.select(space, clauses, status, kind, domain, before or 2**62, limit + 1)
        next_before = found[limit - 1].memory_id if len(found) > limit else None
        return Page(ledger.with_evidence(space.db, found[:limit]), next_before)


def history(space: Space, memory_id: int) -> list[Memory]:
    """Every version of what a memory is about, oldest first."""
    drop_misattributed(space.db)
    with snapshot(space.db):
        memory = ledger.get(space, memory_id)
        statement = """
            with recursive line(memory_id) as (
                select memory_id from memories where partition_id = ?1 and subject = ?2 and key = ?3
                union select m.replaced_by from line join memories m using (memory_id) where m.replaced_by is not null
                union select m.memory_id from line join memories m on m.replaced_by = line.memory_id)
            select json_group_array(memory_id) from line"""
        ((listed,),) = rows(space.db, statement, space.id, memory.subject, memory.key)
        found = ledger.select(space, f"memory_id {AMONG} order by valid_from, memory_id", listed)
        return ledger.with_evidence(space.db, found)


def correct(space: Space, memory_id: int, changes: Changes) -> Memory:
    """A new text means that the old one was never true: it gets a new version, and the old stays as history."""
    now = int(time.time())
    fields = {name: content for name, content in asdict(changes).items() if content is not None}
    with space.writing():
        old = ledger.get(space, memory_id)
        if old.status in ("corrected", "merged"):
            raise WeLoomError(f"Memory {memory_id} was {old.status}. Change the version that replaced it.")
        memory = replace(old, **fields)
        if memory.status != old.status:
            memory.valid_until = None if memory.status == "active" else max(now, old.valid_from)
            memory.replaced_by, memory.confirmed_at = None, max(now, old.confirmed_at)
        if is_reworded := memory.text != old.text:
            memory = ledger.add(space, _reworded(space, memory, old, now, changes))
            ledger.close(space, old, "corrected", now, memory.memory_id)
            space.db.execute(
                "update memories set replaced_by = ? where replaced_by = ? and status = 'superseded'",
                (memory.memory_id, memory_id),
            )
        else:
            names = [*fields, "valid_until", "replaced_by", "confirmed_at"]
            ledger.change(space, memory_id, **{name: getattr(memory, name) for name in names})
            ledger.index(space, memory)
        if memory.status == "active":
            clauses = "subject = ? and key = ? and +status = 'active' and memory_id != ?"
            for rival in ledger.select(space, clauses, memory.subject, memory.key, memory.memory_id):
                ledger.close(space, rival, "superseded", now, memory.memory_id)
        reason, related = ("corrected", [memory_id]) if is_reworded else ("edited", [])
        audit.log(space, "update", reason, memory.memory_id, related=related)
        return ledger.get(space, memory.memory_id)


def _reworded(space: Space, memory: Memory, old: Memory, now: int, changes: Changes) -> Memory:
    _screen(memory.text)
    read = understood(space, undated(memory.text), old.valid_from, kind=memory.kind)
    # A key that only repeats the old wording goes with it.
    key = read.key or (old.key if ":" not in old.key else "")
    fresh = deciding.draft(
        space,
        replace(read, key=key, happens_at=read.happens_at or old.happens_at),
        Evidence(memory.text, old.valid_from),
        "hand",
    )
    return replace(
        memory,
        text=fresh.text,
        key=fresh.key,
        value=fresh.value,
        happens_at=fresh.happens_at,
        trigger=read.trigger or old.trigger,
        confidence=1.0 if changes.confidence is None else changes.confidence,
        confirmed_at=max(now, old.confirmed_at) if memory.status == "active" else old.confirmed_at,
        method="hand",
        evidence=[Evidence(memory.text, now)],
    )


def merge(space: Space, memory_ids: Sequence[int], text: str | None = None) -> Memory:
    """Replace several active memories by one with all their evidence. The first gives its kind, key and subject."""
    with space.writing():
        parts = [ledger.get(space, memory_id) for memory_id in dict.fromkeys(memory_ids)]
        if len(parts) < 2 or any(part.status != "active" for part in parts):
            raise WeLoomError("Merging needs two or more different, active memories. See `weloom memory list`.")
        text = text or "; ".join(dict.fromkeys(part.text for part in parts))
        _screen(text)
        merged = replace(
            parts[0],
            text=text,
            value=parts[0].value if len({part.value for part in parts}) == 1 else essence(text),
            importance=max(part.importance for part in parts),
            valid_from=min(part.valid_from for part in parts),
            confirmed_at=max(part.confirmed_at for part in parts),
            method="hand",
            evidence=[quote for part in parts for quote in part.evidence],
        )
        merged = ledger.add(space, merged)
        for part in parts:
            ledger.close(space, part, "merged", int(time.time()), merged.memory_id)
        audit.log(space, "merge", "by_hand", merged.memory_id, related=[part.memory_id for part in parts])
        return merged


def delete(space: Space, memory_id: int | None = None, event_id: str | None = None) -> Deleted:
    """Erase a memory, or all drawn from one message, with the drafts and summaries that repeat its words."""
    db = space.db
    if memory_id is None and event_id is None:
        raise WeLoomError("Say what to forget: give a memory's id or an event's.")
    with space.writing():
        message_ids = [] if event_id is None else [find_message(space, event_id).message_id]
        is_summary = "(select kind from memories m where m.memory_id = memory_evidence.memory_id) = 'summary'"
        first = resting_on(db, f"message_id {AMONG} and not {is_summary}", json.dumps(message_ids))
        if memory_id is not None:
            first.append(ledger.get(space, memory_id).memory_id)
        statement = """
            with recursive gone(memory_id) as (
                select value from json_each(?)
                union select m.memory_id from gone join memories m on m.replaced_by = gone.memory_id
                    where m.status in ('corrected', 'merged', 'folded'))
            select json_group_array(memory_id) from gone"""
        ((listed,),) = rows(db, statement, json.dumps(first))
        statement = f"select message_id from memory_evidence where message_id is not null and memory_id {AMONG}"
        message_ids = sorted({*message_ids, *(number for (number,) in rows(db, statement, listed))})
        statement = f"select distinct replaced_by from memories where status = 'folded' and memory_id {AMONG}"
        gone = sorted({*json.loads(listed), *(number for (number,) in rows(db, statement, listed) if number)})
        db.execute(
            f"update memories set status = 'active' where status = 'folded' and replaced_by {AMONG}",
            (json.dumps(gone),),
        )
        ledger.erase(db, gone)
        db.executemany("insert or replace into memory_extractions values (?, 'withheld')", zip(message_ids))
        db.execute(f"delete from memory_queue where message_id {AMONG}", (json.dumps(message_ids),))
        audit.log(space, "delete", "by_hand", memory_id, related=gone)
    return Deleted(gone, message_ids)


def _screen(text: str) -> None:
    if reason := objection_to_text(text):
        raise WeLoomError(f"This text cannot be a memory ({reason.replace('_', ' ')}). Write it another way.")
