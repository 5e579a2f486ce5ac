"""The style plan, and the bubbles that are cut to it."""

import random
import threading

import pytest
from msgspec.structs import replace

from weloom_pipeline.store.people import find_person
from weloom_pipeline.twin.dialogue import Dialogue
from weloom_pipeline.twin.persona import Persona
from weloom_pipeline.twin.records import Bubble, Casting, Plan
from weloom_pipeline.twin.style import Bubbler
from weloom_pipeline_tests.support.model import Reply, event
from weloom_pipeline_tests.support.twins import talk

BRIEF = Plan(2, 5, 16, ends_bare=True, marks=[], emoji=[], never_uses_emoji=True, address="")


def cut(pieces, plan=BRIEF):
    bubbler = Bubbler(plan, "妈妈", "沈知遥")
    return [bubble for piece in pieces for bubble in bubbler.feed(piece)] + list(bubbler.flush())


def test_the_plan_follows_who_is_listening(family, model):
    to_mother, to_boss = (talk(family, "今天吃饭了没有", None, name).reply.trace.plan for name in ("妈妈", "老周"))
    assert (to_mother.ends_bare, to_boss.ends_bare) == (True, False)
    assert to_mother.length < 8 < to_boss.length
    mother_prompt, boss_prompt = (request["messages"][0]["content"] for request in model.requests)
    assert "称呼：「妈」" in mother_prompt
    assert "称呼：「周总」" in boss_prompt
    assert "沈知遥: 妈 吃了" in model.requests[0]["messages"][-1]["content"]


def test_a_voice_is_measured_again_after_an_import(family):
    def voice():
        with family.db() as db:
            return Persona(db, family.settings, Casting(find_person(db, "妈妈").person_id)).voice

    before = voice()
    assert voice() == before
    assert list(before.addresses) == ["囡囡"]
    family.add_chat("新群", [("妈妈", "大家好"), ("me", "好")], wxid="new@chatroom")
    family.build()
    assert voice().bubbles == before.bubbles + 1


def test_an_english_speaker_gets_an_english_prompt(home, model):
    home.add_chat("Ann Lee", [("me", "how was the trip"), ("Ann Lee", "rainy lol"), ("me", "Ann, you ok?")])
    home.build()
    talk(home, "tell me about the trip", "Ann Lee")
    assert all(words in model.sent for words in ('You are "Ann Lee"', "years ago", "rainy lol"))


@pytest.mark.parametrize(
    ("text", "bubbles"),
    [
        ("吃了。\n\n你呢？", ["吃了", "你呢？"]),
        ("妈妈：在花盆底下 [m12]\n- **别丢了**😊", ["在花盆底下", "别丢了"]),
        (
            "我今天去了菜场。买了很多新鲜的菜，有青菜也有萝卜，还有一条鱼。",
            ["我今天去了菜场", "买了很多新鲜的菜", "有青菜也有萝卜，还有一条鱼"],
        ),
        ("一共花了1,200.50元整整一个月的菜钱呢", ["一共花了1,200.50元整整一个月的菜钱呢"]),
        ("早点睡\n沈知遥: 好的\n妈妈: 乖", ["早点睡"]),
        ("嗯。。。\n3.5折", ["嗯。。。", "3.5折"]),
        ("好\n" * 20, ["好"] * 6),
    ],
)
def test_text_becomes_the_persons_bubbles(text, bubbles):
    assert cut([text]) == bubbles


def test_someone_who_punctuates_keeps_their_stops_and_emoji():
    assert cut(["好的😊。"], replace(BRIEF, ends_bare=False, never_uses_emoji=False)) == ["好的😊。"]


def test_bubbles_do_not_depend_on_how_the_stream_was_cut_and_lose_no_word():
    chance, plan = random.Random(6), replace(BRIEF, bubbles=500)
    for _ in range(300):
        text = "".join(chance.choices("字字字字字字字字a B，。！？.\n", k=chance.randrange(90)))
        whole = cut([text], plan)
        assert cut(text, plan) == whole
        assert "".join(whole).count("字") == text.count("字")


def test_a_bubble_arrives_while_the_model_is_still_writing(family, model):
    seen = threading.Event()
    model.script(Reply(body=[event("第一条\n第"), lambda: seen.wait(60), event("二条", "stop")]))
    with family.db() as db:
        events = Dialogue(db, family.settings, "你好", Casting()).events()
        assert next(events) == Bubble("第一条")
        seen.set()
        assert list(events)[-1].reply.bubbles == ["第一条", "第二条"]


def test_the_owners_enriched_style_serves_only_their_twin_of_today(family, model):
    family.settings.profile_path.write_text('{"enrichment": {"tone": [{"text": "爱用反问"}]}}', encoding="utf-8")
    for person, until in ((None, None), (None, "2024"), ("妈妈", None)):
        talk(family, "你好", person, until=until)
    assert ["爱用反问" in request["messages"][0]["content"] for request in model.requests] == [True, False, False]


def test_a_japanese_speaker_is_not_told_to_answer_in_chinese(home, model):
    home.add_chat("美咲", [("me", "旅行はどうだった"), ("美咲", "ずっと雨でしたよ"), ("美咲", "傘が壊れちゃった")])
    home.build()
    talk(home, "旅行の話を聞かせて", "美咲")
    assert "用中文" not in model.sent
