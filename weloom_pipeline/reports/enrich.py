"""Have the model put the owner's style into words, beside the figures in `profile.json`."""

import json
from typing import Any

import numpy as np
from msgspec import Struct

from weloom_pipeline.llm.calls import Request
from weloom_pipeline.llm.outcomes import NotConfigured, Skip, Split
from weloom_pipeline.llm.prompts import fence, render
from weloom_pipeline.reports.history import FILLER_QUALITY, Histories, evenly, is_chinese, read_messages
from weloom_pipeline.reports.ledger import write_json
from weloom_pipeline.reports.material import Material, lay_out, transcript
from weloom_pipeline.reports.prompting import Prompts
from weloom_pipeline.reports.running import report_client
from weloom_pipeline.reports.verifying import verify
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.messages import Message
from weloom_pipeline.store.people import chats_of
from weloom_pipeline.store.record import opened
from weloom_pipeline.text.tokens import estimate_tokens
from weloom_pipeline.vocabulary import OWNER

_SAMPLE, _LONGEST = 300, 120


class Observation(Struct):
    text: str
    evidence: list[int | str] = []


class Enrichment(Struct):
    tone: list[Observation] = []
    habits: list[Observation] = []
    facts: list[Observation] = []


def enrich_profile(settings: Settings) -> dict[str, Any]:
    """Add `enrichment` to the profile. If the model gives nothing that holds, the local profile stands, saying why."""
    if not settings.ai.is_configured:
        raise NotConfigured
    profile = json.loads(settings.profile_path.read_bytes())
    messages, prompts = _own_messages(settings, profile), Prompts(settings)
    chinese = is_chinese(message.text for message in messages)
    lines = transcript(messages, settings.zone, chinese=chinese, longest=_LONGEST)
    while estimate_tokens((material := lay_out(lines)).text) > prompts.room:
        lines = lines[::2]
    request = Request.of(
        render(settings, "style_profile", chinese=chinese), fence(material.text), prompts.answer_tokens
    )
    answer, cause = Enrichment(), "Nothing in the model's answer cited the messages it was shown."
    with report_client(settings) as client:
        try:
            if lines:
                answer = client.complete_json(request, Enrichment, {message.chat_id for message in messages})
            else:
                cause = "You have written nothing to go by."
        except (Skip, Split) as failure:
            cause = str(failure)
    found = {name: _verified(getattr(answer, name), material, chinese) for name in Enrichment.__struct_fields__}
    kept = sum(map(len, found.values()))
    written = {"writer": "model", "model": settings.ai.model, **found} if kept else {"writer": "local", "cause": cause}
    write_json(settings.profile_path, profile | {"enrichment": written})
    return {
        "enrichment": f"Enriched by {settings.ai.model}." if kept else f"The local profile stands. {cause}",
        "observations kept": kept,
        "observations dropped": len(answer.tone + answer.habits + answer.facts) - kept,
        "input tokens": client.usage.input_tokens,
        "output tokens": client.usage.output_tokens,
    }


def _own_messages(settings: Settings, profile: dict[str, Any]) -> list[Message]:
    """The candidate facts, and an even sample of everything else that the owner said."""
    with opened(settings.db_path) as db:
        histories, own = Histories(db), [np.empty(0, np.uint32)]
        for chat_id in sorted(chats_of(db, OWNER)):
            talk = histories.talk([chat_id])
            own.append(talk.message_id[(talk.person == OWNER) & (talk.quality > FILLER_QUALITY)])
        chosen = {
            *evenly(np.concatenate(own), _SAMPLE).tolist(),
            *(f["message_id"] for f in profile["candidate_facts"]),
        }
        return sorted(read_messages(db, sorted(chosen)), key=lambda message: message.create_time)


def _verified(observations: list[Observation], material: Material, chinese: bool) -> list[dict[str, Any]]:
    """By the same checks as a report's claims."""
    lines = [
        "- " + " ".join(seen.text.split()) + "".join(f"[m{str(number).strip('[m]')}]" for number in seen.evidence)
        for seen in observations
    ]
    claims, _ = verify("\n".join(lines), material, chinese=chinese)
    return [{"text": claim.text, "message_ids": claim.message_ids} for claim in claims]
