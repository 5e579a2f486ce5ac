"""What a twin is, and what it gives: the shapes that are stored and that every front shows."""

from datetime import date
from typing import Literal

from msgspec import Struct

from weloom_pipeline.llm.calls import Usage
from weloom_pipeline.vocabulary import OWNER


class Casting(Struct, frozen=True):
    """Who the twin is, who is speaking to it, and as of when."""

    person_id: int = OWNER
    with_id: int | None = None
    """None is the owner."""
    until: date | None = None
    """The last day that the twin knows of."""


class Plan(Struct, frozen=True):
    """The shape that one reply should have."""

    bubbles: int
    length: int
    """Characters in a bubble."""
    longest: int
    """A longer bubble is broken at a pause."""
    ends_bare: bool
    marks: list[str]
    emoji: list[str]
    """Those to choose from in this reply."""
    never_uses_emoji: bool
    address: str


class Step(Struct, frozen=True):
    by: Literal["local", "model"]
    action: str
    query: str
    found: int
    ms: float


class Trace(Struct):
    steps: list[Step] = []
    notes: list[str] = []
    plan: Plan | None = None
    usage: Usage = Usage()
    cost: float = 0
    local_ms: float = 0
    """Before the first model call."""
    total_ms: float = 0


class RealReply(Struct, frozen=True):
    create_time: int
    prompt: list[str]
    bubbles: list[str]
    message_ids: list[int]


class Reply(Struct, kw_only=True):
    source: Literal["model", "archive", "withdrawn"] = "model"
    """With no model it is the archive's `real_replies`; it is withdrawn once what it drew on is forgotten."""
    bubbles: list[str] = []
    is_complete: bool = True
    evidence: list[int] = []
    """The messages that the model was shown as evidence, best first."""
    real_replies: list[RealReply] = []
    trace: Trace
    seen_messages: set[int] = set()
    """Every message in any of its prompts, for `forget`."""
    saw_derived_text: bool = False
    """Whether a prompt held a report, a profile or a memory, which can repeat any message in scope."""
    accounts: list[int] = []
    """Those the twin stood for, which the user may later part."""


class Exchange(Struct, frozen=True):
    exchange_id: int
    conversation_id: int
    time: int
    text: str
    reply: Reply
    is_corrected: bool = False


class Correction(Struct, frozen=True):
    correction_id: int
    person_id: int
    prompt: str
    rejected: str
    better: str
    time: int


class History(Struct, frozen=True):
    """The conversation so far."""

    turns: list[tuple[str, list[str]]] = []
    """What the user said and the twin's bubbles, oldest first."""
    summary: str = ""
    """Stands for what came before those."""


class Bubble(Struct, frozen=True):
    text: str
