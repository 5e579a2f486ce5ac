"""Decide which accounts are the owner's, and what the user must be asked.

An export marks whoever made it, and that may be a friend. Where the evidence points at two people who talk to each
other, neither counts as the owner until the user says which: a wrong guess would put a friend's words in the persona.
"""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations

from msgspec import Struct

from weloom_pipeline.store.people import fold
from weloom_pipeline.store.record import AMONG_1, Connection, get_meta, rows, set_meta, value

# What exporters call whoever is exporting. These say nothing about who that is.
_STAND_INS = frozenset({"我", "自己", "me", "you", "self", "user"})
_AMONG = f"account_id {AMONG_1}"


class _Seat(Struct):
    """One account in one chat."""

    account_id: int
    marked_self: bool
    marked_other: bool
    is_private: bool
    is_unnamed: bool
    """The stand-in for an exporter whom the rows mark but do not name."""


class _Evidence:
    def __init__(self, db: Connection, owner_names: Sequence[str]) -> None:
        choices = rows(db, "select account_id, owner_choice from accounts where owner_choice is not null")
        self.chosen = {account for account, is_owner in choices if is_owner}
        self.refused = {account for account, is_owner in choices if not is_owner}
        self.claims: dict[int, set[int]] = defaultdict(set)
        for account, chat_id in rows(db, "select account_id, chat_id from members where marked_self"):
            if account not in self.refused:
                self.claims[account].add(chat_id)
        self.claimed = set(self.claims)
        listed = [(account, fold(name)) for account, name in rows(db, "select account_id, name from account_names")]
        wanted = set(map(fold, owner_names))
        self.named = {account for account, name in listed if name in wanted} - self.refused
        own = self.claimed | self.chosen
        in_use = {name for account, name in listed if account in own} - _STAND_INS
        self.names: dict[int, set[str]] = defaultdict(set)
        for account, name in listed:
            if name in in_use:
                self.names[account].add(name)

        seats = f"""
            select chat_id, account_id, marked_self, marked_other, session_type = 'private', source_id = 'self'
            from members join sessions using (chat_id) join accounts using (account_id) where {_AMONG}"""
        self.chats: dict[int, list[_Seat]] = defaultdict(list)
        self.chats_of: dict[int, set[int]] = defaultdict(set)
        for chat_id, *seat in rows(db, seats, json.dumps(list((own | self.named | self.names.keys()) - self.refused))):
            self.chats[chat_id].append(_Seat(*seat))
            self.chats_of[seat[0]].add(chat_id)
        others = {seat.account_id for seats in self.chats.values() for seat in seats if seat.marked_other}
        # The setting decides only where no export marks the account as someone else.
        self.candidates = own | (self.named - others)

    def standing(self, account: int) -> tuple[bool, bool, bool]:
        return account in self.chosen, account in self.claimed and account in self.named, account in self.claimed

    def contests(self) -> Iterator[tuple[int, int, bool]]:
        """A candidate that must stand down, the account it yields to, and whether the user should be asked."""
        for seats in self.chats.values():
            for seat, rival in permutations(seats, 2):
                account, other = seat.account_id, rival.account_id
                may_be_one = (seat.marked_self and rival.marked_self) or seat.is_unnamed or rival.is_unnamed
                are_one_speaker = may_be_one and not (seat.marked_other or rival.marked_other)
                if account not in self.candidates or account in self.chosen or are_one_speaker:
                    continue
                if other in self.candidates:
                    if self.standing(account) <= self.standing(other):
                        is_settled = other in self.chosen or (account not in self.claimed and other in self.claimed)
                        yield account, other, not is_settled
                elif seat.marked_self and account not in self.named and self._looks_like_owner(rival, account):
                    yield account, other, True

    def _looks_like_owner(self, seat: _Seat, exporter: int) -> bool:
        """Whether someone in an export bears the owner's name, while whoever made it goes by another."""
        theirs, own = self.names[seat.account_id], self.names[exporter]
        if own & theirs:
            return False
        is_in_every_export = seat.account_id in self.named and self.claims[exporter] <= self.chats_of[seat.account_id]
        return is_in_every_export or (seat.is_private and bool(own) and (seat.account_id in self.named or bool(theirs)))


def settle_owner(db: Connection, owner_names: Sequence[str]) -> None:
    """The user's word comes first, then an export's own marker, then WELOOM_OWNER_NAME."""
    if owner_names:
        set_meta(db, "inherited_owner_names", None)
    owner_names = owner_names or json.loads(get_meta(db, "inherited_owner_names") or "[]")
    set_meta(db, "owner_names", json.dumps(list(owner_names)))
    evidence = _Evidence(db, owner_names)
    contests = list(evidence.contests())
    owners = evidence.candidates - {account for account, _, _ in contests}
    _note_former_owners(db, owners)
    db.execute(f"update accounts set is_owner = {_AMONG} where is_owner != ({_AMONG})", (json.dumps(list(owners)),))
    # The user's answer must outlast the chat that raised the question, which may be forgotten.
    answered = [account for account, other, _ in contests if other in evidence.chosen and account in evidence.claimed]
    db.execute(f"update accounts set owner_choice = 0 where {_AMONG}", (json.dumps(answered),))
    in_doubt = {account for *pair, must_ask in contests if must_ask for account in pair}
    set_meta(db, "owner_doubts", json.dumps(sorted(in_doubt)))
    # A chat first seen from the other side bears the owner's name: turn it round.
    db.execute(
        """update sessions
        set source_account_id = exporter_id, exporter_id = source_account_id, display_name = friend.name
        from accounts friend, accounts me
        where session_type = 'private' and me.is_owner and not friend.is_owner
            and (me.platform, me.source_id) = (sessions.platform, source_account_id)
            and (friend.platform, friend.source_id) = (sessions.platform, exporter_id)"""
    )


def _note_former_owners(db: Connection, owners: set[int]) -> None:
    speaking = "select account_id from accounts join members using (account_id) where is_owner and message_count"
    former = former_owners(db) | {account: int(time.time()) for (account,) in rows(db, speaking)}
    set_meta(db, "former_owners", json.dumps([entry for entry in former.items() if entry[0] not in owners]))


def former_owners(db: Connection) -> dict[int, int]:
    """The accounts once taken for the owner's, and when that ended. What was written by then drew on their words."""
    return dict(json.loads(get_meta(db, "former_owners") or "[]"))


def inherit_owner_names(db: Connection) -> None:
    """A restored archive has no .env yet, so it goes on by the names it had until WELOOM_OWNER_NAME is set."""
    set_meta(db, "inherited_owner_names", get_meta(db, "owner_names"))


def owner_questions(db: Connection) -> list[str]:
    """What only the user can settle, each with the command or setting that does."""
    questions = []
    doubts = get_meta(db, "owner_doubts") or "[]"
    labels = f"select platform || ':' || source_id || ' (' || name || ')' from accounts where {_AMONG} order by 1"
    if rivals := [label for (label,) in rows(db, labels, doubts)]:
        questions.append(
            f"An export may come from the other side of a chat. Which of {', '.join(rivals)} is yours? "
            "Answer with `weloom people owner ACCOUNT`; until then, words in doubt stay out of your persona."
        )
    unmarked = f"""
        select count(*) from (select 1 from members join accounts using (account_id)
        group by chat_id having not max(is_owner or marked_self or marked_other or {_AMONG}))"""
    if count := value(db, unmarked, doubts):
        questions.append(
            f"{count} chat(s) do not say which speaker is you. Set WELOOM_OWNER_NAME in .env to your name there, "
            "or run `weloom people owner ACCOUNT`."
        )
    return questions
