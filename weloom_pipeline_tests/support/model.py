"""A scriptable model server on loopback. A reply is a text, a `Reply`, or a function from the request to either."""

import json
import re
import socket
import threading
import time
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from weloom_pipeline.llm.providers import chat_endpoint

KEY = "sk-test-7c1d9e44b0"


@dataclass
class Reply:
    text: str | None = ""
    finish: str | None = "stop"
    tool_calls: list = field(default_factory=list)
    message: dict = field(default_factory=dict)
    """More fields for the message, such as reasoning_content."""
    extra: dict = field(default_factory=dict)
    """More fields for the response, such as usage."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: object = None
    """Sent in place of a completion: text, JSON, or a list of pieces, where a function is called and not sent."""
    hangs_up: bool = False


def error(status, message="failed", headers=None, **fields):
    return Reply(status=status, body={"error": {"message": message, **fields}}, headers=headers or {})


def calls(*tools, **options):
    """A reply that calls tools, each given as (name, arguments)."""
    return Reply(None, "tool_calls", list(tools), **options)


def event(text=None, finish=None, **delta):
    """One event of a stream, for a `Reply(body=[...])`."""
    choice = {"index": 0, "delta": {"content": text, **delta}, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\n\n"


def prompt_of(request):
    return "\n".join(str(message.get("content")) for message in request.get("messages", []))


def citing(request):
    """A short list that cites the first references of the prompt."""
    if "response_format" in request:
        return "{}"
    prompt = "\n".join(str(message["content"]) for message in request["messages"] if message["role"] != "system")
    references = list(dict.fromkeys(re.findall(r"\[m\d+\]", prompt)))[:8]
    digest = f"{zlib.crc32(prompt.encode()):08x}"
    return "\n".join([f"## 摘要 {digest}", *(f"- 记录 {digest}-{n} {mark}" for n, mark in enumerate(references))])


def vector(text, size=32):
    """Texts that share characters get similar vectors."""
    counts = [0.0] * size
    for character in text:
        counts[ord(character) % size] += 1
    return counts


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"
        self.url = f"{self.base_url}/chat/completions"
        self.respond, self.latency = citing, 0
        self.requests, self.headers, self.paths, self.times = [], [], [], []
        self.in_flight = self.most_in_flight = 0
        self.queued, self.lock = deque(), threading.Lock()

    def script(self, *replies):
        """Answer the next requests with these, and later ones with `respond`."""
        self.queued.extend(replies)

    @property
    def sent(self):
        return "\n".join(map(prompt_of, self.requests))

    @property
    def env(self):
        unpaced = {"AI_RETRY_SECONDS": "0", "WELOOM_REPORT_RPM_LIMIT": "1000000", "WELOOM_REPORT_REQUEST_JITTER": "0"}
        return {"AI_API_URL": self.url, "AI_API_KEY": KEY, "AI_MODEL": "scripted"} | unpaced


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            server.headers.append(self.headers)
            server.paths.append(self.path)
            server.times.append(time.monotonic())
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
            usual = _embeddings if self.path.endswith("/embeddings") else server.respond
            reply = server.queued.popleft() if server.queued else usual
        time.sleep(server.latency)
        reply = reply(request) if callable(reply) else reply
        with server.lock:
            server.in_flight -= 1
        with suppress(ConnectionError):
            self.answer(request, Reply(reply) if isinstance(reply, str) else reply)

    def answer(self, request, reply):
        if reply.hangs_up:
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        body = _completion(request, reply) if reply.body is None else reply.body
        self.send_response(reply.status)
        for name, content in reply.headers.items():
            self.send_header(name, content)
        self.end_headers()
        for piece in body if isinstance(body, list) else [body]:
            if callable(piece):
                piece()
            else:
                self.wfile.write((piece if isinstance(piece, str) else json.dumps(piece)).encode())


def _embeddings(request):
    rows = [{"index": n, "embedding": vector(t, request.get("dimensions", 32))} for n, t in enumerate(request["input"])]
    return Reply(body={"data": rows, "usage": {"prompt_tokens": sum(map(len, request["input"]))}})


def _completion(request, reply):
    text = reply.text or ""
    extra = {"usage": {"prompt_tokens": len(prompt_of(request)), "completion_tokens": len(text)}} | reply.extra
    tools = [
        {"id": f"c{n}", "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}}
        for n, (name, given) in enumerate(reply.tool_calls)
    ]
    if not request.get("stream"):
        message = {"role": "assistant", "content": reply.text, "tool_calls": tools or None} | reply.message
        return {"choices": [{"index": 0, "message": message, "finish_reason": reply.finish}]} | extra
    events = [": keep-alive\n\n", event(**reply.message), *(event(text[n : n + 3]) for n in range(0, len(text), 3))]
    for n, tool in enumerate(tools):
        arguments = tool["function"]["arguments"]
        events.append(event(tool_calls=[tool | {"index": n, "function": tool["function"] | {"arguments": ""}}]))
        events += [
            event(tool_calls=[{"index": n, "function": {"arguments": a}}]) for a in (arguments[:4], arguments[4:])
        ]
    return [*events, event(finish=reply.finish), f"data: {json.dumps({'choices': []} | extra)}\n\ndata: [DONE]\n\n"]


@pytest.fixture
def model(home):
    """A server that `home` is set up to use."""
    chat_endpoint.cache_clear()
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        home.env |= server.env
        yield server
        server.shutdown()
