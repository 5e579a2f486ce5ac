import itertools
import json

import pytest

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.memory import audit, editing, extraction, queue, service
from weloom_pipeline.memory.recording import Event
from weloom_pipeline.memory.screening import is_garbled
from weloom_pipeline_tests.memory.scoring import candidates, score

MOVES = [
    ("2025-01-10", "我住在苏州"),
    ("2025-03-10", "我搬到了成都"),
    ("2025-06-10", "我现在住在苏州"),
    ("2025-09-10", "我住在厦门"),
]


def stored_anywhere(home, text):
    return any(text.encode() in path.read_bytes() for path in home.settings.storage_dir.rglob("*") if path.is_file())


def test_the_rules_hold_their_score_on_the_set_they_were_tuned_on():
    figures, misses = score("development")
    assert min(figures["precision"], figures["recall"], figures["kind"]) >= 0.93, misses


def test_a_plan_gets_the_time_it_meant_when_it_was_said(mind):
    (made,) = mind.tell("下周三下午两点带女儿去打疫苗。", "2026-03-02")
    assert (made.memory.kind, made.memory.domain) == ("task", "family")
    assert made.memory.text == "下周三下午两点带女儿去打疫苗 (2026-03-11 14:00)"
    assert made.memory.evidence[0].quote == "下周三下午两点带女儿去打疫苗"


def test_this_saturday_said_on_a_sunday_is_the_coming_one(mind):
    assert mind.tell("这周六上午十点带孩子去复查", "2026-03-01")[0].memory.text.endswith("(2026-03-07 10:00)")


@pytest.mark.parametrize(
    "text", ["我捡的猫 叫年糕", "每天早上量一次 告诉我", "怕得要死", "三月份写的，字都抖了", "外婆 妈妈说你住院了"]
)
def test_talk_between_friends_is_not_taken_for_the_speakers_facts(text):
    assert candidates(text, is_to_assistant=False) == []


def test_a_list_gives_a_task_an_item():
    found = candidates("明天的工作待办：1. 写周报 2. 周五约客户")
    assert [(task.text, task.domain) for task in found] == [("写周报", "work"), ("周五约客户", "work")]
    assert found[1].happens_at - found[0].happens_at == 3 * 86400


def test_a_plan_is_skipped_merged_moved_and_cancelled(mind):
    day = "2026-03-02"
    assert mind.outcomes("周四去看牙医", day) == [("insert", "new")]
    assert mind.outcomes("周四去看牙医", day) == [("skip", "duplicate")]
    assert mind.outcomes("周四上午十点去市医院看牙医", day) == [("merge", "more_detail")]
    assert mind.outcomes("周四上午十点给李雷打电话", day) == [("insert", "new")]
    assert mind.outcomes("看牙医改到周六下午三点", day) == [("update", "rescheduled")]
    assert [text[-18:] for text in mind.texts("牙医")] == ["(2026-03-07 15:00)"]
    assert mind.outcomes("看牙医取消了", day) == [("update", "cancelled")]
    assert mind.texts("牙医") == []


def test_any_order_of_arrival_gives_the_same_history(mind):
    for number, order in enumerate(itertools.permutations(MOVES)):
        one = mind.other(f"order{number}")
        for day, text in order:
            one.tell(text, day)
        for day, city in [(None, "厦门"), ("2025-02-01", "苏州"), ("2025-04-01", "成都"), ("2025-07-01", "苏州")]:
            assert [text[-2:] for text in one.texts("我住在哪里", day)] == [city], order
        assert one.texts("我住在哪里", "2024-01-01") == []


