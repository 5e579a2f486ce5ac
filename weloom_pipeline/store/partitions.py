"""Personas and projects, which divide memories and the chats they are drawn from."""

from msgspec import Struct

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import Connection, rows, value

NAME_LIMIT = 100


class Partition(Struct, frozen=True):
    persona: str = "default"
    project: str = "default"

    def __post_init__(self) -> None:
        if not all(0 < len(name) <= NAME_LIMIT and name.isprintable() for name in (self.persona, self.project)):
            raise WeLoomError(f"Name a persona or a project with 1 to {NAME_LIMIT} printable characters.")

    def __str__(self) -> str:
        return f"{self.persona}/{self.project}"


DEFAULT = Partition()
CHAT_PARTITION = "coalesce((select partition_id from chat_partitions p where p.chat_id = {}), 0)"
"""SQL for the partition of the chat whose id fills the gap."""


def chosen_partition(settings: Settings, persona: str | None = None, project: str | None = None) -> Partition:
    """The partition that a caller names, with the settings' for what it leaves out."""
    return Partition(persona or settings.memory.persona, project or settings.memory.project)


def partition_id(db: Connection, partition: Partition, *, create: bool = False) -> int:
    """Without `create`, a partition that nothing was written to gets -1, which matches no row."""
    names = partition.persona, partition.project
    found = value(db, "select partition_id from partitions where persona = ? and project = ?", *names)
    if found is None and create:
        found = value(db, "insert into partitions (persona, project) values (?, ?) returning partition_id", *names)
    return -1 if found is None else int(found)


def all_partitions(db: Connection) -> dict[int, Partition]:
    return {number: Partition(*names) for number, *names in rows(db, "select * from partitions order by 1")}


def partition_of(db: Connection, chat_id: int) -> Partition:
    statement = f"select persona, project from partitions where partition_id = {CHAT_PARTITION.format('?')}"
    return Partition(*rows(db, statement, chat_id)[0])


def assign_chat(db: Connection, chat_id: int, partition: Partition) -> None:
    """For a new chat, before any of its messages is in the record. A chat never changes partition."""
    if partition != DEFAULT:
        db.execute("insert into chat_partitions values (?, ?)", (chat_id, partition_id(db, partition, create=True)))


def chats_in(db: Connection, partition: Partition) -> frozenset[int] | None:
    """None where the partition holds every chat there is."""
    if partition == DEFAULT and not value(db, "select 1 from chat_partitions limit 1"):
        return None
    statement = f"select chat_id from sessions s where {CHAT_PARTITION.format('s.chat_id')} = ?"
    return frozenset(chat_id for (chat_id,) in rows(db, statement, partition_id(db, partition)))
