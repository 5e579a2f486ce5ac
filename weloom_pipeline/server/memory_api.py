"""The living memory over HTTP."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request
from msgspec import Struct

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.memory import audit, continuity, dreaming, editing, ledger, queue, recall, service
from weloom_pipeline.memory.model import Decision, Memory, Space
from weloom_pipeline.memory.recording import Event
from weloom_pipeline.memory.times import unix_time
from weloom_pipeline.server import memory_requests as given
from weloom_pipeline.server.api_docs import answers
from weloom_pipeline.server.dependencies import CurrentSettings, Json, Record
from weloom_pipeline.store.partitions import chosen_partition

router = APIRouter(tags=["memory"])
MemoryId = Annotated[int, Path(ge=1, le=2**53)]
InQuery = Annotated[given.Partitioned, Query()]
_PARTITION = {"persona_id", "project_id"}


class Spaces:
    """Opens the partition that a request names, in its body or its query string."""

    def __init__(self, request: Request, db: Record, settings: CurrentSettings) -> None:
        self.request, self.db, self.settings = request, db, settings

    def __call__(self, asked: given.Partitioned) -> Space:
        query = self.request.query_params
        persona, project = asked.persona_id or query.get("persona_id"), asked.project_id or query.get("project_id")
        return Space(self.db, self.settings, chosen_partition(self.settings, persona, project))

    def written(self, result: object) -> Json:
        """The worker extracts what was queued, and embeds what is new."""
        self.request.app.state.worker.wake()
        return Json(result)


async def _spaces(request: Request, db: Record, settings: CurrentSettings) -> Spaces:
    return Spaces(request, db, settings)


Within = Annotated[Spaces, Depends(_spaces)]


class Versions(Struct):
    memories: list[Memory]


class Found(Struct):
    memories: list[recall.Recalled]


def _fields(body: given.Partitioned, space: Space, *times: str) -> dict[str, Any]:
    fields = body.model_dump(exclude=_PARTITION)
    return fields | {name: unix_time(fields[name], space.settings.zone) for name in times if fields[name]}


@router.post("/agent/memorize", responses=answers(service.Memorized))
def memorize(body: given.Memorize, within: Within) -> Json:
    """Save a conversation, masked, and remember what the user said in it."""
    space = within(body)
    events = [
        Event(
            text=said.content,
            role=said.role,
            category=said.category,
            event_id=said.event_id,
            occurred_at=unix_time(said.occurred_at, space.settings.zone) if said.occurred_at else None,
        )
        for said in body.conversation
        if said.content and said.content.strip()
    ]
    if not events:
        raise WeLoomError("The conversation holds no words. Send at least one message with content.")
    if not body.auto_commit:
        return Json(service.preview(space, events, body.preferred_domain))
    return within.written(
        service.memorize(space, events, body.source, body.session_id, body.preferred_domain, wait=not body.background)
    )


@router.post("/agent/recall", responses=answers(recall.Recollection))
def recall_both(body: given.Search, within: Within) -> Json:
    """The memories that bear on a query, and the archive's messages beside them."""
    space = within(body)
    return Json(recall.recall(space, recall.Question(**_fields(body, space, "as_of"))))


@router.post("/agent/checkpoint", responses=answers(continuity.Checkpoint))
def checkpoint(body: given.SaveCheckpoint, within: Within) -> Json:
    """Save where a piece of work stands."""
    state = continuity.TaskState(**body.state.model_dump())
    return Json(continuity.checkpoint(within(body), state, body.covered_event, body.session_id))


@router.post("/agent/resume", responses=answers(continuity.Resumed))
def resume(body: given.Resume, within: Within) -> Json:
    """The persona, the last checkpoint and the relevant memories, within a budget of tokens."""
    return Json(continuity.resume(within(body), body.query, body.budget))


@router.get("/agent/events/{event_id:path}", responses=answers(service.Original))
def read_event(event_id: str, asked: InQuery, within: Within) -> Json:
    """An event, or a message such as `m12`, among its neighbours, with the memories drawn from it."""
    return Json(service.read(within(asked), event_id=event_id))


@router.get("/memories", responses=answers(editing.Page))
def browse(asked: Annotated[given.Browse, Query()], within: Within) -> Json:
    """A page of memories, newest first."""
    return Json(editing.browse(within(asked), **asked.model_dump(exclude=_PARTITION)))


@router.post("/memories", responses=answers(Decision))
def add(body: given.NewMemory, within: Within) -> Json:
    """Add a memory by hand. It is screened and decided like any other."""
    space = within(body)
    return within.written(editing.add(space, **_fields(body, space, "valid_from")))


@router.post("/memories/upsert", responses=answers(Decision))
def upsert(body: given.KeyedMemory, within: Within) -> Json:
    """Set the memory under a key. The one it replaces stays as history."""
    return add(body, within)


@router.post("/memories/search", responses=answers(Found))
def search(body: given.Search, within: Within) -> Json:
    """Recall memories alone."""
    space = within(body)
    return Json(Found(recall.recall(space, recall.Question(**_fields(body, space, "as_of")), 0).memories))


@router.post("/memories/merge", responses=answers(Memory))
def merge(body: given.Merge, within: Within) -> Json:
    """Replace several memories by one."""
    return within.written(editing.merge(within(body), body.memory_ids, body.text))


@router.post("/memories/consolidate", responses=answers(dreaming.Dream))
def consolidate(body: given.Consolidate, within: Within) -> Json:
    """Do the upkeep of the nightly dream, or see what it would do."""
    return Json(dreaming.dream(within(body), dreaming.Chores(**body.model_dump(exclude=_PARTITION))))


@router.post("/memories/extract", responses=answers(queue.Batch))
def extract(body: given.Extract, within: Within) -> Json:
    """Extract a batch of imported messages. With a model configured, each is sent to it."""
    return within.written(queue.extract_pending(within(body), body.limit, retry=body.retry))


@router.get("/memories/status", responses=answers(queue.Overview))
def status(asked: InQuery, within: Within) -> Json:
    """How much is remembered, and how much waits."""
    return Json(queue.overview(within(asked)))


@router.get("/memories/audit/recent", responses=answers(audit.AuditPage))
def audit_log(asked: Annotated[given.Paged, Query()], within: Within) -> Json:
    """Decisions, skips and recalls, newest first."""
    return Json(audit.recent(within(asked), asked.limit, asked.before))


@router.get("/memories/{memory_id}", responses=answers(Memory))
def read(memory_id: MemoryId, asked: InQuery, within: Within) -> Json:
    """One memory in full, with its quotes."""
    return Json(ledger.get(within(asked), memory_id))


@router.get("/memories/{memory_id}/history", responses=answers(Versions))
def history(memory_id: MemoryId, asked: InQuery, within: Within) -> Json:
    """Every version of what this memory is about, oldest first."""
    return Json(Versions(editing.history(within(asked), memory_id)))


@router.patch("/memories/{memory_id}", responses=answers(Memory))
def correct(memory_id: MemoryId, body: given.Correction, within: Within) -> Json:
    """Correct a memory. A new text makes a new version, with a new id."""
    changes = editing.Changes(**body.model_dump(exclude=_PARTITION))
    return within.written(editing.correct(within(body), memory_id, changes))


@router.delete("/memories/{memory_id}", responses=answers(editing.Deleted))
def delete(memory_id: MemoryId, asked: InQuery, within: Within) -> Json:
    """Erase a memory. Its messages stay in the archive, but recall no longer returns them."""
    return Json(editing.delete(within(asked), memory_id))
