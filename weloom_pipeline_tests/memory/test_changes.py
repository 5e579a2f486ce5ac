"""What replaces a fact or closes a plan and what does not, and the questions that find the outcome."""

import pytest

from weloom_pipeline_tests.memory.scoring import SETS, candidates


def test_a_change_replaces_what_it_is_about_and_nothing_else(mind):
    lines = (SETS / "changes.txt").read_text(encoding="utf-8").splitlines()
    wrong = []
    for number, (first, second, question, wanted, unwanted) in enumerate(line.split("|") for line in lines[2:]):
        one = mind.other(f"case{number}")
        for text in (first, second):
            one.tell(text, "2026-03-02")
        texts = one.texts(question)
        is_stale = unwanted[1:] in texts if unwanted.startswith("=") else unwanted and unwanted in " ".join(texts)
        if is_stale or wanted not in " ".join(texts):
            wrong.append((first, second, texts))
    assert wrong == []


def test_a_question_finds_a_memory_that_is_worded_otherwise(mind):
    asked = {
        "我平时做什么运动": "我每天早上跑步",
        "孩子对什么过敏": "我儿子对鸡蛋过敏",
        "我对什么过敏": "我对花生过敏",
        "what do I hate": "Can't stand cilantro",
        "where does my mother live": "My mum lives in York",
    }
    for text in asked.values():
        mind.tell(text)
    assert {question: mind.texts(question)[0] for question in asked} == asked


def test_giving_a_thing_up_ends_its_habit_whatever_else_that_denies(mind):
    mind.tell("我每天早上都要喝一杯咖啡 不然开不了机")
    mind.tell("我现在不喝咖啡了")
    assert mind.texts("咖啡") == ["我现在不喝咖啡了"]


@pytest.mark.parametrize("text", ["说好了 不许说浪费钱", "我负责不吵"])
def test_banter_is_no_standing_rule(text):
    assert candidates(text, is_to_assistant=False) == []


def test_a_debt_is_not_due_on_the_day_it_is_owned_up_to():
    assert [task.happens_at for task in candidates("今天辛苦了 我欠你一顿火锅")] == [None]


@pytest.mark.parametrize("text", ["周一陪老婆产检", "我明天要把报告交了", "周五前得把方案写完了"])
def test_what_is_yet_to_be_done_is_a_task(text):
    assert [(found.kind, found.effect) for found in candidates(text)] == [("task", "state")]


@pytest.mark.parametrize(
    ("prompt", "reply", "meant"),
    [
        ("你住在哪个城市？", "长沙", ["我住在长沙"]),
        ("好的。请问你叫什么名字？", "林一", ["我叫林一"]),
        ("你多大了？", "28", ["我28岁"]),
        ("What do you do for work?", "accountant", ["I am an accountant"]),
        ("Nice to meet you. Where are you based?", "Lisbon", ["I live in Lisbon"]),
        ("很多人都对芒果过敏", "我也是！", ["我对芒果过敏"]),
        ("你是不是住在上海？", "不是，我在杭州", ["我在杭州"]),
        ("你住在哪里？", "不告诉你", []),
        ("你住在哪个城市？", "谢谢", []),
        ("你想聊什么？", "电影", []),
        ("你住得习惯吗？", "我在上海", []),
        ("Where do you live?", "hold on", []),
    ],
)
def test_a_short_reply_is_read_with_what_it_answers(prompt, reply, meant):
    found = candidates(reply, earlier=[("assistant", prompt)])
    assert [candidate.text for candidate in found if candidate.key[:5] not in ("", "fact:")] == meant


def test_a_condition_leaves_what_was_stated_before_it():
    assert [found.key for found in candidates("我对青霉素过敏，如果我住在北京就告诉我")] == ["allergy:青霉素"]


def test_what_is_due_before_a_month_is_due_by_its_eve(mind):
    assert mind.tell("need to renew my passport before June", "2026-03-02")[0].memory.text.endswith("(2026-05-31)")
