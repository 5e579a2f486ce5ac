"""How long each view of the page waits for its data, over HTTP from a server that has started."""

import time
from pathlib import Path
from statistics import median

from weloom_pipeline.defs.instance import run_job
from weloom_pipeline_tests.benchmarks.timing import timed
from weloom_pipeline_tests.page.serving import serving
from weloom_pipeline_tests.support.home import Home

RUNS = 5


def measure(home: Path) -> dict[str, float]:
    """The median of a few requests each, and the first where the server keeps the answer."""
    settings = Home(home).settings
    run_job(settings, "analyze")
    with serving(settings) as client:
        people = client.get("/archive/people").json()["people"]
        person = people[1]["person_id"]
        chat = client.get("/archive/chats").json()["chats"][0]
        middle = time.strftime("%Y-%m-%d", time.gmtime((chat["first_time"] + chat["last_time"]) // 2))
        message = client.get(f"/archive/locate?chat={chat['chat_id']}&day={middle}").json()["message_id"]
        client.get("/archive/search?q=你好")
        requests = {
            "home, totals": "/archive",
            "home, status": "/archive/status",
            "home, files": "/archive/files?limit=5",
            "home, stale reports and cost": "/archive/analysis",
            "people, list": "/archive/people?limit=40",
            "people, one person": f"/archive/people/{person}",
            "people, charts": f"/archive/people/{person}/rhythm",
            "people, the owner's charts": "/archive/people/0/rhythm",
            "people, the largest chat's charts": f"/archive/chats/{chat['chat_id']}/rhythm",
            "people, distinctive words": f"/archive/people/{person}/style",
            "reports, main": "/archive/reports/main",
            "reader, a citation": f"/archive/messages/{message}?before=30&after=30",
            "reader, a day": f"/archive/locate?chat={chat['chat_id']}&day={middle}",
            "search, one character": "/archive/search?q=我&limit=20&window=1",
            "search, a question": "/archive/search?q=我们上次一起看的是什么电影&limit=20&window=1",
            "chat, a twin": f"/twin/persona?person_id={person}",
            "chat, past conversations": "/twin/conversations",
            "memories, list": "/memories?limit=30",
            "memories, status": "/memories/status",
        }

        def fetch(path):
            client.get(path).raise_for_status()

        figures = {}
        for label, path in requests.items():
            first, *later = (timed(fetch, path) for _ in range(RUNS + 1))
            figures[label] = median(later)
            if path.startswith(("/archive/analysis", "/twin/persona")):
                figures[f"{label}, first time"] = first
    return figures
