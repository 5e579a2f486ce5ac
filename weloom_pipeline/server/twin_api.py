"""The twins over HTTP: replies as they come, saved conversations and corrections."""

from collections.abc import AsyncIterator
from datetime import date
from typing import Annotated

import msgspec
from fastapi import APIRouter, Path, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.llm.calls import Retraction
from weloom_pipeline.progress import silent
from weloom_pipeline.reports.personas import estimate_persona, write_persona
from weloom_pipeline.server import openai_api
from weloom_pipeline.server.dependencies import LARGEST_INTEGER, CurrentSettings, Json, Record
from weloom_pipeline.server.twin_stream import start_reply
from weloom_pipeline.store.record import Connection
from weloom_pipeline.twin import conversations
from weloom_pipeline.twin.corrections import delete_correction, list_corrections
from weloom_pipeline.twin.dialogue import Dialogue
from weloom_pipeline.twin.persona import Persona
from weloom_pipeline.twin.records import Bubble, Casting, Correction
from weloom_pipeline.twin.replying import warm_up
from weloom_pipeline.twin.views import exchange_view
from weloom_pipeline.vocabulary import OWNER

router = APIRouter(tags=["twin"])
router.include_router(openai_api.router)

Id = Annotated[int, Path(ge=0, le=LARGEST_INTEGER)]
Number = Annotated[int, Field(ge=0, le=LARGEST_INTEGER)]
Limit = Annotated[int, Query(ge=1, le=200)]


class Saying(BaseModel):
    text: str
    conversation_id: Number | None = Field(None, description="Go on with this one, whose twin then stays as it was.")
    person_id: Number | None = Field(None, description="Who the twin is; by default 0, the owner.")
    with_id: Number | None = Field(None, description="Who is speaking to it; by default the owner.")
    until: date | None = Field(None, description="The last day that it knows of.")


class Objection(BaseModel):
    better: str | None = Field(None, max_length=2000, description="What the person would say instead.")


@router.post("/twin/chat", response_class=StreamingResponse, responses={200: {"content": {"application/x-ndjson": {}}}})
async def chat(request: Request, settings: CurrentSettings, saying: Saying) -> StreamingResponse:
    """A simulated reply, one JSON object a line. Its `type` is bubble, retract, corrected, done or error."""

    def prepare(db: Connection) -> Dialogue:
        if saying.conversation_id is None:
            return Dialogue(db, settings, saying.text, Casting(saying.person_id or OWNER, saying.with_id, saying.until))
        saved = conversations.get_conversation(db, saying.conversation_id)
        saved.check_casting(saying.person_id, saying.with_id, saying.until)
        return Dialogue(db, settings, saying.text, saved.conversation_id)

    _, events = await start_reply(request.app, prepare)

    async def lines() -> AsyncIterator[bytes]:
        async for event in events:
            line: dict[str, object]
            match event:
                case Bubble(text):
                    line = {"type": "bubble", "text": text}
                case Retraction(reason):
                    line = {"type": "retract", "reason": reason}
                case Correction():
                    line = {"type": "corrected", "correction": event}
                case dict():
                    line = {"type": "done", "exchange": event}
                case WeLoomError():
                    line = {"type": "error", "message": str(event)}
                case _:
                    continue
            yield msgspec.json.encode(line) + b"\n"

    return StreamingResponse(lines(), media_type="application/x-ndjson")


@router.get("/twin/persona")
def persona(
    db: Record,
    settings: CurrentSettings,
    person_id: Number = OWNER,
    with_id: Number | None = None,
    until: date | None = None,
) -> Json:
    """A twin's measured voice. Asking for it makes the first reply as quick as the later ones."""
    twin = Persona(db, settings, Casting(person_id, with_id, until))
    warm_up(twin)
    facts = {"name": twin.name, "listener": twin.listener, "has_model": settings.ai.is_configured}
    return Json(facts | {"has_profile": bool(twin.profile)} | msgspec.structs.asdict(twin.voice))


@router.get("/twin/persona/{person_id}/estimate")
def profile_estimate(settings: CurrentSettings, person_id: Id) -> Json:
    """What a model-written profile of a contact would cost. No call is made."""
    return Json(estimate_persona(settings, person_id))


@router.post("/twin/persona/{person_id}/profile")
def write_profile(settings: CurrentSettings, person_id: Id) -> Json:
    """Have the model write a contact's profile, from the chats that they were in."""
    return Json(write_persona(settings, person_id, silent))


@router.get("/twin/conversations")
def list_conversations(db: Record, person_id: Number | None = None, offset: Number = 0, limit: Limit = 50) -> Json:
    return Json({"conversations": conversations.list_conversations(db, person_id, limit, offset)})


@router.get("/twin/conversations/{conversation_id}")
def get_conversation(db: Record, conversation_id: Id, before: Number | None = None, limit: Limit = 50) -> Json:
    """With its latest exchanges, or those before the exchange `before`, oldest first."""
    conversation = conversations.get_conversation(db, conversation_id)
    exchanges = conversations.latest_exchanges(db, conversation_id, limit, before)
    return Json({"conversation": conversation, "exchanges": [exchange_view(db, exchange) for exchange in exchanges]})


@router.delete("/twin/conversations/{conversation_id}")
def delete_conversation(db: Record, conversation_id: Id) -> Json:
    """With the memories that rest on it alone."""
    conversations.delete_conversation(db, conversation_id)
    return Json({"deleted": conversation_id})


@router.post("/twin/exchanges/{exchange_id}/correction")
def correct(db: Record, exchange_id: Id, objection: Objection | None = None) -> Json:
    """Tell the twin that the person wouldn't say that."""
    return Json(conversations.correct(db, exchange_id, (objection and objection.better) or ""))


@router.get("/twin/corrections")
def corrections(db: Record, person_id: Number = OWNER) -> Json:
    return Json({"corrections": list_corrections(db, person_id)})


@router.delete("/twin/corrections/{correction_id}")
def remove_correction(db: Record, correction_id: Id) -> Json:
    delete_correction(db, correction_id)
    return Json({"deleted": correction_id})