@pytest.mark.parametrize(
    ("first", "second", "query", "expected"),
    [
        ("我喜欢喝咖啡", "我现在不喝咖啡了", "咖啡", ["我现在不喝咖啡了"]),
        ("我住在成都", "我以前住在苏州", "住在成都", ["我住在成都"]),
        ("我住在成都", "我妈住在绵阳", "我住在成都", ["我住在成都"]),
        ("我住在成都", "我今晚住朋友家", "我住在成都", ["我住在成都"]),
        ("我住在成都", "我住在三楼", "我住在成都", ["我住在成都"]),
        ("我每天喝一杯咖啡", "我不喝咖啡了", "咖啡", ["我不喝咖啡了"]),
        ("我在网易上班", "我辞职了", "在哪个公司", ["我辞职了"]),
        ("I live in Leeds.", "I've moved to York.", "where do I live", ["I've moved to York"]),
    ],
)
def test_what_replaces_a_fact_and_what_does_not(mind, first, second, query, expected):
    mind.tell(first)
    mind.tell(second)
    assert mind.texts(query, top_k=1) == expected
    assert (first.rstrip(".") in mind.texts(first)) == (expected == [first])


def test_a_move_that_is_only_planned_changes_no_fact(mind):
    mind.tell("我住在成都")
    assert [made.memory.kind for made in mind.tell("我下个月搬到杭州")] == ["task"]
    assert "我住在成都" in mind.texts("住在哪里")


def test_context_gives_me_too_its_meaning_and_a_guess_stays_a_guess(mind):
    assert mind.outcomes("你大概喜欢爵士乐", role="assistant") == [("skip", "not_the_user")]
    assert mind.outcomes("还行吧") == [("skip", "nothing_to_remember")]
    assert mind.outcomes("我住在月球", category="persona") == [("skip", "not_speech")]
    assert mind.texts("爵士乐 月球") == []
    mind.tell("我对芒果过敏", role="assistant")
    (made,) = mind.tell("我也是")
    assert (made.memory.text, made.memory.evidence[0].quote) == ("我对芒果过敏", "我也是")
    mind.tell("你是不是住在南京？", role="assistant")
    assert mind.tell("是的")[0].memory.text == "我住在南京"


def test_secrets_are_masked_before_anything_is_saved(mind, home):
    assert mind.outcomes("我的邮箱密码是 Kp7731xq!") == [("skip", "secret")]
    mind.tell("wifi 密码是多少？", role="assistant")
    mind.tell("Zr5592kk")
    mind.recall("密码是 Qm8841zz 吗")
    assert editing.add(mind.space, "门禁密码是 Tt4410pp").reason == "secret"
    assert not any(stored_anywhere(home, secret) for secret in ("Kp7731xq", "Zr5592kk", "Qm8841zz", "Tt4410pp"))


def test_wrongly_decoded_text_is_garbled_and_real_chinese_is_not():
    plain = "我住在苏州，明天去开会，记得带上电脑"
    assert is_garbled(plain.encode().decode("gbk", "ignore"))
    assert is_garbled(plain.encode().decode("latin-1"))
    assert is_garbled(plain.encode("gbk").decode("utf-8", "replace"))
    for text in (
        plain,
        "魑魅魍魎，饕餮耄耋",
        "關關雎鳩，在河之洲",
        "Ça va très bien, señor",
        "好耶😀😀😀",
        "真的吗???",
    ):
        assert not is_garbled(text)


def test_an_event_sent_again_or_imported_later_is_one_message(mind, home):
    mind.tell("我住在苏州", "2026-01-05", session="s1", event_id="e1")
    assert mind.tell("我住在苏州", "2026-01-05", session="s1", event_id="e1") == []
    with pytest.raises(WeLoomError, match="other words"):
        mind.tell("我住在无锡", session="s2", event_id="e1")
    assert [hit.text for hit in mind.recall("苏州").messages] == ["我住在苏州"]
    event = {"event_id": "e1", "text": "我住在苏州", "role": "user", "source": "test", "session_id": "s1"}
    home.write("history.jsonl", json.dumps(event | {"occurred_at": "2026-01-05T09:00:00+08:00"}))
    home.build()
    assert home.sql("select message_count from sessions") == [(1,)]
    assert home.sql("select count(*) from unindexed_messages") == [(0,)]
    assert [hit.text for hit in mind.recall("苏州").messages] == ["我住在苏州"]


def test_a_conversation_sent_whole_each_turn_is_saved_once(mind, home):
    turns = [Event(text="我住在苏州"), Event(text="好地方", role="assistant"), Event(text="我搬到成都了")]
    for length in (1, 3):
        service.memorize(mind.space, turns[:length], "test", "default")
    assert home.sql("select count(*) from messages") == [(3,)]


