"""Work out which known chat and accounts each export belongs to. Names are the last resort."""

import json
from collections import defaultdict

import polars as pl
from msgspec import Struct

from weloom_pipeline.sources.rows import SELF
from weloom_pipeline.stages.work import StagedExport, Work
from weloom_pipeline.store.frames import read_frame
from weloom_pipeline.store.record import reserve, rows

BY_NAME = "name:"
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


class Account(Struct):
    account_id: int
    platform: str
    source_id: str
    name: str
    name_rank: int


class Speaker(Struct):
    """One label of one sender in one export."""

    sender: str
    name: str | None
    is_self: bool | None
    last_time: int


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


def identify(work: Work, exports: list[StagedExport]) -> Identities:
    """Takes numbers from the record's counters, so call it in a transaction."""
    statement = """
        select export, sender, sender_name, is_self, max(create_time) from parsed group by all order by all"""
    speakers: dict[int, list[Speaker]] = defaultdict(list)
    last_times: dict[int, int] = {}
    for export, sender, name, is_self, last_time in work.staging.query(statement).iter_rows():
        last_times[export] = max(last_time, last_times.get(export, 0))
        if sender is not None:
            speakers[export].append(Speaker(sender, name, is_self, last_time))
    resolver = _Resolver(work, [export for export in exports if export.number in last_times], speakers)
    for export in resolver.exports:
        resolver.place(export, speakers[export.number], last_times[export.number])
    return resolver.found


