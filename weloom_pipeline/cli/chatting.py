"""A conversation with a twin in a terminal, or over pipes."""

import re
import sys
import threading
from collections.abc import Callable
from contextlib import closing

from weloom_pipeline.cli.common import clock, print_json, printable, say, warn
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.llm.calls import Retraction
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.memory.model import Space
from weloom_pipeline.memory.queue import drain
from weloom_pipeline.memory.worker import Worker
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.messages import get_messages
from weloom_pipeline.store.partitions import chosen_partition
from weloom_pipeline.store.record import Connection, opened
from weloom_pipeline.twin import conversations
from weloom_pipeline.twin.dialogue import NO_MODEL, Dialogue, lines_of
from weloom_pipeline.twin.evidence import clipped
from weloom_pipeline.twin.persona import Persona
from weloom_pipeline.twin.records import Bubble, Casting, Correction, Exchange
from weloom_pipeline.twin.replying import warm_up
from weloom_pipeline.twin.summaries import summarise
from weloom_pipeline.twin.views import exchange_view
from weloom_pipeline.vocabulary import OWNER

_HELP = """\
/no [WORDS]  they wouldn't say that (and would say WORDS)
/trace       the searches, evidence, tokens and time of the last reply
/new         start another conversation
/quit        end; so does Ctrl-D. Ctrl-C stops a reply."""
# With a Chinese input method on, the slash key types ／ or 、.
_COMMAND = re.compile(r"(?is)[/／、]([a-z]++)(?![/.0-9])[\s,，:：]*(.*)|(quit|exit)")
_SHOWN_ON_RESUME, _RECALLED_LINES = 5, 200