def test_imported_history_waits_and_a_failing_item_blocks_nothing(mind, home, monkeypatch):
    home.add_chat("林晓雨", [("me", "我对花生过敏"), ("me", "我住在苏州"), ("林晓雨", "我住在上海"), ("me", "哈哈")])
    home.build()
    assert (queue.overview(mind.space).pending, mind.texts("住在")) == (4, [])
    real = extraction.extract
    with monkeypatch.context() as patch:
        patch.setattr(
            extraction, "extract", lambda source, zone: 1 / 0 if "花生" in source.text else real(source, zone)
        )
        batch = queue.extract_pending(mind.space, 3)
    assert (batch.processed, batch.failed, queue.overview(mind.space).pending) == (2, 1, 1)
    assert sorted(mind.texts("住在")) == ["我住在苏州", "林晓雨: 我住在上海"]
    assert queue.extract_pending(mind.space, 20, retry=True).actions == {"insert": 1}
    assert {"insert", "skip", "extract", "recall"} <= {entry.action for entry in audit.recent(mind.space).entries}


def test_derive_needs_the_users_own_exact_words(mind):
    mind.tell("你喜欢蓝色", role="assistant", event_id="a")
    mind.tell("就按昨天说的做", "2026-01-05", event_id="u")
    with pytest.raises(WeLoomError, match="not something the user said"):
        editing.add(mind.space, "我喜欢蓝色", event_id="a")
    assert editing.add(mind.space, "首页用蓝色", event_id="u", quote="用蓝色").reason == "quote_not_in_source"
    assert editing.add(mind.space, "首页用蓝色", event_id="u").memory.valid_from == mind.time("2026-01-05")


def test_a_correction_was_always_true_and_deleting_it_takes_the_draft(mind):
    wrong = mind.tell("我住在苏州", "2025-01-10")[0].memory
    right = editing.correct(mind.space, wrong.memory_id, editing.Changes(text="我住在宿州"))
    assert mind.texts("住在哪里") == mind.texts("住在哪里", "2025-02-01") == ["我住在宿州"]
    assert [version.status for version in editing.history(mind.space, right.memory_id)] == ["corrected", "active"]
    editing.delete(mind.space, right.memory_id)
    found = mind.recall("住在苏州", history=True)
    assert (found.memories, found.messages) == ([], [])
    with pytest.raises(NotFound):
        editing.history(mind.space, wrong.memory_id)


def proposal(text, quote, **fields):
    return json.dumps({"memories": [{"text": text, "quote": quote, **fields}]})


def test_the_model_extracts_and_decides(model, mind):
    model.script(proposal("用户的工位在三楼", "工位挪到三楼", key="user.desk", value="三楼"))
    first = mind.tell("工位挪到三楼啦，密码是 Kp7731xq")[0].memory
    model.script(proposal("用户的工位在五楼", "工位又换五楼", key="seat", action="update", target=first.memory_id))
    assert mind.outcomes("工位又换五楼") == [("update", "changed")]
    assert (first.key, mind.texts("工位")) == ("desk", ["用户的工位在五楼"])
    mind.tell("谢谢")
    assert len(model.requests) == 2
    assert "Kp7731xq" not in model.sent


def test_what_the_model_invents_is_refused(model, mind):
    mind.tell("你大概喜欢爵士乐", role="assistant")
    model.script(proposal("用户喜欢爵士乐", "我喜欢爵士乐"), proposal("用户喜欢爵士乐", "换个话题"))
    assert mind.outcomes("不好说")[0] == ("skip", "quote_not_in_source")
    assert mind.outcomes("换个话题")[0] == ("skip", "not_what_was_said")
    assert mind.texts("爵士乐") == []


def test_the_rules_stand_in_when_the_model_fails(model, mind):
    model.respond = lambda request: "not json"
    assert mind.tell("我住在苏州")[0].memory.method == "rules"
    model.respond = lambda request: proposal("用户住在苏州", "我住在苏州", key="city", value="苏州")
    assert queue.extract_pending(mind.space, 5, retry=True).actions == {"skip": 1}
