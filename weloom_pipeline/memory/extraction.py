"""Turn one message into memories: by the model where there is one, and by the rules where it gives none."""

from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.llm.outcomes import Cancelled
from weloom_pipeline.memory import audit, deciding, ledger
from weloom_pipeline.memory.model import CONTEXT, USER, Candidate, Decision, Domain, Source, Space
from weloom_pipeline.memory.rules import extract
from weloom_pipeline.memory.screening import objection, objection_to_words
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.messages import Message, neighbours
from weloom_pipeline.store.record import Connection, value
from weloom_pipeline.text.secrets import MASK
from weloom_pipeline.vocabulary import EPISODE_GAP

if TYPE_CHECKING:
    from weloom_pipeline.llm.client import ModelClient

_ASSISTANT_PLATFORMS = ("event", "chatgpt", "claude", "deepseek")


class Reading(Struct, kw_only=True):
    """What was made of a message, before anything is written."""

    candidates: list[Candidate] = []
    method: str = "rules"
    skips: list[str] = []
    """Why the message, or something the model proposed, was passed over."""
    model_error: str | None = None


def uses_model(settings: Settings) -> bool:
    return settings.ai.is_configured and settings.memory.use_model


def model_client(settings: Settings) -> "ModelClient | None":
    if not uses_model(settings):
        return None
    from weloom_pipeline.llm.client import ModelClient

    return ModelClient(settings)


def source_of(db: Connection, message_id: int) -> Source | str:
    """A message's words in their context, or the reason why they can be nobody's fact."""
    *before, message = neighbours(db, message_id, CONTEXT, 0, kept_only=True)
    platform = value(db, "select platform from sessions where chat_id = ?", message.chat_id)
    is_to_assistant = platform in _ASSISTANT_PLATFORMS
    if not message.is_speech:
        return "not_speech"
    if is_to_assistant and not message.is_self:
        return "not_the_user"
    recent = [said for said in before if said.is_speech and message.create_time - said.create_time <= EPISODE_GAP]
    return Source(
        text=message.text,
        said_at=message.create_time,
        subject=USER if message.is_self else f"p{message.person_id}",
        speaker="" if message.is_self else message.speaker,
        earlier=[(_label(said), said.text) for said in recent],
        is_to_assistant=is_to_assistant,
        message_id=message_id,
    )


def read(space: Space, source: Source | str, client: "ModelClient | None", domain: Domain | None = None) -> Reading:
    if isinstance(source, str):
        return Reading(skips=[source])
    reading = Reading()
    reason = objection_to_words(source.text)
    # 是的 is small talk unless it answers something, which the rules can tell without a paid call.
    if client and not reason:
        reading = _read_with_model(space, source, client)
    if not reading.candidates and reason in (None, "small_talk"):
        reading.candidates, reading.method = extract(source, space.settings.zone), "rules"
    if not reading.candidates:
        reading.skips.append(reason or ("secret" if MASK in source.text else "nothing_to_remember"))
    reading.candidates = [_attributed(candidate, source, domain) for candidate in reading.candidates]
    return reading


def apply(space: Space, source: Source | str, reading: Reading, message_id: int | None) -> list[Decision]:
    """Call it inside `space.writing()`."""
    if reading.candidates or reading.model_error:
        audit.log(space, "extract", "model_failed" if reading.model_error else reading.method, message_id=message_id)
    for reason in reading.skips:
        audit.log(space, "skip", reason, message_id=message_id)
    decisions = [Decision("skip", reason) for reason in reading.skips]
    if isinstance(source, Source):
        for candidate in reading.candidates:
            evidence = source.evidence(candidate.quote)
            is_literal = reading.method == "model" or candidate.quote in candidate.text
            method = reading.method if is_literal else "context"
            decisions.append(deciding.decide(space, candidate, evidence, source.text, method))
    return decisions


def _read_with_model(space: Space, source: Source, client: "ModelClient") -> Reading:
    from weloom_pipeline.memory import asking

    try:
        proposed = asking.propose(space, client, source)
    except Cancelled:
        raise
    except WeLoomError as error:
        return Reading(model_error=str(error))
    reading = Reading(method="model")
    for candidate in proposed:
        target = ledger.select(space, "memory_id = ?", candidate.target)
        reason = objection(candidate, source.text)
        if reason or not asking.is_grounded(candidate, source, target):
            reading.skips.append(reason or "not_what_was_said")
        else:
            reading.candidates.append(candidate)
    return reading


def _attributed(candidate: Candidate, source: Source, domain: Domain | None) -> Candidate:
    """Rules and the model write "user" for whoever speaks; a contact's words are about the contact."""
    if domain and candidate.domain == "personal":
        candidate = replace(candidate, domain=domain)
    if source.subject == USER:
        return candidate
    subject = source.subject if candidate.subject == USER else f"{source.subject}/{candidate.subject}"
    return replace(candidate, subject=subject, text=f"{source.speaker}: {candidate.text}")


def _label(message: Message) -> str:
    return USER if message.is_self else message.speaker
