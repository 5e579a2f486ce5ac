"""Saved conversations, corrections, what a twin is told, and what `forget` takes from all of them."""

import pytest

from weloom_pipeline.archive.forget_plan import Target
from weloom_pipeline.archive.forgetting import forget
from weloom_pipeline.llm.calls import Retraction
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.llm.outcomes import ModelError
from weloom_pipeline.progress import silent
from weloom_pipeline.store.people import find_person
from weloom_pipeline.twin import conversations
from weloom_pipeline.twin.corrections import objection
from weloom_pipeline.twin.dialogue import Dialogue
from weloom_pipeline.twin.persona import Persona
from weloom_pipeline.twin.records import Bubble, Casting
from weloom_pipeline.twin.summaries import summarise
from weloom_pipeline_tests.support.commands import typed_json
from weloom_pipeline_tests.support.model import Reply, error, event, prompt_of
from weloom_pipeline_tests.support.twins import BEFORE_THE_MOVE, id_of, talk


def saved(home, conversation_id):
    with home.db() as db:
        return conversations.latest_exchanges(db, conversation_id, 100)


def test_the_twins_words_are_history_but_never_evidence_or_style(family, model):
    model.script("我养了一只长颈鹿")
    first = talk(family, "你养宠物吗", "妈妈")
    talk(family, "真的吗", resume=first.conversation_id)
    assert {"role": "assistant", "content": "我养了一只长颈鹿"} in model.requests[1]["messages"]
    family.build(rebuild_all=True)
    talk(family, "你养了一只什么宠物", "妈妈")
    assert "长颈鹿" not in prompt_of(model.requests[-1])


def test_what_one_twin_is_told_it_remembers_until_the_conversation_is_deleted(family, model):
    model.respond = lambda request: "好"
    told = typed_json(family, "chat", "--as", "妈妈", "--once", "我对芒果过敏。")
    assert len(model.requests) == 1

    def recalls(person):
        talk(family, "我对什么过敏", person)
        return "芒果" in prompt_of(model.requests[-1])

    assert (recalls("妈妈"), recalls("老周")) == (True, False)
    with family.db() as db:
        conversations.delete_conversation(db, told["conversation_id"])
    assert not recalls("妈妈")


@pytest.mark.parametrize("summary", ["A 养的乌龟叫石头", error(400)])
def test_a_long_conversation_is_summarised_after_a_reply(family, model, summary):
    model.respond = lambda request: "是吗" if request.get("stream") else summary
    conversation = talk(family, "我养的乌龟叫石头", "妈妈").conversation_id
    for number in range(8):
        talk(family, f"第{number}件事" + "说来话长" * 60, resume=conversation)
    with family.db() as db:
        summarise(
            Persona(db, family.settings, Casting(find_person(db, "妈妈").person_id)),
            ModelClient(family.settings),
            conversation,
        )
    talk(family, "你好", resume=conversation)
    system, *turns = model.requests[-1]["messages"]
    assert "乌龟叫石头" in system["content"].partition("<summary>")[2]
    assert ("A 养的" in system["content"]) is isinstance(summary, str)
    assert "第7件事" in turns[-3]["content"]


@pytest.mark.parametrize(
    ("text", "better"),
    [
        ("她不会这么说", ""),
        ("不对，妈妈才不会这样说话！她会说“晓得了”", "晓得了"),
        ("这不像她说的话", ""),
        ("She wouldn’t say that. She'd say: oh well", "oh well"),
        ("老板不会这么说的", None),
        ("她不会这么说吧你觉得呢", None),
        ("我不会说英语", None),
    ],
)
def test_an_objection_is_told_from_ordinary_talk(text, better):
    assert objection(text, "妈妈") == better


