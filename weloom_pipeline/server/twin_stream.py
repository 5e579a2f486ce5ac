"""Run a twin's reply on a thread of its own, so that a client that leaves ends the model call at once."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import closing, suppress
from typing import Any

from fastapi import FastAPI

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.store.record import Connection
from weloom_pipeline.twin.dialogue import Dialogue, Event
from weloom_pipeline.twin.records import Exchange
from weloom_pipeline.twin.summaries import summarise
from weloom_pipeline.twin.views import exchange_view

Relayed = Event | dict[str, Any] | WeLoomError
"""An exchange is followed by its view. An error comes last."""


async def start_reply(
    app: FastAPI, prepare: Callable[[Connection], Dialogue]
) -> tuple[Dialogue, AsyncIterator[Relayed]]:
    """Bad input is raised here, before any of the response is sent."""
    loop, arrivals = asyncio.get_running_loop(), asyncio.Queue[Dialogue | Relayed | Exception | None]()

    def send(item: Dialogue | Relayed | Exception | None) -> None:
        with suppress(RuntimeError):  # The server has stopped.
            loop.call_soon_threadsafe(arrivals.put_nowait, item)

    def work() -> None:
        try:
            with app.state.pool.borrow() as db:
                send(dialogue := prepare(db))
                with closing(dialogue.events()) as events:
                    for event in events:
                        send(event)
                        if isinstance(event, Exchange):
                            send(exchange_view(db, event))
                            app.state.worker.wake()
                send(None)
                if dialogue.conversation_id is not None:
                    summarise(dialogue.persona, ModelClient(app.state.settings), dialogue.conversation_id)
        except Exception as error:
            send(error)
            send(None)

    threading.Thread(target=work, name="twin", daemon=True).start()
    dialogue = await arrivals.get()
    if isinstance(dialogue, Exception):
        raise dialogue
    assert isinstance(dialogue, Dialogue)

    async def relayed() -> AsyncIterator[Relayed]:
        with dialogue.client:
            while (item := await arrivals.get()) is not None:
                if isinstance(item, Exception) and not isinstance(item, WeLoomError):
                    raise item
                assert not isinstance(item, Dialogue)
                yield item

    return dialogue, relayed()
