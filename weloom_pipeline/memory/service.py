"""The compound operations that the HTTP, MCP and shell fronts share."""

import time
from collections.abc import Sequence

from msgspec import Struct

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.memory import extraction, ledger, queue, recall, recording
from weloom_pipeline.memory.attribution import drop_misattributed
from weloom_pipeline.memory.model import CONTEXT, USER, Candidate, Decision, Domain, Memory, Source, Space
from weloom_pipeline.memory.recording import Event, Recorded
from weloom_pipeline.memory.screening import objection
from weloom_pipeline.store.messages import Message, neighbours
from weloom_pipeline.store.record import snapshot


class Memorized(Struct, kw_only=True):
    recorded: list[Recorded] = []
    decisions: list[Decision] = []
    candidates: list[Candidate] = []
    """From a preview, which stores nothing."""
    model_error: str | None = None


class Original(Struct):
    """A message among its neighbours, or a memory in full with the messages behind it."""

    memories: list[Memory]
    messages: list[Message]


def memorize(
    space: Space,
    events: Sequence[Event],
    source: str,
    session_id: str,
    domain: Domain | None = None,
    *,
    wait: bool = True,
) -> Memorized:
    """The words are safe before extraction starts. Without `wait`, a worker does that part."""
    recorded = recording.record(space, events, source, session_id, domain)
    if not wait:
        return Memorized(recorded=recorded)
    batch = queue.drain(space, extraction.model_client(space.settings), [saved.message_id for saved in recorded])
    return Memorized(recorded=recorded, decisions=batch.decisions, model_error=batch.model_error)


def preview(space: Space, events: Sequence[Event], domain: Domain | None = None) -> Memorized:
    client, result = extraction.model_client(space.settings), Memorized()
    said = list(zip([event.role for event in events], recording.masked_texts([e.text for e in events]), strict=True))
    for at, (event, (_, text)) in enumerate(zip(events, said, strict=True)):
        if event.role == USER and event.category == "conversation":
            earlier: list[tuple[str, str]] = [*said[max(0, at - CONTEXT) : at]]
            source = Source(text=text, said_at=event.occurred_at or int(time.time()), earlier=earlier)
            reading = extraction.read(space, source, client, domain)
            result.candidates += [found for found in reading.candidates if not objection(found, text)]
            result.model_error = reading.model_error or result.model_error
    return result


def read(space: Space, memory_id: int | None = None, event_id: str | None = None, window: int = 2) -> Original:
    drop_misattributed(space.db)
    with snapshot(space.db):
        if memory_id is not None and event_id is None:
            memories = [ledger.get(space, memory_id)]
            centres = [quote.message_id for quote in memories[0].evidence if quote.message_id][-10:]
        elif event_id is not None and memory_id is None:
            centres = [recording.find_message(space, event_id).message_id]
            drawn = "memory_id in (select memory_id from memory_evidence where message_id = ?)"
            memories = ledger.with_evidence(space.db, ledger.select(space, drawn, centres[0]))
        else:
            raise WeLoomError("Give either a memory's id or an event's, not both.")
        hidden = recall.withheld(space).difference(centres)
        around = {said.message_id: said for at in centres for said in neighbours(space.db, at, window, window)}
    return Original(memories, [message for number, message in around.items() if number not in hidden])
