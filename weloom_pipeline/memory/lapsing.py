"""Close the plans whose day is long past. Nobody said whether they were kept, so they expire."""

import time

from weloom_pipeline.memory import audit, ledger
from weloom_pipeline.memory.model import DAY, Memory, Space
from weloom_pipeline.memory.rules.cues import PROMISE


def lapsed_tasks(space: Space) -> list[Memory]:
    """A promise stays open until it is kept."""
    due = """select memory_id from memories indexed by memories_by_kind
        where partition_id = ?1 and kind = 'task' and status = 'active' and max(happens_at, confirmed_at) < ?2"""
    found = ledger.select(space, f"memory_id in ({due})", int(time.time()) - space.settings.memory.expire_days * DAY)
    return [task for task in found if not PROMISE.search(task.text)]


def expire(space: Space, memory: Memory) -> None:
    """From when it ran out, not from when that was noticed, so that looking back gives one answer."""
    last_word = max(memory.happens_at or 0, memory.confirmed_at)
    ran_out = min(last_word + space.settings.memory.expire_days * DAY, int(time.time()))
    ledger.close(space, memory, "expired", ran_out)


def expire_lapsed_tasks(space: Space) -> None:
    if lapsed_tasks(space):
        with space.writing():
            for task in lapsed_tasks(space):
                expire(space, task)
                audit.log(space, "expire", "expired", task.memory_id)
