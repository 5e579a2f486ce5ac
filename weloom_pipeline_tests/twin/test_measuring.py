"""The likeness evaluation and the exported reply samples."""

import json

import pytest

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.store.people import find_person
from weloom_pipeline.twin.dataset import export_replies
from weloom_pipeline.twin.likeness import Likeness, compare, evaluate
from weloom_pipeline_tests.support.commands import typed
from weloom_pipeline_tests.support.model import Reply, error


def mother(db):
    return find_person(db, "妈妈").person_id


def test_scores_are_those_worked_out_by_hand():
    assert compare([["好的！", "走"]], [["好的！", "走"]]) == Likeness(4, 2, 1, 1, 1, 1)
    # Shared: 2 of 4 + 2 characters, 1 of 3 + 1 pairs.
    assert compare([["好的呀。"]], [["好的"]]) == Likeness(4, 1, 0.5, 1, 0, round((4 / 6 + 2 / 4) / 2, 3))
    assert compare([[]], [["好", "的"]]) == Likeness(0, 0, 0, 0, 1, 0)


def test_held_back_replies_reach_no_prompt_and_a_second_run_is_free(family, model):
    model.respond = lambda request: (
        "知道了。" if len(request["messages"]) > 1 else "您好！\n很高兴为您服务！\n还有什么问题？"
    )
    with family.db() as db:
        result = evaluate(db, family.settings, mother(db), 3)
        again = evaluate(db, family.settings, mother(db), 3)
    assert list(result.rows) == ["real", "twin", "no_persona", "own_earlier"]
    assert (result.replies, result.usage.calls, again.usage.calls, again.rows) == (3, 6, 0, result.rows)
    assert (result.rows["twin"].bubbles, result.rows["no_persona"].bubbles) == (1, 3)
    assert "早点休息" in model.sent
    assert not any(held in model.sent for held in ("蓝色花盆", "伞都吹坏", "紫竹院"))
    assert not family.sql("select * from twin_exchanges")


def test_a_twin_that_rambles_is_ended_as_in_a_chat_and_scored(family, model):
    model.respond = lambda request: Reply("又说一句\n" * 99, "length") if request.get("stream") else "好"
    with family.db() as db:
        result, again = (evaluate(db, family.settings, mother(db), 2) for _ in range(2))
    assert (result.failed, result.usage.calls, again.usage.calls, again.rows) == (0, 4, 0, result.rows)
    assert result.rows["twin"].bubbles <= 8


def test_a_failed_prompt_is_left_out_of_every_row(family, model):
    model.respond = lambda request: error(421) if "青岛" in request["messages"][-1]["content"] else "好"
    with family.db() as db:
        result = evaluate(db, family.settings, mother(db), 3)
    assert (result.replies, result.failed) == (2, 1)


def test_with_no_model_only_the_persons_own_replies_are_compared(family):
    printed = typed(family, "eval", "twin", "--as", "妈妈").stdout
    assert all(words in printed for words in ("own earlier replies", "No model is configured"))
    assert "no persona" not in printed


def read(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_samples_are_the_records_turns_masked_and_split_by_time(family):
    with family.db() as db:
        person = mother(db)
        ((path, count),) = export_replies(db, family.settings, person).items()
    samples = read(path)
    columns = "turn_id", "context_text", "prompt_text", "response_text", "quality_score"
    turns = family.sql(f"select {', '.join(columns)} from conversation_turns where person_id = ? order by 1", person)
    assert sorted(tuple(sample[name] for name in columns) for sample in samples) == turns
    assert (path.name, count) == ("reply_dataset.jsonl", len(turns))
    assert b"Qx7731kp" not in path.read_bytes()
    train, test = ([s["create_time"] for s in samples if s["split"] == split] for split in ("train", "test"))
    assert max(train) < min(test)
    assert len(test) == round(count / 10)


def test_the_training_forms(family):
    with family.db() as db:
        openai, sharegpt = (list(export_replies(db, family.settings, form=form)) for form in ("openai", "sharegpt"))
    assert [path.name for path in openai] == ["reply_dataset.openai.train.jsonl", "reply_dataset.openai.test.jsonl"]
    messages = next(row["messages"] for row in read(openai[0]) if "妈妈" in row["messages"][0]["content"])
    assert [message["role"] for message in messages] == ["system", "user", "assistant"]
    assert messages[2]["content"] == "妈 吃了\n0个饺子"
    assert [turn["from"] for turn in read(sharegpt[1])[0]["conversations"]] == ["human", "gpt"]


def test_someone_who_never_replied_has_no_samples(home):
    home.add_chat("阿默", [("阿默", "在吗"), ("me", "在")])
    home.build()
    with home.db() as db, pytest.raises(WeLoomError, match="no reply"):
        export_replies(db, home.settings, find_person(db, "阿默").person_id)


def test_an_emoji_does_not_make_an_english_sample_chinese(home):
    home.add_chat("Ann", [("Ann", "I’m here 😀"), ("me", "coming down"), ("Ann", "ok"), ("me", "one minute")])
    home.build()
    with home.db() as db:
        train, _ = export_replies(db, home.settings, form="sharegpt")
    assert [row["system"][:7] for row in read(train)] == ["You are"] * 2
