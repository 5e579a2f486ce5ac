"""Fold the older part of a long conversation into a summary. It runs after a reply, never before one."""

from contextlib import suppress

from weloom_pipeline.llm.calls import Request, Said
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.llm.outcomes import ModelError
from weloom_pipeline.llm.prompts import fence, render
from weloom_pipeline.twin.conversations import as_turn, unsummarised
from weloom_pipeline.twin.evidence import clipped
from weloom_pipeline.twin.persona import Persona
from weloom_pipeline.twin.prompting import HISTORY, budget_of, turn_tokens

_DUE_SHARE, _KEPT_SHARE = 0.45, 0.2
"""Of the history's part of the budget. Summarising starts before a prompt with tools has to leave turns out."""


def summarise(persona: Persona, client: ModelClient, conversation_id: int) -> None:
    """If it is due. After a failure the next prompt has the gist of the older turns, and the next reply tries again."""
    db, settings, budget = persona.db, persona.settings, budget_of(persona.settings)
    summary, exchanges = unsummarised(db, conversation_id)
    left = sum(turn_tokens(as_turn(exchange)) for exchange in exchanges)
    if not settings.ai.is_configured or left <= _DUE_SHARE * HISTORY * budget:
        return
    lines, through, room = [], 0, budget / 2
    for exchange in exchanges[:-1]:
        said, bubbles = turn = as_turn(exchange)
        if left <= _KEPT_SHARE * HISTORY * budget or (through and turn_tokens(turn) + 20 > room):
            break
        left, room, through = left - turn_tokens(turn), room - turn_tokens(turn) - 20, exchange.exchange_id
        lines += [f"A: {clipped(said, budget // 2)}", f"B: {clipped(' / '.join(bubbles), budget // 8)}"]
    if not through:
        return
    most = budget // 20
    rules = render(settings, "chat.summary", chinese=persona.voice.is_chinese, characters=most)
    messages = [Said("system", rules), Said("user", fence(summary, "summary") + "\n" + fence("\n".join(lines)))]
    # `forget` may withdraw these replies while the model writes.
    statement = """
        update twin_conversations set summary = ?1, summarised_through = ?2
        where conversation_id = ?3 and summarised_through < ?2
            and ?4 = (select value from meta where name = 'revision')"""
    revision = persona.searcher.index.revision
    with suppress(ModelError):
        answer = client.complete(Request(messages=messages, max_tokens=4 * most, is_quick=True))
        db.execute(statement, (clipped(answer.text, 2 * most), through, conversation_id, revision))
