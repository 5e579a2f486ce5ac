"""Telegram, ChatGPT, Claude and DeepSeek. All samples are invented."""

import json

import pytest

from weloom_pipeline.vocabulary import Kind
from weloom_pipeline_tests.formats.exports import (
    NUMBERS,
    START,
    chatgpt,
    claude,
    deepseek,
    iso,
    lines,
    read,
    readable,
    talk,
    telegram,
)

TALK = talk("me: 种什么菜", "lan: 生菜", "me: 叶子发黄", "lan: 浇水太勤")
WORDS = [one.text for one in TALK]


@pytest.mark.parametrize(
    ("fields", "kind", "words"),
    [
        ({"text": ["票是", {"type": "bold", "text": "不退"}, "的"]}, Kind.TEXT, "票是不退的"),
        ({"text": "", "photo": "(File not included.)"}, Kind.IMAGE, ""),
        ({"text": "看这个", "photo": "photos/1.jpg"}, Kind.TEXT, "看这个"),
        ({"text": "", "file": "(File not included.)", "file_name": "合同.pdf"}, Kind.FILE, "合同.pdf"),
        ({"forwarded_from": None}, Kind.FORWARD, "好"),
        ({"reply_to_message_id": 3}, Kind.REPLY, "好"),
        ({"type": "service", "action": "phone_call"}, Kind.NOTICE, "phone_call"),
        (
            {"text": None, "rich_message": {"blocks": [{"type": "p", "text": ["甲", {"text": "乙"}]}, {"text": "丙"}]}},
            Kind.TEXT,
            "甲乙\n丙",
        ),
        ({"date_unixtime": None, "date": "2025-06-15T23:06:40"}, Kind.TEXT, "好"),
    ],
)
def test_telegram_rows(home, fields, kind, words):
    export = telegram(talk("me: 好"))
    export["messages"][0] |= fields
    _, rows = read(home, export)
    assert (rows[0].kind, readable(rows), rows[0].create_time) == (kind, [words], START)


@pytest.mark.parametrize("states_owner", [True, False])
def test_a_telegram_account_with_sorted_keys_finds_its_owner_in_every_chat(home, states_owner):
    personal = telegram(TALK)
    personal["messages"].append({"id": 99, "type": "unsupported"})
    group = telegram(talk("he: 周五放映", "me: 我带投影仪"), peer="he", chat_type="private_supergroup")
    empty = {"type": "bot_chat", "id": 5, "name": None, "messages": []}
    account = {"chats": {"list": [personal, empty]}, "left_chats": {"list": [group]}, "contacts": {"list": [{"a": 1}]}}
    if states_owner:
        account["personal_information"] = {"user_id": NUMBERS["me"]}
    home.write("result.json", json.dumps(account, sort_keys=True))
    assert home.build()["raw_messages"]["dropped"]["no time"] == 1
    assert home.sql("select session_type, message_count from sessions order by 1") == [("group", 2), ("private", 4)]
    own = home.sql("select content from messages where is_self order by chat_id, create_time")
    assert [text for (text,) in own] == ["种什么菜", "叶子发黄", "我带投影仪"]


def test_chatgpt_keeps_the_visible_turns_of_the_current_branch(home):
    export = chatgpt(TALK)
    nodes = export["mapping"]

    def insert(key, role="assistant", content_type="text", **fields):
        message = {"author": {"role": role}, "content": {"content_type": content_type, "parts": [key]}, **fields}
        nodes[key], nodes["c1-3"]["parent"] = {"message": message, "parent": nodes["c1-3"]["parent"]}, key

    insert("tool output", role="tool")
    insert("tool call", recipient="web")
    insert("reasoning", content_type="thoughts")
    insert("hidden", role="user", metadata={"is_visually_hidden_from_conversation": True})
    nodes["abandoned"] = {"parent": "c1-0", "message": nodes["c1-1"]["message"] | {"content": {"parts": ["种西瓜"]}}}
    nodes["c1-0"]["message"]["create_time"] = None
    nodes["c1-1"]["message"]["content"]["parts"] = ["生菜\ue200cite\ue202turn0\ue201"]
    nodes["c1-2"]["message"]["content"] = {
        "content_type": "multimodal_text",
        "parts": [{"asset_pointer": 1}, "叶子发黄"],
    }
    nodes["c1-3"]["message"]["create_time"] = START
    export["mapping"] = dict(reversed(nodes.items()))
    _, rows = read(home, [export])
    assert readable(rows) == WORDS
    assert [(row.create_time - START, row.is_self) for row in rows] == [(60, 1), (60, 0), (120, 1), (120, 0)]


