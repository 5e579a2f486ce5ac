"""Decide what a candidate does to what is already known: insert, upsert, update, merge or skip."""

import json
import re
from datetime import datetime

from msgspec.structs import replace

from weloom_pipeline.memory import audit, keywords, ledger
from weloom_pipeline.memory.keys import essence, is_within, normal_key
from weloom_pipeline.memory.model import DAY, Candidate, Decision, Evidence, Memory, Space, Status
from weloom_pipeline.memory.screening import objection
from weloom_pipeline.memory.times import dated, without_times
from weloom_pipeline.store.record import rows

EPISODIC = ("task", "event")
_GIVEN_UP = re.compile(r"不再|戒|不.{1,12}了|no longer|any ?more|g[ai]ven? up|gone off|quit|stopped", re.IGNORECASE)
_CLOSED_AS: dict[str, Status] = {"finish": "done", "cancel": "cancelled", "end": "superseded"}


def decide(space: Space, candidate: Candidate, evidence: Evidence, source: str, method: str) -> Decision:
    """Screen one candidate, act on it and log the outcome. Call it inside `space.writing()`."""
    if reason := objection(candidate, source):
        decision = Decision("skip", reason)
    else:
        decision = _act(space, candidate, draft(space, candidate, evidence, method))
        decision.related = [*decision.related, *_end_habits(space, decision)]
    memory_id = decision.memory.memory_id if decision.memory else None
    audit.log(space, decision.action, decision.reason, memory_id, evidence.message_id, decision.related)
    return replace(decision, memory=ledger.get(space, memory_id, 3)) if memory_id else decision


def draft(space: Space, candidate: Candidate, evidence: Evidence, method: str) -> Memory:
    """The memory that a candidate would be. One without a key is known by its wording, and a plan by its time too."""
    key, when = normal_key(candidate.key), evidence.said_at
    value = essence(candidate.value or candidate.text)
    if not key and candidate.kind in EPISODIC:
        value = essence(without_times(candidate.text, when, space.settings.zone))
        day = candidate.happens_at or (f"{_local(space, when):%F}" if candidate.kind == "event" else "")
        key = f"{candidate.kind}:{value[:150]}@{day}"
    fields = {name: getattr(candidate, name) for name in Memory.__struct_fields__ if hasattr(candidate, name)}
    fields["text"] = dated(candidate.text, candidate.happens_at, space.settings.zone)
    fields["key"], fields["value"] = key or f"{candidate.kind}:{value[:150]}", value
    return Memory(
        **fields,
        memory_id=0,
        valid_from=when,
        valid_until=None,
        confirmed_at=when,
        status="active",
        replaced_by=None,
        method=method,
        evidence=[evidence],
    )


def similar(space: Space, text: str, limit: int = 8) -> list[Memory]:
    """The active memories that share most with a text, best first."""
    best = next(keywords.Lookup(space.db, space.id, text[:200]).pages())
    statement = f"""select {ledger.COLUMNS} from json_each(?) j cross join memories m on m.memory_id = j.value
        where m.status = 'active' limit ?"""
    return [Memory(*row) for row in rows(space.db, statement, json.dumps(best), limit)]


def _act(space: Space, candidate: Candidate, new: Memory) -> Decision:
    if candidate.effect == "end":
        return _end(space, new)
    target = _advised_target(space, candidate, new) or _plan_meant(space, candidate, new)
    if target is None:
        if candidate.effect in ("finish", "cancel"):
            new = replace(new, kind="event", key=new.key.replace("task:", "event:", 1))
        return _place(space, new)
    if new.valid_from < target.confirmed_at and candidate.action not in ("merge", "skip"):
        return _add_to_history(space, new, target.confirmed_at, target)
    if candidate.effect in _CLOSED_AS:
        ledger.attach(space.db, target.memory_id, new.evidence)
        ledger.close(space, target, _CLOSED_AS[candidate.effect], new.valid_from)
        return Decision("update", _CLOSED_AS[candidate.effect], target)
    if candidate.action == "skip":
        return _confirm(space, target, new)
    if candidate.action == "merge":
        return _merge(space, target, new, new.text)
    if candidate.effect == "move":
        what = without_times(target.text, target.valid_from, space.settings.zone).strip("，, 。.")
        key = f"task:{target.value[:150]}@{new.happens_at}"
        evidence = ledger.get(space, target.memory_id).evidence + new.evidence
        new = replace(new, text=f"{what} → {new.text}", key=key, value=target.value, evidence=evidence)
        new = replace(new, subject=target.subject, domain=target.domain)
    stored = ledger.add(space, new)
    ledger.close(space, target, "superseded", new.valid_from, stored.memory_id)
    return Decision("update", "rescheduled" if candidate.effect == "move" else "changed", stored, [target.memory_id])


