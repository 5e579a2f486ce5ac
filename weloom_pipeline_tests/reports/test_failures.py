import json
import signal
import subprocess
import sys
import threading

import pytest

from weloom_pipeline.llm.outcomes import Stop
from weloom_pipeline_tests.reports.analysing import (
    SMALL_CHUNKS,
    analyse,
    chatter,
    entries,
    estimate,
    path_of,
    problems,
    report,
    unplug,
)  # fmt: skip
from weloom_pipeline_tests.support.model import Reply, citing, error, prompt_of


@pytest.fixture
def two(home, model):
    home.env |= SMALL_CHUNKS | {"AI_MAX_RETRIES": "1"}
    home.add_chat("晓雨", [*chatter("晓雨", 200), ("晓雨", "这句话有问题")])
    home.add_chat("阿凯", chatter("阿凯", 20))
    home.build()
    return home


def failing_on(text, reply):
    return lambda request: reply if text in prompt_of(request) else citing(request)


def test_one_contacts_failure_gets_a_fallback_and_is_retried_alone(two, model):
    model.respond = failing_on("晓雨", error(500, "overloaded"))
    run = analyse(two)
    assert [label.split()[0] for label in run.failures] == ["晓雨"]
    assert {name: entry.writer for name, entry in entries(two).items()} == {
        "晓雨": "local", "阿凯": "model", "main": "model", "persona": "model",
    }  # fmt: skip
    assert "本地的替代版本" in report(two, "晓雨")
    (archived,) = two.settings.reports_dir.glob("work/failures/*.json")
    assert "500" in json.loads(archived.read_bytes())["cause"]
    assert problems(two) == {("failed", "晓雨")}

    model.respond = citing
    model.requests.clear()
    assert not analyse(two).failures
    assert "我和阿凯的私聊" not in model.sent
    assert (entries(two)["晓雨"].writer, archived.exists(), problems(two)) == ("model", False, set())


def test_neither_a_fallback_nor_a_run_with_no_key_replaces_a_models_report(two, model):
    analyse(two)
    written = {name: report(two, name) for name in ("阿凯", "main", "persona")}
    two.add_chat("阿凯", chatter("阿凯", 30))
    two.build()
    model.respond = failing_on("私聊", error(503))
    assert analyse(two).failures
    assert report(two, "阿凯") == written["阿凯"]
    written = {name: report(two, name) for name in written}
    unplug(two)
    two.add_chat("何静", chatter("何静", 10))
    two.build()
    analyse(two)
    path_of(two, "阿凯").unlink()
    analyse(two)
    assert {name: report(two, name) for name in ("main", "persona")} == {n: written[n] for n in ("main", "persona")}
    assert [entries(two)[name].writer for name in ("阿凯", "何静")] == ["model", "local"]
    assert ("stale", "阿凯") in problems(two)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (error(400, "Content Exists Risk"), "服务商拒绝处理"),
        (Reply("", "content_filter"), "服务商拒绝处理"),
        (Reply("你好，这个问题我暂时无法回答，让我们换个话题吧。"), "服务商拒绝处理"),
        (Reply("I'm sorry, but I am unable to summarise this conversation."), "服务商拒绝处理"),
        (error(400, "maximum context length is 9"), "超出模型的长度限制"),
        (Reply("- 半句 [m1]", "length"), "超出模型的长度限制"),
    ],
)
def test_a_passage_the_provider_will_not_take_is_narrowed_skipped_and_noted(two, model, reply, cause):
    model.respond = failing_on("这句话有问题", reply)
    assert not analyse(two).failures
    ((bad,),) = two.sql("select message_id from messages where content = '这句话有问题'")
    assert f"1 条内容（m{bad} 至 m{bad}）：{cause}" in report(two, "晓雨")
    assert "半句" not in report(two, "晓雨")
    model.requests.clear()
    analyse(two)
    assert not model.requests


def test_a_rejected_call_leaves_a_gap_that_the_next_run_fills(two, model):
    model.respond = failing_on("这句话有问题", error(422, "odd"))
    assert analyse(two).failures
    assert "下次会重试" in report(two, "晓雨")
    assert entries(two)["晓雨"].writer == "model"
    model.respond = citing
    model.requests.clear()
    assert not analyse(two).failures
    assert model.sent.count("我和晓雨的私聊") <= 3
    assert ("已跳过" in report(two, "晓雨"), problems(two)) == (False, set())


def test_a_contact_refused_outright_fails_after_a_bounded_search(two, model):
    model.respond = failing_on("阿凯", error(400, "Content Exists Risk"))
    assert len(analyse(two).failures) == 1
    assert model.sent.count("我和阿凯的私聊") <= 26
    model.respond = citing
    analyse(two)
    assert entries(two)["阿凯"].writer == "model"


def test_a_stop_keeps_every_answer_so_far(two, model):
    model.script(*[citing] * 5)
    model.respond = lambda request: error(402, "Insufficient Balance")
    with pytest.raises(Stop, match="402"):
        analyse(two)
    paid = {prompt_of(request) for request in model.requests[:5]}
    model.respond = citing
    model.requests.clear()
    analyse(two)
    assert paid.isdisjoint(map(prompt_of, model.requests))
    assert not problems(two)


def test_answers_that_cite_nothing_lose_nothing_verified_before(two, model):
    model.respond = lambda request: (
        citing(request)
        if "[m1]晓雨" in (text := prompt_of(request)) or "[m2]晓雨" in text
        else "- 瞎编：材料没有内容，无法提供"
    )
    analyse(two)
    assert ["记录" in report(two, name) for name in ("晓雨", "阿凯")] == [True, False]
    assert "没有一条通过引用核对" in report(two, "阿凯")
    assert entries(two)["阿凯"].dropped["uncited claim"] > 0
    assert not any("瞎编" in report(two, name) for name in entries(two))


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process on Windows")
def test_ctrl_c_does_not_wait_for_the_calls_in_flight(two, model):
    called, released = threading.Event(), threading.Event()
    model.respond = lambda request: (called.set(), released.wait(), citing(request))[-1]
    with two.start("analyze", stderr=subprocess.PIPE) as process:
        try:
            assert called.wait(120)
            process.send_signal(signal.SIGINT)
            _, stderr = process.communicate(timeout=60)
        finally:
            released.set()
    assert process.returncode
    assert "Traceback" not in stderr


def test_a_rewrite_that_fails_does_not_drop_the_contact_from_the_main_report_for_good(two, model):
    analyse(two)
    model.respond = failing_on("我和阿凯的私聊", error(500))
    analyse(two, only=["阿凯"], rewrite=True)
    model.respond = citing
    model.requests.clear()
    analyse(two)
    assert "# 阿凯" in model.sent


def test_quick_rejections_of_one_contact_do_not_stop_the_run_before_another_is_answered(two, model):
    all_rejected = threading.Event()

    def respond(request):
        if "和晓雨的私聊" not in prompt_of(request):
            all_rejected.wait(20)
            return citing(request)
        if model.sent.count("和晓雨的私聊") > 6:
            all_rejected.set()
        return error(400, "odd")

    model.respond = respond
    assert [label.split()[0] for label in analyse(two).failures] == ["晓雨"]
    assert entries(two)["阿凯"].writer == entries(two)["main"].writer == "model"


def test_a_stretch_of_which_nothing_held_is_noted_and_not_paid_for_again(two, model):
    model.respond = failing_on("这句话有问题", "Service is busy")
    assert not analyse(two).failures
    assert "没有一条通过核对" in report(two, "晓雨")
    assert estimate(two).calls == 0
