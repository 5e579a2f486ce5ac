"""What a twin looks up before and while it answers, as dated plain text."""

import json
import re
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, zip_longest
from typing import Literal

from msgspec import Struct

from weloom_pipeline.memory.twins import known
from weloom_pipeline.reports.claims import CITATION, cited_ids
from weloom_pipeline.reports.passages import entry_of_passage
from weloom_pipeline.search.results import Filters, Turn
from weloom_pipeline.store.messages import Message
from weloom_pipeline.store.owner import former_owners
from weloom_pipeline.store.record import Connection, rows, value
from weloom_pipeline.twin.persona import Persona
from weloom_pipeline.twin.records import History, RealReply, Step, Trace

_HITS, _SAMPLES, _FURTHER_SEARCHES = 6, 5, 2
# In characters. A search slows with the length of its query, and loses its aim.
_LINE, _PASSAGE, _QUERY, _THREAD, _THREAD_PART = 300, 600, 160, 40, 24
_SAME_PROMPT = 0.4
_LONGEST_BURST = 3600
_UNITS = (365, "年", "years"), (30, "个月", "months"), (1, "天", "days")
_SMALL_TALK = re.compile(
    r"(?:[你您]好|哈[喽啰罗]|嗨|喂|在[吗么不嘛]?在?|早上?[好安]?|[午晚]安|[中下]午好|晚上好|谢谢你?|拜拜|再见|好的?|[嗯哦噢哈嘿呵嘻]"
    r"|hi|hello|hey|yo|good(?:morning|afternoon|evening|night)|morning|thanks|thankyou|bye|ok(?:ay)?|there|[啊呀啦哟呢])"
)


class Finding(Struct, frozen=True):
    """One thing found. Its `messages` become lines, less those that an earlier finding has shown."""

    kind: Literal["messages", "sample", "contact", "report", "memory"]
    heading: str
    text: str = ""
    messages: Sequence[Message] = ()
    message_ids: Sequence[int] = ()
    """What it rests on, the best first."""


def clipped(text: str, most: int) -> str:
    """On one line, so that it cannot pass for another message."""
    text = " ".join(text[: 2 * most].split())
    return text if len(text) <= most else text[: most - 1] + "…"


def is_small_talk(text: str, names: Iterable[str] = ()) -> bool:
    for name in names:
        text = text.replace(name, "")
    return not _SMALL_TALK.sub("", re.sub(r"[\W_]", "", text.lower()))


