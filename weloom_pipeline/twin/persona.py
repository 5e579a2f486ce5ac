"""Everything about a twin that does not depend on what is said to it."""

from datetime import datetime, time
from functools import cached_property

import msgspec
from msgspec import Struct

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.reports.claims import CITATION, day
from weloom_pipeline.reports.personas import read_persona
from weloom_pipeline.search.filters import seconds_of
from weloom_pipeline.search.results import Scope
from weloom_pipeline.search.searcher import Searcher
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.partitions import chats_in, chosen_partition
from weloom_pipeline.store.people import find_person, get_person
from weloom_pipeline.store.record import Connection, rows, value
from weloom_pipeline.twin.records import Casting
from weloom_pipeline.twin.voice import voice_of
from weloom_pipeline.vocabulary import OWNER


class _Observation(Struct):
    text: str


class _Enrichment(Struct):
    tone: list[_Observation] = []
    habits: list[_Observation] = []


class _StyleProfile(Struct):
    enrichment: _Enrichment


def cast(db: Connection, settings: Settings, person: str | None, listener: str | None, until: str | None) -> Casting:
    """From what a user types. A month or a year means its last day."""
    last = None if until is None else datetime.fromtimestamp(seconds_of(until, settings)[1], settings.zone).date()
    person_id = OWNER if person is None else find_person(db, person).person_id
    return Casting(person_id, None if listener is None else find_person(db, listener).person_id, last)


def _joined_by(db: Connection, person_id: int, moment: int) -> frozenset[int]:
    """Their private chats, and the groups they had written in by then: nothing else shows when they joined one."""
    statement = """
        select chat_id from members m join accounts using (account_id) join sessions using (chat_id)
        where person_id = ? and (session_type = 'private' or m.first_time <= ?)"""
    return frozenset(chat_id for (chat_id,) in rows(db, statement, person_id, moment))


class Persona:
    """Cheap to make once its voice is measured. All it learns of the archive comes through its scoped searcher."""

    def __init__(self, db: Connection, settings: Settings, casting: Casting, *, until: int | None = None) -> None:
        """`until` sets the twin's last moment to the second, in place of the casting's day."""
        self.db, self.settings = db, settings
        person = get_person(db, casting.person_id)
        self.person_id, self.name = person.person_id, person.name
        with_id = OWNER if casting.with_id is None else get_person(db, casting.with_id).person_id
        self.casting = Casting(self.person_id, with_id or None, casting.until)
        self.listener_id = None if with_id == self.person_id else with_id
        """None when they are talking to themselves."""
        self.listener: str = value(db, "select name from people where person_id = ?", with_id) or "?"
        if until is None and casting.until:
            until = int(datetime.combine(casting.until, time(23, 59, 59), settings.zone).timestamp())
        known_to = None if self.person_id == OWNER else self.person_id
        chats = chats_in(db, chosen_partition(settings))
        self._is_partitioned = chats is not None
        if known_to is not None and until is not None:
            joined = _joined_by(db, known_to, until)
            chats = joined if chats is None else joined & chats
        self.scope = Scope(known_to=known_to, until=until, chats=chats)
        self.searcher = Searcher(db, settings, self.scope)
        self.voice = voice_of(self.searcher, self.person_id, self.listener_id)
        if not self.voice.bubbles:
            when, advice = (f" by {casting.until}", "a later date") if casting.until else ("", "someone else")
            raise WeLoomError(f"{self.name} wrote nothing in the archive{when}, so there is no twin. Choose {advice}.")

    @property
    def today(self) -> datetime:
        """For a twin of the past, its last day."""
        now = datetime.now(self.settings.zone)
        until = self.scope.until
        return now if until is None or until > now.timestamp() else datetime.fromtimestamp(until, self.settings.zone)

    @cached_property
    def profile(self) -> str:
        """The written persona profile, where there is one that read nothing outside the scope."""
        if self._is_partitioned:
            return ""
        written = read_persona(self.db, self.settings, self.person_id, self.scope.until) or ""
        # Its title, its citations and the remarks on how it was made would only use up the prompt's room.
        lines = [CITATION.sub("", line).strip() for line in written.splitlines() if not line.startswith(("# ", ">"))]
        return "\n".join([self.narrator if written else "", *lines, *self._observed_style()]).strip()

    @cached_property
    def narrator(self) -> str:
        """Reports are in the owner's first person, which a contact's twin would take for its own."""
        if self.person_id == OWNER:
            return ""
        owner = " ".join((value(self.db, "select name from people where is_owner") or "?").split())[:40]
        return f"（其中的“我”是{owner}，不是你）" if self.voice.is_chinese else f' ("I" here is {owner}, not you)'

    def _observed_style(self) -> list[str]:
        """What `distill --use-api` noted of the owner, which is drawn from their whole history."""
        if self.person_id != OWNER or self.scope.until is not None:
            return []
        try:
            noted = msgspec.json.decode(self.settings.profile_path.read_bytes(), type=_StyleProfile).enrichment
        except (FileNotFoundError, msgspec.DecodeError):
            return []
        return [f"- {observation.text}" for observation in (*noted.tone, *noted.habits)]

    def day(self, moment: int) -> str:
        return day(moment, self.settings.zone)
