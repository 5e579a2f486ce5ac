"""Routes about people and chats: lists, statistics, linking and forgetting."""

from typing import Annotated

from fastapi import APIRouter, Body
from msgspec import Struct
from pydantic import Field

from weloom_pipeline.archive import browsing, forget_plan, insights, people
from weloom_pipeline.archive.forgetting import forget
from weloom_pipeline.search.searcher import Searcher
from weloom_pipeline.server.api_docs import answers
from weloom_pipeline.server.archive_api.shapes import LARGEST_ID, Id, Limit, Name, Offset
from weloom_pipeline.server.dependencies import CurrentSettings, Json, Record
from weloom_pipeline.stages.style import Style, measure_style
from weloom_pipeline.store.people import Person, get_person
from weloom_pipeline.store.record import snapshot

router = APIRouter()


class ChatDetails(Struct, frozen=True):
    chat: browsing.ChatCard
    members: list[browsing.Member]


@router.get("/people", responses=answers(browsing.PeoplePage))
def list_people(db: Record, name: Name = "", offset: Offset = 0, limit: Limit = 50) -> Json:
    """The owner, who is person 0, and then whoever wrote most."""
    return Json(browsing.people_page(db, name, offset, limit))


@router.get("/people/{person_id}", responses=answers(browsing.PersonCard))
def read_person(db: Record, person_id: Id) -> Json:
    """A person's accounts, chats and namesakes."""
    return Json(browsing.person_card(db, person_id))


@router.get("/people/{person_id}/rhythm", responses=answers(insights.Rhythm))
def person_rhythm(db: Record, settings: CurrentSettings, person_id: Id) -> Json:
    """Messages by month and hour, who starts conversations, and reply times."""
    with snapshot(db):
        person = get_person(db, person_id)
        return Json(insights.person_rhythm(db, Searcher(db, settings).index, person.person_id, settings.zone))


@router.get("/people/{person_id}/style", responses=answers(Style))
def person_style(db: Record, settings: CurrentSettings, person_id: Id) -> Json:
    """How a person writes, and the phrases that set them apart."""
    with snapshot(db):
        return Json(measure_style(db, Searcher(db, settings).index, get_person(db, person_id).person_id, settings.zone))


@router.get("/people/{person_id}/forgetting", responses=answers(forget_plan.Preview))
def preview_forgetting(db: Record, settings: CurrentSettings, person_id: Id) -> Json:
    """What forgetting this person would remove. Changes nothing."""
    return Json(forget_plan.preview(db, settings, forget_plan.Target("person", [get_person(db, person_id).person_id])))


@router.delete("/people/{person_id}", responses=answers(forget_plan.Preview))
def forget_person(db: Record, settings: CurrentSettings, person_id: Id) -> Json:
    """Remove a person for good, as `weloom forget --person` does. Says what went, and which files still hold it."""
    return Json(forget(settings, forget_plan.Target("person", [get_person(db, person_id).person_id])))


@router.post("/links", responses=answers(Person))
def link_people(
    settings: CurrentSettings,
    person_ids: Annotated[list[Annotated[int, Field(ge=0, le=LARGEST_ID)]], Body(embed=True, max_length=100)],
) -> Json:
    """Make these people one, who keeps the first one's id and name."""
    return Json(people.link(settings, person_ids))


@router.delete("/links/{account_id}", responses=answers(Person))
def unlink_account(settings: CurrentSettings, account_id: Id) -> Json:
    """Make an account a person of its own again."""
    return Json(people.unlink(settings, account_id))


@router.get("/chats", responses=answers(browsing.ChatPage))
def list_chats(db: Record, name: Name = "", groups_only: bool = False, offset: Offset = 0, limit: Limit = 50) -> Json:
    """The busiest first."""
    return Json(browsing.chat_page(db, name, groups_only, offset, limit))


@router.get("/chats/{chat_id}", responses=answers(ChatDetails))
def read_chat(db: Record, chat_id: Id) -> Json:
    """A chat, and those who wrote most in it."""
    with snapshot(db):
        return Json(ChatDetails(browsing.get_chat(db, chat_id), browsing.busiest_members(db, chat_id)))


@router.get("/chats/{chat_id}/rhythm", responses=answers(insights.Rhythm))
def chat_rhythm(db: Record, settings: CurrentSettings, chat_id: Id) -> Json:
    """The same as for a person, with the owner on one side and everyone else on the other."""
    with snapshot(db):
        chat = browsing.get_chat(db, chat_id)
        return Json(insights.chat_rhythm(db, Searcher(db, settings).index, chat.chat_id, settings.zone))
