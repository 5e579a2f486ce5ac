"""Say something to a twin, from any front: the reply, and all that follows from it."""

import time
from collections.abc import Generator
from contextlib import closing

from weloom_pipeline.llm.calls import Retraction
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.llm.outcomes import ModelError
from weloom_pipeline.memory.twins import tell
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.people import accounts_of
from weloom_pipeline.store.record import Connection, transaction
from weloom_pipeline.text.secrets import mask
from weloom_pipeline.twin import conversations
from weloom_pipeline.twin.corrections import add_correction, objection
from weloom_pipeline.twin.persona import Persona
from weloom_pipeline.twin.prompting import check_message
from weloom_pipeline.twin.records import Bubble, Casting, Correction, Exchange, History, Reply, Trace
from weloom_pipeline.twin.replying import Replier
from weloom_pipeline.vocabulary import OWNER

Event = Bubble | Retraction | Correction | Exchange
NO_MODEL = "No model is configured, so this is no new reply: these are the closest real ones. Set AI_API_KEY in .env."


class Dialogue:
    """One message and its reply. Making it checks the input, so a front can refuse before it starts to stream."""

    def __init__(
        self, db: Connection, settings: Settings, text: str, where: Casting | int, history: History | None = None
    ) -> None:
        """`where` starts a conversation or names a saved one. A client that keeps its own gives its `history`."""
        self._began = time.perf_counter()
        check_message(settings, text)
        self.conversation_id = where if isinstance(where, int) else None
        casting = conversations.get_conversation(db, where).casting if isinstance(where, int) else where
        self.persona, self.client = Persona(db, settings, casting), ModelClient(settings)
        # A command line can carry bytes that are no text.
        self._text, self._is_saved = mask(text.strip().encode(errors="replace").decode()), history is None
        if isinstance(where, int):
            history = conversations.history_of(db, where, self.persona.person_id)
        self._history = history or History()

    def events(self) -> Generator[Event, None, None]:
        """Bubbles, then the exchange. A reply that fails part-way is kept and given too, before its error is raised."""
        text, history, correction = self._text, self._history, self._correction()
        if correction:
            yield correction
            text, history = history.turns[-1][0], History(history.turns[:-1], history.summary)
        replier = Replier(self.persona, self.client, text, history)
        try:
            with closing(replier.bubbles(self._began)) as bubbles:
                yield from bubbles
        except ModelError:
            if replier.reply.bubbles:
                yield self._keep(text, replier.reply, is_news=not correction)
            raise
        except (KeyboardInterrupt, GeneratorExit):
            if replier.reply.bubbles:
                self._keep(text, replier.reply, is_news=not correction)
            raise
        yield self._keep(text, replier.reply, is_news=not correction)

    def _correction(self) -> Correction | None:
        prompt, bubbles = self._history.turns[-1] if self._history.turns else ("", [])
        better = objection(self._text, self.persona.name)
        if better is None or not bubbles:
            return None
        db = self.persona.db
        if self.conversation_id is None:
            reply = Reply(bubbles=bubbles, trace=Trace(), accounts=accounts_of(db, self.persona.person_id))
            rejected = Exchange(0, 0, 0, prompt, reply)
        else:
            (rejected,) = conversations.latest_exchanges(db, self.conversation_id, 1)
        return add_correction(db, self.persona.casting, rejected, better)

    def _keep(self, text: str, reply: Reply, *, is_news: bool) -> Exchange:
        persona, key = self.persona, f"api-p{self.persona.person_id}"
        exchange = Exchange(0, 0, int(time.time()), text, reply)
        with transaction(persona.db):
            if self._is_saved:
                exchange = conversations.save_exchange(persona.db, self.conversation_id, persona.casting, text, reply)
                self.conversation_id = exchange.conversation_id
                key = conversations.memory_key(exchange.conversation_id)
            if is_news and persona.settings.chat.remember:
                earlier = self._history.turns[-1][1] if self._history.turns else []
                speaker = persona.casting.with_id or OWNER
                tell(
                    persona.db, persona.settings, text,
                    conversation=key, heard_by=persona.person_id, speaker=speaker, earlier=earlier,
                )  # fmt: skip
        return exchange


def lines_of(persona: Persona, reply: Reply) -> list[str]:
    """The reply for a front that has only text: its bubbles, or each real reply with its date."""
    return reply.bubbles or [
        f"{persona.day(real.create_time)} {' / '.join(real.bubbles)}" for real in reply.real_replies
    ]
