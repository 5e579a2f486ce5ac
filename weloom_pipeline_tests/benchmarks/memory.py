"""The living memory at 100,000 memories: by function, HTTP, MCP and shell, alone and under 16 clients."""

import asyncio
import http.client
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import mcp

from weloom_pipeline.memory import continuity, deciding, dreaming, ledger, queue, recall
from weloom_pipeline.memory.model import Candidate, Evidence, Space
from weloom_pipeline.server.mcp_tools import create_server
from weloom_pipeline.settings import load_settings
from weloom_pipeline.store.partitions import DEFAULT
from weloom_pipeline.store.record import opened, value
from weloom_pipeline_tests.benchmarks.timing import timed

MEMORIES, CLIENTS = 100_000, 16
WELOOM = [sys.executable, "-m", "weloom_pipeline"]
NO_MODEL = {"WELOOM_MEMORY_USE_MODEL": "false", "EMBEDDING_MODEL": ""}
# Every memory holds the common word.
QUERIES = {"common word": "项目", "question": "上次和同事在杭州讨论项目预算是怎么说的", "no match": "quasar"}
WORDS = [
    "同事 妈妈 客户 房东 医生 老师",
    "杭州 苏州 公司 家里 医院 学校",
    "讨论 修改 确认 取消 准备 检查",
    "预算 合同 行程 菜单 报告 装修",
]


def fill(space: Space, count: int) -> None:
    chance, now = random.Random(7), int(time.time())
    space.db.pragma("cache_size", -400_000)
    with space.writing():
        for number in range(value(space.db, "select count(*) from memories"), count):
            who, where, does, what = (chance.choice(words.split()) for words in WORDS)
            name = "".join(chr(0x4E00 + int(chance.paretovariate(0.3)) % 6000) for _ in range(6))
            text, kind = (
                f"和{who}在{where}{does}{name}项目的{what}",
                chance.choice(["fact", "preference", "task", "event"]),
            )
            candidate = Candidate(text=text, kind=kind, key=f"note:{number}", importance=chance.random())
            evidence = Evidence(text, now - chance.randrange(10**8))
            ledger.add(space, deciding.draft(space, candidate, evidence, "hand"))


def milliseconds(action, times=15) -> float:
    return statistics.median(timed(action) for _ in range(times))


@contextmanager
def serving(home: Path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*WELOOM, "serve", "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, cwd=home, env=os.environ | NO_MODEL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield port
        finally:
            server.kill()


def over_http(port: int, path: str, body: dict, times: int = 15) -> float:
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:

        def post() -> None:
            connection.request("POST", path, json.dumps(body).encode(), {"content-type": "application/json"})
            reply = connection.getresponse()
            assert reply.read() and reply.status == 200

        return milliseconds(post, times)


async def over_mcp(settings) -> float:
    async with mcp.Client(create_server(settings)) as client:
        times = []
        for _ in range(15):
            began = time.perf_counter()
            assert not (await client.call_tool("memory_recall", {"query": QUERIES["common word"]})).is_error
            times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def measure(home: Path) -> dict[str, float]:
    settings, figures, common = load_settings(home, NO_MODEL), {}, {"query": QUERIES["common word"]}
    with opened(settings.db_path, create=True) as db:
        space = Space(db, settings, DEFAULT)
        fill(space, MEMORIES)
        for label, query in QUERIES.items():
            question = recall.Question(query=query)
            figures[f"memory search, {label}"] = milliseconds(lambda asked=question: recall.recall(space, asked, 0))
        figures["resume"] = milliseconds(lambda: continuity.resume(space, common["query"]))
        figures["extract 20 messages"] = milliseconds(lambda: queue.extract_pending(space, 20), 5)
        figures["dream, dry run"] = milliseconds(lambda: dreaming.dream(space, dreaming.Chores(dry_run=True)), 1)
    with serving(home) as port, ThreadPoolExecutor(CLIENTS) as clients:
        for path in ("/memories/search", "/agent/recall", "/agent/resume"):
            figures[f"HTTP {path}"] = over_http(port, path, common)
            crowd = [clients.submit(over_http, port, path, common) for _ in range(CLIENTS)]
            figures[f"HTTP {path}, {CLIENTS} clients"] = statistics.median(client.result() for client in crowd)
        said = {"conversation": [{"role": "user", "content": "下周三下午和客户确认项目预算"}]}
        figures["HTTP /agent/memorize"] = over_http(port, "/agent/memorize", said)
    figures["MCP memory_recall"] = asyncio.run(over_mcp(settings))
    command = [*WELOOM, "memory", "recall", common["query"]]
    figures["weloom memory recall"] = milliseconds(
        lambda: subprocess.run(command, cwd=home, env=os.environ | NO_MODEL, check=True, capture_output=True), 3
    )
    return figures
