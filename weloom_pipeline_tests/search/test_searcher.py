import random

import pytest

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.search.passages import save_postings
from weloom_pipeline.search.results import Filters, Scope
from weloom_pipeline.search.searcher import Searcher
from weloom_pipeline.store.people import find_chat, find_person
from weloom_pipeline.store.record import set_meta, value
from weloom_pipeline.vocabulary import OWNER
from weloom_pipeline_tests.support.home import Home

DAY = 86400
SPRING_FESTIVAL_2024, NOW = 1707544800, 1741833000


def on(day):
    return {"createTime": SPRING_FESTIVAL_2024 + day * DAY}


CHATS = {
    "林晓雨": [
        ("林晓雨", "我养了一只猫，叫团子", on(-90)),
        ("me", "好可爱"),
        ("林晓雨", "你吃饭了吗？", on(-60)),
        ("me", "吃了"),
        ("me", "楼下的牛肉面"),
        ("林晓雨", "我们去滑雪吧", on(1)),
        ("me", "好啊"),
        ("林晓雨", "下次还去滑雪", on(200)),
        ("me", "备用钥匙放哪了？", on(210)),
        ("林晓雨", "门口花盆底下"),
    ],
    "妈妈": [
        ("me", "妈，我到家了", on(-30)),
        ("妈妈", "體檢報告出來了，一切正常"),
        ("me", "妈，周末去滑雪", on(30)),
        ("妈妈", "折扣是100%吗"),
    ],
    "Ivy Chen": [
        ("Ivy Chen", "I bought a kayak on my birthday", on(-270)),
        ("me", 'Is it NEAR the "old" pier * 2?'),
        ("Ivy Chen", "Education first, then my puppy", on(5)),
        ("me", "two cats here"),
        ("Ivy Chen", "to be or not to be 🎭", on(50)),
        ("me", "call ext 83920417"),
    ],
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("search"))
    for name, lines in CHATS.items():
        home.add_chat(name, lines)
    home.add_chat("登山队", [("林晓雨", "帐篷我来带", on(9)), ("老周", "我带炉子"), ("me", "收到")], wxid="1@chatroom")
    home.build()
    return home


@pytest.fixture
def searcher(archive):
    with archive.db() as db:
        yield Searcher(db, archive.settings, now=NOW)


def texts(hits):
    return [hit.text for hit in hits]


def person(searcher, name):
    return find_person(searcher.db, name).person_id


def scoped(searcher, **limits):
    return Searcher(searcher.db, searcher.settings, Scope(**limits))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("猫", "团子"),
        ("小林的猫叫什么", "团子"),
        ("体检报告", "體檢報告"),
        ("備用鑰匙", "备用钥匙"),
        ("ＫＡＹＡＫ", "kayak"),
        ("irthda", "birthday"),
        ("ght a kay", "bought a kayak"),
        ("9204", "83920417"),
        ("What did Ivy buy?", "kayak"),
        ("Does Ivy have a dog?", "puppy"),
        ("cat", "two cats"),
        ("eductaion", "Education"),
        ("to be or not", "to be or not"),
        ("🎭", "🎭"),
        ("%", "100%"),
        ("*", "pier * 2"),
        ('NEAR the "old"', "pier"),
        ("去年春节 滑雪", "我们去滑雪吧"),
        ("第一次说滑雪是什么时候", "我们去滑雪吧"),
        ("最后一次说滑雪", "下次还去滑雪"),
        ("我妈 滑雪", "100%|周末去滑雪"),
        ("in May 2023", "kayak|pier"),
        ("登山队谁带帐篷", "帐篷"),
    ],
)
def test_the_first_hit(searcher, query, expected):
    first = searcher.messages(query)[0]
    assert any(words in first.text for words in expected.split("|"))


def test_an_answer_is_found_through_the_question_before_it(searcher):
    assert "门口花盆底下" in texts(searcher.messages("备用钥匙在哪里", 2))


@pytest.mark.parametrize("query", ["", " ", '"', "a OR", "NEAR(", "^x:", "'; --", "\\", "\0", "\ud800", "的", ","])
def test_odd_queries_are_text(searcher, query):
    assert all(hit.text for hit in searcher.search(query).messages)


def test_nothing_is_shown_for_what_nobody_said(searcher):
    assert searcher.messages("量子力学") == searcher.messages("zeppelin") == []


def test_a_huge_question_is_refused(searcher):
    with pytest.raises(WeLoomError, match="Shorten"):
        searcher.search("滑雪" * 20_000)


def test_routes_add_up_and_the_trace_shows_the_reading(searcher):
    results = searcher.search("去年春节小林说去滑雪")
    hit = results.messages[0]
    assert hit.score == pytest.approx(sum(hit.routes.values()), abs=0.01)
    assert min(hit.routes["terms"], hit.routes["time"]) > 0
    assert [hit.text[start:end] for start, end in hit.highlights] == ["去滑雪"]
    assert texts(hit.after)[0] == "好啊"
    assert [found.score for found in results.messages] == sorted((h.score for h in results.messages), reverse=True)
    assert results.trace["people"] == {"小林": ["林晓雨"]}
    assert results.trace["dates"] == ["2024-02-10 00:00 to 2024-02-16 23:59"]


def test_filters(searcher):
    def best(**filters):
        return texts(searcher.messages("滑雪", 1, Filters(**filters)))

    assert best(speaker=OWNER) == best(person=person(searcher, "妈妈")) == ["妈，周末去滑雪"]
    assert best(chat=find_chat(searcher.db, "妈妈").chat_id) == ["妈，周末去滑雪"]
    assert best(since=on(100)["createTime"]) == ["下次还去滑雪"]
    assert best(until=on(2)["createTime"]) == ["我们去滑雪吧"]