class Lookup:
    """The look-ups for one reply. Each is a step of the trace, whether the model or the local rounds asked for it."""

    def __init__(self, persona: Persona, trace: Trace) -> None:
        self._persona, self._searcher, self._trace = persona, persona.searcher, trace
        self.by: Literal["local", "model"] = "local"
        self.turns: list[Turn] = []
        """The real replies found last."""
        self.prompt_ids: set[int] = set()
        """The messages that real replies were shown as answering."""
        self._named: list[int] = []

    def first_round(self, text: str, history: History) -> list[Finding]:
        """By the message, and by the message with what led to it, which is what 后来呢 is about."""
        thread = _thread(history)
        searches = [self.messages(text), self.messages(f"{thread} {text[:_THREAD_PART]}") if thread else []]
        about = f"{text} {thread}".strip()
        return _in_turns(*searches, self.memories(about), self.contacts(about), self.reports(about))

    def further_rounds(self, text: str, found: Sequence[Finding]) -> list[Finding]:
        """What a model with tools would ask next: each question apart, the people named, what came after."""
        questions = [part for part in re.findall(r"[^。！!？?\n]{4,}[？?]", text) if len(part) < 0.8 * len(text)]
        asks = [(part, Filters()) for part in questions] + [(text, Filters(person=who)) for who in self._named]
        if re.search(r"[你您]|\byour?\b", text, re.IGNORECASE):
            asks.append((text, Filters(speaker=self._persona.person_id)))
        searches = [self.messages(query, filters, limit=3) for query, filters in asks[:_FURTHER_SEARCHES]]
        best = [finding.message_ids[0] for finding in found if finding.kind == "messages"][:2]
        return _in_turns(*searches, *(self.context(message_id) for message_id in best))

    def messages(self, query: str, filters: Filters | None = None, limit: int = _HITS) -> list[Finding]:
        def find() -> list[Finding]:
            hits = self._searcher.messages(_cut(query), limit, filters or Filters(), window=2)
            return [self._scene(hit, [*hit.before, hit, *hit.after]) for hit in hits]

        return self._step("search_messages", query, find)

    def context(self, message_id: int) -> list[Finding]:
        def find() -> list[Finding]:
            around = self._searcher.context(message_id, 5, 8)
            return [self._scene(message, around) for message in around if message.message_id == message_id]

        return self._step("read_context", f"m{message_id}", find)

    def samples(self, prompt: str) -> list[Finding]:
        def find() -> list[Finding]:
            persona = self._persona
            self.turns = self._searcher.replies(_cut(prompt), persona.person_id, _SAMPLES, persona.listener_id)
            self.prompt_ids.update(_answered_by(persona.db, self.turns))
            return [
                Finding("sample", persona.day(turn.create_time), _as_dialogue(turn), message_ids=turn.message_ids)
                for turn in self.turns
            ]

        return self._step("reply_samples", prompt, find)

    def closest(self, text: str) -> list[RealReply]:
        """After `samples`: replies to much the same words, then the person's words on the subject, then any."""
        turns = [(t.score, RealReply(t.create_time, t.prompt, t.bubbles, t.message_ids)) for t in self.turns]
        close = [reply for score, reply in turns if score >= _SAME_PROMPT]
        for scene in [] if is_small_talk(text) else self.messages(text, Filters(speaker=self._persona.person_id), 3):
            at = [message.message_id for message in scene.messages].index(scene.message_ids[0])
            said = scene.messages[at]
            prompt = [message for message in scene.messages[:at] if message.person_id != said.person_id][-1:]
            if said.is_speech and not any(said.message_id in reply.message_ids for reply in close):
                self.prompt_ids.update(message.message_id for message in prompt)
                close.append(RealReply(said.create_time, [m.text for m in prompt], [said.text], [said.message_id]))
        return (close or [reply for _, reply in turns])[:3]

    def contacts(self, query: str) -> list[Finding]:
        def find() -> list[Finding]:
            contacts = [c for c in self._searcher.contacts(_cut(query)) if c.person_id != self._persona.person_id]
            self._named = [contact.person_id for contact in contacts]
            found = []
            for contact in contacts:
                days = " ~ ".join(self._persona.day(t) for t in (contact.first_time, contact.last_time) if t)
                heading = f"{self._word('联系人', 'contact')} · {clipped(contact.name, 40)} · {days}"
                found.append(Finding("contact", heading, clipped("; ".join(contact.hints), _LINE)))
                found += [self._scene(message, [message]) for message in contact.recent[-2:]]
            return found

        return self._step("find_contact", query, find)

    def reports(self, query: str) -> list[Finding]:
        def find() -> list[Finding]:
            found, db = [], self._persona.db
            for passage in self._searcher.reports(_cut(query), 2):
                entry = entry_of_passage(db, passage.chunk_id)
                if entry is None or entry.mistakes_owner(former_owners(db)):
                    continue
                title = clipped(f"{passage.display_name} {passage.title}", 60)
                heading = f"{self._word('报告，截至', 'report, up to')} {self._dated(entry.source_until)} · {title}"
                text = clipped(CITATION.sub("", passage.text), _PASSAGE)
                found.append(Finding("report", heading + self._persona.narrator, text, (), cited_ids(passage.text)))
            return found

        return self._step("search_reports", query, find)

    def memories(self, query: str) -> list[Finding]:
        def find() -> list[Finding]:
            persona = self._persona
            return [
                Finding(
                    "memory",
                    f"{self._word('记忆', 'memory')} · {self._dated(memory.said_at)} · {self._about(memory.subject)}",
                    clipped(memory.text, _LINE),
                    message_ids=memory.message_ids,
                )
                for memory in known(persona.db, persona.settings, persona.scope, _cut(query), 4)
            ]

        return self._step("recall_memories", query, find)

    def _step(self, action: str, query: str, find: Callable[[], list[Finding]]) -> list[Finding]:
        began, found = time.perf_counter(), []
        try:
            found = find()
        finally:
            ms = round(1000 * (time.perf_counter() - began), 1)
            self._trace.steps.append(Step(self.by, action, clipped(query, 120), len(found), ms))
        return found

    def _scene(self, centre: Message, messages: Sequence[Message]) -> Finding:
        heading = f"{self._dated(centre.create_time)} · {clipped(centre.chat, 40)}"
        # A neighbour from another day would borrow the heading's date.
        near = [m for m in messages if abs(m.create_time - centre.create_time) < 12 * 3600]
        return Finding("messages", heading, messages=near, message_ids=[centre.message_id])

    def _dated(self, moment: int) -> str:
        days = max(0, int(self._persona.today.timestamp() - moment) // 86400)
        size, chinese, english = next(unit for unit in _UNITS if days >= 2 * unit[0] or unit[0] == 1)
        count = days // size
        return self._persona.day(moment) + self._word(f"（{count}{chinese}前）", f" ({count} {english} ago)")

    def _about(self, subject: str) -> str:
        statement = "select name from people where 'p' || person_id = ?"
        name = value(self._persona.db, statement, "p0" if subject == "user" else subject) or subject
        return f"{self._word('关于', 'about ')}{clipped(name, 40)}"

    def _word(self, chinese: str, english: str) -> str:
        return chinese if self._persona.voice.is_chinese else english


def line_of(message: Message) -> str:
    kind = "" if message.is_speech else f"({message.kind}) "
    return f"[m{message.message_id}] {clipped(message.speaker, 40)}: {kind}{clipped(message.text, _LINE)}"


def _cut(query: str) -> str:
    """A long message sets out its subject at the start and asks at the end."""
    return query if len(query) <= _QUERY else f"{query[: _QUERY // 2]} {query[-_QUERY // 2 :]}"


def _thread(history: History) -> str:
    """What the conversation was last about. The twin's own words may steer a search; only the archive answers it."""
    said = [text for text, _ in history.turns[-4:] if not is_small_talk(text)]
    parts = [*said[-1:], *(" ".join(bubbles) for _, bubbles in history.turns[-1:]), *reversed(said[:-1])]
    thread = " ".join(part[: _THREAD_PART // 2 if number == 1 else _THREAD_PART] for number, part in enumerate(parts))
    return thread[:_THREAD].strip() if said else ""


def _answered_by(db: Connection, turns: Sequence[Turn]) -> list[int]:
    statement = """
        select bubble.message_id from json_each(?) cross join message_rows reply on reply.message_id = value
        cross join message_rows first on first.message_id = reply.answers_id
        cross join message_rows bubble on bubble.chat_id = first.chat_id and bubble.burst_id = first.message_id
            and bubble.create_time between first.create_time and first.create_time + ?"""
    return [number for (number,) in rows(db, statement, json.dumps([turn.turn_id for turn in turns]), _LONGEST_BURST)]


def _as_dialogue(turn: Turn) -> str:
    said = [(turn.prompt_speaker, " ".join(turn.prompt)), *((turn.speaker, bubble) for bubble in turn.bubbles[:6])]
    return "\n".join(f"{clipped(speaker, 40)}: {clipped(text, 120)}" for speaker, text in said if text)


def _in_turns(*lists: Sequence[Finding]) -> list[Finding]:
    """The best of each, then the second of each, so that a tight budget keeps some of every kind."""
    return [finding for finding in chain.from_iterable(zip_longest(*lists)) if finding]
