import json
import random
import re
from collections import Counter
from datetime import datetime
from itertools import pairwise
from statistics import median

import pytest

from weloom_pipeline.archive.uploads import upload_path
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.server.app import PAGE
from weloom_pipeline.server.archive_api.markdown import Element, parse_markdown
from weloom_pipeline_tests.page.serving import HOSTILE, finished_job, person_id, serving
from weloom_pipeline_tests.support.home import START, weflow_export

BATCH = "0123456789abcdef"


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kathmandu"])
def test_the_rhythm_equals_a_plain_count_across_clock_changes_and_imports(home, zone):
    home.env["WELOOM_TIMEZONE"] = zone
    draw, time, said = random.Random(zone), 1_698_900_000, []
    for _ in range(1500):
        time += draw.choice([1, 20, 200, 1000, 4000, 10800, 10801, 40000])
        said.append((time, draw.choice(["me", "阿青"])))
    # The middle arrives last, so that the index holds the chat out of order.
    for number, part in enumerate([said[:700] + said[800:], said[700:800]]):
        lines = [(who, "今天吃什么", {"createTime": time}) for time, who in part]
        home.add_chat("阿青", lines, file=f"{number}.json")
        home.build()
    with serving(home.settings) as client:
        rhythm = client.get(f"/archive/people/{person_id(client, '阿青')}/rhythm").json()

    for side, speaker in (("mine", "me"), ("theirs", "阿青")):
        moments = [datetime.fromtimestamp(time, home.settings.zone) for time, who in said if who == speaker]
        months, hours = Counter(f"{moment:%Y-%m}" for moment in moments), Counter(moment.hour for moment in moments)
        steps = [(b[0] - a[0], a[1]) for a, b in pairwise([(0, None), *said]) if b[1] == speaker]
        waits = [wait for wait, before in steps if wait <= 10800 and before != speaker]
        assert rhythm[side] == {
            "messages": len(moments),
            "by_month": [months[month] for month in rhythm["months"]],
            "by_hour": [hours[hour] for hour in range(24)],
            "starts": sum(wait > 10800 for wait, _ in steps),
            "median_reply": int(median(waits)),
            "replies": [
                sum(low < wait <= high for wait in waits) for low, high in pairwise([-1, 60, 300, 1800, 10800])
            ],
        }


def test_paging_reads_a_chat_once_in_order_even_within_one_second(home):
    home.add_chat("阿青", [("阿青", f"第{number}句") for number in range(23)], step=0)
    home.add_chat("老白", [("老白", "别的聊天")])
    home.build()
    with serving(home.settings) as client:
        chat = client.get("/archive/chats", params={"name": "阿青"}).json()["chats"][0]["chat_id"]
        last = client.get("/archive/locate", params={"chat": chat}).json()["message_id"]
        page = client.get(f"/archive/messages/{last}?before=0&after=5").json()
        assert (page["has_earlier"], page["has_later"]) == (True, False)
        read = page["messages"]
        while page["has_earlier"]:
            page = client.get(f"/archive/messages/{read[0]['message_id']}?before=11&after=0").json()
            read = page["messages"][:-1] + read
        assert [message["text"] for message in read] == [f"第{number}句" for number in range(23)]
        for day, expected in (("2001-01-01", read[0]), ("2999-01-01", read[-1])):
            found = client.get("/archive/locate", params={"chat": chat, "day": day}).json()
            assert found["message_id"] == expected["message_id"]


def test_search_days_are_whole_days_in_the_archives_zone(home):
    midnight = 1_700_064_000  # 2023-11-16 00:00 in Shanghai
    times = (midnight - 1, midnight, midnight + 86399, midnight + 86400)
    home.add_chat("阿青", [("阿青", "去吃火锅", {"createTime": time}) for time in times])
    home.build()
    with serving(home.settings) as client:
        found = client.get("/archive/search", params={"q": "火锅", "since": "2023-11-16", "until": "2023-11-16"}).json()
    assert sorted(hit["create_time"] for hit in found["messages"]) == list(times[1:3])


