"""What a twin may recall, and what it is told."""

import time
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from weloom_pipeline.memory import audit
from weloom_pipeline.memory.forgetting import erase_traces
from weloom_pipeline.memory.model import USER, MemoryKind, Source, Space
from weloom_pipeline.memory.recall import Question, find
from weloom_pipeline.memory.recording import masked_texts
from weloom_pipeline.search.results import Scope
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.partitions import chosen_partition
from weloom_pipeline.store.people import accounts_of, chats_of, get_person
from weloom_pipeline.store.record import Connection, rows, transaction
from weloom_pipeline.vocabulary import OWNER


class Known(Struct, frozen=True):
    memory_id: int
    kind: MemoryKind
    subject: str
    text: str
    said_at: int
    message_ids: list[int]


def known(db: Connection, settings: Settings, scope: Scope, query: str, limit: int = 5) -> list[Known]:
    """Memories that rest on words within the scope: said in its chats or to this same twin, and in time."""
    space, visible = Space(db, settings, chosen_partition(settings)), _visible(db, scope)
    only = f"exists (select 1 from memory_evidence e where e.memory_id = m.memory_id and {visible})"
    found = []
    for memory in find(space, Question(query=query, top_k=limit, as_of=scope.until), only):
        statement = (
            f"select quote, said_at, message_id, {visible} from memory_evidence e where memory_id = ? order by 2"
        )
        evidence = rows(db, statement, memory.memory_id)
        seen = [row for row in evidence if row[-1]]
        if not seen:
            continue
        # A model's wording may draw on other memories, and a merged one on other chats; the quotes cannot.
        is_safe = visible == "1" or (len(seen) == len(evidence) and memory.method in ("rules", "context"))
        text = memory.text if is_safe else " / ".join(dict.fromkeys(quote for quote, *_ in seen))
        message_ids = list(dict.fromkeys(message_id for _, _, message_id, _ in seen if message_id))
        found.append(Known(memory.memory_id, memory.kind, memory.subject, text, seen[-1][1], message_ids))
    audit.log_recall(space, "twin", None, [memory.memory_id for memory in found])
    return found


def _visible(db: Connection, scope: Scope) -> str:
    """SQL that tells whether the scope allows a row of `memory_evidence e`."""

    def listed(numbers: Sequence[int] | frozenset[int]) -> str:
        return ", ".join(f"{number:d}" for number in numbers)

    chat = "(select chat_id from message_rows r where r.message_id = e.message_id)"
    conditions = []
    if scope.known_to not in (None, OWNER):
        person = scope.known_to or OWNER
        chats, accounts = listed(chats_of(db, person)), listed([person, *accounts_of(db, person)])
        conditions.append(f"coalesce({chat} in ({chats}) or e.heard_by in ({accounts}), false)")
    if scope.chats is not None:
        conditions.append(f"coalesce({chat} in ({listed(scope.chats)}), true)")
    if scope.until is not None:
        conditions.append(f"e.said_at <= {scope.until:d}")
    return " and ".join(conditions) or "1"


def tell(
    db: Connection,
    settings: Settings,
    text: str,
    *,
    conversation: str,
    heard_by: int,
    speaker: int = OWNER,
    earlier: Sequence[str] = (),
) -> None:
    """Queue what was said to a twin. It stays out of the archive, and the twin's `earlier` words are never quoted."""
    *context, words = masked_texts([*earlier, text])
    source = Source(
        text=words,
        said_at=int(time.time()),
        subject=USER if speaker == OWNER else f"p{speaker}",
        speaker="" if speaker == OWNER else get_person(db, speaker).name,
        earlier=[("twin", bubble) for bubble in context],
        is_to_assistant=False,
        conversation=conversation,
        heard_by=heard_by,
    )
    space = Space(db, settings, chosen_partition(settings))
    with space.writing():
        statement = "insert into memory_queue (partition_id, told, conversation, heard_by) values (?, ?, ?, ?)"
        db.execute(statement, (space.id, msgspec.json.encode(source).decode(), conversation, heard_by))


def forget_conversation(db: Connection, conversation: str) -> None:
    """Remove what was learnt in one conversation with a twin."""
    with transaction(db):
        db.execute("delete from memory_queue where conversation = ?", (conversation,))
        erase_traces(db, "conversation = ?", conversation)
