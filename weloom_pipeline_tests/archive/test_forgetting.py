import json
import random

import pytest

from weloom_pipeline.archive.forget_plan import Target, preview
from weloom_pipeline.archive.forgetting import forget
from weloom_pipeline.archive.lifting import lift, list_forgettings
from weloom_pipeline.archive.reading import originals
from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.stages.audits import row_counts_reconcile
from weloom_pipeline.stages.pending import needs_build, offered_files
from weloom_pipeline.store.people import find_chat, find_person
from weloom_pipeline_tests.archive.looking import message_id, texts, traces
from weloom_pipeline_tests.support.home import START

SECRET = "钥匙藏在紫藤架下 zanzibar"
LIN = [("林晚", "周末去爬山吗"), ("me", "好啊"), ("林晚", SECRET), ("me", "记住了")]
ZHOU = [("周屿", "火锅订好了"), ("me", "马上到")]


def reply(speaker, words, name, quoted, **fields):
    return speaker, f"{words}[引用 {name}：{quoted}]", {"type": "引用消息", "localType": 57 << 32 | 49, **fields}


def chat(home, name):
    with home.db() as db:
        return Target("chat", [find_chat(db, name).chat_id])


def person(home, name):
    with home.db() as db:
        return Target("person", [find_person(db, name).person_id])


def rebuild(home):
    """Build, check that the ledger adds up, and return the rows dropped as forgotten."""
    dropped = home.build()["raw_messages"]["dropped"]
    with home.db() as db:
        assert row_counts_reconcile(db, home.settings) == []
    return dropped["forgotten"]


def test_a_chat_leaves_no_word_or_name_and_stays_gone_until_lifted(home):
    path = home.add_chat("林晚", LIN, wxid="wxid_lw")
    home.add_chat("周屿", ZHOU)
    home.build()
    assert traces(home, "zanzibar")
    others = home.sql("select * from messages where session_id != 'wechat:wxid_lw'")

    with home.db() as reader:
        told = preview(reader, home.settings, chat(home, "林晚"))
        assert (told.messages, told.chats, told.people, told.export_files) == (4, ["林晚"], ["林晚"], [str(path)])
        assert forget(home.settings, chat(home, "林晚")) == told
        assert not traces(home, "紫藤", "zanzibar", "林晚", "wxid_lw")
        assert not needs_build(reader, home.settings, offered_files(home.settings))

    home.write("copy/林晚.json", path.read_bytes())
    home.add_chat("晚晚", [*LIN, ("晚晚", "改了备注")], wxid="wxid_lw")
    assert rebuild(home) == 5
    assert not traces(home, "紫藤", "林晚", "晚晚", "wxid_lw")
    assert home.sql("select * from messages") == others

    assert lift(home.settings, " 林晚").messages == 4
    assert rebuild(home) == 0
    assert texts(home) == {text for _, text in LIN + ZHOU} | {"改了备注"}


@pytest.mark.parametrize("ids_before", [True, False])
@pytest.mark.parametrize("ids_after", [True, False])
def test_a_message_stays_gone_and_its_neighbours_in_the_second_stay(home, ids_before, ids_after):
    now = {"createTime": START + 60}
    lines = [("me", "在吗"), ("林晚", "哈哈", now), ("林晚", SECRET, now), ("林晚", "哈哈", now), ("me", "收到")]
    home.add_chat("林晚", lines, ids=ids_before)
    home.build()
    forget(home.settings, Target("message", [message_id(home, SECRET), message_id(home, "哈哈")]))
    home.add_chat("林晚", [*lines, ("me", "晚安")], file="again.json", ids=ids_after)
    assert rebuild(home) == 2
    said = home.sql("select content from messages order by create_time")
    assert said == [("在吗",), ("哈哈",), ("收到",), ("晚安",)]
    assert not traces(home, "紫藤", "zanzibar")


def test_another_reading_of_a_forgotten_message_goes_and_stays_gone(home):
    def voice(text):
        return [("me", "在吗"), ("林晚", text, {"type": "语音消息", "localType": 34}), ("me", "好")]

    home.add_chat("林晚", voice("[语音转文字]紫藤架"), ids=False)
    home.add_chat("林晚", voice("[语音转文字]紫藤架下面"), file="b.json", ids=False)
    home.build()
    assert home.sql("select count(*) from message_variants") == [(1,)]
    forget(home.settings, Target("message", [message_id(home, "[语音转文字]紫藤架下面")]))
    home.add_chat("林晚", voice("[语音转文字]在紫藤架那里"), file="c.json", ids=False)
    assert rebuild(home) == 1
    assert not traces(home, "紫藤")


def test_quotations_lose_the_forgotten_words_but_keep_their_own(home):
    lines = [
        *LIN,
        reply("me", "是那个架子吗", "林晚", SECRET),
        reply("me", "太长了", "林晚", SECRET[:6] + "..."),
        reply("林晚", "对", "沈知遥", f"是那个架子吗[引用 林晚：{SECRET}]"),
        reply("me", "几点出发", "林晚", "周末去爬山吗"),
    ]
    home.add_chat("林晚", lines)
    home.build()
    gone = message_id(home, SECRET)
    assert forget(home.settings, Target("message", [gone])).quotations == 3
    home.add_chat("林晚", [*lines, reply("me", "找到了", "林晚", SECRET)], file="whole.json")
    home.add_chat("林晚", [reply("me", "又想起来", "林晚", SECRET)], file="later.json", start=START + 9000)
    rebuild(home)
    assert not traces(home, "紫藤", "zanzibar")
    assert {"是那个架子吗", "太长了", "对", "找到了", "又想起来"} < texts(home)
    assert home.sql("select quoted from message_rows where quoted is not null") == [("周末去爬山吗",)]
    with home.db() as db:
        assert originals(db, message_id(home, "找到了"))[0].record is None
        assert json.loads(originals(db, message_id(home, "记住了"))[0].record)["content"] == "记住了"

    lift(home.settings, f"m{gone}")
    rebuild(home)
    assert home.sql("select count(*) from message_rows where quoted = ?", SECRET) == [(3,)]


