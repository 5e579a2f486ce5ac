from datetime import datetime

import pytest
from fastapi.testclient import TestClient

from weloom_pipeline.memory import recall, service
from weloom_pipeline.memory.model import Space
from weloom_pipeline.memory.recording import Event
from weloom_pipeline.server.app import create_app
from weloom_pipeline.store.partitions import Partition


class Mind:
    """The memory of one partition, spoken to as a user would."""

    def __init__(self, home, db, *names):
        self.home, self.db, self.partition = home, db, Partition(*names)

    @property
    def space(self):
        return Space(self.db, self.home.settings, self.partition)

    def other(self, *names):
        return Mind(self.home, self.db, *names)

    def time(self, day):
        return day and int(datetime.fromisoformat(f"{day}T09:00:00+08:00").timestamp())

    def tell(self, text, day=None, session="default", **event):
        events = [Event(text=text, occurred_at=self.time(day), **event)]
        return service.memorize(self.space, events, "test", session).decisions

    def outcomes(self, text, day=None, **event):
        return [(decision.action, decision.reason) for decision in self.tell(text, day, **event)]

    def recall(self, query, day=None, **options):
        return recall.recall(self.space, recall.Question(query=query, as_of=self.time(day), **options))

    def texts(self, query, day=None, **options):
        return [memory.text for memory in self.recall(query, day, **options).memories]


@pytest.fixture
def mind(home):
    with home.db() as db:
        yield Mind(home, db)


@pytest.fixture
def client(home):
    with TestClient(create_app(home.settings), base_url="http://127.0.0.1") as client:
        yield client
