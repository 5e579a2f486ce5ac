import asyncio
import json
import mimetypes
import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import mcp
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from weloom_pipeline.cli.app import app
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.server.app import create_app
from weloom_pipeline.server.guards import BODY_LIMIT
from weloom_pipeline.server.running import listen, make_server
from weloom_pipeline.store.record import transaction


def said(text, **options):
    return {"conversation": [{"role": "user", "content": text}], **options}


def test_every_endpoint_of_the_memory_service(client):
    plan = said("这周六上午十点带孩子去口腔复查，结束后顺路买学习用品。", preferred_domain="family")
    assert client.post("/agent/memorize", json=plan | {"auto_commit": False}).json()["candidates"][0]["kind"] == "task"
    assert client.get("/memories").json()["memories"] == []
    assert (
        client.post("/agent/memorize", json=plan | {"auto_commit": True}).json()["decisions"][0]["action"] == "insert"
    )
    question = {
        "query": "回顾这周六孩子口腔复查的安排",
        "primary_domain": "family",
        "allow_cross_domain": True,
        "top_k": 5,
    }
    found = client.post("/agent/recall", json=question).json()
    assert "口腔复查" in found["memories"][0]["text"] and "口腔复查" in found["messages"][0]["text"]

    first = client.post("/memories", json={"content": "回答用英文", "entity_key": "user.preference.language"}).json()
    second = client.post("/memories/upsert", json={"text": "回答用中文", "key": "response_language"}).json()
    assert (second["action"], second["related"]) == ("upsert", [first["memory"]["memory_id"]])
    third = client.patch(f"/memories/{second['memory']['memory_id']}", json={"text": "回答用简体中文"}).json()
    assert len(client.get(f"/memories/{third['memory_id']}/history").json()["memories"]) == 3
    assert len(client.post("/memories/search", json={"query": "回答", "history": True}).json()["memories"]) == 3
    page = client.get("/memories?limit=1").json()
    assert client.get(f"/memories?before={page['next_before']}").json()["memories"][0]["kind"] == "task"
    merged = client.post("/memories/merge", json={"memory_ids": [1, third["memory_id"]]}).json()
    chores = {"delete_sensitive": True, "delete_garbled": True, "dedupe_exact": True, "resolve_entity_conflicts": True}
    assert client.post("/memories/consolidate", json={"dry_run": False, **chores}).json()["counts"] == {}
    assert client.delete(f"/memories/{merged['memory_id']}?persona_id=other").status_code == 404
    assert client.delete(f"/memories/{merged['memory_id']}").json()["message_ids"] == [1]
    assert client.get(f"/memories/{merged['memory_id']}").status_code == 404
    assert client.get("/memories/audit/recent").json()["entries"][0]["action"] == "delete"


