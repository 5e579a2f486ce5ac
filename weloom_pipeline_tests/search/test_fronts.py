import json
from datetime import date

import pytest

from weloom_pipeline.api import Archive, WeLoomError
from weloom_pipeline.search.evaluation import read_questions
from weloom_pipeline_tests.support.home import START, Home


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("fronts"))
    (home.root / ".env").write_text("WELOOM_TIMEZONE=Asia/Shanghai", encoding="utf-8")
    later = {"createTime": START + 200 * 86400}
    home.add_chat("林晓雨", [("林晓雨", "周末去滑雪吗？"), ("me", "去啊"), ("me", "滑雪板还在你那", later)])
    home.build()
    return home


def test_query_shows_hits_and_the_trace(archive):
    shown = archive.run("query", "小林", "滑雪", "--show-trace", "--until", "2023-11").stdout
    assert "people: 小林 (林晓雨)" in shown and "> 林晓雨: 周末去滑雪吗？" in shown and "terms +" in shown
    assert "Contact 林晓雨" in shown and "滑雪板" not in shown


def test_query_answers_every_line_of_its_input(archive):
    lines = archive.run("query", "-", "--json", "--limit", 1, stdin=f"滑雪板\n\n{'长' * 30000}\n去啊\n").stdout
    first, blank, refused, last = map(json.loads, lines.splitlines())
    assert list(first) == ["messages", "turns", "contacts", "reports"]
    assert [answer["messages"][0]["text"] for answer in (first, last)] == ["滑雪板还在你那", "去啊"]
    assert blank["messages"] == [] and "Shorten" in refused["error"]


def test_eval_recall(archive, tmp_path):
    questions = [
        {"question": "滑雪板", "evidence": ["m3", START + 1], "category": "things"},
        {"question": "周末", "evidence": [START, START + 1], "match": "any"},
        {"question": "潜水", "evidence": ["m1"]},
    ]
    path = tmp_path / "questions.jsonl"
    path.write_text("\r\n".join(map(json.dumps, questions)), encoding="utf-8-sig")
    scores = archive.json("eval", "recall", path, "--k", 1)
    assert (scores["recall"], scores["by_category"], scores["missed"]) == ({"1": 50}, {"things": {"1": 50}}, ["潜水"])


@pytest.mark.parametrize("line", ["[", '{"question": "a"}', '{"question": "a", "evidence": ["yesterday"]}'])
def test_a_bad_question_is_named_by_its_line(tmp_path, line):
    (tmp_path / "q").write_text(f"\n{line}", encoding="utf-8")
    with pytest.raises(WeLoomError, match="line 2"):
        read_questions(tmp_path / "q")


def test_the_python_api(archive):
    with Archive(archive.root) as chats:

        def found(**filters):
            return [hit.message_id for hit in chats.search("滑雪", limit=1, **filters).messages]

        assert found(since="2024") == found(speaker="me") == found(since=date(2023, 11, 16)) == [3]
        assert found(until="2023-11-15") == found(until="Nov 2023", chat="林晓雨") == [1]
        assert found(until="2023-11-14") == []
        assert [message.text for message in chats.context(2, 1, 0)] == ["周末去滑雪吗？", "去啊"]
        assert chats.replies("去滑雪吗")[0].bubbles == ["去啊"]
        for wrong in ("2023-13-01", "2023-02-30", "soon", "2024-05-03x"):
            with pytest.raises(WeLoomError, match="not a date"):
                found(since=wrong)