def test_a_person_goes_from_groups_too(home):
    group = [
        ("周屿", "好的"),
        ("林晚", "好的"),
        ("林晚", "我的门牌是 quokka 七号"),
        reply("周屿", "收到", "林晚", "导出之前说的 ibex"),
        reply("me", "那就这样", "周屿", "好的"),
    ]
    home.add_chat("林晚", LIN)
    home.add_chat("爬山群", group, wxid="1@chatroom")
    home.build()
    gone = forget(home.settings, person(home, "林晚"))
    assert (gone.messages, gone.chats, gone.other_chats, gone.quotations) == (6, ["林晚"], ["爬山群"], 1)

    home.add_chat("爬山群", [*group, ("林晚", "新的 quokka")], wxid="1@chatroom")
    home.add_chat("独白群", [("林晚", "只有 quokka")], wxid="2@chatroom")
    rebuild(home)
    assert not traces(home, "林晚", "quokka", "ibex", "紫藤")
    assert texts(home) == {"好的", "收到", "那就这样"}
    assert home.sql("select quoted from message_rows where quoted is not null") == [("好的",)]
    assert home.sql("select sum(message_count) from members") == [(3,)]


def test_a_chat_with_no_id_is_known_again_under_another_name(home):
    def export(name):
        said = [("u_a", "紫藤开了"), ("u_me", "去看看"), ("u_b", "带上我")]
        messages = [
            {"id": f"7{n}", "timestamp": START + n, "sender": {"uid": uid, "name": uid}, "content": {"text": text}}
            for n, (uid, text) in enumerate(said)
        ]
        return {"chatInfo": {"name": name, "type": "group", "selfUid": "u_me"}, "messages": messages}

    home.write("a.json", export("赏花会"))
    home.build()
    forget(home.settings, chat(home, "赏花会"))
    home.write("b.json", export("改名了"))
    assert rebuild(home) == 3
    assert not traces(home, "紫藤", "赏花会", "改名了")


def test_a_namesake_is_not_forgotten(home):
    home.add_chat("王伟", [("王伟", "紫藤开了")], wxid="wxid_1")
    home.build()
    forget(home.settings, chat(home, "王伟"))
    home.add_chat("王伟", [("王伟", "空调修好了")], wxid="wxid_2", file="other.json")
    assert rebuild(home) == 0
    assert texts(home) == {"空调修好了"}


def test_a_password_stays_masked_when_the_question_goes(home):
    lines = [("林晚", "wifi密码是多少"), ("me", "Kp7731xq"), ("林晚", "连上了")]
    home.add_chat("林晚", lines)
    home.build()
    assert "Kp7731xq" not in texts(home)
    forget(home.settings, Target("message", [message_id(home, "wifi密码是多少")]))
    home.add_chat("林晚", lines, file="again.json")
    home.build(rebuild_all=True)
    assert len(texts(home)) == 2
    assert "Kp7731xq" not in texts(home)


def test_words_at_a_dead_position_of_an_older_segment_go_too(home, monkeypatch):
    monkeypatch.setattr("weloom_pipeline.stages.weeks.SMALL_SEGMENT", 0)
    home.add_chat("林晚", LIN)
    home.add_chat("周屿", [("周屿", f"第{n}次") for n in range(200)])
    home.build()
    home.add_chat("林晚", [*LIN, ("me", "再见")])
    home.build()
    assert home.sql("select count(*) from segments") == [(2,)]
    forget(home.settings, chat(home, "林晚"))
    assert not traces(home, "zanzibar")


def test_any_messages_forgotten_leave_exactly_the_rest(home):
    rng = random.Random(3)
    lines = [(rng.choice(["me", "林晚"]), f"mark{n}x {'字' * rng.randrange(900)}") for n in range(400)]
    for start in (200, 0, 100):
        home.add_chat(
            "林晚", lines[start : start + 200], file=f"{start}.json", start=START + start * 9000, step=9000, ids=False
        )
        home.build()
    gone = rng.sample([text for _, text in lines], 60)
    forget(home.settings, Target("message", [message_id(home, text) for text in gone]))
    home.add_chat("林晚", lines, step=9000)
    assert rebuild(home) == 60
    assert texts(home) == {text.strip() for _, text in lines if text not in gone}
    assert not traces(home, *(text.split()[0] for text in gone))


def test_what_cannot_be_forgotten_is_refused_untouched(home):
    home.add_chat("林晚", LIN)
    home.build()
    with pytest.raises(WeLoomError, match="yourself"):
        forget(home.settings, person(home, "me"))
    with pytest.raises(NotFound, match="m999"):
        forget(home.settings, Target("message", [1, 999]))
    with pytest.raises(NotFound):
        lift(home.settings, "f1")
    with home.db() as db:
        assert list_forgettings(db) == []
    assert len(texts(home)) == 4
