"""However one history is exported, cut up and imported, the archive is the same. All histories are invented."""

import random
from functools import partial
from itertools import pairwise

import pytest

from weloom_pipeline_tests.formats.exports import (
    NAMES,
    Said,
    chatlab,
    events,
    history,
    lines,
    qq,
    talk,
    telegram,
    texts,
    weflow,
    whatsapp,
)
from weloom_pipeline_tests.support.home import Home

# Everything about a message but the numbers that an archive hands out; a burst is named by its place in the chat.
ARCHIVE = """
    with placed as (
        select *, row_number() over (partition by chat_id order by create_time, ordinal, message_id) as place
        from cleaned_messages)
    select platform, session_type, m.place, m.create_time, m.speaker_role, m.content_kind, m.normalized_content,
        m.quality_score, (select place from placed where message_id = m.burst_id),
        (select place from placed where message_id = m.answers_id)
    from placed m join sessions using (chat_id) order by 1, 2, 3"""
GROUP = ("me", "lan", "he")


def writers(ids):
    """For each chat: its people, its file's name, and the ways in which it may be exported."""
    some_ids = [True, False] if ids == "mixed" else [ids]

    def each(*ways):
        return [partial(way, ids=has_ids) for way in ways for has_ids in some_ids]

    return [
        (GROUP[:2], "wechat.json", each(weflow, chatlab, partial(chatlab, jsonl=True))),
        (GROUP, "wechat-group.json", each(partial(weflow, group="爬山"), partial(chatlab, group="爬山"))),
        (GROUP[:2], "qq.json", each(*(partial(qq, version=version) for version in (4, 5, 6)))),
        (GROUP, "小队(730415226).json", each(*(partial(qq, version=version, group="小队") for version in (4, 5, 6)))),
        (GROUP[:2], "result.json", [telegram]),
        (GROUP[:2], "WhatsApp Chat with 阿岚.txt", [whatsapp]),
        (GROUP[:2], "history.jsonl", [lambda said: lines(events(said))]),
    ]


def can_cut(said, at):
    """With no ids, a cut between two equal messages of one second cannot be told from an overlap."""
    before, after = ({one[:3] for one in side} for side in (said[:at], said[at:]))
    return not before & after


def pieces(rng, said):
    """Runs that cover the history: they abut or overlap, and begin and end even in the middle of a second."""
    seconds = {one.time: at for at, one in enumerate(said) if can_cut(said, at) and at and rng.random() < 0.9}
    cuts = [0, *sorted(rng.sample(sorted(seconds.values()), 3)), len(said)]
    runs = [said[start : rng.choice([end, end, *(cut for cut in cuts if cut > end)])] for start, end in pairwise(cuts)]
    return [*runs, rng.choice(runs)]


@pytest.mark.parametrize(("seed", "ids"), list(enumerate([True, False, "mixed", False, True])))
def test_any_order_split_or_overlap_gives_the_same_archive(tmp_path, seed, ids):
    rng = random.Random(f"{seed}{ids}")
    whole, parted = Home(tmp_path / "whole"), Home(tmp_path / "parted")
    whole.env = parted.env = whole.env | {"WELOOM_OWNER_NAME": NAMES["me"]}
    files = []
    for people, name, ways in writers(ids):
        said = history(rng, 60, people)
        whole.write(name, ways[0](said))
        files += [(name, rng.choice(ways)(run)) for run in pieces(rng, said)]
    whole.build()
    rng.shuffle(files)
    builds = {len(files) - 1, *rng.sample(range(len(files)), seed % 3)}
    for number, (name, content) in enumerate(files):
        parted.write(f"{number:02}/{name}", content)
        if number in builds:
            parted.build()
    assert len(whole.sql(ARCHIVE)) == 7 * 60
    assert parted.sql(ARCHIVE) == whole.sql(ARCHIVE)
    assert parted.sql("select count(*), sum(message_count) from sessions") == [(7, 7 * 60)]


def import_all(home, files, apart):
    for number, (name, content) in enumerate(files):
        home.write(f"{number}/{name}", content)
        if apart or number == len(files) - 1:
            home.build()


def said_by_chat(home):
    statement = """
        select platform, content from messages join sessions using (session_id) join message_rows r using (content)
        where r.message_id = messages.message_id order by r.chat_id, r.create_time, ordinal"""
    found = {}
    for platform, content in home.sql(statement):
        found.setdefault(platform, []).append(content)
    return found


ORDERS = pytest.mark.parametrize(("step", "apart"), [(1, False), (1, True), (-1, True)])


