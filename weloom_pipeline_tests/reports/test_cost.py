import json
import re

import pytest

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.reports.library import report_status
from weloom_pipeline.text.tokens import estimate_tokens
from weloom_pipeline_tests.reports.analysing import SMALL_CHUNKS, analyse, chatter, entries, estimate, path_of, report
from weloom_pipeline_tests.support.model import prompt_of


def sent_by(model, action):
    model.requests.clear()
    action()
    return len(model.requests)


def test_only_what_changed_is_paid_for(home, model):
    home.env |= SMALL_CHUNKS
    home.add_chat("晓雨", chatter("晓雨", 1200, first=100))
    home.add_chat("阿凯", chatter("阿凯", 40))
    home.build()
    planned = estimate(home)
    full = sent_by(model, lambda: analyse(home))
    assert full == planned.calls > 60
    assert (sent_by(model, lambda: analyse(home)), estimate(home).calls) == (0, 0)

    for name, lines in [
        ("晓雨", chatter("晓雨", 10, first=1300)),
        ("晓雨", chatter("晓雨", 10, first=90)),
        ("何静", chatter("何静", 10)),
    ]:
        home.add_chat(name, lines, file=f"{lines[0][2]['createTime']}.json")
        home.build()
        assert 0 < estimate(home).calls == sent_by(model, lambda: analyse(home)) <= 9

    home.add_chat("雨宝", chatter("晓雨", 10, first=1300), wxid="wxid_晓雨")
    home.build()
    path_of(home, "main").unlink()
    assert sent_by(model, lambda: analyse(home)) == 0
    assert "记录" in report(home, "main")
    index = json.loads((home.settings.reports_dir / "report_index.json").read_bytes())
    (entry,) = (entry for entry in index["reports"] if entry["name"] == "阿凯")
    assert (entry["model"], entry["messages"], set(entry["prompts"])) == (
        "scripted",
        40,
        {"report_rules", "report_read", "report_merge"},
    )
    assert entry["cost"] == pytest.approx((entry["input_tokens"] * 9 + entry["output_tokens"] * 27) / 1e6)
    assert entry["cost"] > 0


def test_no_prompt_outgrows_the_window_however_much_the_model_writes(home, model):
    home.env |= {"AI_CONTEXT_TOKENS": "2048"}
    home.add_chat("晓雨", [*chatter("晓雨", 300), ("晓雨", "长" * 20000)])
    home.add_chat(
        "群", [(f"很长的群昵称{n}号" * 3, "好的呀朋友") for n in range(150)] + [("me", "来了")], wxid="1@chatroom"
    )
    home.build()

    def ramble(request):
        return "\n".join(f"- {'话' * 200}{n} {n}" for n in re.findall(r"\[m\d+\]", request["messages"][1]["content"]))

    model.respond = ramble
    analyse(home)
    assert max(estimate_tokens(prompt_of(request)) for request in model.requests) <= 2048 - 512
    assert entries(home)["persona"].writer == "model"


def test_a_run_over_budget_sends_nothing_and_a_little_can_be_tried(home, model):
    for number, name in enumerate(["晓雨", "阿凯", "何静"]):
        home.add_chat(name, chatter(name, 30, first=100 * number))
    home.build()
    with pytest.raises(WeLoomError, match=r"Nothing was sent.*--budget.*Launchpad"):
        analyse(home, budget_tokens=estimate(home).input_tokens - 5)
    with pytest.raises(NotFound, match="路人"):
        analyse(home, only=["路人"])
    assert not model.requests

    analyse(home, only=["阿凯"])
    assert "晓雨" not in model.sent
    assert "3 份联系人和群聊报告中由模型撰写的 1 份" in report(home, "main")
    analyse(home, limit=1)
    assert set(entries(home)) == {"阿凯", "何静", "main", "persona"}
    with home.db() as db:
        status = report_status(db, home.settings)
    assert (status.missing, status.estimate.calls) == (["晓雨"], 3)
    analyse(home)
    assert estimate(home, only=["阿凯"], rewrite=True).calls == 3
    assert sent_by(model, lambda: analyse(home, only=["阿凯"], rewrite=True)) == 3


def test_a_group_is_read_only_where_the_owner_spoke(home, model):
    later = {"createTime": 1_700_100_000}
    lines = [("阿凯", "我不在场的闲话"), ("晓雨", "是啊是啊"), ("阿凯", "周末去爬山吧", later), ("me", "算我一个")]
    home.add_chat("爬山群", lines, wxid="1@chatroom")
    home.add_chat("潜水群", [("阿凯", "没人理的广告")], wxid="2@chatroom")
    home.build()
    analyse(home)
    assert ("周末去爬山" in model.sent, "闲话" in model.sent, "广告" in model.sent) == (True, False, False)
    assert "只读了我参与过的对话片段，共 2 条" in report(home, "爬山群")
    assert "没有在这个群里发过言" in report(home, "潜水群")
    home.env["WELOOM_REPORT_GROUP_EPISODES"] = "all"
    analyse(home)
    assert "闲话" in model.sent
    assert entries(home)["潜水群"].writer == "model"


def test_one_huge_chat_keeps_every_slot_busy_and_fixed_text_goes_first(home, model):
    home.env |= SMALL_CHUNKS | {"WELOOM_REPORT_CONCURRENCY": "6"}
    home.add_chat("晓雨", chatter("晓雨", 400))
    home.build()
    model.latency = 0.1
    analyse(home)
    assert model.most_in_flight == 6
    assert len({request["messages"][0]["content"] for request in model.requests}) == 4


def test_a_users_template_replaces_the_built_in_one(home, model):
    home.add_chat("晓雨", chatter("晓雨", 10))
    home.build()
    analyse(home)
    (home.root / "prompts").mkdir()
    (home.root / "prompts/report_main.md").write_text("只写美食。", encoding="utf-8")
    assert sent_by(model, lambda: analyse(home)) == 1
    assert "只写美食。" in prompt_of(model.requests[0])