def _advised_target(space: Space, candidate: Candidate, new: Memory) -> Memory | None:
    """The model may only point at a live memory about the same subject."""
    if candidate.target is None or (candidate.action in (None, "insert") and candidate.effect == "state"):
        return None
    found = ledger.select(space, "memory_id = ? and status = 'active' and subject = ?", candidate.target, new.subject)
    return found[0] if found else None


def _plan_meant(space: Space, candidate: Candidate, new: Memory) -> Memory | None:
    """The one open task that words such as 会议改到周五 are about. Where two fit equally, none is touched."""
    if candidate.effect == "state":
        return None
    named = keywords.terms_of(candidate.value)
    fits = []
    for task in similar(space, candidate.value, 30):
        if task.kind == "task" and _speaker(task) == _speaker(new):
            held = keywords.terms_of(task.text)
            share = sum(weight for term, weight in named.items() if term in held) / sum(named.values())
            is_same_day = candidate.effect != "move" and _is_same_day(space, task.happens_at, new.happens_at)
            fits.append((round(share, 2) + is_same_day / 100, task))
    fits.sort(key=lambda fit: -fit[0])
    is_clear = bool(fits) and fits[0][0] >= 0.5 and (len(fits) == 1 or fits[0][0] > fits[1][0])
    return fits[0][1] if is_clear else None


def _speaker(memory: Memory) -> str:
    """The contact whose words these were; empty for the owner."""
    first = memory.subject.partition("/")[0]
    return first if first[:1] == "p" and first[1:].isdigit() else ""


def _neighbours(space: Space, new: Memory) -> tuple[Memory | None, Memory | None]:
    """The versions under the same key just before and just after this one was said."""
    clauses = "subject = ? and key = ? and status not in ('corrected', 'merged') order by valid_from, memory_id"
    timeline = ledger.select(space, clauses, new.subject, new.key)
    before = [version for version in timeline if version.valid_from <= new.valid_from]
    after = timeline[len(before) :]
    is_standing = bool(before) and (before[-1].valid_until is None or before[-1].valid_until > new.valid_from)
    return before[-1] if is_standing else None, after[0] if after else None


def _place(space: Space, new: Memory) -> Decision:
    """Put a statement on its key's timeline by when it was said, whatever order statements arrive in."""
    standing, following = _neighbours(space, new)
    # 杭州 only repeats 杭州拱墅区.
    if standing and (standing.value == new.value or (new.key == "residence" and standing.value.startswith(new.value))):
        return _confirm(space, standing, new)
    if standing and standing.confirmed_at > new.valid_from:
        return _add_to_history(space, new, _split(space, standing, new.valid_from), standing)
    if following and following.value == new.value:
        ledger.change(space, following.memory_id, valid_from=new.valid_from)
        decision = _confirm(space, following, new)
    elif following:
        decision = _add_to_history(space, new, following.valid_from, following)
    elif not standing and (overlapping := _same_plan(space, new)):
        return _merge(space, overlapping, new, max(overlapping, new, key=lambda plan: len(plan.text)).text)
    else:
        decision = Decision(*(("upsert", "newer_value") if standing else ("insert", "new")), ledger.add(space, new))
    if standing and decision.memory:
        ledger.close(space, standing, "superseded", new.valid_from, decision.memory.memory_id)
        decision.related = [standing.memory_id]
    return decision


def _split(space: Space, standing: Memory, at: int) -> int:
    """Something else was true at `at`, between two sayings of this fact. Returns when it became true again."""
    evidence = ledger.get(space, standing.memory_id).evidence
    early = [quote for quote in evidence if quote.said_at <= at]
    again = min((quote.said_at for quote in evidence if quote.said_at > at), default=standing.confirmed_at)
    closed = replace(standing, status="superseded", valid_until=at, replaced_by=standing.memory_id, evidence=early)
    ledger.add(space, replace(closed, confirmed_at=early[-1].said_at if early else standing.valid_from))
    space.db.execute("delete from memory_evidence where memory_id = ? and said_at <= ?", (standing.memory_id, at))
    ledger.change(space, standing.memory_id, valid_from=again)
    return again


