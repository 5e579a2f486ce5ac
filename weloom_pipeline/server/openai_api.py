"""Each twin as a model of the OpenAI API, for chat clients and bots. The client keeps the conversation."""

import time
import uuid
from collections import Counter
from collections.abc import AsyncIterator
from typing import Any

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.llm.calls import Retraction, Usage
from weloom_pipeline.llm.outcomes import ModelError
from weloom_pipeline.server.dependencies import CurrentSettings, Json, Record
from weloom_pipeline.server.twin_stream import Relayed, start_reply
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.people import fold, list_people
from weloom_pipeline.store.record import Connection
from weloom_pipeline.text.secrets import mask
from weloom_pipeline.twin.dialogue import NO_MODEL, Dialogue, lines_of
from weloom_pipeline.twin.persona import cast
from weloom_pipeline.twin.records import Bubble, Casting, Exchange, History
from weloom_pipeline.vocabulary import OWNER

router = APIRouter(prefix="/v1")

# A model's id is the one thing that every chat client shows.
LABEL = "simulation:"
_HEADERS = {"X-WeLoom-Simulation": "true"}
_LONGEST_HISTORY, _LONGEST_MESSAGE = 400, 20_000


class Part(BaseModel):
    text: str = ""


class ChatMessage(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content) if isinstance(self.content, list) else self.content or ""


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class Completion(BaseModel):
    model: str
    messages: list[ChatMessage]
    stream: bool | None = False
    stream_options: StreamOptions | None = None


@router.get("/models")
def models(db: Record) -> Json:
    """Everyone who wrote something. Add `;with=NAME` or `;until=YYYY-MM-DD` to an id."""
    people = [person for person in list_people(db) if person.messages]
    uses = Counter(fold(person.name) for person in people)
    listed = []
    for person in people:
        is_plain = uses[fold(person.name)] == 1 and not _could_be_misread(person.name)
        name = "me" if person.person_id == OWNER else person.name if is_plain else f"p{person.person_id}"
        listed.append(_model(LABEL + name, person.name, person.last_time))
    return Json({"object": "list", "data": listed})


@router.get("/models/{model:path}")
def one_model(db: Record, settings: CurrentSettings, model: str) -> Json:
    try:
        _casting(db, settings, model)
    except WeLoomError as error:
        return _failure(error)
    return Json(_model(model, model.removeprefix(LABEL), 0))


@router.post("/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
async def completions(request: Request, settings: CurrentSettings, asked: Completion) -> Response:
    """A simulated reply, one bubble a line. System messages, tools and sampling fields are ignored."""

    def prepare(db: Connection) -> Dialogue:
        text, history = _conversation(asked.messages)
        return Dialogue(db, settings, text, _casting(db, settings, asked.model), history)

    try:
        dialogue, events = await start_reply(request.app, prepare)
    except WeLoomError as error:
        return _failure(error)
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time())}
    head["model"] = LABEL + asked.model.removeprefix(LABEL)
    # Until there is something to send, a failure can still have its status.
    first: list[Relayed] = []
    async for event in events:
        if isinstance(event, WeLoomError):
            return _failure(event)
        first.append(event)
        if asked.stream and isinstance(event, Bubble | Exchange):
            break
    if asked.stream:
        wants_usage = bool(asked.stream_options and asked.stream_options.include_usage)
        chunks = _chunks(dialogue, head, first[-1], events, wants_usage=wants_usage)
        return StreamingResponse(chunks, media_type="text/event-stream", headers=_HEADERS)
    exchange = next(event for event in first if isinstance(event, Exchange))
    message = {"role": "assistant", "content": _content(dialogue, exchange)}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    whole = {"object": "chat.completion", "choices": [choice], "usage": _usage(exchange.reply.trace.usage)}
    return Json(head | whole | _extras(exchange), headers=_HEADERS)


