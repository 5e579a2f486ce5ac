"""Each thing a provider can answer, and what the client does about it."""

import time
from email.utils import formatdate

import pytest
from msgspec import Struct

from weloom_pipeline.llm import outcomes
from weloom_pipeline.llm.calls import Answer, Request, Retraction, Said, Tool
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.llm.pacing import Gate, Pace
from weloom_pipeline.llm.probe import probe
from weloom_pipeline_tests.support.model import KEY, Reply, error, event

ASK = Request.of("rules", "备用钥匙放在花盆底下", max_tokens=100)
WITH_TOOLS = Request(messages=[Said("user", "hi")], tools=[Tool("look", "Look.", {"type": "object"})])


@pytest.fixture
def client(home, model):
    model.respond = lambda request: "fine"
    return ModelClient(home.settings, Pace())


def client_with(home, **settings):
    home.env |= settings
    return ModelClient(home.settings, Pace())


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (error(401), "AI_API_KEY"),
        (error(402), "credit"),
        (error(403), "blocked"),
        (error(404), "AI_MODEL"),
        (error(501), "AI_API_URL"),
        (Reply(status=301, body="", headers={"Location": "/elsewhere"}), "AI_API_URL"),
        (error(429, type="insufficient_quota"), "credit"),
        (error(429, code="credit_balance_exhausted"), "credit"),
        (error(429, code="project_spend_limit_exceeded"), "credit"),
        (error(429, code="organization_usage_limit_exceeded"), "credit"),
    ],
)
def test_a_stop_names_the_fix_and_ends_the_run(client, model, reply, advice):
    model.script(reply)
    for _ in range(2):
        with pytest.raises(outcomes.Stop, match=f"{reply.status}.*{advice}"):
            client.complete(ASK)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (error(429, "Request too large for gpt in organization"), outcomes.Split),
        (error(413), outcomes.Split),
        (error(400, "This model's maximum context length is 8192 tokens"), outcomes.Split),
        (error(400, code="context_length_exceeded"), outcomes.Split),
        (error(400, type="exceed_context_size_error", code=400), outcomes.Split),
        (error(400, "the prompt is longer than the context length"), outcomes.Split),
        (error(400, "Content Exists Risk", code="invalid_request_error"), outcomes.Refused),
        (error(421), outcomes.Refused),
        (error(400, code="421"), outcomes.Refused),
        (Reply("half", "content_filter"), outcomes.Refused),
        (Reply("half", "sensitive"), outcomes.Refused),
        (Reply("half", "SAFETY"), outcomes.Refused),
        (Reply(None, message={"refusal": "no"}), outcomes.Refused),
        (Reply("The request was rejected because it was considered high risk"), outcomes.Refused),
        (error(400, "unknown"), outcomes.Rejected),
        (error(422, "unknown", code=None), outcomes.Rejected),
    ],
)
def test_what_no_retry_can_mend_is_sent_once_and_not_cached(client, model, reply, outcome):
    model.script(reply)
    with pytest.raises(outcomes.ModelError) as raised:
        client.complete(ASK, chats=[1])
    assert type(raised.value) is outcome
    assert len(model.requests) == 1
    assert client.complete(ASK, chats=[1]).text == "fine"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "reply",
    [
        error(429, "Insufficient balance, concurrency lowered"),
        *(error(status) for status in (408, 409, 500, 502)),
        error(503, "Loading model"),
        Reply(hangs_up=True),
        Reply(body="\n\n"),
        Reply(body="<html>Bad gateway</html>"),
        Reply(body={"choices": "none"}),
        Reply(body={"choices": []}),
        Reply(body=[event("half")]),
        Reply(body=[event("half"), 'data: {"error": {"message": "overloaded"}}\n\n']),
        Reply("half", "insufficient_system_resource"),
        Reply("half", "aborted"),
        Reply("half", "network_error"),
    ],
)
def test_a_passing_failure_is_discarded_and_retried(client, model, reply, stream):
    model.script(reply)
    events = list(client.stream(ASK)) if stream else [client.complete(ASK)]
    assert events[-1].text == "fine"
    assert model.requests[0] == model.requests[1]
    shown = ""
    for piece in events[:-1]:
        shown = "" if isinstance(piece, Retraction) else shown + piece
    assert shown == ("fine" if stream else "")


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "1500", "Retry-After": "9"}, 1.5),
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "date"}, 60),
        ({"Retry-After": "86400"}, 120),
        ({"Retry-After": "soon"}, 0),
    ],
)
def test_retry_after_is_obeyed_up_to_two_minutes(client, model, monkeypatch, headers, seconds):
    pauses = []
    monkeypatch.setattr(Gate, "slow_down", lambda gate, pause: pauses.append(pause))
    if headers["Retry-After"] == "date":
        headers = {"Retry-After": formatdate(time.time() + 60, usegmt=True)}
    model.script(error(429, headers=headers))
    client.complete(ASK)
    assert pauses == [pytest.approx(seconds, rel=0.2)]


def test_keep_alive_lines_do_not_outlast_the_deadline(home, model):
    model.script(Reply(body=["\n", lambda: time.sleep(0.05)] * 200))
    with pytest.raises(outcomes.Skip, match="AI_TIMEOUT_SECONDS"):
        client_with(home, AI_TIMEOUT_SECONDS="0.2", AI_MAX_RETRIES="0").complete(ASK)


