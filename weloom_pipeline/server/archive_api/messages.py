"""Routes that find and read messages."""

from datetime import time
from typing import Annotated, Any

from fastapi import APIRouter, Query
from msgspec import Struct
from pydantic import Field

from weloom_pipeline.archive.browsing import Stretch, message_at, stretch_around
from weloom_pipeline.search.results import Contact, Filters, Hit, Turn
from weloom_pipeline.search.searcher import Searcher
from weloom_pipeline.server.api_docs import answers
from weloom_pipeline.server.archive_api.markdown import Element, parse_markdown
from weloom_pipeline.server.archive_api.shapes import Day, OptionalId, moment_of
from weloom_pipeline.server.dependencies import LARGEST_INTEGER, CurrentSettings, Json, Record
from weloom_pipeline.store.messages import Message, get_messages

router = APIRouter()

Number = Annotated[int, Field(ge=0, le=LARGEST_INTEGER)]
Neighbours = Annotated[int, Query(ge=0, le=200)]


class Excerpt(Struct, frozen=True):
    display_name: str
    title: str
    text: str
    body: list[Element | str]


class Found(Struct, frozen=True):
    messages: list[Hit]
    turns: list[Turn]
    contacts: list[Contact]
    passages: list[Excerpt]
    trace: dict[str, Any]


class Messages(Struct, frozen=True):
    messages: list[Message]


class Place(Struct, frozen=True):
    message_id: int


@router.get("/search", responses=answers(Found))
def search_archive(
    db: Record,
    settings: CurrentSettings,
    q: Annotated[str, Query(min_length=1, max_length=2000, description="A question, some words or a quoted phrase.")],
    person: OptionalId = None,
    speaker: OptionalId = None,
    chat: OptionalId = None,
    since: Day = None,
    until: Day = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 10,
    window: Annotated[int, Query(ge=0, le=10, description="Neighbours either side of each hit.")] = 2,
) -> Json:
    """The search of `weloom query`. `person` keeps to the chats someone was in, and `speaker` to their own words."""
    first, last = moment_of(since, settings.zone), moment_of(until, settings.zone, time.max)
    filters = Filters(person=person, chat=chat, speaker=speaker, since=first, until=last)
    found = Searcher(db, settings).search(q, limit, filters, window)
    passages = [Excerpt(part.display_name, part.title, part.text, parse_markdown(part.text)) for part in found.reports]
    return Json(Found(found.messages, found.turns, found.contacts, passages, found.trace))


@router.get("/messages", responses=answers(Messages))
def read_messages(db: Record, ids: Annotated[list[Number], Query(max_length=200)]) -> Json:
    """Those of these messages that exist, with secrets masked."""
    found = get_messages(db, ids)
    return Json(Messages([found[number] for number in ids if number in found]))


@router.get("/messages/{message_id}", responses=answers(Stretch))
def read_around(db: Record, message_id: Number, before: Neighbours = 20, after: Neighbours = 20) -> Json:
    """A message among its neighbours. To read on, ask again around the first or last of them."""
    return Json(stretch_around(db, message_id, before, after))


@router.get("/locate", responses=answers(Place))
def locate_day(
    db: Record, settings: CurrentSettings, chat: Annotated[list[Number], Query(max_length=200)], day: Day = None
) -> Json:
    """The first message of these chats on or after a day; otherwise their last."""
    return Json(Place(message_at(db, chat, moment_of(day, settings.zone))))
