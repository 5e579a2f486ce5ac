"""Upkeep: remove what should never have been kept, settle duplicates and conflicts, and fold fragments.

It changes memories only. The archive's messages are never touched.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.memory import audit, extraction, lapsing, ledger, vectors
from weloom_pipeline.memory.attribution import drop_misattributed
from weloom_pipeline.memory.embedding import catch_up
from weloom_pipeline.memory.keys import essence, normal_key
from weloom_pipeline.memory.model import DAY, TEXT_LIMIT, Memory, Space
from weloom_pipeline.memory.screening import is_garbled, objection_to_text
from weloom_pipeline.memory.times import undated
from weloom_pipeline.text.secrets import MASK, has_secret

Reason = Literal["sensitive", "garbled", "duplicate", "conflict", "expired", "folded"]

_DOUBTFUL = 0.6
_FRAGMENT_IMPORTANCE, _FRAGMENT_AGE = 0.5, 14 * DAY
_FEWEST_FRAGMENTS, _MOST_FRAGMENTS = 3, 10


class Chores(Struct, frozen=True, kw_only=True):
    dry_run: bool = False
    delete_sensitive: bool = True
    delete_garbled: bool = True
    dedupe_exact: bool = True
    resolve_entity_conflicts: bool = True
    expire_doubtful: bool = True
    fold_fragments: bool = True


class Change(Struct):
    reason: Reason
    memory_ids: list[int]
    """The memories that go, or are closed."""
    kept: int | None = None


class Dream(Struct):
    dry_run: bool
    counts: dict[str, int]
    """Memories changed, by reason."""
    changes: list[Change]
    """The first thousand."""


def dream(space: Space, chores: Chores) -> Dream:
    """A dry run makes the same plan and stops there. Each change is its own transaction, so writers never wait long."""
    drop_misattributed(space.db)
    memories = {memory.memory_id: memory for memory in ledger.select(space, "1 order by memory_id")}
    changes = list(_plan(space, chores, dict(memories)))
    if not chores.dry_run:
        ledger.index_missing(space)
        for change in changes:
            planned = [memories[number] for number in (*change.memory_ids, change.kept) if number]
            summary = _summary_text(space, planned) if change.reason == "folded" else ""
            with space.writing():
                # Whatever was changed since the plan was made is left for the next dream.
                if all(ledger.select(space, "memory_id = ? and status = ?", m.memory_id, m.status) for m in planned):
                    _carry_out(space, change, [ledger.get(space, number) for number in change.memory_ids], summary)
        catch_up(space)
    counts: Counter[str] = Counter()
    for change in changes:
        counts[change.reason] += len(change.memory_ids)
    return Dream(chores.dry_run, dict(counts), changes[:1000])


def _plan(space: Space, chores: Chores, left: dict[int, Memory]) -> Iterator[Change]:
    now = time.time()

    def take(reason: Reason, memories: Iterable[Memory], kept: Memory | None = None) -> Change:
        return Change(
            reason, [left.pop(memory.memory_id).memory_id for memory in memories], kept.memory_id if kept else None
        )

    def groups(name: Callable[[Memory], Hashable | None]) -> list[list[Memory]]:
        """Active memories that share a name, the last confirmed at the end."""
        grouped = defaultdict(list)
        for memory in sorted(left.values(), key=lambda memory: memory.confirmed_at):
            if memory.status == "active" and (shared := name(memory)) is not None:
                grouped[shared].append(memory)
        return [group for group in grouped.values() if len(group) > 1]

    for memory in list(left.values()):
        if chores.delete_sensitive and (MASK in memory.text or has_secret(memory.text)):
            yield take("sensitive", [memory])
        elif chores.delete_garbled and is_garbled(memory.text):
            yield take("garbled", [memory])
    if chores.dedupe_exact:
        for *older, newest in groups(lambda m: (m.subject, essence(m.text), m.kind == "event" and _time(m) // DAY)):
            yield take("duplicate", older, newest)
    if chores.resolve_entity_conflicts:
        for *older, newest in groups(lambda m: (m.subject, normal_key(m.key))):
            yield take("conflict", older, newest)
    if chores.expire_doubtful:
        oldest = now - space.settings.memory.expire_days * DAY
        lapsed = {task.memory_id for task in lapsing.lapsed_tasks(space)}
        for memory in list(left.values()):
            is_doubtful = (memory.kind, memory.status) == ("event", "active") and memory.confidence < _DOUBTFUL
            if memory.memory_id in lapsed or (is_doubtful and memory.confirmed_at < oldest):
                yield take("expired", [memory])
    if chores.fold_fragments:
        for group in groups(lambda m: (m.subject, m.domain, _week(space, m)) if _is_fragment(m, now) else None):
            for start in range(0, len(group) - _FEWEST_FRAGMENTS + 1, _MOST_FRAGMENTS):
                yield take("folded", group[start : start + _MOST_FRAGMENTS])


def _time(memory: Memory) -> int:
    return memory.happens_at or memory.valid_from


def _week(space: Space, memory: Memory) -> str:
    return f"{datetime.fromtimestamp(_time(memory), space.settings.zone):%G-W%V}"


def _is_fragment(memory: Memory, now: float) -> bool:
    is_small = memory.importance <= _FRAGMENT_IMPORTANCE and len(memory.text) < TEXT_LIMIT / _MOST_FRAGMENTS
    return memory.kind == "event" and is_small and memory.confirmed_at < now - _FRAGMENT_AGE


def _summary_text(space: Space, fragments: list[Memory]) -> str:
    texts = [undated(fragment.text) for fragment in fragments]
    text = "; ".join(dict.fromkeys(texts))
    if space.settings.memory.dream_with_model and (client := extraction.model_client(space.settings)):
        from weloom_pipeline.memory.asking import summarise

        with suppress(WeLoomError):
            written = summarise(space.settings, client, texts)
            text = text if objection_to_text(written) else written
    days = sorted(f"{datetime.fromtimestamp(_time(fragment), space.settings.zone):%F}" for fragment in fragments)
    return f"{' – '.join(dict.fromkeys((days[0], days[-1])))}: {text}"


def _carry_out(space: Space, change: Change, memories: list[Memory], summary: str) -> None:
    action = "delete"
    if change.reason in ("sensitive", "garbled"):
        ledger.erase(space.db, change.memory_ids)
    elif change.reason == "expired":
        action = "expire"
        lapsing.expire(space, memories[0])
    elif change.reason == "folded":
        action, change.kept = "fold", _fold(space, memories, summary)
    else:
        kept = ledger.get(space, change.kept or 0)
        action = "merge" if change.reason == "duplicate" else "update"
        for memory in memories:
            if action == "merge":
                kept.evidence += (fresh := [quote for quote in memory.evidence if quote not in kept.evidence])
                kept.valid_from = min(kept.valid_from, memory.valid_from)
                ledger.attach(space.db, kept.memory_id, fresh)
                ledger.change(space, kept.memory_id, valid_from=kept.valid_from)
                vectors.drop(space.db, space.id, memory.memory_id)
            ledger.close(
                space, memory, "merged" if action == "merge" else "superseded", kept.valid_from, kept.memory_id
            )
    audit.log(space, action, change.reason, change.kept, related=change.memory_ids)


def _fold(space: Space, fragments: list[Memory], text: str) -> int:
    emotions = Counter(fragment.emotion for fragment in fragments if fragment.emotion)
    summary = replace(
        fragments[-1],
        kind="summary",
        key=f"summary:{fragments[0].memory_id}",
        value="",
        text=text,
        importance=_FRAGMENT_IMPORTANCE,
        confidence=min(fragment.confidence for fragment in fragments),
        emotion=max(emotions, key=emotions.__getitem__, default=None),
        happens_at=min(map(_time, fragments)),
        valid_from=max(fragment.valid_from for fragment in fragments),
        method="dream",
        evidence=[quote for fragment in fragments for quote in fragment.evidence],
    )
    summary = ledger.add(space, summary)
    for fragment in fragments:
        ledger.close(space, fragment, "folded", None, summary.memory_id)
        vectors.drop(space.db, space.id, fragment.memory_id)
    return summary.memory_id
