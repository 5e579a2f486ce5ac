"""An exchange as the page and `chat --json` get it."""

from typing import Any

from weloom_pipeline.store.messages import get_messages
from weloom_pipeline.store.record import Connection
from weloom_pipeline.twin.records import Exchange


def exchange_view(db: Connection, exchange: Exchange) -> dict[str, Any]:
    """With the messages of its evidence in full."""
    reply = exchange.reply
    messages = get_messages(db, reply.evidence)
    return {
        "simulation": True,
        "exchange_id": exchange.exchange_id,
        "conversation_id": exchange.conversation_id,
        "time": exchange.time,
        "text": exchange.text,
        "bubbles": reply.bubbles,
        "source": reply.source,
        "is_complete": reply.is_complete,
        "is_corrected": exchange.is_corrected,
        "evidence": [messages[number] for number in reply.evidence if number in messages],
        "real_replies": reply.real_replies,
        "trace": reply.trace,
    }
