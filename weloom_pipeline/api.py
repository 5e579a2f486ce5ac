"""Search an archive from Python. See docs/search.md."""

from pathlib import Path
from typing import Self

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.search.filters import Moment, named_filters
from weloom_pipeline.search.results import Contact, Hit, Passage, Results, Turn
from weloom_pipeline.search.searcher import Searcher
from weloom_pipeline.settings import load_settings
from weloom_pipeline.store.messages import Message
from weloom_pipeline.store.people import find_person
from weloom_pipeline.store.record import connect

__all__ = ["Archive", "Contact", "Hit", "Message", "NotFound", "Passage", "Results", "Turn", "WeLoomError"]


class Archive:
    """The archive of a WeLoom folder, by default the current one. Use each from one thread at a time."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self._settings = load_settings(None if folder is None else Path(folder))
        self._db = connect(self._settings.db_path)
        self._searcher = Searcher(self._db, self._settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def search(
        self,
        question: str,
        *,
        limit: int = 10,
        window: int = 2,
        person: str | None = None,
        chat: str | None = None,
        speaker: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> Results:
        """What `weloom query` finds. Dates are text, `date`, `datetime` or Unix seconds, and both are included."""
        filters = named_filters(
            self._db, self._settings, person=person, chat=chat, speaker=speaker, since=since, until=until
        )
        return self._searcher.search(question, limit, filters, window)

    def context(self, message_id: int, before: int = 5, after: int = 5) -> list[Message]:
        """A message among its neighbours, oldest first."""
        return self._searcher.context(message_id, before, after)

    def replies(self, prompt: str, speaker: str = "me", limit: int = 5) -> list[Turn]:
        """How a person really answered prompts like this one, topped up with their typical replies."""
        return self._searcher.replies(prompt, find_person(self._db, speaker).person_id, limit)