def test_a_scope_holds_in_every_method(searcher):
    lin, mother = person(searcher, "林晓雨"), person(searcher, "妈妈")
    asked = searcher.messages("备用钥匙")[0]
    twin = scoped(searcher, known_to=lin, until=asked.create_time)
    assert twin.messages("体检报告") == twin.messages("花盆") == twin.messages("滑雪", 5, Filters(person=mother)) == []
    assert twin.messages("备用钥匙", window=3)[0].after == []
    assert twin.context(asked.message_id)[-1].message_id == asked.message_id
    assert twin.contacts("妈妈") == twin.replies("我到家了", mother) == []
    assert twin.contacts("小林")[0].last_time < asked.create_time
    assert "门口花盆底下" not in [turn.bubbles[0] for turn in twin.replies("备用钥匙放哪了", lin)]
    with pytest.raises(NotFound):
        twin.context(searcher.messages("体检")[0].message_id)
    assert scoped(searcher, chats=frozenset()).search("滑雪 小林").messages == []


def test_replies_are_similar_then_typical(searcher):
    first, *others = searcher.replies("吃饭了吗", OWNER, 3)
    assert (first.prompt, first.bubbles, first.is_typical) == (["你吃饭了吗？"], ["吃了", "楼下的牛肉面"], False)
    assert [turn.is_typical for turn in others] == [True, True]
    assert searcher.replies("xyz", OWNER, 1, toward=person(searcher, "老周"))[0].bubbles == ["收到"]


def test_contacts_carry_hints_and_recent_messages(searcher):
    (mother,) = searcher.contacts("我妈最近怎么样")
    assert [hint for hint in mother.hints if "mother" in hint] == mother.hints != []
    assert texts(mother.recent)[-1] == "折扣是100%吗"
    assert searcher.contacts("晓雨")[0].hints == ["in the groups 登山队"]


def test_reports_are_clipped_to_rows_and_kept_to_the_scope(searcher):
    lin, chat = person(searcher, "林晓雨"), find_chat(searcher.db, "林晓雨").chat_id
    assert searcher.reports("滑雪") == []
    table = "| 时间 | 事件 |\n|---|---|\n| 2023 | 养猫 |\n| 2024 | 一起滑雪 |"
    statement = "insert into report_chunks values (null, ?, ?, null, '林晓雨', ?, ?, 'a.md', ?, ?)"
    searcher.db.execute(statement, ("person", lin, "时间线", table, f"[{chat}]", NOW))
    searcher.db.execute(statement, ("main", OWNER, "总览", "常常滑雪。", "[1, 2, 3, 4]", NOW))
    assert searcher.reports("小林 滑雪")[0].text == "| 时间 | 事件 |\n|---|---|\n| 2024 | 一起滑雪 |"
    assert [passage.title for passage in scoped(searcher, known_to=lin).reports("滑雪")] == ["时间线"]
    assert scoped(searcher, until=NOW - 1).reports("滑雪") == []
    searcher.db.execute("delete from report_chunks")
    assert searcher.reports("滑雪") == []


def test_the_stored_index_of_reports_finds_what_one_in_memory_does_and_goes_with_them(searcher):
    chance, words = random.Random(3), ["滑雪", "养猫", "搬家", "skiing", "garden", "猫", "zebra"]
    statement = "insert into report_chunks values (null, 'main', 0, null, '', '', ?, 'a.md', '[1]', 0)"
    searcher.db.executemany(statement, [(" ".join(chance.sample(words, 3)),) for _ in range(2500)])
    in_memory = [searcher.reports(word, 2500) for word in words]
    save_postings(searcher.db)
    set_meta(searcher.db, "passages_stamp", 1)
    assert [searcher.reports(word, 2500) for word in words] == in_memory and all(in_memory)
    assert value(searcher.db, "select count(*) from postings_of_passages") > len(words)
    searcher.db.execute("delete from report_chunks")
    assert value(searcher.db, "select count(*) from postings_of_passages") == 0


def record(db, message_id, text, kind=0):
    columns = "message_id, chat_id, create_time, ordinal, account_id, msg_type, kind, content, reason, quality"
    db.execute(
        f"insert into message_rows ({columns}) values (?1, 1, ?2, ?1, 1, 'user', ?3, ?4, 0, 50)",
        (message_id, NOW, kind, text),
    )
    db.execute("insert into unindexed_messages values (?)", (message_id,))


def test_recorded_messages_are_found_at_once_and_notes_never(home):
    home.add_chat("林晓雨", CHATS["林晓雨"])
    home.build()
    with home.db() as db:
        searcher = Searcher(db, home.settings)
        record(db, 100, "周六带团子打疫苗")
        assert texts(searcher.messages("什么时候打疫苗")) == ["周六带团子打疫苗"]
        record(db, 101, "the vaccination is done")
        record(db, 102, "你是一只打过疫苗的猫", kind=16)
        assert texts(searcher.messages("ccina")) == ["the vaccination is done"]
        assert texts(searcher.messages("疫苗", window=2)[0].after) == ["the vaccination is done"]
        assert len(searcher.messages("疫苗")) == 1
        assert scoped(searcher, until=NOW - 1).messages("疫苗") == []


def test_an_empty_archive(home):
    with home.db() as db:
        results = Searcher(db, home.settings).search("去年五月 滑雪")
    assert results.messages == results.turns == results.contacts == results.reports == []
