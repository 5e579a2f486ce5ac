"""Read and write the rows of memories, keeping their evidence and indexes in step."""

import json
import time
from collections.abc import Iterable, Sequence

from msgspec.structs import astuple, replace

from weloom_pipeline.errors import NotFound
from weloom_pipeline.memory import keywords, vectors
from weloom_pipeline.memory.model import Evidence, Memory, Space, Status
from weloom_pipeline.store.record import AMONG, Connection, rows, value

_FIELDS = Memory.__struct_fields__[: Memory.__struct_fields__.index("evidence")]
COLUMNS = ", ".join(f"m.{name}" for name in _FIELDS)


def select(space: Space, clauses: str, *values: object) -> list[Memory]:
    """Memories of this partition, without their evidence. `clauses` continues a `where` over `memories m`."""
    # Given a list of ids, SQLite would still walk the partition's index unless the plus forbids it.
    plus = "+" if clauses.startswith("memory_id in") else ""
    statement = f"select {COLUMNS} from memories m where {plus}m.partition_id = ? and {clauses}"
    return [Memory(*row) for row in rows(space.db, statement, space.id, *values)]


def with_evidence(db: Connection, memories: list[Memory], latest: int = -1) -> list[Memory]:
    """`latest` bounds the quotes of each, since a fact may have been repeated a thousand times."""
    by_id = {memory.memory_id: replace(memory, evidence=[]) for memory in memories}
    statement = """select e.* from json_each(?1) j cross join memory_evidence e on e.rowid in (
        select rowid from memory_evidence where memory_id = j.value order by rowid desc limit ?2)
        order by said_at, e.rowid"""
    for memory_id, *evidence in rows(db, statement, json.dumps(list(by_id)), latest):
        by_id[memory_id].evidence.append(Evidence(*evidence))
    return list(by_id.values())


def get(space: Space, memory_id: int, latest: int = -1) -> Memory:
    if found := select(space, "memory_id = ?", memory_id):
        return with_evidence(space.db, found, latest)[0]
    raise NotFound(f"There is no memory {memory_id} in {space.partition}. See `weloom memory list`.")


def add(space: Space, memory: Memory) -> Memory:
    """Store a memory under a new id, with its evidence."""
    names = ", ".join(_FIELDS[1:])
    statement = f"""insert into memories (partition_id, created_at, {names})
        values (?, ?{", ?" * len(_FIELDS[1:])}) returning memory_id"""
    number = value(space.db, statement, space.id, int(time.time()), *astuple(memory)[1 : len(_FIELDS)])
    stored = replace(memory, memory_id=number, evidence=list(dict.fromkeys(memory.evidence)))
    attach(space.db, number, stored.evidence)
    index(space, stored)
    return stored


def attach(db: Connection, memory_id: int, evidence: Iterable[Evidence]) -> None:
    statement = "insert into memory_evidence values (?, ?, ?, ?, ?, ?)"
    db.executemany(statement, ((memory_id, *astuple(quote)) for quote in evidence))


def change(space: Space, memory_id: int, **fields: object) -> None:
    assignments = ", ".join(f"{name} = ?" for name in fields)
    space.db.execute(f"update memories set {assignments} where memory_id = {memory_id:d}", [*fields.values()])


def close(space: Space, memory: Memory, status: Status, at: int | None, successor: int | None = None) -> None:
    until = None if at is None else max(at, memory.valid_from)
    change(space, memory.memory_id, status=status, valid_until=until, replaced_by=successor)


def index(space: Space, memory: Memory) -> None:
    keywords.remove(space.db, space.id, memory.memory_id)
    keywords.add(space.db, space.id, memory)
    if memory.status != "folded":
        vectors.store(space, memory.memory_id, vectors.HASHED, vectors.hashed(keywords.searchable_text(memory)))


def index_missing(space: Space) -> int:
    """The indexes are derived, so a restored export comes without them; a fragment that is unfolded has no vector."""
    clauses = """(memory_id not in (select memory_id from memory_term_lists) or +status = 'active'
        and not exists (select 1 from memory_vectors v where v.memory_id = m.memory_id and model = ''))"""
    missing = select(space, clauses)
    for start in range(0, len(missing), 1000):
        with space.writing():
            for memory in missing[start : start + 1000]:
                index(space, memory)
    return len(missing)


def erase(db: Connection, memory_ids: Sequence[int]) -> None:
    """Remove memories of any partition with all their traces but the audit log's ids."""
    listed = json.dumps(list(memory_ids))
    statement = f"delete from memories where memory_id {AMONG} returning partition_id, memory_id"
    for partition_id, memory_id in rows(db, statement, listed):
        keywords.remove(db, partition_id, memory_id)
        vectors.drop(db, partition_id, memory_id)
    db.execute(f"delete from memory_evidence where memory_id {AMONG}", (listed,))
    db.execute(f"update memories set replaced_by = null where replaced_by {AMONG}", (listed,))
