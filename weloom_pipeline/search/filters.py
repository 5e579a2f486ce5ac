"""Filters as users type them: names and dates."""

from datetime import date, datetime

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.search.results import Filters
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.people import find_chat, find_person
from weloom_pipeline.store.record import Connection
from weloom_pipeline.text.dates import find_times

Moment = str | date | int


def named_filters(
    db: Connection,
    settings: Settings,
    *,
    person: str | None = None,
    chat: str | None = None,
    speaker: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
) -> Filters:
    """Both ends are included: `until="2024-05"` runs to the end of May."""
    first = None if since is None else seconds_of(since, settings)[0]
    last = None if until is None else seconds_of(until, settings)[1]
    if first is not None and last is not None and first > last:
        raise WeLoomError(f"since ({since}) is later than until ({until}). Swap them.")
    return Filters(
        person=None if person is None else find_person(db, person).person_id,
        chat=None if chat is None else find_chat(db, chat).chat_id,
        speaker=None if speaker is None else find_person(db, speaker).person_id,
        since=first,
        until=last,
    )


def seconds_of(moment: Moment, settings: Settings) -> tuple[int, int]:
    """The first and last Unix second of a date such as 2024-05-03, 2024, 去年春节 or "last week"."""
    if isinstance(moment, int):
        return moment, moment
    if isinstance(moment, datetime):
        second = int(moment.replace(tzinfo=moment.tzinfo or settings.zone).timestamp())
        return second, second
    text = str(moment).strip()
    # On its own a word such as "May" or "2024" can only be a date.
    found = find_times(f"in {text}", datetime.now(settings.zone))
    if len(found) != 1 or found[0].span[0] > len("in the ") or found[0].span[1] != len(f"in {text}"):
        raise WeLoomError(f"{text} is not a date. Write one like 2024-05-03, 2024-05, 去年春节 or 'last week'.")
    return int(found[0].start.timestamp()), int(found[0].end.timestamp()) - 1