@ORDERS
def test_the_other_side_of_a_chat_adds_only_what_was_missing(home, step, apart):
    home.env["WELOOM_OWNER_NAME"] = NAMES["me"]
    said = history(random.Random(1), 40, gaps=(0, 61, 400))
    mine, theirs = said[:30], said[10:]
    renumbered = [one._replace(number=one.number + 5) for one in theirs]
    own_ids = [one._replace(number=one.number + 500) for one in theirs]
    sides = [
        {
            "a.json": weflow(mine),
            "b.json": qq(mine),
            "c.json": telegram(mine),
            "WhatsApp Chat with 阿岚.txt": whatsapp(mine),
        },
        {
            "a.json": weflow(theirs, owner="lan", peer="me"),
            "b.json": qq(own_ids, owner="lan", peer="me"),
            "c.json": telegram(renumbered, peer="me"),
            "WhatsApp Chat with 遥遥.txt": whatsapp(theirs, ios=False, names={"me": "遥遥", "lan": "Lan"}),
        },
    ][::step]
    for number, side in enumerate([*sides, sides[1], sides[0]]):
        for name, content in side.items():
            home.write(f"{number}/{'copy ' * (number > 1 and name.endswith('json'))}{name}", content)
        if number == 3 or (apart and number < 2):
            home.build()
    words = [one.text for one in said]
    assert said_by_chat(home) == dict.fromkeys(("wechat", "qq", "telegram", "whatsapp"), words)
    assert home.sql("select count(*) from sessions") == [(4,)]
    assert {text for (text,) in home.sql("select content from messages where is_self")} == {
        one.text for one in said if one.who == "me"
    }


@ORDERS
def test_the_richer_reading_wins_and_the_other_is_kept(home, step, apart):
    def export(*readings):
        found = weflow(
            talk("me: 在吗", "lan: a", "lan: b", "me: 好"), ids=False, names_owner=readings[0] != "[语音消息]"
        )
        for record, code, content in zip(found["messages"][1:], (34, 57 * 2**32 + 49), readings, strict=False):
            record |= {"localType": code, "content": content}
        return found

    poor, rich = ("[语音消息]", "在[引用 知遥：在吗]"), ("[语音转文字] 我在楼下", "在")
    import_all(home, [("a.json", export(*poor)), ("b.json", export(*rich))][::step], apart)
    assert texts(home) == ["在吗", rich[0], poor[1], "好"]
    assert sorted(home.sql("select content from message_variants")) == [(poor[0],), (rich[1],)]


@ORDERS
def test_a_group_with_no_id_is_followed_through_renames_by_its_messages(home, step, apart):
    said = history(random.Random(2), 30, GROUP)
    other = [one._replace(number=one.number + 100) for one in said[:5]]
    files = [
        ("x.json", qq(said[:12], version=4, group="小队")),
        ("y.json", qq(said[10:22], version=5, group="小队2.0")),
        ("z.json", qq(said[20:], version=6, group="小队3.0")),
        ("group_861904473_20260303_081000.json", qq(other, version=5, group="别的群")),
    ]
    import_all(home, files[::step], apart)
    assert home.sql("select source_account_id, display_name, message_count from sessions order by 1") == [
        ("730415226", "小队3.0", 30),
        ("861904473", "别的群", 5),
    ]


@ORDERS
def test_a_qq_friend_is_one_chat_by_number_or_uid_and_namesakes_stay_apart(home, step, apart):
    namesake = qq(talk("he: 我也叫阿岚", start=1_600_000_000), version=5, peer="he")
    namesake["chatInfo"]["name"] = "阿岚"
    files = [
        ("friend_阿岚_100200417_20260721_090000.json", qq([Said(1_700_000_000, "me", "在吗", 9)], version=5)),
        ("v6.json", qq(talk("lan: 在"))),
        ("namesake.json", namesake),
    ]
    import_all(home, files[::step] if step > 0 else [files[1], files[0], files[2]], apart)
    assert home.sql("select source_account_id, message_count from sessions order by 1") == [("u_he", 1), ("u_lan", 2)]