async def _chunks(
    dialogue: Dialogue, head: dict[str, Any], event: Relayed | None, rest: AsyncIterator[Relayed], *, wants_usage: bool
) -> AsyncIterator[bytes]:
    def chunk(delta: dict[str, str] | None, finish: str | None = None, **fields: object) -> bytes:
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
        return _sent(head | {"object": "chat.completion.chunk", "choices": choices} | fields)

    with dialogue.client:
        yield chunk({"role": "assistant", "content": ""})
        separator = ""
        while event is not None:
            if isinstance(event, Bubble):
                yield chunk({"content": separator + event.text})
                separator = "\n"
            elif isinstance(event, Retraction | WeLoomError):
                # This protocol cannot take words back, so a reply that has to start again fails instead.
                yield _sent(_error(ModelError(event.reason) if isinstance(event, Retraction) else event))
                return
            elif isinstance(event, Exchange) and event.reply.is_complete:
                if not separator:
                    yield chunk({"content": _content(dialogue, event)})
                yield chunk({}, "stop", **_extras(event))
                if wants_usage:
                    yield chunk(None, usage=_usage(event.reply.trace.usage))
            event = await anext(rest, None)
        yield b"data: [DONE]\n\n"


def _casting(db: Connection, settings: Settings, model: str) -> Casting:
    name, *options = model.removeprefix(LABEL).split(";")
    given = {key.strip(): content for key, _, content in (option.partition("=") for option in options)}
    if given.keys() - {"with", "until"} or not all(given.values()):
        raise WeLoomError(f"Name a model as {LABEL}NAME, {LABEL}NAME;with=NAME or {LABEL}NAME;until=YYYY-MM-DD.")
    return cast(db, settings, name, given.get("with"), given.get("until"))


def _conversation(messages: list[ChatMessage]) -> tuple[str, History]:
    """The user's last words, which may be several messages in a row, and what came before."""
    turns: list[tuple[list[str], list[str]]] = []
    for message in messages[-_LONGEST_HISTORY:]:
        if message.role == "user":
            if not turns or turns[-1][1]:
                turns.append(([], []))
            turns[-1][0].append(message.text)
        elif message.role == "assistant" and turns and message.text.strip():
            turns[-1][1].extend(mask(message.text[:_LONGEST_MESSAGE]).splitlines())
    if not turns or turns[-1][1]:
        raise WeLoomError("The last message must be the user's.")
    earlier = [(mask("\n".join(said)[:_LONGEST_MESSAGE]), bubbles) for said, bubbles in turns[:-1]]
    return "\n".join(turns[-1][0]), History(earlier)


def _could_be_misread(name: str) -> bool:
    return ";" in name or fold(name) in ("", "me", "我") or (name[0] == "p" and name[1:].isdecimal())


def _model(model: str, name: str, created: int) -> dict[str, object]:
    return {"id": model, "object": "model", "created": created, "owned_by": "weloom", "name": f"{name} (simulation)"}


def _content(dialogue: Dialogue, exchange: Exchange) -> str:
    notice = [NO_MODEL] if exchange.reply.source == "archive" else []
    return "\n".join([*notice, *lines_of(dialogue.persona, exchange.reply)])


def _extras(exchange: Exchange) -> dict[str, Any]:
    return {"weloom": {"simulation": True, "evidence": exchange.reply.evidence}}


def _usage(usage: Usage) -> dict[str, int]:
    total = usage.input_tokens + usage.output_tokens
    return {"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens, "total_tokens": total}


def _error(error: WeLoomError) -> dict[str, object]:
    kind = "upstream_error" if isinstance(error, ModelError) else "invalid_request_error"
    code = "model_not_found" if isinstance(error, NotFound) else None
    return {"error": {"message": str(error), "type": kind, "param": None, "code": code}}


def _failure(error: WeLoomError) -> Json:
    status = 502 if isinstance(error, ModelError) else 404 if isinstance(error, NotFound) else 400
    # The provider has been retried already, and OpenAI's clients would pay for that twice more.
    return Json(_error(error), status, {"x-should-retry": "false"})


def _sent(event: object) -> bytes:
    return b"data: " + msgspec.json.encode(event) + b"\n\n"
