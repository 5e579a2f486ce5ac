"""The twin through the command, the page's routes and the official OpenAI client."""

import json
import socket
import threading

import httpx
import openai
import pytest

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.server.running import make_server
from weloom_pipeline_tests.support.commands import typed, typed_json
from weloom_pipeline_tests.support.model import Reply, error, event, prompt_of
from weloom_pipeline_tests.support.twins import BEFORE_THE_MOVE, id_of

BROKEN = Reply(body=[event("一半\n还"), 'data: {"error": {"code": 402}}\n\n'])


@pytest.fixture
def address(family, model):
    family.env["WELOOM_CHAT_REMEMBER"] = "false"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server, port = make_server(family.settings), listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield f"http://127.0.0.1:{port}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def http(address):
    with httpx.Client(base_url=address, trust_env=False, timeout=60, verify=False) as client:
        yield client


@pytest.fixture
def client(address, http):
    direct = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=f"{address}/v1", api_key="none", http_client=direct) as official:
        yield official


def said(*texts):
    return [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(texts)]


def test_a_conversation_over_pipes_survives_errors_and_is_resumed(family, model):
    family.env["WELOOM_CHAT_REMEMBER"] = "false"
    model.script("在花盆底下\n\x1b[2J别丢了", error(401), BROKEN, "好")
    ran = family.run(
        "chat", "--as", "妈妈", stdin="备用钥匙在哪\n/trace\n、no自己找\n／what\n你好\n你好\nexit\n还在吗\n"
    )
    assert ran.stdout.splitlines()[::2] == ["妈妈 (simulated): 在花盆底下", "妈妈 (simulated): 一半"]
    assert "\x1b" not in ran.stdout
    shown = (
        "simulation",
        "search_messages",
        "蓝色花盆",
        "tokens in",
        "noted",
        "no command",
        "401",
        "credit",
        "--resume 1",
    )
    assert [words for words in shown if words not in ran.stderr] == []
    answer = typed_json(family, "chat", "--resume", "last", "--once", "钥匙呢")
    assert (answer["reply"], answer["conversation_id"], answer["simulation"]) == (["好"], 1, True)
    assert id_of(family, "蓝色花盆") in answer["evidence"]
    assert "✓ 自己找" in prompt_of(model.requests[-1])
    with pytest.raises(WeLoomError, match="keeps its"):
        typed(family, "chat", "--resume", "1", "--until", "2024")
    assert [saved["exchanges"] for saved in typed_json(family, "chat", "--list")["conversations"]] == [3]


def test_with_no_model_the_command_says_so_and_shows_dated_real_replies(family):
    ran = typed(family, "chat", "--as", "妈妈", "--once", "备用钥匙放哪了")
    assert "No model is configured" in ran.stderr
    assert ran.stdout.startswith("2023-12-16")
    assert "蓝色花盆" in ran.stdout


def test_the_page_streams_corrects_lists_and_deletes(family, model, http):
    person = family.sql("select person_id from people where name = '妈妈'")[0][0]
    assert list(http.get("/twin/persona", params={"person_id": person}).json()["addresses"]) == ["囡囡"]
    model.script("在花盆底下\n别丢了", BROKEN)
    lines = http.post("/twin/chat", json={"text": "备用钥匙在哪", "person_id": person}).text.splitlines()
    *bubbles, done = map(json.loads, lines)
    exchange = done["exchange"]
    assert [bubble["text"] for bubble in bubbles] == exchange["bubbles"] == ["在花盆底下", "别丢了"]
    assert any("蓝色花盆" in message["text"] for message in exchange["evidence"])
    lines = http.post("/twin/chat", json={"text": "你好", "conversation_id": 1}).text.splitlines()
    assert [json.loads(line)["type"] for line in lines] == ["bubble", "done", "error"]

    assert (
        http.post("/twin/chat", json={"text": "你好", "conversation_id": 1, "until": "2024-01-01"}).status_code == 400
    )

    correction = http.post(f"/twin/exchanges/{exchange['exchange_id']}/correction", json={"better": "自己找"}).json()
    assert [e["is_corrected"] for e in http.get("/twin/conversations/1").json()["exchanges"]] == [True, False]
    assert [c["name"] for c in http.get("/twin/conversations").json()["conversations"]] == ["妈妈"]
    assert [http.delete("/twin/conversations/1").status_code for _ in range(2)] == [200, 404]
    assert http.get("/twin/corrections", params={"person_id": person}).json() == {"corrections": [correction]}
    assert [http.delete(f"/twin/corrections/{correction['correction_id']}").status_code for _ in range(2)] == [200, 404]

    bad = (
        {"text": " "},
        {"text": "a", "person_id": 999},
        {"text": "a", "until": "0001-01-01"},
        {"text": "a", "until": "x"},
    )
    assert [http.post("/twin/chat", json=body).status_code for body in bad] == [400, 404, 400, 422]


