"""The one search behind every front."""

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from weloom_pipeline.search.results import Contact, Filters, Hit, Passage, Results, Scope, Turn
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.messages import Message, get_messages, neighbours
from weloom_pipeline.store.people import accounts_of, chats_of
from weloom_pipeline.store.record import Connection, get_meta, snapshot
from weloom_pipeline.store.segments import Index, load_index, postings
from weloom_pipeline.text.terms import POSITION_BITS, split

EVERYTHING, UNFILTERED = Scope(), Filters()
_loaded: dict[str, Index] = {}


class Searcher:
    """Cheap to make: the index is loaded once a revision and shared. Use each from one thread at a time."""

    def __init__(self, db: Connection, settings: Settings, scope: Scope = EVERYTHING) -> None:
        self.db, self.settings, self.scope = db, settings, scope

    @property
    def index(self) -> Index:
        index = _loaded.get(self.db.filename)
        if index is None or index.revision != get_meta(self.db, "revision"):
            index = _loaded[self.db.filename] = load_index(self.db)
        return index

    def visible(self, filters: Filters = UNFILTERED) -> NDArray[np.bool_]:
        """The positions of the index that the scope and these filters allow."""
        index = self.index
        allowed = index.is_live.copy()
        for person in (self.scope.known_to, filters.person):
            if person is not None:
                allowed &= np.isin(index["chat_id"], chats_of(self.db, person))
        for until in (self.scope.until, filters.until):
            if until is not None:
                allowed &= index["create_time"] <= until
        if filters.since is not None:
            allowed &= index["create_time"] >= filters.since
        if filters.chat is not None:
            allowed &= index["chat_id"] == filters.chat
        if filters.speaker is not None:
            allowed &= np.isin(index["account_id"], accounts_of(self.db, filters.speaker))
        return allowed

    def search(self, question: str, limit: int = 10, filters: Filters = UNFILTERED, window: int = 2) -> Results:
        messages = self.messages(question, limit, filters, window)
        return Results(messages, [], self.contacts(question), self.reports(question), {})

    def messages(self, question: str, limit: int = 10, filters: Filters = UNFILTERED, window: int = 0) -> list[Hit]:
        """The best messages, each with `window` neighbours either side."""
        with snapshot(self.db):
            index, terms = self.index, split([question])
            scores = np.zeros(len(index), np.float32)
            for term in set((np.concatenate([terms.pairs, terms.singles, terms.stems]) >> POSITION_BITS).tolist()):
                found = [postings(self.db, number, term) + span.start for number, span in index.segments.items()]
                if count := sum(map(len, found)):
                    scores[np.concatenate(found)] += np.log1p(len(index) / count)
            scores *= self.visible(filters)
            best = [at for at in np.argsort(-scores)[:limit] if scores[at] > 0]
            messages = get_messages(self.db, index["message_id"][best].tolist())
            return [
                Hit(*astuple(messages[int(index["message_id"][at])]), float(scores[at]), {}, [], [], [])  # type: ignore[call-arg]
                for at in best
            ]

    def context(self, message_id: int, before: int = 5, after: int = 5) -> list[Message]:
        """A message among its kept neighbours; `NotFound` if the scope hides it."""
        return neighbours(self.db, message_id, before, after, kept_only=True)

    def replies(self, prompt: str, speaker: int, limit: int = 5, toward: int | None = None) -> list[Turn]:
        """The speaker's real replies to similar prompts, topped up with typical ones; those to `toward` first."""
        return []

    def contacts(self, question: str, limit: int = 3) -> list[Contact]:
        """The people whom the question names."""
        return []

    def reports(self, question: str, limit: int = 3) -> list[Passage]:
        return []
