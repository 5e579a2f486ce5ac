"""Work out which known chat and accounts each export belongs to. Names are the last resort."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import starmap

from msgspec import Struct

from weloom_pipeline.sources.rows import BY_NAME, SELF, IdScope
from weloom_pipeline.stages.echoes import line_up
from weloom_pipeline.stages.foreign_ids import drop_foreign_ids
from weloom_pipeline.stages.overlaps import Holder, holders_of
from weloom_pipeline.stages.pending import refusal_stamp
from weloom_pipeline.stages.sightings import Sighting, is_provisional, party_of, sightings_of
from weloom_pipeline.stages.work import StagedExport, StagedFile, Work
from weloom_pipeline.store.partitions import DEFAULT, assign_chat, chosen_partition, partition_of
from weloom_pipeline.store.record import get_meta, rows, set_meta

# Added to a name's time, so that the title of a private chat outranks any label on a message.
_TITLE_RANK = 1 << 40


class Session(Struct):
    chat_id: int
    session_id: str
    platform: str
    source_account_id: str
    exporter_id: str | None
    display_name: str
    session_type: str
    last_time: int

    @property
    def is_group(self) -> bool:
        return self.session_type == "group"

    @property
    def is_provisional(self) -> bool:
        return is_provisional(self.platform, self.source_account_id, self.is_group)

    def is_title(self, name: str) -> bool:
        """An export with no name for the chat, as after an account is deleted, calls it by its id."""
        is_known_by_name = self.platform == "whatsapp" or self.source_account_id.startswith(BY_NAME)
        return is_known_by_name or not name.endswith(self.source_account_id)

    def offer_title(self, name: str, time: int) -> None:
        """The latest real title stands, in whatever order the exports come."""
        current = self.is_title(self.display_name), self.last_time, self.display_name
        if (self.is_title(name), time, name) > current:
            self.last_time, self.display_name = time, name


class Account(Struct):
    account_id: int
    platform: str
    source_id: str
    name: str
    name_rank: int


class Identities(Struct):
    """The sessions and accounts that the staged exports touch, as the record should have them."""

    sessions: dict[int, Session] = {}
    accounts: dict[int, Account] = {}
    names: set[tuple[int, str]] = set()
    members: dict[tuple[int, int], tuple[bool, bool]] = {}
    """For a chat and an account: whether an export marked it as its own, and as another's."""
    chat_of: dict[int, int] = {}
    account_of: dict[tuple[int, str], int] = {}
    """By export and sender."""


def identify(work: Work, files: list[StagedFile], exports: list[StagedExport]) -> Identities:
    """`resolve`, then take the new numbers from the record's counters. Call it in a transaction."""
    found = resolve(work, files, exports)
    first_chat, partition = get_meta(work.db, "next_chat_id"), chosen_partition(work.settings)
    for chat_id in found.sessions:
        if chat_id >= first_chat:
            assign_chat(work.db, chat_id, partition)
    for counter, used in (("next_chat_id", found.sessions), ("next_account_id", found.accounts)):
        set_meta(work.db, counter, max(get_meta(work.db, counter), max(used, default=0) + 1))
    return found


def resolve(work: Work, files: list[StagedFile], exports: list[StagedExport]) -> Identities:
    """Only reads the record. A file with a chat of another partition is refused, and its exports leave the list."""
    resolver = _Resolver(work, sightings_of(work, exports))
    if (wanted := chosen_partition(work.settings)) != DEFAULT:
        for export in exports:
            chat_id, file = resolver.found.chat_of.get(export.number), files[export.file]
            if chat_id in resolver.recorded and (actual := partition_of(work.db, chat_id)) != wanted:
                file.rejection = f"it holds a chat that belongs to {actual}, not {wanted}; a chat cannot be moved"
                file.stamp, file.digest, file.rows_read = refusal_stamp(file.stamp, work.settings), None, 0
        if len(kept := [export for export in exports if not files[export.file].rejection]) < len(exports):
            exports[:] = kept
            return resolve(work, files, exports)
    drop_foreign_ids(work, resolver.sightings, resolver.foreign, resolver.found.chat_of, resolver.recorded)
    return resolver.found


