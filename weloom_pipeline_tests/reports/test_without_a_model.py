import re

import pytest

from weloom_pipeline.reports.addresses import Addresses
from weloom_pipeline.reports.claims import excerpt, read_claims
from weloom_pipeline.reports.cues import STRONG, WEAK, cues_in
from weloom_pipeline.reports.voices import turns_of_phrase
from weloom_pipeline_tests.reports.analysing import DAY, analyse, chatter, entries, problems, report
from weloom_pipeline_tests.support.home import START


def on(day, speaker, text):
    return speaker, text, {"createTime": START + day * DAY}


def sections(markdown):
    claims = read_claims(markdown)
    return {title: " ".join(c.text for c in claims if c.section == title) for title in {c.section for c in claims}}


def test_a_report_quotes_events_promises_topics_and_habits(home):
    home.add_chat("晓雨", [
        on(0, "晓雨", "遥宝，救命"), ("me", "今晚的电影不错"), ("晓雨", "如果我辞职了你养我吗"),
        on(3, "晓雨", "遥宝，救命"), ("晓雨", "我辞职了"), ("me", "我对花生过敏"),
        on(90, "晓雨", "明年去冰岛看极光"), ("me", "一言为定"), ("me", "[图片]"),
        on(92, "me", "那部电影下线了"), ("晓雨", "谢谢你一直陪着我"), ("晓雨", "wifi密码是 Zq83721904x"),
    ])  # fmt: skip
    home.build()
    analyse(home)
    found = sections(markdown := report(home, "晓雨"))
    assert "without a model" in markdown
    assert "Zq8372" not in markdown
    assert re.search(r"\(2023-11-18\) 晓雨：“[^”]*我辞职了”", found["时间线"])
    assert "晓雨：“明年去冰岛看极光” 我：“一言为定”" in found["约定和打算（是否兑现未核对）"]
    assert "电影" in found["常聊的话题"]
    assert "称呼：“遥宝”" in found["称呼和说话方式"]
    assert "常说：“救命”" in found["称呼和说话方式"]
    assert "4 段对话里 25% 由我先开口" in found["往来节奏（统计）"]
    assert "沉默有 86 天" in found["往来节奏（统计）"]
    assert all(words in report(home, "main") for words in ("我辞职了", "明年去冰岛看极光"))
    assert "我对花生过敏" in report(home, "persona")
    assert not problems(home)

    texts = dict(home.sql("select message_id, normalized_content from cleaned_messages"))
    for claim in (claim for name in entries(home) for claim in read_claims(report(home, name))):
        for quoted in (part for quote in re.findall("“(.+?)”", claim.text) for part in quote.split(" / ")):
            assert any(quoted in texts[message_id] for message_id in claim.message_ids)


def test_a_rare_event_is_found_in_a_long_chat(home):
    lines = chatter("晓雨", 5000)
    lines[3217] = ("晓雨", "我们领证了", lines[3217][2])
    home.add_chat("晓雨", lines)
    home.build()
    analyse(home)
    assert "我们领证了" in sections(report(home, "晓雨"))["时间线"]


def test_english_chats_get_english_reports_and_the_barest_chats_get_one_too(home):
    home.add_chat(
        "Ann", [("Ann", "We got married on the beach last weekend"), ("me", "I moved to Leeds in the spring")]
    )
    home.add_chat("Bob", [("me", "ok")])
    home.add_chat("Cy", [("Cy", "[图片]")])
    home.build()
    analyse(home)
    assert set(entries(home)) == {"Ann", "Bob", "main", "persona"}
    assert "We got married" in sections(report(home, "Ann"))["Timeline"]
    assert all(
        "Written without a model" in report(home, name) and read_claims(report(home, name)) for name in entries(home)
    )
    assert analyse(home).figures["contact_reports"]["written"] == {}


def test_wishes_are_not_events_and_a_name_is_a_form_of_address(home):
    home.add_chat("妈妈", [
        on(0, "me", "我真的好想辞职啊"), on(2, "me", "我们还没有领证"),
        on(4, "妈妈", "遥遥，你爸刚才已经走了，去买菜。"),
        on(6, "妈妈", "遥遥，爷爷昨天夜里走了，很安详。"), on(8, "me", "门锁密码是 582916"), ("me", "没想到入职了"),
        on(10, "妈妈", "她答应下周把钥匙送来"),
    ])  # fmt: skip
    home.build()
    analyse(home)
    events = re.findall("“(.+?)”", sections(report(home, "main"))["时间线"])
    assert events == ["遥遥，爷爷昨天夜里走了，很安详。", "没想到入职了"]
    assert "称呼：“遥遥”" in report(home, "妈妈")
    assert "约定" not in report(home, "妈妈")


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("我們結婚了", {"event": STRONG}),
        ("选题通过了。六月交稿，您看可以吗？", {"event": WEAK}),
        ("We got engaged! Can you come?", {"event": STRONG}),
        ("我以后一定还你", {"promise": WEAK}),
        ("I owe you a dinner", {"promise": STRONG}),
        ("I work as a nurse", {"fact": STRONG}),
        ("miss you", {"feeling": STRONG}),
        *(
            (text, {})
            for text in (
                "昨晚发生了点事",
                "搬家公司约了八点",
                "那个退休的老师走了",
                "你辞职了吗",
                "如果我被裁了，就回家",
            )
        ),
        *(
            (text, {})
            for text in ("出门记得带伞", "别担心", "你一定要早点睡", "我想你应该到了", "这首歌我特别喜欢，很安静")
        ),
        *((text, {}) for text in ("your offer is accepted", "I love it", "this will remind me", "I never got married")),
    ],
)
def test_a_cue_counts_only_where_it_means_what_it_seems(text, kinds):
    assert {kind: cue.strength for kind, cue in cues_in(text).items() if cue.strength >= WEAK} == kinds


@pytest.mark.parametrize(
    ("text", "call"),
    [
        ("赵班长，报表放桌上了", "赵班长"),
        ("谢谢妈", "妈"),
        ("鹏子 在吗", "鹏子"),
        ("Hey Ros! Guess what", "Ros"),
        ("see you, Rosalind", "Rosalind"),
        *((text, None) for text in ("我哥，他不来", "小心，路滑", "I called my dad", "Dad said no")),
    ],
)
def test_a_form_of_address_is_a_call_and_not_a_mention(text, call):
    assert Addresses(["赵鹏", "Rosalind Kay"]).used_in(text) == call


def test_scraps_of_topics_are_no_turns_of_phrase():
    texts = ["笑死 我明天不要去", "外婆 好的啦"]
    assert turns_of_phrase(["不要", "笑死", "外婆", "我明天", "的啦"], texts, Addresses([])) == ["笑死", "的啦"]


def test_a_long_message_is_quoted_where_its_cue_is_and_topics_are_nouns(home):
    padding = "That sounds awesome, Ann! It really is amazing to hear about all that you have been up to. " * 3
    home.add_chat("Ann", [
        on(0, "me", f"{padding}We moved to Leeds in May. Anyway."), ("Ann", "Thanks! My pottery class was awesome"),
        on(9, "me", "Hey Ann! Awesome, truly"), ("Ann", "Off to the pottery class now"),
    ])  # fmt: skip
    home.build()
    analyse(home)
    found = sections(report(home, "Ann"))
    assert "Me: “We moved to Leeds in May. Anyway.”" in found["Timeline"]
    assert re.findall(r"(\w+) \(on at least", found["Frequent topics"]) == ["class"]
    assert excerpt("word " * 100).endswith("word…")
