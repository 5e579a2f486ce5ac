import pytest

from weloom_pipeline.archive.forget_plan import Target
from weloom_pipeline.archive.forgetting import forget
from weloom_pipeline.archive.people import choose_owner, link, unlink
from weloom_pipeline.defs.instance import run_job
from weloom_pipeline.errors import NotFound
from weloom_pipeline.memory import audit, continuity, editing, embedding, keywords, ledger, queue, service, twins
from weloom_pipeline.memory.dreaming import Chores, dream
from weloom_pipeline.memory.worker import Worker
from weloom_pipeline.search.results import Scope
from weloom_pipeline.store.people import accounts_of, find_chat, find_person
from weloom_pipeline.store.record import transaction
from weloom_pipeline.text.tokens import estimate_tokens


def test_recall_ranks_filters_and_finds_nothing_for_the_unrelated(mind):
    for text in ("明天带孩子去复查", "明天给客户复查合同", "I love bouldering"):
        mind.tell(text)
    assert "孩子" in mind.texts("复查", primary_domain="family")[0]
    assert "客户" in mind.texts("复查", primary_domain="work")[0]
    assert len(mind.texts("复查", primary_domain="work", allow_cross_domain=False)) == 1
    assert mind.texts("量子力学") == []
    assert mind.texts("我的爱好") == ["I love bouldering"]


def test_a_filter_reaches_past_the_first_matches_of_a_common_word(mind, monkeypatch):
    monkeypatch.setattr(keywords, "_DEPTH", 5)
    editing.add(mind.space, "散步去湖边", domain="family", importance=0.1)
    for number in range(20):
        editing.add(mind.space, f"散步路线{number}", importance=0.9)
    (found,) = mind.recall("散步", primary_domain="family", allow_cross_domain=False).memories
    assert (found.text, found.signals["keyword"]) == ("散步去湖边", 0.45)


def test_a_habit_surfaces_when_its_trigger_comes_up(mind):
    mind.tell("代码必须加注释")
    assert mind.texts("帮我写一个排序函数") == ["代码必须加注释"]
    assert mind.texts("晚饭吃什么") == []


def test_an_embedding_model_ranks_once_it_is_set(model, mind, home):
    mind.tell("我对花生过敏")
    home.env |= {"EMBEDDING_MODEL": "test", "EMBEDDING_BASE_URL": model.base_url}
    assert [embedding.embed_missing(mind.space) for _ in range(2)] == [1, 0]
    assert mind.recall("我对花生过敏").memories[0].signals["vector"] == pytest.approx(0.3, abs=0.01)


def test_only_old_episodes_fade(mind):
    episode = mind.tell("昨天带爸妈去了趟西湖，还在楼外楼吃了醋鱼，特别开心", "2024-05-02")[0].memory
    mind.tell("我喜欢西湖醋鱼", "2024-05-02")
    assert sorted(mind.texts("西湖")) == ["2024-05: 昨天带爸妈去了趟西湖…", "我喜欢西湖醋鱼"]
    assert any("楼外楼" in text for text in mind.texts("西湖", "2024-06-01"))
    (whole,) = service.read(mind.space, episode.memory_id).memories
    assert ("楼外楼" in whole.text, whole.emotion) == (True, "joy")


def test_nothing_crosses_partitions(mind, home):
    whale = mind.other("whale", "company")
    secret = whale.tell("我住在苏州", session="s", event_id="e")[0].memory
    continuity.set_persona(whale.space, continuity.Persona(name="鲸鱼"))
    continuity.checkpoint(whale.space, continuity.TaskState(goal="苏州攻略"), "e", "s")
    mind.tell("我住在成都", session="s")
    for _ in range(2):
        for stranger in (mind, mind.other("whale", "other"), mind.other("unused")):
            seen = [stranger.recall("住在", history=True), continuity.resume(stranger.space, "住在")]
            assert "苏州" not in repr([*seen, audit.recent(stranger.space), editing.browse(stranger.space)])
            for ids in ({"memory_id": secret.memory_id}, {"event_id": "e"}, {"event_id": "m1"}):
                for act in (service.read, editing.delete):
                    with pytest.raises(NotFound):
                        act(stranger.space, **ids)
        assert [hit.text for hit in whale.recall("住在").messages] == whale.texts("住在") == ["我住在苏州"]
        home.build()


def test_resume_puts_the_persona_and_checkpoint_first_and_keeps_to_its_budget(mind):
    for name in ("小鲸", "大鲸鱼"):
        continuity.set_persona(mind.space, continuity.Persona(name=name, traits=["耐心"]))
    mind.tell("以后都用中文回答我", event_id="e")
    continuity.checkpoint(mind.space, continuity.TaskState(goal="做完个人网站", next_step="检查导航"), "e")
    mind.tell("导航先不管了")
    whole = continuity.resume(mind.space)
    assert whole.persona_version == 2
    assert all(part in whole.context for part in ("大鲸鱼", "检查导航", "用中文", "导航先不管了"))
    for budget in (1, 40, 60):
        cut = continuity.resume(mind.space, budget=budget)
        assert estimate_tokens(cut.context) <= budget and cut.left_out
    assert "大鲸鱼" in cut.context