def test_an_empty_archive_and_odd_requests_get_answers_not_server_errors(home):
    with serving(home.settings) as client:
        paths = [path for path, verbs in client.get("/openapi.json").json()["paths"].items() if "get" in verbs]
        paths = [path for path in paths if path.startswith("/archive")]
        assert len(paths) > 15
        query = {"q": '"*%', "ids": 2**63 - 1, "chat": 1, "day": "0001-01-01", "until": "9999-12-31"}
        for path in paths:
            for number in (0, 1, 2**63):
                response = client.get(re.sub(r"\{\w+\}", str(number), path), params=query)
                assert response.status_code in (200, 404, 422), (path, response.text)
        assert client.get("/archive").json()["messages"] == 0
        assert client.get("/archive/status").json()["needs_build"] is False


def test_an_upload_waits_unseen_then_imports_and_names_what_it_rejects(home):
    export = json.dumps(
        weflow_export("阿青", [("阿青", "很长的话" * 500)] * 1000, start=START), ensure_ascii=False
    ).encode()
    assert len(export) > 5 * 2**20
    with serving(home.settings) as client:
        for name, content in (("导出/阿青.json", export), ("导出/坏的.json", export[:500])):
            assert client.put(f"/archive/uploads/{BATCH}", params={"name": name}, content=content).status_code == 200
        assert client.put(f"/archive/uploads/{BATCH}", params={"name": "导出/阿青.json"}).status_code == 400
        assert client.get("/archive/status").json()["new_files"] == 0

        client.post("/archive/job", json={"name": "build", "batch": BATCH}).raise_for_status()
        assert "running already" in client.post("/archive/job", json={"name": "build"}).json()["detail"]
        job = finished_job(client)

        assert (job["state"], job["new"]) == ("done", 1000)
        status = client.get("/archive/status").json()
        assert status["rejected_files"] == job["rejected_files"]
        assert [file["path"][-7:] for file in job["rejected_files"]] == ["坏的.json"]
        assert not status["needs_build"]
        assert client.post("/archive/job", json={"name": "build", "batch": BATCH}).status_code == 404


@pytest.mark.parametrize("name", ["../a.json", "a/../../b.json", "..\\a.json", "a.exe", "", "长" * 99 + ".json"])
def test_an_upload_with_an_unusable_name_is_refused(home, name):
    with pytest.raises(WeLoomError):
        upload_path(home.settings, BATCH, name)


@pytest.mark.parametrize(
    ("name", "kept"),
    [("/etc/a.json", "etc/a.json"), ("C:\\a.json", "C_/a.json"), ("NUL.json", "_NUL.json"), (".a\0.json", "_a_.json")],
)
def test_an_upload_stays_in_its_batch_under_a_name_every_system_takes(home, name, kept):
    assert upload_path(home.settings, BATCH, name) == home.settings.data_dir / ".uploading" / BATCH / kept


def test_markdown_keeps_html_links_and_images_as_text():
    text = f"{HOSTILE} ![a](http://127.0.0.1/a.png) [b](javascript:c) <http://127.0.0.1> [m1][m2]"
    assert parse_markdown(f"3. **{text}**\n\n[m1]: /elsewhere") == [
        Element("ol", [Element("li", [Element("strong", [text])])], start=3),
        Element("p", ["[m1]: /elsewhere"]),
    ]


def test_both_languages_have_every_text_with_the_same_gaps():
    def texts(language):
        pairs = re.findall(r'^  "(.+?)": (".*"),$', (PAGE / f"text/{language}.js").read_text(encoding="utf-8"), re.M)
        return {key: set(re.findall(r"\{\w+\}", text)) for key, text in pairs}

    scripts = "".join(path.read_text(encoding="utf-8") for path in PAGE.rglob("*.js"))
    assert texts("en") == texts("zh")
    assert set(re.findall(r'\bt\("([^"]+)"', scripts)) <= texts("en").keys()
    assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write", scripts)


def test_each_reason_with_a_translation_is_one_that_the_server_gives():
    sources = "".join(path.read_text(encoding="utf-8") for path in PAGE.parents[1].rglob("*.py"))
    sources = re.sub(r'"\s+f?"', "", sources)
    reasons = re.findall(r'^  "(.+?)": "', (PAGE / "text/zh-reasons.js").read_text(encoding="utf-8"), re.M)
    assert reasons
    assert [text for text in reasons if max(text.split("{}"), key=len).strip() not in sources] == []
