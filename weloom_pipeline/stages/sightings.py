"""What one export shows of a chat: who speaks in it, who made it, and whose chat it is."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec import Struct

from weloom_pipeline.sources.rows import BY_NAME, SELF, Chat, IdScope
from weloom_pipeline.stages.work import StagedExport, Work
from weloom_pipeline.store.people import fold
from weloom_pipeline.store.record import rows


class Speaker(Struct):
    """One label of one sender in one export."""

    sender: str
    name: str | None
    is_self: bool | None
    last_time: int


@dataclass
class Sighting:
    number: int
    """The export's."""
    chat: Chat
    first_time: int
    last_time: int
    speakers: list[Speaker] = field(default_factory=list)
    exporter: str | None = None
    source_id: str | None = None
    """The chat's id, stated or inferred."""
    is_with_owner: bool = False
    """Whether the other end is an account that some export calls its own, as in a friend's export."""

    @property
    def is_certain(self) -> bool:
        """Whether other exports of the chat will have the same `source_id`."""
        return self.source_id is not None and not is_provisional(self.chat.platform, self.source_id, self.chat.is_group)

    @property
    def party(self) -> frozenset[str]:
        """Those of the two ends of a private chat that the export names."""
        if self.chat.is_group or self.chat.is_topic:
            return frozenset()
        named = (*(speaker.sender for speaker in self.speakers), *self.chat.members, self.exporter, self.source_id)
        return party_of(self.chat.platform, named)


def is_provisional(platform: str, source_id: str, is_group: bool) -> bool:
    """A name, or a friend's QQ number, stands in until an export gives the real id."""
    return source_id.startswith(BY_NAME) or (platform == "qq" and not is_group and source_id.isdecimal())


def party_of(platform: str, accounts: Collection[str | None]) -> frozenset[str]:
    return frozenset(one for one in accounts if one and one != SELF and not is_provisional(platform, one, False))


def sightings_of(work: Work, exports: list[StagedExport]) -> list[Sighting]:
    """One for each export that has rows."""
    statement = """
        select export, sender, sender_name, is_self, min(create_time), max(create_time)
        from parsed group by all order by all"""
    chats = {export.number: export.chat for export in exports}
    found: dict[int, Sighting] = {}
    for number, sender, name, is_self, first, last in work.staging.query(statement).iter_rows():
        if chat := chats.get(number):
            seen = found[number] = found.get(number) or Sighting(number, chat, first, last)
            seen.first_time, seen.last_time = min(first, seen.first_time), max(last, seen.last_time)
            if sender is not None:
                is_self = sender == chat.owner_id if is_self is None and chat.owner_id else is_self
                seen.speakers.append(Speaker(sender, name, is_self, last))

    owners = defaultdict(set)
    for platform, account in rows(work.db, "select platform, source_id from accounts where is_owner"):
        owners[platform].add(account)
    for seen in found.values():
        own = (seen.chat.owner_id, *(speaker.sender for speaker in seen.speakers if speaker.is_self))
        if exporter := next((account for account in own if account not in (None, SELF)), None):
            seen.exporter = exporter
            owners[seen.chat.platform].add(exporter)
    owner_names = set(map(fold, work.settings.owner_names))
    for seen in found.values():
        seen.source_id = seen.chat.source_id or _inferred_id(seen, owners[seen.chat.platform], owner_names)
        seen.is_with_owner = seen.source_id in owners[seen.chat.platform] and seen.source_id != seen.exporter
    return list(found.values())


def _inferred_id(seen: Sighting, owners: set[str], owner_names: set[str]) -> str | None:
    """A private chat goes by the member who is not the owner; failing that, by the id in its file's name."""
    chat, hint = seen.chat, seen.chat.id_hint
    if chat.is_group:
        return hint
    labels = {(speaker.sender, speaker.name or "") for speaker in seen.speakers} | set(chat.members.items())
    everyone = {account for account, _ in labels}
    if seen.exporter or any(speaker.is_self is not None for speaker in seen.speakers):
        others = everyone - {seen.exporter, *(speaker.sender for speaker in seen.speakers if speaker.is_self)}
    elif hint and chat.id_scope is IdScope.PLATFORM and not hint.isdecimal():
        return hint
    else:
        own = (everyone & owners) or {account for account, name in labels if fold(name) in owner_names}
        titled = {account for account, name in labels if name == chat.name}
        # Without a known owner, even a lone speaker may be the owner, unless the chat bears their name.
        others = (titled - own) or (everyone - own if own else set())
    return others.pop() if len(others) == 1 else hint
