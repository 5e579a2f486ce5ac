"""One client among many threads: its limits, its cache and its cancellation."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from weloom_pipeline.llm import outcomes
from weloom_pipeline.llm.cache import AnswerCache
from weloom_pipeline.llm.calls import Request
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.llm.pacing import Gate, Pace
from weloom_pipeline_tests.support.model import error

ASKS = [Request.of("rules", f"问题{number}") for number in range(12)]


def test_concurrency_is_reached_and_never_passed(home, model):
    together = threading.Barrier(3, timeout=20)
    model.respond = lambda request: str(together.wait())
    client = ModelClient(home.settings, Pace(concurrency=3))
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(client.complete, ASKS))
    assert (model.most_in_flight, client.usage.calls) == (3, 12)


def test_calls_a_minute_are_spaced_across_threads_and_count_retries(home, model):
    model.script(*[error(500)] * 4)
    client, began = ModelClient(home.settings, Pace(concurrency=8, rpm=1200, jitter=0.01)), time.monotonic()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(client.complete, ASKS[:8]))
    assert len(model.times) == 12
    assert all(arrival >= began + 0.049 * number for number, arrival in enumerate(model.times))


def test_a_call_that_is_slow_to_connect_does_not_go_out_with_the_next():
    gate, sent, connecting = Gate(Pace(rpm=300)), [], threading.Event()

    def call(delay):
        with gate.admitted() as on_sent:
            connecting.set()
            time.sleep(delay)
            sent.append(time.monotonic())
            on_sent()

    with ThreadPoolExecutor(2) as pool:
        pool.submit(call, 0.25)
        assert connecting.wait(20)
        pool.submit(call, 0)
    assert sent[1] - sent[0] >= 0.199


def test_the_next_call_does_not_wait_for_the_answer_to_the_last(home, model, monkeypatch):
    monkeypatch.setattr("weloom_pipeline.llm.pacing._LONGEST_HOLD", 10**6)
    together = threading.Barrier(2, timeout=20)
    model.respond = lambda request: str(together.wait())
    with ThreadPoolExecutor(2) as pool, ModelClient(home.settings, Pace(rpm=6000)) as client:
        assert len(list(pool.map(client.complete, ASKS[:2], timeout=30))) == len(model.requests) == 2


def test_throttling_halves_the_calls_in_flight_until_answers_win_them_back():
    gate, entered = Gate(Pace(concurrency=2)), threading.Event()

    def enter():
        with gate.admitted():
            entered.set()

    gate.slow_down(0)
    with gate.admitted():
        threading.Thread(target=enter).start()
        assert not entered.wait(0.2)
        for _ in range(4):
            gate.speed_up()
        assert entered.wait(20)


def test_a_stop_keeps_waiting_calls_from_going_out(home, model):
    model.respond = lambda request: error(402)
    client = ModelClient(home.settings, Pace(concurrency=2))
    with ThreadPoolExecutor(12) as pool:
        failures = [future.exception() for future in [pool.submit(client.complete, ask) for ask in ASKS]]
    assert all("402" in str(failure) for failure in failures)
    assert len(model.requests) <= 2


def test_cancelling_ends_calls_in_flight_and_in_line_while_the_server_still_holds_them(home, model):
    arrived, release = threading.Event(), threading.Event()
    model.respond = lambda request: str((arrived.set(), release.wait(60)))
    client = ModelClient(home.settings, Pace(concurrency=2, rpm=1))
    with ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(client.complete, ask) for ask in ASKS[:3]]
        assert arrived.wait(20)
        client.cancel()
        assert all(isinstance(future.exception(20), outcomes.Cancelled) for future in futures)
    release.set()


def test_an_answer_is_paid_for_once_and_goes_with_any_chat_it_was_drawn_from(home, model):
    client, cache = ModelClient(home.settings), AnswerCache(home.settings)
    first = client.complete(ASKS[0], chats=[1])
    client.complete(ASKS[1], chats=[2])
    client.complete(ASKS[2])
    again = ModelClient(home.settings).complete(ASKS[0], chats=[3])
    assert (again.text, again.usage, again.is_cached, len(model.requests)) == (first.text, first.usage, True, 3)
    assert cache.forget([3]) == 1
    assert [bool(cache.get(ask)) for ask in ASKS[:3]] == [False, True, False]


@pytest.mark.parametrize(("setting", "is_kept"), [("AI_MODEL", False), ("AI_MAX_TOKENS", True), ("AI_API_KEY", True)])
def test_only_settings_that_shape_an_answer_are_in_its_key(home, model, setting, is_kept):
    ModelClient(home.settings).complete(ASKS[0], chats=[])
    home.env[setting] = "4096"
    assert bool(AnswerCache(home.settings).get(ASKS[0])) is is_kept


def test_a_damaged_entry_is_asked_for_again(home, model):
    client = ModelClient(home.settings)
    client.complete(ASKS[0], chats=[1])
    next(home.settings.cache_dir.iterdir()).write_bytes(b'{"chats": [1], "ans')
    assert not client.complete(ASKS[0], chats=[1]).is_cached
    assert client.complete(ASKS[0], chats=[1]).is_cached
