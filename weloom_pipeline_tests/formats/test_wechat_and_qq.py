"""WeFlow, EchoTrace, QQChatExporter and ChatLab, row by row. All samples are invented."""

import json

import pytest

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources.rows import SELF
from weloom_pipeline.vocabulary import Kind
from weloom_pipeline_tests.formats.exports import START, chatlab, qq, read, readable, talk, weflow

ONE = talk("lan: 好")
APP = {number: number * 2**32 + 49 for number in (5, 6, 19, 24, 57, 62, 2000, 2001)}
LINK_XML = '<?xml version="1.0"?>\n<msg><appmsg><title>陶艺 &amp; 课</title><aeskey>c0ffee</aeskey></appmsg></msg>'
QUOTE_XML = "<msg><appmsg><title>行</title><type>57</type><refermsg><content>去吗</content></refermsg></appmsg></msg>"


def with_row(export, **fields):
    export["messages"][0] |= fields
    return export


@pytest.mark.parametrize(
    ("code", "content", "kind", "words", "quoted"),
    [
        (1, "预算 <300 就行，别买 >2 节", Kind.TEXT, "预算 <300 就行，别买 >2 节", None),
        (APP[57], "行[引用 阿岚：去[捂脸]吗]", Kind.REPLY, "行", "去[捂脸]吗"),
        (APP[57], "行[引用 去吗]", Kind.REPLY, "行", "去吗"),
        (APP[57], "行[引用 阿岚：media\\images\\a1.jpg]", Kind.REPLY, "行", None),
        (APP[57], "行", Kind.REPLY, "行", None),
        (49, QUOTE_XML, Kind.REPLY, "行", "去吗"),
        (3, "media\\images\\8_5d41.jpg", Kind.IMAGE, "", None),
        (34, "[语音转文字] 楼下有饺子", Kind.VOICE, " 楼下有饺子", None),
        (34, "[语音消息 - 转文字失败: 模型未下载]", Kind.VOICE, "", None),
        (34, "../voices/a.wav", Kind.VOICE, "", None),
        (47, "[表情包：抱抱]", Kind.STICKER, "", None),
        (APP[5], LINK_XML, Kind.LINK, "陶艺 & 课", None),
        (APP[24], "media/files/合同.pdf", Kind.FILE, "[文件] 合同.pdf", None),
        (APP[19], "[转发的聊天记录]房子\n老板: 有房", Kind.FORWARD, "[转发的聊天记录]房子\n老板: 有房", None),
        (APP[62], '"阿岚" 拍了拍我', Kind.NOTICE, '"阿岚" 拍了拍我', None),
        (APP[2001], "微信红包", Kind.PAYMENT, "微信红包", None),
        ("图片", "[图片]", Kind.IMAGE, "", None),
        (1, None, Kind.TEXT, None, None),
    ],
)
def test_wechat_wording(home, code, content, kind, words, quoted):
    _, rows = read(home, with_row(weflow(ONE), localType=code, type="其他消息", content=content))
    assert (rows[0].kind, readable(rows), rows[0].quoted) == (kind, [words], quoted)
    assert (rows[0].sender is None) == (kind == Kind.NOTICE)


@pytest.mark.parametrize(
    ("fields", "sender", "is_self"),
    [
        ({"isSend": "1", "senderUsername": "wxid_me"}, "wxid_me", True),
        ({"isSend": True, "senderUsername": None}, SELF, True),
        ({"isSend": "FALSE", "senderUsername": None}, "wxid_lan", False),
        ({"isSend": None, "senderUsername": "wxid_me"}, "wxid_me", None),
    ],
)
def test_weflow_senders(home, fields, sender, is_self):
    _, (row,) = read(home, with_row(weflow(ONE), **fields))
    assert (row.sender, row.is_self) == (sender, is_self)


@pytest.mark.parametrize("time", [str(START), START * 1000, START + 0.5, "2025-06-15T15:06:40Z", "2025-06-15 23:06:40"])
def test_spellings_of_a_time(home, time):
    assert read(home, with_row(weflow(ONE), createTime=time))[1][0].create_time == START


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"createTime": "15/06/2025"}, "'15/06/2025' is not a time"),
        ({"createTime": None}, "none of its messages has a time"),
        ({"isSend": "maybe"}, "'maybe' is not a yes or a no"),
        ({"content": {"text": "好"}}, r"unexpected shape.*\.content"),
    ],
)
def test_what_cannot_be_understood_is_named(home, fields, cause):
    with pytest.raises(BadExport, match=cause):
        read(home, with_row(weflow(ONE), **fields))


@pytest.mark.parametrize(
    ("written", "meant"), [(123, "123"), (" 123", "123"), (123.0, "123"), ("0", None), (7e18, None)]
)
def test_ids_are_text(home, written, meant):
    assert read(home, with_row(weflow(ONE), platformMessageId=written))[1][0].source_id == meant


def test_keys_in_any_order_and_chatlab_keys_on_top(home):
    export = with_row(weflow(ONE, group="读书会"), senderUsername=None, senderID=7)
    senders = [{"senderID": 7, "wxid": "wxid_he", "displayName": "老贺"}]
    top = {"chatlab": {}, "meta": {}, "messages": export["messages"], "session": export["session"], "senders": senders}
    for order in (top, {"session": export["session"]} | top):
        (chat,), (row,) = read(home, order)
        assert (chat.source_id, chat.is_group, row.sender, row.sender_name) == (
            "读书会@chatroom",
            True,
            "wxid_he",
            "老贺",
        )


