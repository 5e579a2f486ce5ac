"""Ask the model what a message is worth remembering for, and what that does to known memories."""

from collections.abc import Sequence
from typing import Literal, get_args

from msgspec import Struct

from weloom_pipeline.llm.calls import Request
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.llm.prompts import fence, render
from weloom_pipeline.memory import deciding, keywords
from weloom_pipeline.memory.keys import ATTRIBUTES
from weloom_pipeline.memory.model import USER, Action, Candidate, Domain, Effect, Memory, Source, Space
from weloom_pipeline.memory.rules.cues import EMOTIONS, is_agreement, relative_named
from weloom_pipeline.memory.times import clock, times_in
from weloom_pipeline.settings import Settings
from weloom_pipeline.text.tokens import estimate_tokens

_EFFECTS: dict[str | None, Effect] = {"finish": "finish", "cancel": "cancel"}
_ACTIONS: dict[str | None, Action] = {action: action for action in get_args(Action)}


class _Proposal(Struct):
    text: str
    quote: str
    kind: Literal["fact", "preference", "event", "task", "habit"] = "fact"
    domain: Domain = "personal"
    subject: str | None = None
    key: str | None = None
    value: str | None = None
    time: str | None = None
    trigger: str | None = None
    emotion: str | None = None
    importance: float = 0.5
    confidence: float = 0.8
    action: str | None = None
    target: int | None = None


class _Proposals(Struct):
    memories: list[_Proposal] = []


class _Summary(Struct):
    summary: str = ""


def propose(space: Space, client: ModelClient, source: Source) -> list[Candidate]:
    """Raises `ModelError`. A long message is read in pieces that fit the model's window."""
    settings = space.settings
    system = render(settings, "memory_extract", attributes="、".join(ATTRIBUTES))
    known = deciding.similar(space, source.text)
    preamble = [
        fence("\n".join(f"{speaker}: {text[:300]}" for speaker, text in source.earlier), "earlier"),
        fence("\n".join(f"{memory.memory_id}. {memory.text[:200]}" for memory in known), "known"),
        f"{source.speaker or USER}, {clock(source.said_at, settings.zone)}:",
    ]
    size = max(500, min(8000, int(settings.ai.context_tokens / 2 - estimate_tokens(system))))
    proposals = []
    for start in range(0, len(source.text), size):
        user = "\n".join([*preamble, fence(source.text[start : start + size], "message")])
        proposals += client.complete_json(Request.of(system, user), _Proposals).memories
    return [_candidate(settings, proposal, source, known) for proposal in proposals]


def is_grounded(candidate: Candidate, source: Source, known: Sequence[Memory]) -> bool:
    """A real quote does not make a claim true: the claim must be made of the speaker's words.

    Earlier speakers' words count only where this message agrees with them, so that a guess stays a guess.
    """
    claim = keywords.terms_of(candidate.text.replace("用户", "").replace("user", ""))
    words = [source.text, *(memory.text for memory in known if memory.memory_id == candidate.target)]
    own = source.speaker or USER
    words += [text for speaker, text in source.earlier if speaker == own or is_agreement(source.text)]
    said = keywords.terms_of("\n".join(words))
    # Pairs of characters change with any rewording; single characters and stems do not.
    units = [term for term, weight in claim.items() if weight != keywords.PAIR_WEIGHT]
    return sum(term in said for term in units) >= 0.6 * len(units)


def summarise(settings: Settings, client: ModelClient, texts: Sequence[str]) -> str:
    request = Request.of(render(settings, "memory_summary"), fence("\n".join(texts), "notes"))
    return str(client.complete_json(request, _Summary).summary).strip()


def _candidate(settings: Settings, proposal: _Proposal, source: Source, known: list[Memory]) -> Candidate:
    # The model only points at the words: dates are worked out here.
    words = proposal.time if proposal.time and proposal.time in source.text else proposal.quote
    found = times_in(words, source.said_at, settings.zone, "future" if proposal.kind == "task" else "past")
    is_episodic = proposal.kind in deciding.EPISODIC
    other = (proposal.subject or USER).strip()[:40]
    is_speaker = other.lower() in (USER, "me", "i", "我", "用户", source.speaker.lower())
    return Candidate(
        text=proposal.text.strip(),
        quote=proposal.quote.strip(),
        kind=proposal.kind,
        domain=proposal.domain,
        subject=USER if is_speaker else relative_named(other) or other,
        key="" if is_episodic else proposal.key or "",
        value=proposal.value or "",
        importance=min(max(proposal.importance, 0), 1),
        confidence=min(max(proposal.confidence, 0), 1),
        emotion=proposal.emotion if proposal.emotion in EMOTIONS else None,
        trigger=(proposal.trigger or "").replace("、", ",") or None,
        happens_at=int(found[0].start.timestamp()) if found and is_episodic else None,
        effect=_EFFECTS.get(proposal.action, "state"),
        action=_ACTIONS.get(proposal.action),
        target=proposal.target if any(memory.memory_id == proposal.target for memory in known) else None,
    )
