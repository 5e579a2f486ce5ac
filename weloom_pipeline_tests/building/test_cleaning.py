import pytest

from weloom_pipeline.text.secrets import MASK

QUOTE = {"localType": 244813135921}


def cleaned(home):
    home.build()
    return home.sql(
        """select normalized_content, decision, reason from cleaned_messages join cleaning_decisions using (message_id)
        order by message_id"""
    )


def test_every_message_gets_a_decision_and_a_reason(home):
    lines = [
        ("小林", "\n 到了\u200b吗？\r\n我在\u2005门口 "),
        ("小林", "[语音转文字] 楼下有饺子店", {"localType": 34}),
        ("小林", "[语音消息]", {"localType": 34}),
        ("小林", "[图片]"),
        ("小林", None),
        ("小林", "<msg><emoji md5='x'/></msg>"),
        ("me", "预算 <300，别买 >2 节的"),
        ("小林", "[链接] 搬家清单", {"localType": 21474836529}),
        ("小林", "你撤回了一条消息", {"localType": 10000}),
        ("me", "电话13800138000"),
    ]
    home.add_chat("小林", lines)
    assert cleaned(home) == [
        ("到了吗？\n我在 门口", "keep", "speech"),
        ("楼下有饺子店", "keep", "speech"),
        ("", "drop", "placeholder"),
        ("", "drop", "placeholder"),
        ("", "drop", "empty"),
        ("", "drop", "markup"),
        ("预算 <300，别买 >2 节的", "keep", "speech"),
        ("[链接] 搬家清单", "keep", "shared_content"),
        ("", "drop", "notice"),
        (f"电话{MASK}", "keep", "secret_masked"),
    ]
    assert home.sql("select content from messages order by message_id") == [(line[1],) for line in lines]


def test_a_password_sent_as_its_own_bubble_is_masked_and_so_is_its_quotation(home):
    home.add_chat(
        "小林",
        [
            ("me", "你家wifi密码多少"),
            ("小林", "等下"),
            ("小林", "lin88990011"),
            ("me", "连上了[引用 小林：lin88990011]", QUOTE),
            ("me", "19:30"),
            ("小林", "3500", {"createTime": 1_700_050_000}),
        ],
    )
    assert [text for text, *_ in cleaned(home)] == ["你家wifi密码多少", "等下", MASK, "连上了", "19:30", "3500"]
    assert home.sql("select quoted_content from cleaned_messages where quoted_content not null") == [(MASK,)]


def test_quoted_and_forwarded_words_are_not_the_senders_speech(home):
    forward = "[转发的聊天记录]聊天记录\n房东: 下月涨租"
    home.add_chat(
        "小林", [("me", "真的假的[引用 小林：我要搬走了]", QUOTE), ("me", forward, {"localType": 81604378673})]
    )
    home.build()
    assert home.sql("select normalized_content, quoted_content, is_speech from cleaned_messages") == [
        ("真的假的", "我要搬走了", 1),
        (forward, None, 0),
    ]


def test_a_sentence_scores_above_a_filler(home):
    home.add_chat("小林", [("me", "哈哈哈[捂脸]"), ("me", "周六早上七点北门集合"), ("me", "[图片]")])
    home.build()
    filler, sentence, picture = (score for (score,) in home.sql("select quality_score from cleaned_messages"))
    assert 0 == picture < filler < sentence <= 1


def test_a_few_words_around_the_answer_do_not_hide_it(home):
    said = ["wifi密码多少", "lin88990011 你试试", "试试 Lin8899，", "房租3500"]
    home.add_chat("小林", [("小林", text) for text in said])
    assert [text for text, *_ in cleaned(home)] == [said[0], MASK, MASK, said[3]]


@pytest.mark.parametrize(
    "asking",
    [
        "wifi密码多少", "密碼是什麼啊", "把密码发我一下", "给我你的会员密码", "密码是", "密码呢", "密码？",
        "what's the wifi password", "can you send me the Netflix pw", "here’s the password", "the password is",
    ],
)  # fmt: skip
def test_a_lone_word_is_masked_after_a_request_for_a_password(home, asking):
    said = [("me", asking), ("小林", "hahahaha"), ("小林", "xiaoming"), ("me", "Thanks"), ("me", "Barcelona")]
    home.add_chat("小林", [*said, ("me", "连上了[引用 小林：xiaoming]", QUOTE)])
    assert [text for text, *_ in cleaned(home)] == [asking, "hahahaha", MASK, "Thanks", "Barcelona", "连上了"]
    assert home.sql("select quoted_content from cleaned_messages where quoted_content not null") == [(MASK,)]


@pytest.mark.parametrize("mention", ["要定期换密码，别偷懒", "I forgot my password yesterday", "what's the error code"])
def test_a_lone_word_stays_after_a_mere_mention(home, mention):
    home.add_chat("小林", [("me", mention), ("小林", "Typical")])
    assert [text for text, *_ in cleaned(home)] == [mention, "Typical"]


def test_a_bare_label_or_escaped_markup_is_dropped_whatever_its_type(home):
    junk = ["[音乐]", "[未知类型(66)]", "[卡片消息: ]", "&lt;msg&gt;&lt;img aeskey='c0ffee'/&gt;&lt;/msg&gt;"]
    rows = [("小林", text, {"localType": 66, "type": "其他消息"}) for text in (*junk, "[音乐] 晴天")]
    home.add_chat("小林", [*rows, ("小林", "[引用消息]", QUOTE), ("小林", "[捂脸]", QUOTE)])
    assert [text for text, *_ in cleaned(home) if text] == ["[音乐] 晴天", "[捂脸]"]