def test_chatgpt_with_no_current_node_or_a_loop(home):
    lost, looped = chatgpt(TALK) | {"current_node": None}, chatgpt(TALK, "c2")
    looped["mapping"]["root"]["parent"] = "c2-3"
    assert readable(read(home, [lost, looped])[1]) == WORDS * 2


def test_claude_skips_reasoning_and_falls_back_on_the_flat_text(home):
    export = claude(TALK)
    first, second, third, _ = messages = export["chat_messages"]
    first["content"] = []
    second["content"].insert(0, {"type": "thinking", "thinking": "嗯"})
    third["text"] = ""
    working = {"uuid": "w", "sender": "assistant", "created_at": iso(START), "text": "盘算"}
    messages.append(working | {"content": [{"type": "thinking", "thinking": "盘算"}, {"type": "tool_use"}]})
    chats, rows = read(home, [claude([], "empty"), export])
    assert (len(chats), readable(rows)) == (1, WORDS)


def test_claude_follows_the_last_branch_where_parents_are_given(home):
    export = claude(TALK)
    for message, parent in zip(export["chat_messages"], ["0000", "c1-0", "c1-1", "c1-2"], strict=True):
        message["parent_message_uuid"] = parent
    export["chat_messages"].insert(1, export["chat_messages"][1] | {"uuid": "old", "text": "作废", "content": []})
    assert readable(read(home, [export])[1]) == WORDS


def test_deepseek_follows_the_last_child_and_drops_reasoning(home):
    export = deepseek(TALK)
    nodes = export["mapping"]
    nodes["9"] = {"parent": "1", "children": [], "message": {"fragments": [{"type": "RESPONSE", "content": "作废"}]}}
    nodes["1"]["children"].insert(0, "9")
    nodes["2"]["message"]["fragments"][:0] = [{"type": "THINK", "content": "嗯"}, {"type": "SEARCH", "results": []}]
    del export["id"]
    _, rows = read(home, [export])
    assert (readable(rows), [row.is_self for row in rows]) == (WORDS, [True, False] * 2)


def test_an_assistant_is_one_contact_with_a_session_a_conversation(home):
    unanswered = TALK[:1]
    home.write("a/conversations.json", [chatgpt(TALK), chatgpt(TALK, "c2"), chatgpt(unanswered, "c3")])
    home.write("b/conversations.json", [deepseek(TALK), deepseek(TALK, "c2")])
    home.write("c/conversations.json", [claude(TALK)])
    home.build()
    assert home.sql("select count(*), sum(message_count) from sessions") == [(6, 21)]
    assert home.sql("select name from people where not is_owner order by 1") == [
        ("ChatGPT",),
        ("Claude",),
        ("DeepSeek",),
    ]
    assert home.sql("select count(*) from messages where is_self") == [(11,)]


def test_conversations_with_no_id_that_begin_in_one_second_stay_apart(home):
    exports = [deepseek(said) | {"id": None} for said in (TALK, talk("me: 几点日落", "lan: 六点"))]
    home.write("conversations.json", exports)
    home.write("later.json", [export | {"title": "改了名"} for export in exports])
    home.build()
    assert home.sql("select message_count from sessions order by 1") == [(2,), (4,)]


def test_conversations_saved_one_a_line(home):
    chats, rows = read(home, lines([claude(TALK), claude(TALK, "c2")]), "conversations.jsonl")
    assert (len(chats), readable(rows)) == (2, WORDS * 2)
