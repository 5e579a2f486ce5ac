import json

import pytest

from weloom_pipeline.archive import people
from weloom_pipeline.archive.forget_plan import Target
from weloom_pipeline.archive.forgetting import forget
from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.store.owner import owner_questions
from weloom_pipeline.store.people import find_accounts, find_person, get_person, list_people, suggested_links
from weloom_pipeline_tests.support.home import OWNER_NAME, START, weflow_export

LINES = [("林晚", "周末去爬山吗"), ("me", "我住在苏州")]


def qq_export(title, exporter, speakers):
    """`speakers` maps each uid to its name."""
    messages = [
        {"id": f"{title}{n}", "timestamp": START + n, "sender": {"uid": uid, "name": name}, "content": {"text": uid}}
        for n, (uid, name) in enumerate(speakers.items())
    ]
    kind = "private" if len(speakers) == 2 else "group"
    return {"chatInfo": {"name": title, "type": kind, "selfUid": exporter}, "messages": messages}


def friends_export(title=OWNER_NAME, wxid="wxid_me"):
    """A chat as 林晚's phone has it."""
    export = weflow_export("林晚", LINES)
    export["session"] = {"wxid": wxid, "displayName": title, "type": "私聊"}
    for message in export["messages"]:
        message["isSend"] ^= 1
        if not message["isSend"]:
            message |= {"senderUsername": wxid, "senderDisplayName": title}
    return export


def own_words(home):
    return {text for (text,) in home.sql("select content from messages where is_self")}


def questions(home):
    with home.db() as db:
        return " ".join(owner_questions(db))


def accounts(home, wanted):
    with home.db() as db:
        return find_accounts(db, wanted)


def test_equal_names_are_suggested_then_linked_aliased_and_unlinked(home):
    home.add_chat("Lin 晚", [("Lin 晚", "在吗"), ("me", "在")], wxid="wxid_lw")
    home.write("qq.json", qq_export("ＬＩＮ晚", "u_me", {"u_lw": "ＬＩＮ晚", "u_me": OWNER_NAME}))
    home.build()
    (wechat,), (qq,) = accounts(home, "wxid_lw"), accounts(home, "qq:u_lw")
    with home.db() as db:
        assert [suggestion.person_ids for suggestion in suggested_links(db)] == [sorted([wechat, qq])]
        assert len(list_people(db)) == 3

        assert people.link(home.settings, [wechat, qq]).name == "Lin 晚"
        people.add_alias(home.settings, qq, " 晚晚 ")
        home.add_chat("Lin 晚", [("Lin 晚", "又来了")], wxid="wxid_lw", start=START + 999)
        home.build()
        _, friend = list_people(db)
        assert (friend.person_id, friend.aliases, friend.chats, friend.messages) == (wechat, ["晚晚"], 2, 3)
        assert find_person(db, "晚晚") == find_person(db, f"P{qq}") == get_person(db, qq) == get_person(db, wechat)
        assert not suggested_links(db)
        with pytest.raises(WeLoomError, match="one person already"):
            people.link(home.settings, [qq, wechat])

        people.remove_alias(home.settings, wechat, "晚晚")
        with pytest.raises(NotFound):
            find_person(db, "晚晚")
        people.unlink(home.settings, wechat)
        assert {person.person_id for person in list_people(db)} == {0, wechat, qq}


@pytest.mark.parametrize("friend_has_more_chats", [False, True])
def test_both_sides_of_a_chat_make_a_question_and_no_guess(home, friend_has_more_chats):
    home.add_chat("林晚", LINES)
    home.write("theirs.json", friends_export())
    if friend_has_more_chats:
        home.write("more.json", friends_export("何静", "wxid_hj"))
    home.build()
    assert not own_words(home)
    assert "wechat:wxid_me" in questions(home) and "wechat:wxid_林晚" in questions(home)

    people.choose_owner(home.settings, accounts(home, "wxid_me"))
    assert (own_words(home), questions(home)) == ({"我住在苏州"}, "")
    profile = json.loads(home.settings.profile_path.read_bytes())
    assert (profile["name"], profile["bubbles"]) == (OWNER_NAME, 1)
    forget(home.settings, Target("chat", [home.sql("select chat_id from messages where is_self")[0][0]]))
    assert not own_words(home)


@pytest.mark.parametrize("friend", ["林晚", "我"])
def test_the_owners_name_shows_that_the_only_export_is_a_friends(home, friend):
    home.env["WELOOM_OWNER_NAME"] = OWNER_NAME
    export = friends_export()
    export["messages"][0]["senderDisplayName"] = friend
    home.write("theirs.json", export)
    home.build()
    assert not own_words(home) and "other side" in questions(home)

    people.choose_owner(home.settings, accounts(home, OWNER_NAME))
    home.write("again.json", friends_export())
    home.add_chat("林晚", LINES)
    home.build()
    assert (own_words(home), questions(home)) == ({"我住在苏州"}, "")
    assert home.sql("select display_name, message_count from sessions") == [("林晚", 2)]


def test_a_friends_export_from_another_platform_is_noticed_by_the_owners_name(home):
    home.add_chat("周屿", [("周屿", "在吗"), ("me", "在")])
    home.write("qq.json", qq_export(OWNER_NAME, "u_lw", {"u_lw": "林晚", "u_me": OWNER_NAME}))
    home.build()
    assert own_words(home) == {"在"} and "qq:u_me" in questions(home)
    people.link(home.settings, [0, *accounts(home, "u_me")])
    assert (own_words(home), questions(home)) == ({"在", "u_me"}, "")


def test_namesakes_of_the_owner_are_not_the_owner(home):
    home.env["WELOOM_OWNER_NAME"] = f"{OWNER_NAME}, 小明"
    home.add_chat(OWNER_NAME, [(OWNER_NAME, "同名的人"), ("me", "真巧")], wxid="wxid_twin")
    home.build()
    assert (own_words(home), questions(home)) == ({"真巧"}, "")

    home.write("qq.json", qq_export("班级群", None, {"u_1": "小明", "u_2": "小明", "u_3": "老师"}))
    home.build()
    assert own_words(home) == {"真巧"} and "qq:u_1" in questions(home)
    people.choose_owner(home.settings, accounts(home, "u_2"), is_owner=False)
    assert (own_words(home), questions(home)) == ({"真巧", "u_1"}, "")


def test_rows_that_lack_the_marker_or_the_sender_raise_no_doubt(home):
    home.add_chat("林晚", LINES)
    home.add_chat("阿岚", [("me", "无名", {"senderUsername": None}), ("me", "无标记", {"isSend": None})])
    home.build()
    assert (own_words(home), questions(home)) == ({"我住在苏州", "无名", "无标记"}, "")