def test_a_recall_does_not_wait_for_a_writer_and_is_logged_later(mind, home):
    mind.tell("我住在苏州")
    with home.db() as build, transaction(build):
        assert mind.texts("住在") == ["我住在苏州"]
    assert audit.recent(mind.space).entries[0].query == "住在"


def test_a_dream_does_what_its_dry_run_said_and_keeps_every_message(mind, home):
    for text in ("今天去公园看了樱花", "今天去图书馆还了两本书", "今天和同学去河边钓了鱼"):
        mind.tell(text, "2025-04-01")
    editing.add(mind.space, "楼下开了家面馆", kind="event", confidence=0.4, valid_from=mind.time("2025-01-01"))
    for key in ("a", "b"):
        editing.add(mind.space, "备用钥匙在抽屉里", key=key)
    for text, key in (("回答用英文", "c"), ("回答用中文", "response_language"), ("一", "d"), ("二", "e")):
        editing.add(mind.space, text, key=key)
    mind.db.execute("""update memories set key = 'user.preference.language' where key = 'c';
        update memories set text = '密码是 Kp7731xq' where key = 'd';
        update memories set text = '锟斤拷' where key = 'e'""")
    before = home.sql("select * from memories"), home.sql("select * from message_rows")
    planned = dream(mind.space, Chores(dry_run=True)).counts
    assert planned == {"sensitive": 1, "garbled": 1, "duplicate": 1, "conflict": 1, "expired": 1, "folded": 3}
    assert home.sql("select * from memories") == before[0]
    assert run_job(home.settings, "dream")["memory_upkeep"]["changed"] == 8
    assert dream(mind.space, Chores()).counts == {}
    (summary,) = mind.recall("樱花").memories
    assert (summary.kind, len(summary.evidence)) == ("summary", 3)
    assert home.sql("select * from memory_vectors join memories using (memory_id) where status = 'folded'") == []
    assert home.sql("select * from message_rows") == before[1]
    editing.delete(mind.space, event_id="m1")
    assert (mind.texts("樱花"), len(mind.texts("图书馆"))) == ([], 1)


@pytest.fixture
def two_friends(mind, home):
    home.add_chat("林晓雨", [("me", "我住在苏州"), ("林晓雨", "我对芒果过敏"), ("me", "我也是")])
    home.add_chat("周屿", [("me", "我喜欢潜水"), ("me", "我搬到了成都")], start=1_710_000_000)
    home.build()
    queue.extract_pending(mind.space, 20)
    return [find_person(mind.db, name).person_id for name in ("林晓雨", "周屿")]


def test_a_twin_knows_only_its_own_chats_and_what_it_was_told(mind, home, two_friends):
    lin, zhou = two_friends

    def known(query, **scope):
        return [found.text for found in twins.known(mind.db, home.settings, Scope(**scope), query)]

    assert (known("潜水", known_to=lin), known("潜水", known_to=zhou)) == ([], ["我喜欢潜水"])
    assert known("住在哪里", until=1_705_000_000) == ["我住在苏州"]
    twins.tell(mind.db, home.settings, "我养了一只橘猫", conversation="7", heard_by=lin, earlier=["我喜欢滑雪"])
    with Worker(home.settings):
        pass
    assert (known("橘猫", known_to=lin), known("橘猫", known_to=zhou), known("滑雪")) == (["我养了一只橘猫"], [], [])
    assert mind.recall("橘猫").messages == []
    twins.forget_conversation(mind.db, "7")
    assert known("橘猫") == []


def test_forgetting_leaves_no_trace_in_the_memory(mind, home, two_friends):
    mind.recall("潜水")
    forget(home.settings, Target("chat", [find_chat(mind.db, "周屿").chat_id]))
    ((borrowed_from,),) = home.sql("select message_id from messages where content like '%芒果%'")
    forget(home.settings, Target("message", [borrowed_from]))
    assert home.sql("select text from memories") == [("我住在苏州",)]
    assert (
        home.sql("select count(distinct rank) from memory_terms union all select count(*) from memory_signs")
        == [(1,)] * 2
    )
    kept = b"".join(path.read_bytes() for path in home.settings.storage_dir.glob("weloom.sqlite*"))
    assert not any(word.encode() in kept for word in ("潜水", "成都", "芒果"))


def test_words_wrongly_taken_for_the_owners_stop_being_their_facts(mind, home, two_friends):
    choose_owner(home.settings, accounts_of(mind.db, 0), is_owner=False)
    assert mind.texts("潜水") == []
    queue.extract_pending(mind.space, 20)
    assert mind.recall("潜水").memories[0].subject.startswith("p")