def _add_to_history(space: Space, new: Memory, until: int, newer: Memory) -> Decision:
    closed = replace(new, status="superseded", valid_until=until, replaced_by=newer.memory_id)
    return Decision("insert", "older_than_known", ledger.add(space, closed))


def _confirm(space: Space, known: Memory, new: Memory) -> Decision:
    statement = "select 1 from memory_evidence where memory_id = ? and said_at = ? and message_id is ? and quote = ?"
    if fresh := [
        e for e in new.evidence if not rows(space.db, statement, known.memory_id, e.said_at, e.message_id, e.quote)
    ]:
        ledger.attach(space.db, known.memory_id, fresh)
        confidence = round(1 - (1 - max(known.confidence, new.confidence)) * 0.7, 3)
        ledger.change(
            space, known.memory_id, confidence=confidence, confirmed_at=max(known.confirmed_at, new.confirmed_at)
        )
    return Decision("skip", "duplicate", known)


def _end(space: Space, new: Memory) -> Decision:
    """Words such as 我辞职了 close a fact without giving the next; they stand in its place until something does."""
    standing, _ = _neighbours(space, new)
    if standing and new.value != "*" and not is_within(new.value, standing.value):
        return _place(space, replace(new, key=f"not:{new.key} {new.value}"))
    return _place(space, replace(new, value=f"not {new.value}"))


def _end_habits(space: Space, decision: Decision) -> list[int]:
    """我不喝咖啡了 also ends 每天喝一杯咖啡."""
    new = decision.memory
    if not new or decision.action == "skip" or (new.value, new.status) != ("dislike", "active"):
        return []
    thing = new.key.partition(":")[2]
    denied = rf"(?:[不戒]|\b(?:never|no|not|avoid)\b)[^,， ]{{0,3}}(?: \w+)? ?{re.escape(thing)}"
    ended = [
        habit
        for habit in (similar(space, thing) if _GIVEN_UP.search(new.text) else [])
        if (habit.kind, habit.subject) == ("habit", new.subject) and thing in habit.value
        if habit.confirmed_at <= new.valid_from and not re.search(denied, habit.text, re.IGNORECASE)
    ]
    for habit in ended:
        ledger.close(space, habit, "superseded", new.valid_from, new.memory_id)
    return [habit.memory_id for habit in ended]


def _same_plan(space: Space, new: Memory) -> Memory | None:
    """A task or event for the same time, whose wording this one only adds to or takes from."""
    if new.kind not in EPISODIC:
        return None
    for known in similar(space, new.text):
        times = known.happens_at, new.happens_at
        if None in times:
            is_same_time = abs(known.confirmed_at - new.valid_from) < (7 if new.kind == "task" else 0.5) * DAY
        else:
            has_clock = [f"{_local(space, time or 0):%H%M}" != "0000" for time in times]
            is_same_time = times[0] == times[1] or (_is_same_day(space, *times) and not all(has_clock))
        is_same_thing = is_within(known.value, new.value) or is_within(new.value, known.value)
        if is_same_time and is_same_thing and (known.kind, known.subject) == (new.kind, new.subject):
            return known
    return None


def _merge(space: Space, known: Memory, new: Memory, text: str) -> Decision:
    if text == known.text:
        return _confirm(space, known, new)
    merged = replace(
        new,
        text=text,
        key=new.key if new.kind in EPISODIC else known.key,
        importance=max(known.importance, new.importance),
        happens_at=new.happens_at or known.happens_at,
        valid_from=min(known.valid_from, new.valid_from),
        confirmed_at=max(known.confirmed_at, new.confirmed_at),
        evidence=ledger.get(space, known.memory_id).evidence + new.evidence,
    )
    stored = ledger.add(space, merged)
    ledger.close(space, known, "merged", new.valid_from, stored.memory_id)
    return Decision("merge", "more_detail", stored, [known.memory_id])


def _local(space: Space, time: int) -> datetime:
    return datetime.fromtimestamp(time, space.settings.zone)


def _is_same_day(space: Space, first: int | None, second: int | None) -> bool:
    return first is not None and second is not None and _local(space, first).date() == _local(space, second).date()
