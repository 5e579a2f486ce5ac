"""How a person writes to a given listener, measured once for each revision of the record."""

import json
from collections import Counter
from contextlib import suppress

import apsw
import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from weloom_pipeline.reports.addresses import Addresses
from weloom_pipeline.reports.history import is_chinese
from weloom_pipeline.reports.voices import turns_of_phrase
from weloom_pipeline.search.searcher import Searcher
from weloom_pipeline.store.people import accounts_of, chats_of
from weloom_pipeline.store.record import BUSY_MILLISECONDS, Connection, get_meta, rows, snapshot, value
from weloom_pipeline.vocabulary import OWNER, Flag, Habits

_BURSTS, _LATEST_BUBBLES, _ADDRESS_BUBBLES = 400, 20_000, 1000
_ENOUGH_BUBBLES = 20
"""With fewer to one listener, the way the person writes to everybody is the better guide."""


class Voice(Struct, frozen=True):
    bubbles: int
    """All that the person wrote within the scope."""
    habits: Habits | None
    phrases: list[str]
    addresses: dict[str, float]
    """What they call the listener, with the share of their bubbles that do."""
    is_chinese: bool
    last_time: int | None


def voice_of(searcher: Searcher, person_id: int, listener_id: int | None) -> Voice:
    db = searcher.db
    casting = msgspec.json.encode([person_id, listener_id, searcher.scope], order="sorted").decode()
    with snapshot(db):
        revision = get_meta(db, "revision")
        if saved := value(db, "select voice from twin_voices where casting = ? and revision = ?", casting, revision):
            return msgspec.json.decode(saved, type=Voice)
        voice = _measure(searcher, person_id, listener_id)
    # A reply never waits for a build to let go of the record.
    db.set_busy_timeout(0)
    try:
        with suppress(apsw.BusyError, apsw.ReadOnlyError):
            db.execute(
                "delete from twin_voices where revision < ?;"
                "insert or replace into twin_voices select ?, value, ? from meta where name = 'revision' and value = ?",
                (revision, casting, msgspec.json.encode(voice).decode(), revision),
            )
    finally:
        db.set_busy_timeout(BUSY_MILLISECONDS)
    return voice


def _measure(searcher: Searcher, person_id: int, listener_id: int | None) -> Voice:
    from weloom_pipeline.stages.style import measure_style

    db, index, visible = searcher.db, searcher.index, searcher.visible()
    is_speech = index["flags"] & Flag.SPEECH.value > 0
    everything = np.flatnonzero(visible & is_speech & np.isin(index["account_id"], accounts_of(db, person_id)))
    if not len(everything):
        return Voice(0, None, [], {}, True, None)
    own, to_listener = everything, everything[:0]
    if listener_id is not None:
        chats, are_private = _shared_chats(db, person_id, listener_id)
        shared = everything[np.isin(index["chat_id"][everything], chats)]
        own = shared if len(shared) >= _ENOUGH_BUBBLES else everything
        to_listener = shared if are_private else to_listener
    # Habits drift over the years, and the twin is the person as they last were.
    times, sample = index["create_time"][own], visible.copy()
    sample[everything] = False
    sample[own[times >= np.sort(times)[-_LATEST_BUBBLES:][0]]] = True
    style = measure_style(db, index, person_id, searcher.settings.zone, sample, _BURSTS)
    texts = _latest_texts(searcher, to_listener if len(to_listener) else own)
    addresses = Addresses(_names(db, listener_id), _names(db, person_id))
    return Voice(
        len(everything),
        style.habits,
        turns_of_phrase(style.phrases, texts, addresses),
        _shares(addresses, texts) if len(to_listener) else {},
        is_chinese(texts),
        int(index["create_time"][everything].max()),
    )


def _shared_chats(db: Connection, person_id: int, listener_id: int) -> tuple[list[int], bool]:
    """The two people's private chats, or else their groups; and which of the two it is."""
    shared = set(chats_of(db, person_id)) & set(chats_of(db, listener_id))
    private = {chat_id for (chat_id,) in rows(db, "select chat_id from sessions where session_type = 'private'")}
    if OWNER in (person_id, listener_id) and shared & private:
        return sorted(shared & private), True
    return sorted(shared), False


def _latest_texts(searcher: Searcher, positions: NDArray[np.intp]) -> list[str]:
    latest = positions[np.argsort(searcher.index["create_time"][positions], kind="stable")[-_ADDRESS_BUBBLES:]]
    statement = """
        select substr(normalized_content, 1, 200) from cleaned_messages
        where message_id in (select value from json_each(?))"""
    return [text for (text,) in rows(searcher.db, statement, json.dumps(searcher.index["message_id"][latest].tolist()))]


def _names(db: Connection, person_id: int | None) -> set[str]:
    statement = "select n.name from account_names n join accounts using (account_id) where person_id = ?"
    return {name for (name,) in rows(db, statement, person_id)}


def _shares(addresses: Addresses, texts: list[str]) -> dict[str, float]:
    """The commonest calls. One use is enough only of a form of the listener's name."""
    counts = Counter(filter(None, map(addresses.used_in, texts))).most_common(3)
    return {term: round(uses / len(texts), 3) for term, uses in counts if uses > 1 or term in addresses.of_names}