@pytest.mark.parametrize("apart", [False, True])
def test_whatsapp_survives_a_rename_and_a_journey(home, apart):
    said = history(random.Random(3), 50, GROUP, gaps=(1, 70, 4000))
    renamed = NAMES | {"he": "+86 138 0000 0000"}
    forwarded = [one._replace(who="me") for one in said[:20]]
    files = [
        ("WhatsApp Chat with 爬山.txt", whatsapp(said[:30])),
        ("renamed.txt", whatsapp(said[5:], names=renamed, zone="Europe/Lisbon")),
        ("WhatsApp Chat with 妈妈.txt", whatsapp(forwarded)),
    ]
    import_all(home, files, apart)
    chats = "select create_time, content from messages where chat_id = (select min(chat_id) from sessions where {})"
    assert sorted(home.sql(chats.format("session_type = 'group'"))) == [(one.time, one.text) for one in said]
    assert home.sql("select message_count from sessions order by 1") == [(20,), (50,)]


def test_two_accounts_of_the_owner_have_two_chats_with_one_contact(home):
    home.write("a.json", weflow(talk("me: 在吗", "lan: 在")))
    home.write("b.json", weflow(talk("he: 小号", "lan: 在", step=90), owner="he"))
    home.build()
    assert home.sql("select message_count from sessions") == [(2,), (2,)]


def test_a_later_edit_wins_even_when_shorter(home):
    edited = telegram(talk("me: 六点"))
    edited["messages"][0]["edited_unixtime"] = "1750000500"
    import_all(home, [("a.json", edited), ("b.json", telegram(talk("me: 六点半在码头")))], True)
    assert texts(home) == ["六点"]


@pytest.mark.parametrize(("first_id", "apart"), [(4, False), (900, True)])
def test_a_telegram_group_from_another_member_is_not_matched_by_its_ids(home, first_id, apart):
    said = history(random.Random(4), 20, GROUP)
    runs = (said[:14], 1), (said[6:], first_id)
    import_all(home, [("a.json", telegram(run, first_id=n, chat_type="private_group")) for run, n in runs], apart)
    assert texts(home) == [one.text for one in said]


def test_notes_to_self_and_files_of_one_plain_name_stay_chats_of_their_own(home):
    home.write("self.json", weflow(talk("me: 记一下", start=1_600_000_000), peer="me"))
    home.write("a/chat.txt", whatsapp(talk("me: 在吗", "lan: 在")))
    home.write("b/a/chat.txt", whatsapp(talk("me: 在吗", "he: 不在")))
    home.build()
    home.write("friends-group.json", weflow(talk("lan: 集合", "he: 好"), owner="lan", group="爬山"))
    home.write("friend.json", weflow(talk("me: 在吗", "lan: 在", step=90)))
    home.build()
    assert home.sql("select message_count from sessions order by 1") == [(1,), (2,), (2,), (2,), (2,)]
    assert home.sql("select source_id from accounts where platform = 'wechat' order by 1") == [
        ("wxid_he",),
        ("wxid_lan",),
        ("wxid_me",),
    ]


def test_copies_that_read_differently_meet_even_at_the_edge_of_their_exports(home):
    said = talk("me: 去吗", "lan: 行", "me: 好")
    for name, run, at, content in (("a", said[:2], 1, "行"), ("b", said[1:], 0, "行[引用 知遥：去吗]")):
        export = weflow(run, ids=False)
        export["messages"][at] |= {"localType": 57 * 2**32 + 49, "content": content}
        home.write(f"{name}.json", export)
    deleted = [said[0], said[1]._replace(text="This message was deleted"), said[2]]
    for name, run in (("a", deleted), ("b", said)):
        home.write(f"{name}/WhatsApp Chat with 阿岚.txt", whatsapp(run))
    home.build()
    assert said_by_chat(home) == {"wechat": ["去吗", "行[引用 知遥：去吗]", "好"], "whatsapp": ["去吗", "行", "好"]}


@pytest.mark.parametrize("step", [1, -1])
def test_a_later_export_with_no_name_for_the_contact_keeps_the_known_one(home, step):
    said = talk("lan: 在吗", "me: 在", "lan: 我到了")
    deleted, from_api = telegram(said) | {"name": None}, weflow(said)
    del from_api["session"]
    for row in deleted["messages"]:
        row["from"] = None
    for row in from_api["messages"]:
        row |= {"serverId": row.pop("platformMessageId"), "senderDisplayName": None}
    files = [("a.json", telegram(said[:2])), ("b.json", weflow(said[:2]))]
    files += [("c.json", deleted), ("d.json", from_api | {"talker": "wxid_lan"})]
    import_all(home, files[::step], apart=True)
    assert home.sql("select display_name, message_count from sessions") == [(NAMES["lan"], 3)] * 2
    assert home.sql("select name from people where not is_owner") == [(NAMES["lan"],)] * 2
    assert home.sql("select count(*) from messages where source_id is null") == [(0,)]
