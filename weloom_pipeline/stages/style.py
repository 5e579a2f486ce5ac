"""The style profile of any person, measured on an even sample of their bursts."""

import json
from datetime import datetime, tzinfo
from typing import Any

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from weloom_pipeline.settings import Settings
from weloom_pipeline.stages.work import Figures
from weloom_pipeline.store.files import write_text
from weloom_pipeline.store.frames import read_frame
from weloom_pipeline.store.messages import get_messages
from weloom_pipeline.store.people import accounts_of
from weloom_pipeline.store.record import Connection, rows, set_meta, snapshot, value
from weloom_pipeline.store.segments import Index, load_index
from weloom_pipeline.transforms.style import distinctive_phrases, habits_by
from weloom_pipeline.vocabulary import OWNER, Flag, Habits

PROFILE_BURSTS = 3000
_CONTACTS, _BURSTS_A_CONTACT, _FACTS = 30, 200, 40


class Style(Struct, frozen=True):
    bubbles: int
    """All that the person wrote within the limits asked for."""
    habits: Habits | None
    phrases: list[str]
    active_hours: list[float]
    """The share of their bubbles in each hour of the day."""


def measure_style(
    db: Connection,
    index: Index,
    person_id: int,
    zone: tzinfo,
    visible: NDArray[np.bool_] | None = None,
    bursts: int = 1000,
) -> Style:
    """How a person writes, set against the others in the `visible` positions (by default, all)."""
    is_speech = (index.is_live if visible is None else visible) & (index["flags"] & Flag.SPEECH.value > 0)
    is_theirs = np.isin(index["account_id"], accounts_of(db, person_id))
    own, others = np.flatnonzero(is_speech & is_theirs), np.flatnonzero(is_speech & ~is_theirs)
    sample = _bubbles(db, _whole_bursts(index, own, bursts))
    hours = [
        datetime.fromtimestamp(time, zone).hour for time in index["create_time"][_evenly(own, 4 * bursts)].tolist()
    ]
    return Style(
        len(own),
        habits_by(sample.with_columns(everything=0), "everything").get(0),
        distinctive_phrases(sample["text"], _bubbles(db, index["message_id"][_evenly(others, 2 * bursts)])["text"]),
        [round(hours.count(hour) / max(len(hours), 1), 3) for hour in range(24)],
    )


def write_profile(db: Connection, settings: Settings) -> Figures:
    """Write the owner's `profile.json`."""
    with snapshot(db):
        index = load_index(db, ("message_id", "create_time", "chat_id", "account_id", "flags"))
        style = measure_style(db, index, OWNER, settings.zone, bursts=PROFILE_BURSTS)
        is_own = index.is_live & np.isin(index["account_id"], accounts_of(db, OWNER))
        own = np.flatnonzero(is_own & (index["flags"] & Flag.SPEECH.value > 0))
        profile = {
            "name": value(db, "select name from people where is_owner"),
            **msgspec.structs.asdict(style),
            "by_contact": (contacts := _by_contact(db, index, own)),
            "candidate_facts": (facts := _candidate_facts(db, index, own)),
        }
    write_text(settings.profile_path, msgspec.json.format(msgspec.json.encode(profile)).decode() + "\n")
    set_meta(db, "profile_revision", index.revision)
    return {
        "owner's bubbles": style.bubbles,
        "contacts compared": len(contacts),
        "candidate facts": len(facts),
        "path": str(settings.profile_path),
    }


def _by_contact(db: Connection, index: Index, own: NDArray[np.intp]) -> list[dict[str, Any]]:
    statement = """
        select person_id, min(name), json_group_array(distinct chat_id) from sessions join members using (chat_id)
        join accounts using (account_id) where session_type = 'private' and not is_owner
        group by 1 order by sum(sessions.message_count) desc, 1 limit ?"""
    contacts, chats = rows(db, statement, _CONTACTS), index["chat_id"][own]
    samples = [
        _bubbles(db, _whole_bursts(index, own[np.isin(chats, json.loads(chat_ids))], _BURSTS_A_CONTACT)).with_columns(
            person=person_id
        )
        for person_id, _, chat_ids in contacts
    ]
    habits = habits_by(pl.concat(samples), "person") if samples else {}
    return [
        {"person_id": person, "name": name, "habits": habits[person]}
        for person, name, _ in contacts
        if person in habits
    ]


def _candidate_facts(db: Connection, index: Index, own: NDArray[np.intp]) -> list[dict[str, Any]]:
    stated = own[index["flags"][own] & (Flag.STATES_FACT | Flag.QUESTION).value == Flag.STATES_FACT.value]
    latest = stated[np.argsort(index["create_time"][stated], kind="stable")][-_FACTS:]
    messages = sorted(
        get_messages(db, index["message_id"][latest].tolist()).values(), key=lambda message: -message.create_time
    )
    return [{"message_id": m.message_id, "create_time": m.create_time, "text": m.text[:200]} for m in messages]


def _evenly(items: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]


def _whole_bursts(index: Index, positions: NDArray[np.intp], most: int) -> NDArray[np.uint32]:
    """The message ids of up to `most` bursts among these positions."""
    burst = np.cumsum(index["flags"][positions] & Flag.STARTS_BURST.value > 0)
    chosen = np.zeros(burst[-1] + 1 if len(burst) else 1, np.bool_)
    chosen[_evenly(np.arange(1, len(chosen)), most)] = True
    message_ids: NDArray[np.uint32] = index["message_id"][positions[chosen[burst]]]
    return message_ids


def _bubbles(db: Connection, message_ids: NDArray[np.uint32]) -> pl.DataFrame:
    statement = """
        select burst_id, substr(normalized_content, 1, 2000) from cleaned_messages
        where message_id in (select value from json_each(?))"""
    return read_frame(db, {"burst_id": pl.Int64, "text": pl.String}, statement, json.dumps(message_ids.tolist()))