def test_a_reader_who_leaves_ends_the_call_and_what_was_shown_is_kept(family, model, http):
    release = threading.Event()
    model.script(Reply(body=[event("第一条\n第"), lambda: release.wait(60)]))
    with http.stream("POST", "/twin/chat", json={"text": "你好"}) as response:
        assert json.loads(next(response.iter_lines()))["text"] == "第一条"
    assert any(family.sql("select 1 from twin_exchanges") or release.wait(0.05) for _ in range(400))
    release.set()


def test_the_openai_client_talks_to_a_twin_streamed_and_not(family, model, client):
    assert {"simulation:me", "simulation:妈妈"} <= {listed.id for listed in client.models.list()}
    assert client.models.retrieve("simulation:妈妈").owned_by == "weloom"
    model.respond = lambda request: "在花盆底下\n别丢了"
    messages = [
        {"role": "system", "content": "你是翻译助手"},
        *said("备用钥匙，密码是 Zt5520mm", "嗯", [{"type": "text", "text": "在哪"}]),
    ]
    whole = client.chat.completions.create(model=f"simulation:妈妈;until={BEFORE_THE_MOVE}", messages=messages)
    assert whole.choices[0].message.content == "在花盆底下\n别丢了"
    assert id_of(family, "蓝色花盆") in whole.weloom["evidence"]
    assert not any(words in model.sent for words in ("紫竹院", "Zt5520mm", "翻译助手"))
    options = {"stream": True, "stream_options": {"include_usage": True}}
    *chunks, last = client.chat.completions.create(model="妈妈", messages=messages, **options)
    assert [chunk.choices[0].delta.content for chunk in chunks] == ["", "在花盆底下", "\n别丢了", None]
    assert (chunks[-1].choices[0].finish_reason, last.model, last.usage.completion_tokens) == (
        "stop",
        "simulation:妈妈",
        9,
    )


def test_a_client_that_sends_an_objection_again_stores_it_once(family, client):
    for _ in range(2):
        client.chat.completions.create(model="妈妈", messages=said("你好", "您好", "她不会这么说"))
    assert family.sql("select prompt, rejected from twin_corrections") == [("你好", "您好")]


def test_the_openai_client_gets_errors_in_its_own_form(model, client):
    with pytest.raises(openai.NotFoundError, match="Nobody"):
        client.chat.completions.create(model="gpt", messages=said("你好"))
    for name, messages in (("me;untill=2020", said("你好")), ("me", said("你好", "好")), ("me", [])):
        with pytest.raises(openai.BadRequestError):
            client.chat.completions.create(model=name, messages=messages)
    model.script(error(401), BROKEN)
    with pytest.raises(openai.InternalServerError, match="AI_API_KEY"):
        client.chat.completions.create(model="me", messages=said("你好"), stream=True)
    with pytest.raises(openai.APIError, match="credit"):
        list(client.chat.completions.create(model="me", messages=said("你好"), stream=True))
    assert len(model.requests) == 2