def test_missing_indexes_are_made_again(mind):
    mind.tell("我住在苏州")
    for table in ("memory_terms", "memory_term_lists", "memory_vectors", "memory_signs"):
        mind.db.execute(f"delete from {table}")
    assert ledger.index_missing(mind.space) == 1
    assert mind.texts("苏州") == ["我住在苏州"]


def test_a_friends_export_taken_for_the_owners_leaves_each_with_their_own_facts(mind, home):
    home.add_chat("林晓雨", [("me", "我住在上海"), ("林晓雨", "我对芒果过敏")])
    home.build()
    mind.tell("我住在苏州", "2020-01-01")
    queue.extract_pending(mind.space, 20)
    assert sorted(mind.texts("住在 过敏")) == ["我住在上海", "林晓雨: 我对芒果过敏"]
    choose_owner(home.settings, [find_person(mind.db, "林晓雨").person_id])
    assert queue.overview(mind.space).pending == 2
    queue.extract_pending(mind.space, 20)
    assert sorted(mind.texts("住在 过敏")) == ["我住在苏州", "我对芒果过敏", "沈知遥: 我住在上海"]


@pytest.mark.parametrize("leaving", ["周屿", "小岛"])
def test_memories_follow_accounts_that_are_linked_and_unlinked(mind, home, leaving):
    home.add_chat("周屿", [("周屿", "我住在上海"), ("周屿", "我女儿对芒果过敏")])
    home.add_chat("小岛", [("小岛", "在吗"), ("小岛", "我住在成都")])
    home.build()
    queue.extract_pending(mind.space, 20)
    zhou, dao = (find_person(mind.db, name).person_id for name in ("周屿", "小岛"))
    known = "select subject, text from memories where status = 'active' order by text"
    apart = home.sql(known)
    assert len(apart) == 3
    link(home.settings, [dao, zhou])
    assert home.sql(known) == [(f"p{dao}/daughter", "周屿: 我女儿对芒果过敏"), (f"p{dao}", "小岛: 我住在成都")]
    assert len(editing.history(mind.space, mind.recall("成都").memories[0].memory_id)) == 2
    unlink(home.settings, {"周屿": zhou, "小岛": dao}[leaving])
    assert home.sql(known) == apart


def test_what_two_linked_accounts_both_said_is_known_of_each_once_they_part(mind, home):
    for name in ("周屿", "小岛"):
        home.add_chat(name, [(name, "我对芒果过敏")])
    home.build()
    zhou, dao = (find_person(mind.db, name).person_id for name in ("周屿", "小岛"))
    link(home.settings, [zhou, dao])
    queue.extract_pending(mind.space, 20)
    unlink(home.settings, dao)
    queue.extract_pending(mind.space, 20)
    assert sorted(home.sql("select subject, text from memories")) == sorted(
        [(f"p{zhou}", "周屿: 我对芒果过敏"), (f"p{dao}", "小岛: 我对芒果过敏")]
    )


def test_the_first_recall_after_an_import_does_not_wait_for_the_next_build(mind, home):
    home.add_chat("林晓雨", [("me", "我住在苏州")])
    home.build()
    mind.db.set_busy_timeout(0)
    with home.db() as build, transaction(build):
        assert len(mind.recall("苏州").messages) == 1


def test_forgetting_a_message_takes_the_correction_of_its_memory(mind, home):
    drawn = mind.tell("我对芒果过敏")[0].memory
    editing.correct(mind.space, drawn.memory_id, editing.Changes(text="我对芒果皮过敏"))
    forget(home.settings, Target("message", [drawn.evidence[0].message_id]))
    assert home.sql("select text from memories") == []


@pytest.mark.parametrize(
    "tidy",
    [lambda space: dream(space, Chores()), lambda space: queue.extract_pending(space, 1)],
    ids=["dream", "batch"],
)
def test_a_plan_long_past_expires_and_a_promise_does_not(mind, tidy):
    for text in ("明天去青海拍星星", "我答应小雨明天陪她去青海", "我打算去青海支教"):
        mind.tell(text, "2024-05-01")
    mind.tell("明天去青海出差")
    tidy(mind.space)
    assert sorted(text[:6] for text in mind.texts("青海")) == ["我打算去青海", "我答应小雨明", "明天去青海出"]
    assert [len(mind.texts("星星", day)) for day in ("2024-05-03", "2024-07-01")] == [1, 0]


@pytest.mark.parametrize(("job", "asset"), [("extract_memories", "memories"), ("dream", "memory_upkeep")])
def test_the_assets_succeed_where_there_is_no_archive_yet(home, job, asset):
    assert not any(run_job(home.settings, job)[asset].values())


def test_deleting_what_was_drawn_from_an_event_takes_its_correction(mind):
    drawn = mind.tell("我对芒果过敏", event_id="e1")[0].memory
    editing.correct(mind.space, drawn.memory_id, editing.Changes(text="我对芒果皮过敏"))
    editing.delete(mind.space, event_id="e1")
    assert mind.texts("芒果", history=True) == []
