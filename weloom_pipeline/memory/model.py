"""What a memory is, and the partition that each operation is confined to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from weloom_pipeline.settings import Settings
from weloom_pipeline.store.partitions import Partition, partition_id
from weloom_pipeline.store.record import Connection, transaction

MemoryKind = Literal["fact", "preference", "event", "task", "habit", "summary"]
Domain = Literal["work", "personal", "family"]
Status = Literal["active", "superseded", "corrected", "merged", "folded", "expired", "done", "cancelled", "archived"]
Action = Literal["insert", "upsert", "update", "merge", "skip"]
Effect = Literal["state", "move", "finish", "cancel", "end"]

USER = "user"
"""The subject of what is known about the owner. A contact is `p12`; a relative is `daughter`, or `p12/daughter`."""
TEXT_LIMIT = 2000
DAY = 86400
CONTEXT = 6
"""How many earlier messages a reading may lean on."""


@dataclass(frozen=True)
class Space:
    """One partition of one archive."""

    db: Connection
    settings: Settings
    partition: Partition

    @property
    def id(self) -> int:
        return partition_id(self.db, self.partition)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with transaction(self.db):
            partition_id(self.db, self.partition, create=True)
            yield


class Evidence(Struct, frozen=True):
    """The exact words that a memory rests on."""

    quote: str
    said_at: int
    message_id: int | None = None
    conversation: str | None = None
    heard_by: int | None = None


class Memory(Struct):
    """One version of one thing known. Times are Unix seconds."""

    memory_id: int
    kind: MemoryKind
    domain: Domain
    subject: str
    key: str
    value: str
    text: str
    importance: float
    confidence: float
    emotion: str | None
    trigger: str | None
    happens_at: int | None
    valid_from: int
    valid_until: int | None
    confirmed_at: int
    status: Status
    replaced_by: int | None
    method: str
    evidence: list[Evidence] = []
    is_gist: bool = False


class Candidate(Struct, kw_only=True):
    """What the rules, the model or the user proposes to remember."""

    text: str
    kind: MemoryKind = "fact"
    quote: str = ""
    domain: Domain = "personal"
    subject: str = USER
    key: str = ""
    value: str = ""
    importance: float = 0.5
    confidence: float = 0.8
    emotion: str | None = None
    trigger: str | None = None
    happens_at: int | None = None
    effect: Effect = "state"
    """Beside stating something, words may move, finish or cancel a plan, or end the fact under their key."""
    action: Action | None = None
    """What the model advises doing to the memory `target`."""
    target: int | None = None


class Source(Struct, frozen=True, kw_only=True):
    """Words to extract from, with what was said just before them."""

    text: str
    said_at: int
    subject: str = USER
    speaker: str = ""
    """The name of a speaker who is not the owner."""
    earlier: list[tuple[str, str]] = []
    """Speakers and their words, oldest first."""
    is_to_assistant: bool = True
    message_id: int | None = None
    conversation: str | None = None
    heard_by: int | None = None

    def evidence(self, quote: str) -> Evidence:
        return Evidence(quote, self.said_at, self.message_id, self.conversation, self.heard_by)


class Decision(Struct):
    """What became of a candidate, or of a message that gave none."""

    action: Action
    reason: str
    memory: Memory | None = None
    related: list[int] = []
    """The memories that it closed or absorbed."""