def test_a_correction_is_answered_again_and_stays_with_that_persona(family, model):
    model.script("很高兴为您服务", "晓得了")
    first = talk(family, "我到家了", "妈妈")
    again = talk(family, "她不会这么说，她会说晓得了", resume=first.conversation_id)
    assert (again.text, again.reply.bubbles) == ("我到家了", ["晓得了"])
    assert [exchange.is_corrected for exchange in saved(family, first.conversation_id)] == [True, False]
    for person, until, is_told in (("妈妈", None, True), ("老周", None, False), ("妈妈", BEFORE_THE_MOVE, False)):
        talk(family, "你好", person, until=until)
        assert ("✗ 很高兴为您服务 ✓ 晓得了" in prompt_of(model.requests[-1])) is is_told


def test_a_stream_that_breaks_is_retracted_and_tried_again(family, model):
    model.script(Reply(body=[event("一半\n还")]), "完整的")
    with family.db() as db:
        first, retraction, second, exchange = Dialogue(db, family.settings, "你好", Casting()).events()
    assert (first, type(retraction), second) == (Bubble("一半"), Retraction, Bubble("完整的"))
    assert exchange.reply.bubbles == ["完整的"]


def test_a_reply_that_fails_part_way_is_kept_as_incomplete(family, model):
    model.script(Reply(body=[event("一半\n还"), 'data: {"error": {"code": 402}}\n\n']))
    with pytest.raises(ModelError, match="credit"):
        talk(family, "你好")
    assert [(e.reply.bubbles, e.reply.is_complete) for e in saved(family, 1)] == [(["一半"], False)]


def test_words_that_the_provider_then_filters_are_not_kept(family, model):
    model.respond = lambda request: Reply("说了一半\n就", "content_filter")
    with pytest.raises(ModelError, match="filter"):
        talk(family, "你好")
    assert not saved(family, 1)


def test_forgetting_a_message_withdraws_the_replies_that_saw_it(family, model):
    model.script("嗯", "在蓝色花盆底下", "对，蓝色花盆", "看了")
    conversation = talk(family, "吃饭了没有", "妈妈", until="2023-11-20").conversation_id
    tainted = talk(family, "备用钥匙在哪", "妈妈")
    talk(family, "你好", resume=tainted.conversation_id)
    other = talk(family, "方案看了吗", "老周").conversation_id
    with family.db() as db:
        conversations.correct(db, tainted.exchange_id)
    forget(family.settings, Target(kind="message", ids=[id_of(family, "蓝色花盆")]), silent)
    sources = [
        [e.reply.source for e in saved(family, number)] for number in (conversation, tainted.conversation_id, other)
    ]
    assert sources == [["model"], ["withdrawn", "withdrawn"], ["model"]]
    files = [path for path in family.settings.storage_dir.rglob("*") if path.is_file()]
    assert not [path.name for path in files if "蓝色花盆".encode() in path.read_bytes()]


def test_forgetting_a_person_deletes_the_conversations_with_their_twin(family, model):
    talk(family, "你好", "老周")
    talk(family, "你好", None, "老周")
    kept = talk(family, "你好", "妈妈").conversation_id
    with family.db() as db:
        person = find_person(db, "老周").person_id
    forget(family.settings, Target(kind="person", ids=[person]), silent)
    assert family.sql("select conversation_id from twin_conversations") == [(kept,)]


@pytest.mark.parametrize("said", ["备用钥匙放哪了", "门口的蓝色花盆"])
def test_forgetting_what_a_real_reply_answered_takes_it_from_the_saved_conversation(family, said):
    exchange = talk(family, said, "妈妈")
    assert ["备用钥匙放哪了"] in [real.prompt for real in exchange.reply.real_replies]
    forget(family.settings, Target(kind="message", ids=[id_of(family, "备用钥匙放哪了")]), silent)
    assert [e.reply.source for e in saved(family, exchange.conversation_id)] == ["withdrawn"]


def test_a_reply_that_is_cut_off_twice_is_not_paid_for_twice_more_without_tools(family, model):
    model.respond = lambda request: Reply("在花盆底下\n还", "length")
    with pytest.raises(ModelError, match="cut off"):
        talk(family, "备用钥匙在哪", "妈妈")
    assert len(model.requests) == 2