def test_half_an_emoji_is_replaced_in_text_and_names(home):
    export = json.dumps(with_row(weflow(ONE), content="票\ud83d🎉\\ud83d", senderDisplayName="岚\ude00"))
    _, (row,) = read(home, export)
    assert (row.content, row.sender_name) == ("票\ufffd🎉\\ud83d", "岚\ufffd")


def element(kind, **data):
    return {"type": kind, "data": data}


@pytest.mark.parametrize(
    ("label", "text", "elements", "kind", "words", "quoted"),
    [
        ("type_1", "海报[图片: a[1].jpg]好看[/赞]", [], Kind.TEXT, "海报好看[/赞]", None),
        ("type_1", "[图片: 77AA.png]", [], Kind.IMAGE, "", None),
        ("type_3", "[回复 u_x: 甲]\n乙]\n谁搬", [element("reply", content="甲]\n乙")], Kind.REPLY, "谁搬", "甲]\n乙"),
        ("type_3", "[回复 u_x: 回复]\n谁搬", [element("reply", content="回复")], Kind.REPLY, "谁搬", "回复"),
        (9.0, "[回复 阿岚: 去吗]\n去[捂脸]", [], Kind.REPLY, "去[捂脸]", "去吗"),
        (
            "reply",
            "[回复消息]去",
            [element("reply", content="[图片:a.png]"), element("text", text="去")],
            1,
            "去",
            None,
        ),
        ("text", "@老贺 好/呲牙", [element("at", name="老贺"), element("text", text=" 好")], 0, "@老贺 好", None),
        ("text", "[捧场]", [element("market_face", name="捧场")], Kind.STICKER, "", None),
        ("audio", "[语音:9秒]", [], Kind.VOICE, "", None),
        ("json", "[JSON消息]", [element("json", content='{"token":"x"}', title="露营")], Kind.CARD, "露营", None),
        ("video", "[JSON消息]", [element("json", content='{"app":"com.tencent.multimsg"}')], Kind.FORWARD, "", None),
        ("type_7", "[卡片消息: 歌单]", [], Kind.CARD, "[卡片消息: 歌单]", None),
    ],
)
def test_qq_wording(home, label, text, elements, kind, words, quoted):
    _, rows = read(home, with_row(qq(ONE), type=label, content={"text": text, "elements": elements}))
    assert (rows[0].kind, readable(rows), rows[0].quoted) == (kind, [words], quoted)


@pytest.mark.parametrize(
    ("fields", "sender", "is_self"),
    [
        ({"sender": {"uin": 100200301}}, "u_me", True),
        ({"sender": {"uin": "100200417"}}, "u_lan", False),
        ({"sender": {"uid": "u_lan", "uin": "0", "name": "0"}}, None, None),
        ({"sender": {"uid": "u_me"}, "system": True}, None, None),
    ],
)
def test_qq_senders(home, fields, sender, is_self):
    _, (row,) = read(home, with_row(qq(ONE), **fields))
    assert (row.sender, row.is_self) == (sender, is_self)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("friend_u_a-b_c_20260215_090000", "u_a-b_c"),
        ("friend_白鹭_100200662_20260721_090000 (1)", "100200662"),
        ("group_小队_2024_730415226_20260303_080000", "730415226"),
        ("小队(20240101)(730415226)", "730415226"),
        ("小队 (2)", None),
    ],
)
def test_qq_id_in_the_file_name(home, name, hint):
    assert read(home, qq(ONE, version=5), f"{name}.json")[0][0].id_hint == hint


@pytest.mark.parametrize(
    ("code", "content", "kind"),
    [(99, "[转账] ￥30.00", Kind.PAYMENT), (7, "[转发的聊天记录]房子", Kind.FORWARD), ("81", "发错了", Kind.RECALLED)],
)
def test_chatlab_types(home, code, content, kind):
    assert read(home, with_row(chatlab(ONE), type=code, content=content))[1][0].kind == kind


def test_chatlab_lines_skip_what_is_unreadable_and_distrust_small_ids(home):
    export = chatlab(talk("lan: 豆腐\u2028香菜\x85米醋", "me: 好"), jsonl=True, ids=False, ownerId="wxid_me")
    (chat,), rows = read(home, f'\ufeff# invented\r\n{export}\n# note\n{{"_type":"mess', "a.jsonl")
    assert chat.owner_id == "wxid_me"
    assert [(row.content, row.source_id) for row in rows if row.create_time] == [
        ("豆腐\u2028香菜\x85米醋", None),
        ("好", None),
    ]


def test_chatlab_lines_that_are_not_lines_are_refused(home):
    with pytest.raises(BadExport, match="on one line"):
        read(home, chatlab(ONE, jsonl=True).replace("\n", "\r"), "a.jsonl")


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-be"])
def test_another_encoding_is_named_and_never_half_read(home, encoding):
    for text in (chatlab(ONE, jsonl=True, title="Ivy"), json.dumps(weflow(ONE), ensure_ascii=False)):
        with pytest.raises(BadExport, match="not UTF-8"):
            read(home, text.encode(encoding))
