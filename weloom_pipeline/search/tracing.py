"""Say how a question was read."""

import json
from datetime import datetime
from itertools import pairwise

from weloom_pipeline.search.evidence import Inquiry
from weloom_pipeline.search.question import Role
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.people import get_person
from weloom_pipeline.store.record import Connection, rows

_MOST_SHOWN = 8


def explain(
    db: Connection, inquiry: Inquiry, candidates: int, marks: list[tuple[str, float]], settings: Settings
) -> dict[str, object]:
    """`marks` are the steps, each with the clock's reading at its end."""
    question, zone = inquiry.question, settings.zone
    groups = "select display_name from sessions where chat_id in (select value from json_each(?))"
    occurring = {item.term for item in inquiry.found}
    trace: dict[str, object] = {
        "people": {
            question.text[slice(*mention.span)]: [get_person(db, who).name for who in mention.people[:_MOST_SHOWN]]
            + [name for (name,) in rows(db, groups, json.dumps(mention.groups))]
            for mention in question.mentions
        },
        "dates": [
            " to ".join(f"{datetime.fromtimestamp(max(time, 86400), zone):%Y-%m-%d %H:%M}" for time in (start, end - 1))
            for start, end in question.periods[-_MOST_SHOWN:]
        ],
        "intent": sorted(question.intents),
    }
    for role in Role:
        trace[role.value] = {item.term.label: round(item.weight, 2) for item in inquiry.found if item.term.role is role}
    if inquiry.warning:
        trace["warning"] = inquiry.warning
    return trace | {
        "not found": [term.label for term in question.terms if term.role is Role.KEY and term not in occurring],
        "vectors": "off" if inquiry.similarity is None else settings.embedding.model,
        "messages read": candidates,
        "milliseconds": {step: round(1000 * (end - start), 1) for (_, start), (step, end) in pairwise(marks)},
    }
