"""What each report needs, and what that would cost."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.reports.calls import Call, merged, persona_call, reading_calls
from weloom_pipeline.reports.history import FILLER_QUALITY, Histories, evenly, is_chinese
from weloom_pipeline.reports.ledger import Entry
from weloom_pipeline.reports.material import LINE_TOKENS
from weloom_pipeline.reports.notes import note_keys, settled_sizes
from weloom_pipeline.reports.prompting import CLAIM_TOKENS, Prompts
from weloom_pipeline.reports.subjects import MAIN, PERSONA, Subject, list_subjects, owner_accounts
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.owner import former_owners
from weloom_pipeline.store.record import Connection, rows, snapshot, value
from weloom_pipeline.text.tokens import estimate_tokens
from weloom_pipeline.vocabulary import OWNER, Flag

_SECONDS_A_CALL, _TOKENS_A_SECOND = 3, 40
_VOICES, _MOST_SAMPLES = 8, 64


class Estimate(Struct, frozen=True, kw_only=True):
    """The calls still to make. With no model configured, it is what one would cost."""

    calls: int
    input_tokens: int
    output_tokens: int
    cost: float
    currency: str
    seconds: int
    budget_tokens: int
    is_over_budget: bool
    has_model: bool

    def in_words(self) -> str:
        return (
            f"{self.calls:,} calls, about {self.input_tokens:,} tokens in and {self.output_tokens:,} out: "
            f"about {self.currency}{self.cost:.2f} and {-(-self.seconds // 60):,} min."
        )

    def enforce_budget(self) -> None:
        if self.has_model and self.is_over_budget:
            raise WeLoomError(
                f"This run would send about {self.input_tokens:,} tokens in {self.calls:,} calls and cost about "
                f"{self.currency}{self.cost:.2f}, over the budget of {self.budget_tokens:,} tokens. Nothing was sent. "
                f"To go on, run `weloom analyze --budget {round(self.input_tokens * 1.1)}`, or try a little first with "
                "`--only NAME` or `--limit 3`. In Dagster, set budget_tokens, only or limit under report_plan in the "
                "Launchpad, or raise WELOOM_REPORT_BUDGET_TOKENS in .env, and materialize again."
            )


@dataclass(frozen=True)
class Outline:
    """One report as it should be."""

    subject: Subject
    fingerprint: str
    messages: int
    times: tuple[int, int]
    root: Call | None
    """None where a model would have nothing to read."""


class Planner:
    """Every report's calls, from the index alone. Text is read only to sample a chat that has calls to make."""

    def __init__(self, db: Connection, settings: Settings) -> None:
        self.db, self.settings, self.prompts = db, settings, Prompts(settings)
        with snapshot(db):
            self.histories, self._subjects = Histories(db), list_subjects(db)
            self.owner_name: str = value(db, "select name from people where is_owner") or ""
            self._owner_accounts, self._former_owners = owner_accounts(db), former_owners(db)
        self._samples: dict[str, tuple[bool, float]] = {}

    @cached_property
    def contacts(self) -> list[Outline]:
        """The people and groups in whose chats anything was said."""
        reads_all = self.settings.report.group_episodes == "all"
        outlines = (self.outline(s, None if reads_all or s.kind != "group" else OWNER) for s in self._subjects)
        return [outline for outline in outlines if outline]

    @property
    def fingerprint(self) -> str:
        return _fingerprint(sorted(outline.fingerprint for outline in self.contacts))

    def owner_accounts(self, subject: Subject) -> tuple[int, ...]:
        return tuple(sorted({account for chat in subject.chat_ids for account in self._owner_accounts.get(chat, ())}))

    def outline(self, subject: Subject, episodes_with: int | None) -> Outline | None:
        talks = [talk for chat in subject.chat_ids if (talk := self.histories.talk([chat])).having(Flag.SPEECH).any()]
        if not talks:
            return None
        read = talks if episodes_with is None else [talk.episodes_with(episodes_with) for talk in talks]
        calls = [call for talk in read for call in reading_calls(self.prompts, subject, talk)]
        return Outline(
            subject,
            _fingerprint([subject.name, str(self.owner_accounts(subject)), *(talk.digest() for talk in talks)]),
            sum(map(len, talks)),
            (min(int(talk.time[0]) for talk in talks), max(int(talk.time[-1]) for talk in talks)),
            merged(self.prompts, "merge", subject, calls),
        )

    def owner_outlines(self, entries: Mapping[str, Entry], coming: Iterable[Outline] = ()) -> list[Outline]:
        """The main report and the persona, over the model's reports so far and those `coming`."""
        if not self.contacts:
            return []
        settled, saved = settled_sizes(self.db), note_keys(self.db)
        sound = (e for e in entries.values() if e.writer == "model" and not e.mistakes_owner(self._former_owners))
        roots = {entry.key: entry.root for entry in sound if entry.root and entry.root in saved}
        roots |= {o.subject.key: o.root.key for o in coming if o.root and settled.get(o.root.key) != 0}
        written = [outline for outline in self.contacts if outline.subject.key in roots]
        leaves = [Call(roots[o.subject.key], "merge", o.subject, o.subject.chat_ids[0]) for o in written]
        chats = tuple(sorted(chat for outline in self.contacts for chat in outline.subject.chat_ids))
        main = Subject(MAIN, "main", self.owner_name, OWNER, chats)
        persona = Subject(PERSONA, "persona", self.owner_name, OWNER, chats)
        root = merged(self.prompts, "main", main, leaves)
        return [self.summary(main, self.contacts, root), self.persona(persona, self.contacts, written, root)]

    def persona(
        self, subject: Subject, sources: Sequence[Outline], read: Sequence[Outline], report: Call | None
    ) -> Outline:
        root = report and persona_call(self.prompts, subject, report, self._speech_samples(subject, read))
        return self.summary(subject, sources, root)

    def summary(self, subject: Subject, sources: Sequence[Outline], root: Call | None) -> Outline:
        whole = _fingerprint([subject.name, *sorted(outline.fingerprint for outline in sources)])
        times = min(outline.times[0] for outline in sources), max(outline.times[1] for outline in sources)
        return Outline(subject, whole, sum(outline.messages for outline in sources), times, root)

    def is_chinese(self, subject: Subject) -> bool:
        return self._sample(subject)[0]

    def estimate(self, roots: Iterable[Call | None], budget_tokens: int, rewritten: Iterable[str] = ()) -> Estimate:
        ai, pace = self.settings.ai, self.settings.report
        sizes: dict[str, float] = dict(settled_sizes(self.db))
        for key in rewritten:
            sizes.pop(key, None)
        calls, sent, answered = 0, 0.0, 0.0
        for call in (call for root in roots if root for call in root.pending(sizes)):
            chinese, tokens_a_character = self._sample(call.subject)
            share = self.prompts.child_tokens(call.step, len(call.children))
            material = call.characters * tokens_a_character + len(call.message_ids) * LINE_TOKENS
            material += sum(min(sizes.get(child.key, 0), share) for child in call.children)
            sizes[call.key] = CLAIM_TOKENS * self.prompts.most_claims(call.step, material)
            calls, answered = calls + 1, answered + sizes[call.key]
            sent += material + self.prompts.overhead(call.step, chinese)
        answered = calls * (self._usual_output() or answered / max(calls, 1))
        waiting = (calls * _SECONDS_A_CALL + answered / _TOKENS_A_SECOND) / min(pace.concurrency, max(calls, 1))
        return Estimate(
            calls=calls, input_tokens=round(sent), output_tokens=round(answered),
            cost=round(ai.cost(round(sent), round(answered)), 4), currency=ai.currency,
            seconds=round(max(waiting, 60 * calls / pace.rpm_limit)),
            budget_tokens=budget_tokens, is_over_budget=sent > budget_tokens, has_model=ai.is_configured,
        )  # fmt: skip

    def _usual_output(self) -> float:
        """What this model has answered a call so far, which unlike a guess includes its reasoning."""
        statement = """
            select total(note ->> '$.bill.usage.output_tokens'), total(note ->> '$.bill.usage.calls')
            from (select note from report_notes where children = '[]' order by rowid desc limit 200)
            where note ->> '$.model' = ?"""
        tokens, calls = rows(self.db, statement, self.settings.ai.model)[0]
        return float(tokens / calls) if calls >= 10 else 0

    def _sample(self, subject: Subject) -> tuple[bool, float]:
        """Whether its chats are in Chinese, and their tokens a character."""
        if subject.key not in self._samples:
            largest = (
                [o.subject for o in largest_first(self.contacts)[:_VOICES]] if subject.person_id == OWNER else [subject]
            )
            message_ids = self.histories.message_ids(chat for source in largest for chat in source.chat_ids)
            sample = self.histories.read(evenly(message_ids, min(300, 20 + len(message_ids) // 400)))
            text = "".join(message.text for message in sample)
            rate = estimate_tokens(text) / max(len(text), 1)
            self._samples[subject.key] = is_chinese(message.text for message in sample), rate
        return self._samples[subject.key]

    def _speech_samples(self, subject: Subject, sources: Sequence[Outline]) -> NDArray[Any]:
        """Some ordinary sentences to each main contact. A hash picks them, so new messages seldom change the pick."""
        chosen, sources = [np.empty(0, np.uint32)], largest_first(sources)[:_VOICES]
        for source in sorted(sources, key=lambda outline: outline.subject.chat_ids):
            talk = self.histories.talk(source.subject.chat_ids)
            is_ordinary = (talk.person == subject.person_id) & (talk.quality > FILLER_QUALITY) & (talk.length <= 40)
            message_ids = talk.message_id[is_ordinary]
            count = max(1, min(_MOST_SAMPLES, self.prompts.room // 100) // len(sources))
            chosen.append(message_ids[np.sort(np.argsort(message_ids * np.uint32(2654435761))[:count])])
        return np.concatenate(chosen)[: self.prompts.room // 100]


def largest_first(outlines: Iterable[Outline]) -> list[Outline]:
    return sorted(outlines, key=lambda outline: (-outline.messages, outline.subject.key))


def _fingerprint(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:24]