class Terminal:
    """Bubbles go to standard output and everything else to standard error."""

    def __init__(
        self, db: Connection, settings: Settings, where: Casting | int, *, show_trace: bool, as_json: bool
    ) -> None:
        self._db, self._settings, self._where = db, settings, where
        self._show_trace, self._as_json = show_trace, as_json
        casting = conversations.get_conversation(db, where).casting if isinstance(where, int) else where
        self._persona = Persona(db, settings, casting)
        self._label = f"{clipped(self._persona.name, 40)} (simulated)"
        self._summariser = threading.Thread()

    def answer_once(self, text: str) -> None:
        self._say_to_twin(text)
        self._summarise()
        # The command ends here, so the rules extract what was said: waiting for a model would hold it up.
        drain(Space(self._db, self._settings, chosen_partition(self._settings)), None)

    def converse(self) -> None:
        earlier = self._exchanges(_RECALLED_LINES)
        self._greet(earlier[-_SHOWN_ON_RESUME:])
        read = _reader([exchange.text for exchange in earlier])
        warm_up(self._persona)
        with Worker(self._settings) as worker:
            while (text := read()) is not None and _command(text)[0] not in ("quit", "exit"):
                try:
                    self._take(text.strip())
                except WeLoomError as error:
                    print_json({"error": str(error)}) if self._as_json else warn(f"! {error}")
                except KeyboardInterrupt:
                    if not sys.stdin.isatty():
                        raise
                    warn("\n(stopped)")
                worker.wake()
        if isinstance(self._where, int):
            warn(f"Saved. Go on with `weloom chat --resume {self._where}`.")

    def _greet(self, earlier: list[Exchange]) -> None:
        persona = self._persona
        as_of = f", as of {persona.casting.until}" if persona.casting.until else ""
        warn(f"This is a simulation of {persona.name}{as_of}, drawn from {persona.voice.bubbles} of their messages.")
        if persona.person_id != OWNER and self._settings.ai.is_configured and not persona.profile and not as_of:
            warn(f"For a fuller profile, price it with `weloom analyze --persona p{persona.person_id} --dry-run`.")
        warn("Type /help for commands.")
        for exchange in earlier:
            warn("\n".join([f"> {exchange.text}", *(f"{self._label}: {b}" for b in exchange.reply.bubbles)]))

    def _take(self, text: str) -> None:
        command, rest = _command(text)
        if command == "help":
            warn(_HELP)
        elif command == "new":
            self._where = self._persona.casting
            warn("(a new conversation)")
        elif command in ("no", "trace"):
            if not (latest := self._exchanges(1)):
                raise WeLoomError("There is no reply yet.")
            if command == "trace":
                self._print_trace(latest[0])
            else:
                self._print_correction(conversations.correct(self._db, latest[0].exchange_id, rest))
        elif command:
            raise WeLoomError(f"There is no command /{command}. Type /help.")
        elif text:
            self._say_to_twin(text)
            if not self._summariser.is_alive():
                self._summariser = threading.Thread(target=self._summarise, daemon=True)
                self._summariser.start()

    def _say_to_twin(self, text: str) -> None:
        dialogue = Dialogue(self._db, self._settings, text, self._where)
        try:
            with closing(dialogue.events()) as events:
                for event in events:
                    if isinstance(event, Correction):
                        self._print_correction(event)
                    elif isinstance(event, Exchange):
                        self._print_exchange(event)
                    elif isinstance(event, Retraction):
                        warn(f"(disregard that reply: {event.reason})")
                    elif isinstance(event, Bubble) and not self._as_json:
                        print(printable(f"{self._label}: {event.text}"), flush=True)
        finally:
            self._where = dialogue.conversation_id or self._where

    def _summarise(self) -> None:
        if not isinstance(conversation_id := self._where, int):
            return
        try:
            with opened(self._settings.db_path) as db:
                persona = Persona(db, self._settings, self._persona.casting)
                summarise(persona, ModelClient(self._settings), conversation_id)
        except WeLoomError as error:
            warn(f"! {error}")

    def _exchanges(self, limit: int) -> list[Exchange]:
        return conversations.latest_exchanges(self._db, self._where, limit) if isinstance(self._where, int) else []

    def _print_correction(self, correction: Correction) -> None:
        warn(f"(noted for this twin; undo with `weloom chat --delete-correction {correction.correction_id}`)")

    def _print_exchange(self, exchange: Exchange) -> None:
        reply, is_real = exchange.reply, exchange.reply.source == "archive"
        if is_real:
            warn(NO_MODEL)
        if self._as_json:
            answer = {"reply": lines_of(self._persona, reply), "evidence": reply.evidence}
            if reply.is_complete:
                print_json(exchange_view(self._db, exchange) | answer | {"notice": NO_MODEL if is_real else None})
        else:
            for real in reply.real_replies:
                prompt = real.prompt and f" in reply to: {clipped(' '.join(real.prompt), 60)}"
                say(f"{self._persona.day(real.create_time)} [m{real.message_ids[0]}]{prompt or ''}")
                say("\n".join(f"    {self._persona.name}: {bubble}" for bubble in real.bubbles))
            sys.stdout.flush()
        if self._show_trace:
            self._print_trace(exchange)

    def _print_trace(self, exchange: Exchange) -> None:
        trace, usage = exchange.reply.trace, exchange.reply.trace.usage
        lines = [f"{s.by:5} {s.action} “{s.query}”: {s.found} found, {s.ms:.0f} ms" for s in trace.steps] + trace.notes
        messages = get_messages(self._db, exchange.reply.evidence)
        for message in (messages[number] for number in exchange.reply.evidence if number in messages):
            when = clock(message.create_time, self._settings)
            lines.append(f"[m{message.message_id}] {when} {message.speaker}: {clipped(message.text, 60)}")
        if trace.plan:
            lines.append(f"plan: {trace.plan.bubbles} bubbles of about {trace.plan.length} characters")
        lines.append(
            f"{usage.calls} calls, {usage.input_tokens} tokens in ({usage.cached_tokens} cached), "
            f"{usage.output_tokens} out, about {self._settings.ai.currency}{trace.cost:.4f}; "
            f"{trace.local_ms:.0f} ms of local work first, {trace.total_ms:.0f} ms in all"
        )
        warn("\n".join(f"  | {line}" for line in lines))


def _command(text: str) -> tuple[str, str]:
    """A line's command, or "", and the words after it."""
    found = _COMMAND.fullmatch(text.strip())
    return ((found[1] or found[3]).lower(), found[2] or "") if found else ("", "")


def _reader(earlier: list[str]) -> Callable[[], str | None]:
    """Reads one message, or None at the end. The history is kept in memory, so no file holds what was typed."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return lambda: sys.stdin.readline() or None
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import InMemoryHistory

    session = PromptSession[str]("> ", history=InMemoryHistory(earlier))

    def read() -> str | None:
        try:
            return session.prompt()
        except KeyboardInterrupt:
            return "" if session.default_buffer.text else None
        except EOFError:
            return None

    return read
