import random

from weloom_pipeline_tests.support.home import START

QUOTE = {"localType": 244813135921}


def turns(home):
    home.build()
    return home.sql("select prompt_text, response_text from conversation_turns order by create_time")


def test_bursts_keep_their_bubbles_and_every_speaker_gets_turns_with_context(home):
    home.add_chat(
        "小林",
        [("小林", "在吗"), ("小林", "周六有空吗"), ("me", "有"), ("me", "[图片]"), ("me", "干嘛"), ("小林", "爬山")],
    )
    assert turns(home) == [("在吗\n周六有空吗", "有\n干嘛"), ("有\n干嘛", "爬山")]
    assert home.sql("select context_text from conversation_turns order by create_time") == [
        ("",),
        ("在吗\n周六有空吗",),
    ]


def test_nothing_is_paired_across_a_long_silence_or_across_chats(home):
    home.add_chat("小林", [("小林", "晚安"), ("me", "早，今天下雨", {"createTime": START + 9 * 3600})])
    home.add_chat("阿岚", [("阿岚", "吃了吗")], start=START + 9 * 3600 + 5)
    assert turns(home) == []


def test_in_a_group_a_quotation_or_a_mention_picks_what_is_answered(home):
    lines = [
        ("小林", "谁带帐篷", {"platformMessageId": "11"}),
        ("阿岚", "几点出发"),
        ("老贺", "我开车"),
        ("me", "我带[引用 小林：谁带帐篷]", QUOTE | {"replyToMessageId": "11"}),
        ("老贺", "@阿岚\u2005七点"),
        ("小林", "我去买水"),
        ("阿岚", "那我坐你的车[引用 老贺：我开车]", QUOTE),
        ("me", "这是上个月说的吧[引用 小林：很久以前的话]", QUOTE),
    ]
    home.add_chat("爬山队", lines, wxid="1@chatroom")
    assert turns(home) == [
        ("谁带帐篷", "几点出发"),
        ("几点出发", "我开车"),
        ("谁带帐篷", "我带"),
        ("几点出发", "@阿岚 七点"),
        ("我开车", "那我坐你的车"),
    ]


def test_bursts_hold_every_bubble_once_and_no_one_answers_themselves(home):
    rng = random.Random(7)
    time, lines = START, []
    for number in range(1500):
        time += rng.choice([0, 5, 40, 280, 280, 280, 900, 20_000] if number % 500 > 100 else [250])
        speaker = rng.choice(["me", "小林", "阿岚"]) if number % 500 > 100 else "小林"
        lines.append((speaker, f"第{number}句", {"createTime": time}))
    home.add_chat("群", lines, wxid="1@chatroom")
    home.build()
    bubbles = [line for (text,) in home.sql("select text from bursts order by burst_id") for line in text.split("\n")]
    assert bubbles == [text for _, text, _ in lines]
    pairs = home.sql("select account_id = prompt_account_id or prompt_id >= turn_id from conversation_turns")
    assert set(pairs) == {(0,)}
