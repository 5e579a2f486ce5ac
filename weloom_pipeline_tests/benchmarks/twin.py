"""The twin's local work, through each front, against a model that answers at once."""

import json
import threading
import time
from statistics import median, quantiles

from fastapi.testclient import TestClient

from weloom_pipeline.server.app import create_app
from weloom_pipeline.twin.dataset import export_replies
from weloom_pipeline.twin.dialogue import Dialogue
from weloom_pipeline.twin.likeness import evaluate
from weloom_pipeline.twin.records import Casting
from weloom_pipeline_tests.benchmarks.timing import timed
from weloom_pipeline_tests.support.home import Home
from weloom_pipeline_tests.support.model import ModelServer


def measure(home):
    home = Home(home)
    with ModelServer() as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        model.respond = lambda request: "好的\n知道了"
        home.env |= model.env | {"WELOOM_CHAT_REMEMBER": "false"}
        figures = _measure(home, model)
        model.shutdown()
    return figures


def _measure(home, model):
    spoken = "select normalized_content from cleaned_messages where is_speech and message_id % 211 = 0 limit 30"
    texts = [text[:40] for (text,) in home.sql(spoken)]
    busiest = (
        "select person_id from members join accounts using (account_id) where person_id order by message_count desc"
    )
    contact, figures = home.sql(busiest)[0][0], {}
    with home.db() as db:
        for label, casting, rounds in (
            ("owner", Casting(), 2),
            ("contact", Casting(contact), 2),
            ("no tools", Casting(), 0),
        ):
            home.env["WELOOM_CHAT_MAX_TOOL_ROUNDS"] = str(rounds)
            settings, where, waits = home.settings, casting, []
            for text in texts:
                began, calls = time.monotonic(), len(model.times)
                *_, exchange = Dialogue(db, settings, text, where).events()
                where = exchange.conversation_id
                waits.append(1000 * (model.times[calls] - began))
            figures[f"{label}: first message ever, until the call"] = waits[0]
            figures[f"{label}: until the call, p50"] = median(waits[1:])
            figures[f"{label}: until the call, p95"] = quantiles(waits[1:], n=20)[-1]
        del home.env["WELOOM_CHAT_MAX_TOOL_ROUNDS"]
        figures["eval twin, 20 replies"] = timed(evaluate, db, home.settings, 0, 20)
        figures["export of the owner's replies"] = timed(export_replies, db, home.settings)
    with TestClient(create_app(home.settings), base_url="http://127.0.0.1") as http:
        asked = [{"model": "me", "messages": [{"role": "user", "content": text}]} for text in texts]
        figures["POST /twin/chat"] = median(timed(http.post, "/twin/chat", json={"text": text}) for text in texts)
        figures["POST /v1/chat/completions"] = median(timed(http.post, "/v1/chat/completions", json=a) for a in asked)
        figures["GET /v1/models"] = timed(http.get, "/v1/models")
        figures["GET a conversation"] = timed(http.get, f"/twin/conversations/{where}")
    began = time.perf_counter()
    trace = json.loads(home.run("chat", "--once", texts[0], "--json").stdout)["trace"]
    figures["weloom chat --once, whole command"] = 1000 * (time.perf_counter() - began)
    figures["weloom chat --once, its retrieval and prompt"] = trace["local_ms"]
    return figures
