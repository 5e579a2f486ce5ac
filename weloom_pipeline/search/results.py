"""What a search takes and gives."""

from msgspec import Struct

from weloom_pipeline.store.messages import Message


class Scope(Struct, frozen=True, kw_only=True):
    """What a searcher may ever see. It is fixed when the searcher is made, so no query can widen it."""

    known_to: int | None = None
    """Only the chats this person was in, and reports drawn from those alone."""
    until: int | None = None
    """Nothing after this Unix time, and no report that read anything later."""
    chats: frozenset[int] | None = None
    """Only these chats, and reports drawn from them alone."""


class Filters(Struct, frozen=True, kw_only=True):
    """Narrow one search, before the cut to K."""

    person: int | None = None
    """Chats this person was in."""
    chat: int | None = None
    speaker: int | None = None
    since: int | None = None
    until: int | None = None


class Hit(Message, frozen=True):
    score: float
    routes: dict[str, float]
    """What each route added to the score."""
    highlights: list[tuple[int, int]]
    """Spans of `text`, in code points."""
    before: list[Message]
    after: list[Message]


class Turn(Struct, frozen=True):
    """A real reply, with what it answered."""

    turn_id: int
    chat_id: int
    create_time: int
    person_id: int
    speaker: str
    prompt_speaker: str
    prompt: list[str]
    bubbles: list[str]
    message_ids: list[int]
    score: float
    is_typical: bool
    """True where nothing was similar, so an ordinary reply stands in."""


class Contact(Struct, frozen=True):
    person_id: int
    name: str
    aliases: list[str]
    message_count: int
    first_time: int | None
    last_time: int | None
    hints: list[str]
    recent: list[Message]


class Passage(Struct, frozen=True):
    """The part of a report that bears on the question."""

    chunk_id: int
    report_kind: str
    display_name: str
    title: str
    text: str
    score: float


class Results(Struct, frozen=True):
    messages: list[Hit]
    turns: list[Turn]
    contacts: list[Contact]
    reports: list[Passage]
    trace: dict[str, object]
    """How the question was read, and how long each step took."""