class _Resolver:
    def __init__(self, work: Work, exports: list[StagedExport], speakers: dict[int, list[Speaker]]) -> None:
        self.work, self.found = work, Identities()
        listed = rows(
            work.db, f"select {', '.join(Session.__struct_fields__[:-1])}, coalesce(last_time, 0) from sessions"
        )
        self.sessions = {row[0]: Session(*row) for row in listed}
        self.by_source: dict[tuple[str, str], list[Session]] = defaultdict(list)
        for session in self.sessions.values():
            self.by_source[session.platform, session.source_account_id].append(session)
        self.session_ids = {session.session_id for session in self.sessions.values()}
        listed = rows(work.db, f"select {', '.join(Account.__struct_fields__)} from accounts")
        self.accounts = {(row[1], row[2]): Account(*row) for row in listed}
        self.owners = set(rows(work.db, "select platform, source_id from accounts where is_owner"))
        self.owners |= {(e.chat.platform, s.sender) for e in exports for s in speakers[e.number] if s.is_self}
        self.ids = {export.number: self._chat_id_in(export, speakers[export.number]) for export in exports}
        # Exports that know their chat's id go first, so that the others can find it.
        self.exports = sorted(exports, key=lambda export: self.ids[export.number] is None)
        self.overlaps = self._overlaps()

    def place(self, export: StagedExport, speakers: list[Speaker], last_time: int) -> None:
        chat, source_id = export.chat, self.ids[export.number]
        exporter = next((s.sender for s in speakers if s.is_self and s.sender != SELF), None)
        session = self._known_session(export, source_id, exporter) or self._new_session(export, source_id, exporter)
        is_mirrored = exporter is not None and exporter == session.source_account_id != source_id
        if source_id and session.source_account_id.startswith(BY_NAME):
            session.source_account_id = source_id
            self.by_source[chat.platform, source_id].append(session)
        if not is_mirrored:
            session.exporter_id = session.exporter_id or exporter
            if (last_time, chat.name) > (session.last_time, session.display_name):
                session.last_time, session.display_name = last_time, chat.name
        self.found.sessions[session.chat_id] = session
        self.found.chat_of[export.number] = session.chat_id

        for speaker in speakers:
            sender = (session.exporter_id or SELF) if speaker.sender == SELF else speaker.sender
            account = self._member(session, sender, speaker.is_self, [speaker.name], speaker.last_time)
            self.found.account_of[export.number, speaker.sender] = account.account_id
        senders = {speaker.sender for speaker in speakers if not speaker.is_self}
        if not chat.is_group and source_id and source_id != exporter and (source_id in senders or not senders):
            is_marked = any(speaker.is_self is not None for speaker in speakers)
            self._member(
                session,
                source_id,
                False if is_marked else None,
                [chat.name, *chat.other_names],
                _TITLE_RANK + last_time,
            )

    def _chat_id_in(self, export: StagedExport, speakers: list[Speaker]) -> str | None:
        chat = export.chat
        if chat.source_id or chat.is_group:
            return chat.source_id or chat.id_hint
        owner_names = {name.casefold() for name in self.work.settings.owner_names}
        others = [s for s in speakers if not s.is_self]
        if all(speaker.is_self is None for speaker in speakers):
            others = [s for s in others if (chat.platform, s.sender) not in self.owners]
            titled = [s for s in others if s.sender == chat.id_hint or s.name == chat.name]
            unnamed = [s for s in others if (s.name or "").casefold() not in owner_names]
            # A lone unmarked speaker may be the owner, unless the chat bears their name or the owner is known.
            others = titled or (unnamed if owner_names or len(others) < len(speakers) else [])
        senders = {speaker.sender for speaker in others}
        return senders.pop() if len(senders) == 1 else chat.id_hint

    def _known_session(self, export: StagedExport, source_id: str | None, exporter: str | None) -> Session | None:
        chat = export.chat
        for session in self.by_source.get((chat.platform, source_id or ""), []):
            if chat.is_group or not exporter or session.exporter_id in (None, exporter):
                return session
        for session in self.by_source.get((chat.platform, exporter or ""), []):
            if not chat.is_group and session.exporter_id == source_id:
                return session
        for is_export, number in self.overlaps.get(export.number, []):
            other = self.sessions.get(self.found.chat_of.get(number, 0) if is_export else number)
            if other and (
                not source_id or other.source_account_id.startswith(BY_NAME) or other.source_account_id == source_id
            ):
                return other
        if source_id:
            return None
        if named := self.by_source.get((chat.platform, f"{BY_NAME}{chat.name}")):
            return next((session for session in named if (session.session_type == "group") == chat.is_group), None)
        alike = [
            session
            for session in self.sessions.values()
            if (session.platform, session.display_name, session.session_type == "group")
            == (chat.platform, chat.name, chat.is_group)
        ]
        return alike[0] if len(alike) == 1 else None

    def _new_session(self, export: StagedExport, source_id: str | None, exporter: str | None) -> Session:
        chat, chat_id = export.chat, reserve(self.work.db, "next_chat_id", 1)
        source_id = source_id or f"{BY_NAME}{chat.name}"
        session_id = f"{chat.platform}:{source_id}"
        if session_id in self.session_ids:
            session_id += f":{exporter or chat_id}"
        self.session_ids.add(session_id)
        kind = "group" if chat.is_group else "private"
        session = self.sessions[chat_id] = Session(
            chat_id, session_id, chat.platform, source_id, exporter, chat.name, kind, 0
        )
        self.by_source[chat.platform, source_id].append(session)
        return session

    def _member(
        self, session: Session, sender: str, is_self: bool | None, names: list[str | None], rank: int
    ) -> Account:
        key = session.platform, sender
        if key not in self.accounts:
            self.accounts[key] = Account(reserve(self.work.db, "next_account_id", 1), *key, sender, 0)
        account = self.accounts[key]
        if names[0] and (rank, names[0]) > (account.name_rank, account.name):
            account.name_rank, account.name = rank, names[0]
        self.found.accounts[account.account_id] = account
        self.found.names.update((account.account_id, name) for name in names if name)
        was_self, was_other = self.found.members.get((session.chat_id, account.account_id), (False, False))
        self.found.members[session.chat_id, account.account_id] = (
            was_self or is_self is True,
            was_other or is_self is False,
        )
        return account

    def _overlaps(self) -> dict[int, list[tuple[bool, int]]]:
        """For exports whose chat is in doubt: the other exports and known chats that share a message id with them."""
        doubtful = [
            export
            for export in self.exports
            if export.chat.has_global_ids
            and len(self.by_source.get((export.chat.platform, self.ids[export.number] or ""), [])) != 1
        ]
        kinds = {(export.chat.platform, export.chat.is_group) for export in doubtful}
        nameless = {(export.chat.platform, export.chat.is_group) for export in doubtful if not self.ids[export.number]}
        chats = [
            session.chat_id
            for session in self.sessions.values()
            if (session.platform, session.session_type == "group")
            in (kinds if session.source_account_id.startswith(BY_NAME) else nameless)
        ]
        if not nameless and not chats:
            return {}
        statement = "select chat_id, source_id from message_rows where chat_id in (select value from json_each(?))"
        known = read_frame(self.work.db, {"chat_id": pl.Int64, "source_id": pl.String}, statement, json.dumps(chats))
        asking = [export.number for export in doubtful if chats or not self.ids[export.number]]
        peers = [export.number for export in self.exports if (export.chat.platform, export.chat.is_group) in nameless]
        shared = self.work.staging.query(
            f"""
            with others as (
                select false as is_export, chat_id as number, source_id from known
                union all select true, export, source_id from parsed where export in (select unnest({peers}::bigint[])))
            select distinct export, is_export, number from parsed join others using (source_id)
            where export in (select unnest({asking}::bigint[])) and not (is_export and number = export) order by all""",
            known=known,
        )
        overlaps = defaultdict(list)
        for export, is_export, number in shared.iter_rows():
            overlaps[export].append((is_export, number))
        return overlaps