def test_bad_input_is_refused_without_being_repeated(client):
    refused = client.post("/agent/recall", json={"query": "x", "persona": "Kp7731xq"})
    assert refused.status_code == 422 and "Kp7731xq" not in refused.text
    half = b'{"conversation": [{"role": "user", "content": "\\ud83d"}]}'
    assert client.post("/agent/memorize", content=half, headers={"content-type": "application/json"}).is_client_error
    assert client.post("/agent/recall", json={"query": "x", "as_of": "0001-01-01T00:00:00Z"}).status_code == 400
    assert client.post("/agent/memorize", json=said("x" * BODY_LIMIT)).status_code == 413
    assert client.post("/agent/memorize", content=iter([b"x" * (BODY_LIMIT + 1)])).status_code == 413


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8765", "origin": "http://localhost:8765"}, 200),
        ({"host": "[::1]:8765"}, 200),
        ({"host": "localhost.example.invalid"}, 403),
        ({"origin": "http://127.0.0.1:3000"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_only_its_own_host_and_origin_are_served(client, headers, status):
    reply = client.get("/memories", headers=headers)
    assert reply.status_code == status
    assert "default-src 'none'" in reply.headers["content-security-policy"]


def test_a_token_is_needed_beyond_loopback_and_then_for_all_data(home):
    home.env["WELOOM_SERVER_HOST"] = "0.0.0.0"
    with pytest.raises(WeLoomError, match="WELOOM_SERVER_TOKEN"):
        listen(home.settings)
    home.env["WELOOM_SERVER_TOKEN"] = "口令 one"
    with TestClient(create_app(home.settings), base_url="http://127.0.0.1") as client:
        tokens = [b"", b"Bearer wrong", "Bearer 口令 one".encode()]
        assert [client.get("/memories", headers={"authorization": t}).status_code for t in tokens] == [401, 401, 200]
        assert client.get("/health").status_code == client.get("/docs/docs.js").status_code == 200


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition):
    deadline = time.monotonic() + 30
    while True:
        try:
            if result := condition():
                return result
        except httpx.TransportError:
            pass
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_docs_page_loads_only_from_the_server_and_sends_an_example(home, tab):
    server = make_server(home.settings)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        pool.submit(server.run, [listener])
        address, requested = f"http://127.0.0.1:{listener.getsockname()[1]}", []
        try:
            tab.on("request", lambda request: requested.append(request.url))
            tab.goto(f"{address}/docs")
            endpoint = tab.locator("details", has_text="/agent/memorize")
            endpoint.locator("summary").click()
            endpoint.get_by_role("button").click()
            endpoint.locator(".result", has_text="口腔复查").wait_for()
        finally:
            server.should_exit = True
    assert all(url.startswith(address) for url in requested)


def test_words_acknowledged_before_a_kill_are_extracted_after_it(model, home):
    port = free_port()
    model.latency = 30
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http:
        server = home.start("serve", "--port", port)
        try:
            until(lambda: http.get("/health"))
            assert http.post("/agent/memorize", json=said("我住在苏州", background=True)).json()["recorded"]
            until(lambda: home.sql("select 1 from memory_queue where leased_until"))
        finally:
            server.kill()
            server.wait()
    home.env["WELOOM_MEMORY_USE_MODEL"] = "false"
    with TestClient(create_app(home.settings), base_url="http://127.0.0.1") as client:
        assert until(lambda: client.get("/memories").json()["memories"])[0]["text"] == "我住在苏州"


def test_writes_wait_out_a_build_and_none_is_lost(client, home):
    home.add_chat("林晓雨", [("me", f"第{number}句") for number in range(200)])
    with ThreadPoolExecutor(8) as pool:
        with home.db() as build, transaction(build):
            writes = [pool.submit(client.post, "/agent/memorize", json=said(f"我喜欢{n}号球员")) for n in range(16)]
            assert client.post("/agent/recall", json={"query": "球员"}).json()["memories"] == []
        home.build()
    assert all(write.result().is_success for write in writes)
    home.build()
    assert home.sql("select count(*) from messages union all select count(*) from unindexed_messages") == [(216,), (0,)]
    until(lambda: client.get("/memories/status").json()["memories"] == 16)


def test_a_real_mcp_client_drives_the_stdio_server(home):
    home.add_chat("林晓雨", [("林晓雨", "备用钥匙在花盆下面")])
    home.build()
    arguments = ["-m", "weloom_pipeline", "mcp", "--home", str(home.root)]

    async def drive():
        async with mcp.Client(
            mcp.StdioServerParameters(command=sys.executable, args=arguments, env=os.environ | home.env)
        ) as client:

            async def call(tool, **given):
                result = await client.call_tool(tool, given)
                return result.content[0].text if result.is_error else result.structured_content

            assert len((await client.list_tools()).tools) == 9
            whale = {"persona_id": "whale", "project_id": "company"}
            saved = await call(
                "memory_record", text="我住在苏州", event_id="e1", occurred_at="2026-06-01T20:00:00+08:00", **whale
            )
            (found,) = (await call("memory_recall", query="住在哪里", **whale))["memories"]
            assert found["valid_from"] == "2026-06-01T20:00:00+08:00"
            assert (await call("memory_read", event_id="e1", **whale))["messages"][0]["message_id"] == saved[
                "message_id"
            ]
            right = await call("memory_correct", memory_id=found["memory_id"], text="我住在宿州", **whale)
            await call("session_checkpoint", state={"goal": "找房子"}, covered_event="e1", **whale)
            context = (await call("session_resume", **whale))["context"]
            assert "找房子" in context and "宿州" in context
            assert "There is no memory" in await call("memory_forget", memory_id=right["memory_id"])
            assert len((await call("memory_forget", memory_id=right["memory_id"], **whale))["memory_ids"]) == 2
            assert "花盆" in (await call("archive_search", query="备用钥匙"))["messages"][0]["text"]
            assert await call("archive_search", query="备用钥匙", **whale) == {"messages": []}
            assert await call("report_search", query="林晓雨") == {"reports": []}
            assert "takes no persona." in await call("memory_record", text="我住在西安", persona="whale")
            assert "in the future" in await call("memory_record", text="我住在西安", occurred_at="2199-01-01")
            assert await call("memory_recall", query="西安") == {"memories": [], "messages": []}

    # The browser fixture keeps an event loop running in this thread.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, drive()).result()


def test_the_migration_steps_from_the_shell(home, monkeypatch):
    home.env |= {"WELOOM_MEMORY_PERSONA": "whale", "WELOOM_MEMORY_PROJECT": "company"}
    event = {
        "event_id": "dsh:1",
        "role": "user",
        "source": "dsh",
        "session_id": "s1",
        "text": "我们约定，以后修改代码先测试再提交。",
    }
    home.write("history.jsonl", json.dumps(event | {"occurred_at": "2026-06-01T20:00:00+08:00"}))
    home.build()
    home.env = {"WELOOM_TIMEZONE": "Asia/Shanghai"}
    (home.root / "persona.json").write_text('{"name": "鲸鱼", "style": "简短"}', encoding="utf-8-sig")
    (home.root / "task.json").write_text('{"goal": "个人网站", "pending": ["移动端"]}', encoding="utf-8")
    memory = ["memory", "--persona", "whale", "--project", "company"]
    monkeypatch.chdir(home.root)

    def run(*arguments):
        ended = CliRunner().invoke(app, arguments, env=home.env, catch_exceptions=False)
        assert ended.exit_code == 0, ended.output
        return ended.stdout

    assert json.loads(run(*memory, "extract", "--limit", "20", "--json"))["actions"] == {"insert": 1}
    run(*memory, "persona", "--file", "persona.json")
    run(*memory, "checkpoint", "task.json", "--covered-event", "dsh:1", "--session", "s1")
    context = run(*memory, "resume", "--query", "接下来要做什么", "--budget", "8000")
    assert all(part in context for part in ("鲸鱼", "移动端", "先测试再提交"))
    assert run("memory", "recall", "先测试再提交") == "Nothing.\n"


def test_the_page_runs_where_the_system_calls_scripts_plain_text(request):
    mimetypes.add_type("text/plain", ".js")
    answer = request.getfixturevalue("client").get("/page/main.js")
    assert answer.headers["content-type"].startswith("text/javascript")