class _Resolver:
    """Places each sighting in a session, known or new, and leaves the result in `found`."""

    def __init__(self, work: Work, sightings: list[Sighting]) -> None:
        self.work, self.sightings, self.found = work, sightings, Identities()
        self.next_chat_id = get_meta(work.db, "next_chat_id")
        self.next_account_id = get_meta(work.db, "next_account_id")
        listed = starmap(Account, rows(work.db, f"select {', '.join(Account.__struct_fields__)} from accounts"))
        self.accounts = {(account.platform, account.source_id): account for account in listed}
        self.members: dict[int, set[str]] = defaultdict(set)
        self.exporters: dict[int, set[str]] = defaultdict(set)
        seats = "select chat_id, source_id, marked_self from members join accounts using (account_id)"
        for chat_id, account, is_marked_self in rows(work.db, seats):
            self.members[chat_id].add(account)
            if is_marked_self and account != SELF:
                self.exporters[chat_id].add(account)
        self.sessions: dict[int, Session] = {}
        self.session_ids: set[str] = set()
        self.index: dict[tuple[str, str, object], dict[int, Session]] = defaultdict(dict)
        """Sessions by platform, kind of key ("id", "name" or "party") and key."""
        columns = ", ".join(Session.__struct_fields__[:-1])
        for row in rows(work.db, f"select {columns}, coalesce(last_time, 0) from sessions"):
            self._enter(Session(*row))
        self.recorded = set(self.sessions)
        self.foreign: set[int] = set()
        """Exports made by another account than the one that first brought their chat."""
        self.renamed: dict[tuple[int, str], str] = {}
        """By export and sender: the id of the account that the sender turned out to be."""

        self.echoes = line_up(work, [seen for seen in sightings if seen.chat.has_only_names])
        self.overlaps = self._overlaps()
        for seen in self._in_placing_order():
            self._place(seen, self._known_session(seen) or self._new_session(seen))

    def _enter(self, session: Session) -> None:
        self.sessions[session.chat_id] = session
        self.session_ids.add(session.session_id)
        keys = {"id": session.source_account_id, "name": session.display_name, "party": self._party(session)}
        for by, key in keys.items():
            self.index[session.platform, by, key][session.chat_id] = session

    def _party(self, session: Session) -> frozenset[str]:
        if session.is_group:
            return frozenset()
        ends = (*self.members[session.chat_id], session.source_account_id, session.exporter_id)
        return party_of(session.platform, ends)

    def _overlaps(self) -> dict[int, list[Holder]]:
        """Asked only where ids leave a doubt, since it compares every message."""
        worldwide = [seen for seen in self.sightings if seen.chat.id_scope is IdScope.PLATFORM]
        homeless = [seen for seen in worldwide if not seen.is_certain or not self._by_id(seen)]
        doubtful = [seen for seen in homeless if not seen.is_certain or seen.is_with_owner]
        kinds = {(seen.chat.platform, seen.chat.is_group) for seen in doubtful}
        peers = [seen.number for seen in worldwide if (seen.chat.platform, seen.chat.is_group) in kinds]
        chats = [chat_id for chat_id, known in self.sessions.items() if (known.platform, known.is_group) in kinds]
        # A known chat may be in doubt too: it has no real id, or was first seen from the other side.
        exporters = {seen.exporter for seen in worldwide}
        unsure = [
            one.chat_id for one in self.sessions.values() if one.is_provisional or one.source_account_id in exporters
        ]
        found = holders_of(self.work, homeless, [], unsure) | holders_of(self.work, doubtful, peers, chats)
        return found | {number: [echo.holder] for number, echo in self.echoes.items()}

    def _in_placing_order(self) -> Iterator[Sighting]:
        """Exports that know most go first, and one that overlaps others waits for them, so that it can find them."""
        ordered = sorted(self.sightings, key=lambda seen: (not seen.is_certain, seen.is_with_owner, not seen.exporter))
        yield from (seen for seen in ordered if seen.number not in self.overlaps)
        waiting = [seen for seen in ordered if seen.number in self.overlaps]
        while waiting:
            ready = [seen for seen in waiting if self._overlapping(seen)] or waiting[:1]
            yield from ready
            waiting = [seen for seen in waiting if seen.number not in self.found.chat_of]

    def _overlapping(self, seen: Sighting) -> list[Session]:
        holders = self.overlaps.get(seen.number, [])
        chats = (self.found.chat_of.get(number) if is_export else number for is_export, number in holders)
        return [self.sessions[chat_id] for chat_id in chats if chat_id]

    def _alike(self, seen: Sighting, by: str, key: object) -> list[Session]:
        """WhatsApp does not say whether a chat is a group, so there the type proves nothing."""
        sessions = self.index.get((seen.chat.platform, by, key), {}).values()
        return [session for session in sessions if session.is_group == seen.chat.is_group or seen.chat.has_only_names]

    def _by_id(self, seen: Sighting) -> list[Session]:
        """Two accounts of the owner each have a chat of their own with one contact."""
        sessions = self._alike(seen, "id", seen.source_id)
        return [
            one for one in sessions if one.is_group or not seen.exporter or one.exporter_id in (None, seen.exporter)
        ]

    def _could_be(self, seen: Sighting, session: Session) -> bool:
        if (session.platform, session.is_group) != (seen.chat.platform, seen.chat.is_group):
            return False
        if session.is_group:
            return not seen.is_certain or session.is_provisional
        return len(seen.party | self._party(session)) <= 2

    def _known_session(self, seen: Sighting) -> Session | None:
        chat = seen.chat
        if seen.number in self.echoes:
            return next(iter(self._by_id(seen) or self._overlapping(seen)), None)
        if found := self._by_id(seen) or (self._alike(seen, "party", seen.party) if len(seen.party) == 2 else []):
            return found[0]
        if chat.is_topic:
            return None
        related = self._alike(seen, "id", chat.former_id or chat.id_hint)
        if seen.is_with_owner:
            # The same chat from the other side, in which only this exporter had spoken.
            mirrors = self._alike(seen, "id", seen.exporter)
            related += [one for one in mirrors if not one.exporter_id and self.members[one.chat_id] == {seen.exporter}]
        if found := [session for session in (*related, *self._overlapping(seen)) if self._could_be(seen, session)]:
            return found[0]
        # A name settles it only between one that has no id and a single namesake.
        namesakes = self._alike(seen, "id", f"{BY_NAME}{chat.name}")
        namesakes = [session for session in namesakes if session.is_provisional] or self._alike(seen, "name", chat.name)
        found = [one for one in namesakes if self._could_be(seen, one) and self._lacks_id(seen, one)]
        return found[0] if len(found) == 1 else None

    @staticmethod
    def _lacks_id(seen: Sighting, session: Session) -> bool:
        is_by_name = not seen.source_id or session.source_account_id.startswith(BY_NAME)
        return is_by_name or seen.is_certain == session.is_provisional

    def _new_session(self, seen: Sighting) -> Session:
        chat, chat_id = seen.chat, self.next_chat_id
        self.next_chat_id += 1
        source_id = seen.source_id or f"{BY_NAME}{chat.name}"
        spellings = (f"{chat.platform}:{source_id}{end}" for end in ("", f":{seen.exporter or chat_id}", f":{chat_id}"))
        session_id = next(spelling for spelling in spellings if spelling not in self.session_ids)
        return Session(chat_id, session_id, chat.platform, source_id, seen.exporter, chat.name, "private", 0)

    def _place(self, seen: Sighting, session: Session) -> None:
        chat, chat_id, source_id = seen.chat, session.chat_id, seen.source_id
        self.found.sessions[chat_id], self.found.chat_of[seen.number] = session, chat_id
        if source_id and session.is_provisional and (seen.is_certain or session.source_account_id.startswith(BY_NAME)):
            session.source_account_id = source_id
        if chat.is_group:
            session.session_type = "group"
        contact = self._account_of(seen, session, source_id) if source_id else None
        # The export was made at the other end of a private chat.
        is_mirrored = not session.is_group and contact != session.source_account_id and contact in self._party(session)
        if not is_mirrored and seen.exporter != session.source_account_id:
            session.exporter_id = session.exporter_id or seen.exporter
        if not is_mirrored:
            session.offer_title(chat.name, seen.last_time)
        exporters = self.exporters[chat_id]
        if chat.id_scope is not IdScope.CHAT and (is_mirrored or (seen.exporter and exporters - {seen.exporter})):
            self.foreign.add(seen.number)
        if seen.exporter:
            exporters.add(seen.exporter)
        self._seat_members(seen, session, contact)
        self._enter(session)
        if chat.former_id and not is_mirrored:
            self.index[chat.platform, "id", chat.former_id][chat_id] = session

    def _seat_members(self, seen: Sighting, session: Session, contact: str | None) -> None:
        chat = seen.chat
        for speaker in seen.speakers:
            sender = self.renamed[seen.number, speaker.sender] = self._account_of(seen, session, speaker.sender)
            names = [speaker.name, chat.members.get(speaker.sender)]
            account = self._member(session, sender, speaker.is_self, names, speaker.last_time)
            self.found.account_of[seen.number, speaker.sender] = account.account_id
        if contact and self._names_contact(seen):
            is_self = False if any(speaker.is_self is not None for speaker in seen.speakers) else None
            rank = _TITLE_RANK + seen.last_time if session.is_title(chat.name) else 0
            self._member(session, contact, is_self, [chat.name, *chat.other_names], rank)

    @staticmethod
    def _names_contact(seen: Sighting) -> bool:
        """Whether the chat's id and title are those of a person: one who speaks in it, or the only one left."""
        if seen.chat.is_group or seen.chat.is_topic or not seen.is_certain or seen.source_id == seen.exporter:
            return False
        others = {speaker.sender for speaker in seen.speakers if not speaker.is_self}
        return seen.source_id in others or not others

    def _account_of(self, seen: Sighting, session: Session, sender: str) -> str:
        if (echo := self.echoes.get(seen.number)) and (there := echo.senders.get(sender)):
            return self.renamed.get((echo.holder.number, there), there) if echo.holder.is_export else there
        # Once a chat has the owner's words under no account, they stay there, or a fuller export would double them.
        if sender in (SELF, session.exporter_id or seen.exporter) and SELF in self.members[session.chat_id]:
            return SELF
        return (seen.exporter or session.exporter_id or SELF) if sender == SELF else sender

    def _member(
        self, session: Session, sender: str, is_self: bool | None, names: list[str | None], rank: int
    ) -> Account:
        key = session.platform, sender
        if key not in self.accounts:
            self.accounts[key] = Account(self.next_account_id, *key, sender.removeprefix(BY_NAME) or sender, 0)
            self.next_account_id += 1
        account = self.accounts[key]
        if names[0] and (rank, names[0]) > (account.name_rank, account.name):
            account.name_rank, account.name = rank, names[0]
        self.members[session.chat_id].add(sender)
        self.found.accounts[account.account_id] = account
        self.found.names.update((account.account_id, name) for name in names if name)
        seat = session.chat_id, account.account_id
        was_self, was_other = self.found.members.get(seat, (False, False))
        self.found.members[seat] = was_self or is_self is True, was_other or is_self is False
        return account