def test_several_failed_calls_in_a_row_stop_the_run(home, model):
    client = client_with(home, AI_MAX_RETRIES="1")
    model.respond = lambda request: error(500)
    for _ in range(4):
        with pytest.raises(outcomes.Skip):
            client.complete(ASK)
    with pytest.raises(outcomes.Stop, match="5 calls in a row"):
        client.complete(ASK)
    assert len(model.requests) == 10


def test_rejections_stop_a_run_only_when_no_call_has_worked(home, client, model):
    model.script(*[error(400)] * 3, "fine", *[error(400)] * 6)
    for outcome in (outcomes.Skip, outcomes.Skip, outcomes.Stop):
        with pytest.raises(outcome):
            client.complete(ASK)
    working = client_with(home)
    working.complete(ASK)
    for _ in range(6):
        with pytest.raises(outcomes.Skip):
            working.complete(ASK)


def test_tools_with_reasoning_are_resent_once_with_none(client, model):
    model.script(error(400, "Function tools with reasoning_effort are not supported for gpt"))
    client.complete(WITH_TOOLS)
    client.complete(ASK)
    assert [request.get("reasoning_effort") for request in model.requests] == [None, "none", None]


@pytest.mark.parametrize(
    "reply",
    [
        error(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        error(400, "registry/gemma does not support tools"),
        Reply("<｜DSML｜function_calls><｜DSML｜invoke name="),
    ],
)
def test_a_model_without_tools_is_remembered_and_its_markup_hidden(home, client, model, reply):
    model.script(reply)
    with pytest.raises(outcomes.NoTools):
        pytest.fail(f"shown: {next(client.stream(WITH_TOOLS))}")
    assert not ModelClient(home.settings).has_tools


def test_a_rejected_field_is_dropped_or_renamed_and_remembered(home, model):
    model.script(error(400, param="temperature"), error(400, "Unsupported parameter: 'max_tokens'"))
    client_with(home, AI_TEMPERATURE="0.3").complete(ASK)
    client_with(home).complete(ASK)
    assert [sorted(request.keys() - {"model", "messages"}) for request in model.requests] == [
        ["max_tokens", "temperature"],
        ["max_tokens"],
        ["max_completion_tokens"],
        ["max_completion_tokens"],
    ]


@pytest.mark.parametrize(
    "reply",
    [Reply("half", "length"), Reply("", "length"), Reply("aa", "repetition_truncation"), Reply("a", "MAX_TOKENS")],
)
def test_a_cut_off_answer_gets_one_larger_cap_and_then_a_split(client, model, reply):
    model.script(reply, reply)
    with pytest.raises(outcomes.Split):
        client.complete(ASK, chats=[1])
    first, second = (request["max_tokens"] for request in model.requests)
    assert second > first == 100
    assert not client.cache.get(ASK)
    assert client.usage.calls == 2


class Verdict(Struct):
    score: int


def test_an_empty_answer_or_bad_json_is_asked_again_in_other_words(client, model):
    model.script("", '{"score": "high"}', 'Here:\n```json\n{"score": 3,}\n```')
    assert client.complete_json(ASK, Verdict, chats=[1]) == Verdict(3)
    assert len({str(request["messages"]) for request in model.requests}) == 3
    assert client.complete_json(ASK, Verdict, chats=[1]) == Verdict(3)
    assert len(model.requests) == 3


def test_json_that_stays_bad_is_left_to_the_callers_fallback(client, model):
    with pytest.raises(outcomes.Skip):
        client.complete_json(ASK, Verdict, chats=[1])
    assert len(model.requests) == 3
    assert not client.cache.get(ASK)


def test_a_prompt_that_ollama_cut_silently_is_split(client, model):
    cut = {"usage": {"prompt_tokens": 2050}}
    model.script(Reply("ok", extra=cut), Reply("ok", extra=cut | {"system_fingerprint": "fp_ollama"}))
    long = Request.of("rules", "字" * 20_000)
    assert isinstance(client.complete(long), Answer)
    with pytest.raises(outcomes.Split, match="OLLAMA_CONTEXT_LENGTH"):
        client.complete(long)
    assert "OLLAMA_CONTEXT_LENGTH" in client.notices.pop()


@pytest.mark.parametrize(
    "echo", [KEY, KEY.upper(), f"key={KEY[-10:]}", "sk-test***44b0", "input: 备用钥匙放在花盆底下"]
)
def test_an_error_repeats_neither_key_nor_chat(client, model, echo):
    model.script(error(401, f"Incorrect: {echo}"))
    with pytest.raises(outcomes.Stop, match="Incorrect") as raised:
        client.complete(ASK)
    assert not any(secret in str(raised.value).lower() for secret in ("44b0", "钥匙"))


def test_the_probe_makes_one_call_and_explains_it(home, model):
    model.script("OK", error(500))
    assert "scripted at 127.0.0.1" in probe(home.settings)
    with pytest.raises(outcomes.ModelError, match="500"):
        probe(home.settings)
    assert len(model.requests) == 2
