"""Describe a contact: how much they wrote, what they seem to be to the owner, and what they said last."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from msgspec.structs import replace

from weloom_pipeline.search.lexicon import RELATIONS
from weloom_pipeline.search.names import Directory
from weloom_pipeline.search.results import Contact
from weloom_pipeline.search.shelves import NOTES, Limits, Shelf, read_texts
from weloom_pipeline.store.messages import get_messages
from weloom_pipeline.store.people import get_person
from weloom_pipeline.store.record import Connection, rows
from weloom_pipeline.text.terms import fold
from weloom_pipeline.vocabulary import OWNER

_RECENT = 3
_READ_FOR_HINTS = 400
_GROUPS_SHOWN = 3
_RELATION_OF = {call: relation for relation, calls in RELATIONS.items() for call in calls}
_CALLS = "|".join(sorted(_RELATION_OF, key=len, reverse=True))


def describe_contact(
    db: Connection, shelves: Sequence[Shelf], directory: Directory, limits: Limits, person_id: int
) -> Contact:
    """Drawn only from what the limits allow."""
    theirs = replace(limits, accounts=frozenset(directory.accounts[person_id]))
    written = [shelf.kept(("written", theirs), lambda shelf=shelf: _written(shelf, theirs)) for shelf in shelves]  # type: ignore[misc]
    latest = sorted(message for _, _, recent in written for message in recent)[-_RECENT:]
    messages = get_messages(db, [message_id for _, message_id in latest])
    name = get_person(db, person_id).name
    statement = "select distinct n.name from account_names n join accounts using (account_id) where person_id = ?"
    aliases = sorted(other for (other,) in rows(db, statement, person_id) if other != name)
    hints = shelves[0].kept(
        ("hints", theirs), lambda: list(_hints(db, shelves[0], directory, limits, person_id, [name, *aliases]))
    )
    return Contact(
        person_id,
        name,
        aliases,
        sum(count for count, _, _ in written),
        min((first for count, first, _ in written if count), default=None),
        latest[-1][0] if latest else None,
        hints,
        [messages[number] for _, number in latest if number in messages and messages[number].kind not in NOTES],
    )


def _written(shelf: Shelf, limits: Limits, count: int = _RECENT) -> tuple[int, int, list[tuple[int, int]]]:
    """How many messages there are, the time of the first, and the time and id of the latest few."""
    positions = np.flatnonzero(shelf.allowed(limits))
    if not len(positions):
        return 0, 0, []
    times = shelf.index["create_time"][positions]
    late = np.flatnonzero(times >= np.sort(times)[-min(count, len(times))])
    late = late[np.argsort(times[late], kind="stable")][-count:]
    ids = shelf.index["message_id"][positions[late]]
    return len(positions), int(times.min()), list(zip(times[late].tolist(), ids.tolist(), strict=True))


@cache
def _address() -> re.Pattern[str]:
    """A form of address that opens a message: 妈，… or "Hi Dad"."""
    return re.compile(
        rf"(?:(?:hi|hey|hello|thanks|你好|谢谢)\W*|[\u4e00-\u9fff](?=老师|医生|经理))?(?!我)({_CALLS})(?:\W|$|你|您)"
    )


def _hints(
    db: Connection, shelf: Shelf, directory: Directory, limits: Limits, person_id: int, names: list[str]
) -> Iterator[str]:
    if person_id == OWNER:
        yield "the owner of this archive"
        return
    for name in names:
        if saved := re.search(rf"(?<![a-z])({_CALLS})$", fold(name)):
            yield f"saved as {name}, which suggests: {_RELATION_OF[saved[1]]}"
            break
    private, everywhere = (
        frozenset(chats if limits.chats is None else chats & limits.chats)
        for chats in (directory.private_chats.get(person_id, set()), directory.chats.get(person_id, set()))
    )
    for speaker, wording in ((OWNER, "the owner calls them"), (person_id, "they call the owner")) if private else ():
        said = replace(limits, chats=private, accounts=frozenset(directory.accounts.get(speaker, ())))
        texts = read_texts(db, np.array([number for _, number in _written(shelf, said, _READ_FOR_HINTS)[2]]))
        calls = Counter(found[1] for text in texts if (found := _address().match(text[:20].lower())))
        for call, count in calls.most_common(1):
            if count > 1:
                yield f"{wording} {call} ({_RELATION_OF[call]}) in {count} of {len(texts)} recent messages"
    if limits.until is not None:
        wrote = shelf.allowed(replace(limits, accounts=frozenset(directory.accounts[person_id])))
        everywhere &= set(shelf.index["chat_id"][wrote].tolist())
    statement = """select display_name from sessions where chat_id in (select value from json_each(?))
        order by message_count desc, display_name"""
    if groups := [name for (name,) in rows(db, statement, json.dumps(list(everywhere - private)))]:
        more = f" and {len(groups) - _GROUPS_SHOWN} more" if len(groups) > _GROUPS_SHOWN else ""
        yield f"in the groups {', '.join(groups[:_GROUPS_SHOWN])}{more}"
