"""The one search behind every front."""

import dataclasses
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from msgspec.structs import replace

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.search.contacts import describe_contact
from weloom_pipeline.search.evidence import Inquiry, find_hits, gather
from weloom_pipeline.search.loaded import Loaded
from weloom_pipeline.search.lookup import look_up, respelled, subjects_of
from weloom_pipeline.search.question import Question, Role, plain_terms, read_question
from weloom_pipeline.search.replies import find_replies
from weloom_pipeline.search.results import Contact, Filters, Hit, Passage, Results, Scope, Turn
from weloom_pipeline.search.shelves import NOTES, Limits, Mask
from weloom_pipeline.search.tracing import explain
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.messages import Message, neighbours
from weloom_pipeline.store.record import Connection, snapshot
from weloom_pipeline.store.segments import Index
from weloom_pipeline.text.terms import fold
from weloom_pipeline.vocabulary import OWNER

EVERYTHING, UNFILTERED = Scope(), Filters()
_SAMPLES = 3


class Searcher:
    """Cheap to make: the index is loaded once a revision and shared. Use each from one thread at a time.

    Relative dates in a question count from `now`, or else from the end of the scope, or else from the present.
    """

    def __init__(self, db: Connection, settings: Settings, scope: Scope = EVERYTHING, now: int | None = None) -> None:
        self.db, self.settings, self.scope, self.now = db, settings, scope, now

    @property
    def index(self) -> Index:
        with self._reading() as loaded:
            return loaded.built.index

    def visible(self, filters: Filters = UNFILTERED) -> Mask:
        """The positions of the index that the scope and these filters allow."""
        with self._reading() as loaded:
            return loaded.built.allowed(self._limits(loaded, filters)).copy()

    def search(self, question: str, limit: int = 10, filters: Filters = UNFILTERED, window: int = 2) -> Results:
        """Messages, with the reply samples, contacts and report passages that the question also brings up."""
        marks = [("", time.perf_counter())]

        def lap(step: str) -> None:
            marks.append((step, time.perf_counter()))

        with self._reading() as loaded:
            inquiry = self.inquiry(loaded, question, filters)
            lap("question")
            candidates = gather(self.db, loaded.shelves, inquiry, limit)
            lap("gather")
            hits = self._with_context(inquiry.limits, find_hits(self.db, inquiry, candidates, limit), window)
            lap("rank")
            speaker = next(who for who in (filters.speaker, self.scope.known_to, OWNER) if who is not None)
            keys = [item for item in inquiry.found if item.term.role is Role.KEY]
            theirs = self._limits(loaded, replace(filters, speaker=speaker))
            turns = find_replies(self.db, loaded.built, theirs, question, keys, min(limit, _SAMPLES), None)
            lap("turns")
            contacts = self._contacts(loaded, inquiry.question, _SAMPLES, filters)
            lap("contacts")
            reports = self._reports(loaded, inquiry.question, _SAMPLES, filters)
            lap("reports")
            trace = explain(self.db, inquiry, len(candidates), marks, self.settings)
        return Results(hits, turns, contacts, reports, trace)

    def messages(self, question: str, limit: int = 10, filters: Filters = UNFILTERED, window: int = 0) -> list[Hit]:
        """The best messages, each with `window` neighbours either side."""
        with self._reading() as loaded:
            inquiry = self.inquiry(loaded, question, filters)
            hits = find_hits(self.db, inquiry, gather(self.db, loaded.shelves, inquiry, limit), limit)
            return self._with_context(inquiry.limits, hits, window)

    def context(self, message_id: int, before: int = 5, after: int = 5) -> list[Message]:
        """A message among its kept neighbours; `NotFound` if the scope hides it."""
        with self._reading() as loaded:
            try:
                messages = self._around(self._limits(loaded), message_id, before, after)
            except NotFound:
                messages = []
        if not any(message.message_id == message_id for message in messages):
            raise NotFound(f"There is no message m{message_id}. Find ids with `weloom query`.")
        return messages

    def replies(self, prompt: str, speaker: int, limit: int = 5, toward: int | None = None) -> list[Turn]:
        """The speaker's real replies to similar prompts, topped up with typical ones; those to `toward` first."""
        with self._reading() as loaded:
            # How one answers 在吗 or "how are you" matters here, so stop words count.
            found = look_up(self.db, loaded.shelves, plain_terms(fold(prompt[-500:])))
            listeners = None if toward is None else frozenset(loaded.directory.accounts.get(toward, ()))
            limits = self._limits(loaded, Filters(speaker=speaker))
            return find_replies(self.db, loaded.built, limits, prompt, found, limit, listeners)

    def contacts(self, question: str, limit: int = 3) -> list[Contact]:
        """The people whom the question names, or whose names hold it."""
        with self._reading() as loaded:
            return self._contacts(loaded, self._read(loaded, question), limit, UNFILTERED)

    def reports(self, question: str, limit: int = 3) -> list[Passage]:
        """The report passages that bear on the question, clipped to the lines that do."""
        with self._reading() as loaded:
            return self._reports(loaded, self._read(loaded, question), limit, UNFILTERED)

    def inquiry(self, loaded: Loaded, text: str, filters: Filters = UNFILTERED) -> Inquiry:
        question, limits = self._read(loaded, text), self._limits(loaded, filters)
        found = look_up(self.db, loaded.shelves, question.terms)
        if others := respelled(self.db, loaded.shelves, question.terms, found):
            question = dataclasses.replace(question, terms=question.terms + others)
            found = look_up(self.db, loaded.shelves, question.terms)
        similarity, warning = None, ""
        if self.settings.embedding.model and question.text and len(loaded.built.index):
            from weloom_pipeline.search.vectors import scene_similarity

            try:
                similarity = scene_similarity(self.db, self.settings, loaded.built, question.text, limits)
            except WeLoomError as error:
                warning = f"Searched without vectors. {error}"
        return Inquiry(question, found, subjects_of(question, loaded.directory), limits, similarity, warning)

    @contextmanager
    def _reading(self) -> Iterator[Loaded]:
        with snapshot(self.db):
            yield Loaded(self.db)

    def _read(self, loaded: Loaded, text: str) -> Question:
        moment = self.now or min(self.scope.until or time.time(), time.time())
        now = datetime.fromtimestamp(max(moment, 0), self.settings.zone)
        return read_question(text, loaded.directory, self._limits(loaded).chats, now, loaded.years)

    def _limits(self, loaded: Loaded, filters: Filters = UNFILTERED) -> Limits:
        directory, scope = loaded.directory, self.scope
        # The owner was in every chat, even those in which they never spoke.
        people = (who for who in (scope.known_to, filters.person) if who not in (None, OWNER))
        choices = [frozenset(directory.chats.get(who or OWNER, ())) for who in people]
        choices += [chats for chats in (scope.chats,) if chats is not None]
        choices += [frozenset([chat]) for chat in (filters.chat,) if chat is not None]
        return Limits(
            frozenset.intersection(*choices) if choices else None,
            filters.since,
            min((until for until in (scope.until, filters.until) if until is not None), default=None),
            None if filters.speaker is None else frozenset(directory.accounts.get(filters.speaker, ())),
        )

    def _around(self, limits: Limits, message_id: int, before: int, after: int) -> list[Message]:
        return [
            message
            for message in neighbours(self.db, message_id, max(before, 0), max(after, 0), kept_only=True)
            if (limits.chats is None or message.chat_id in limits.chats)
            and (limits.since is None or message.create_time >= limits.since)
            and (limits.until is None or message.create_time <= limits.until)
            and message.kind not in NOTES
        ]

    def _with_context(self, limits: Limits, hits: list[Hit], window: int) -> list[Hit]:
        if window <= 0:
            return hits
        shown = []
        for hit in hits:
            around = self._around(limits, hit.message_id, window, window)
            at = [message.message_id for message in around].index(hit.message_id)
            shown.append(replace(hit, before=around[:at], after=around[at + 1 :]))
        return shown

    def _contacts(self, loaded: Loaded, question: Question, limit: int, filters: Filters) -> list[Contact]:
        limits = self._limits(loaded, replace(filters, speaker=None))
        people = [who for mention in question.mentions for who in mention.people]
        if not people and len(question.folded.encode(errors="replace")) > 2:
            people += loaded.directory.containing(question.folded, limits.chats)
        people += [who for who in (filters.person, filters.speaker) if who in loaded.directory.accounts]
        contacts = (
            describe_contact(self.db, loaded.shelves, loaded.directory, limits, who)
            for who in list(dict.fromkeys(people))[: 3 * limit]
        )
        # Within limits, someone who has not yet spoken is not yet known.
        known = [contact for contact in contacts if contact.message_count or limits == Limits()]
        return known[:limit]

    def _reports(self, loaded: Loaded, question: Question, limit: int, filters: Filters) -> list[Passage]:
        return loaded.library.search(self.db, loaded.directory, question, self._limits(loaded), filters, limit)
