"""WhatsApp's dates, lines and names. All samples are invented."""

from datetime import datetime

import pytest

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources import jsonio
from weloom_pipeline.vocabulary import Kind
from weloom_pipeline_tests.formats.exports import read, readable, rejections, talk, texts, whatsapp

NAME = "WhatsApp Chat with Omar.txt"


def clocks(home, text):
    rows = read(home, text, NAME)[1]
    return [f"{datetime.fromtimestamp(row.create_time, home.settings.zone):%Y-%m-%d %H:%M:%S}" for row in rows]


@pytest.mark.parametrize(
    ("header", "meant"),
    [
        ("[15/04/2025, 9:05:11\u202fPM]", "2025-04-15 21:05:11"),
        ("\u200e[15.04.25, 00:05:11]", "2025-04-15 00:05:11"),
        ("[2025/4/5 下午3:05:11]", "2025-04-05 15:05:11"),
        ("[2025-04-05, 12:05:11\u00a0a.\u00a0m.]", "2025-04-05 00:05:11"),
        ("4/15/25, 12:40 PM -", "2025-04-15 12:40:00"),
        ("15/4/25 9:05 p. m. -", "2025-04-15 21:05:00"),
        ("15-04-2025 21.05 -", "2025-04-15 21:05:00"),
        ("2025/4/5 上午12:05 -", "2025-04-05 00:05:00"),
        ("2025/4/5 中午12:05 -", "2025-04-05 12:05:00"),
        ("2025/4/5 9:05 下午 -", "2025-04-05 21:05:00"),
        ("25/4/5, 晚上9:05 -", "2025-04-05 21:05:00"),
        ("4/4/25, 9:05 am -", "2025-04-04 09:05:00"),
    ],
)
def test_headers(home, header, meant):
    assert clocks(home, f"\ufeff{header} Omar: hi\r\n") == [meant]


def test_carriage_returns_and_no_break_spaces(home):
    _, rows = read(home, "6/14/25, 8:15 - Omar:\u00a0a\rb\r6/14/25, 8:16 - Zhiyao: c\r", NAME)
    assert [(row.sender, row.content) for row in rows] == [("Omar", "a\nb"), ("Zhiyao", "c")]


def test_one_late_date_settles_the_order_and_beats_the_setting(home):
    home.env["WELOOM_WHATSAPP_DATE_ORDER"] = "dmy"
    assert clocks(home, "6/4/25, 08:15 - Omar: a\n6/14/25, 08:15 - Omar: b\n")[0] == "2025-06-04 08:15:00"


@pytest.mark.parametrize("dates", [("6/4/25", "6/5/25"), ("25/06/14", "25/06/15"), ("24/12/20", "25/01/13")])
def test_an_order_in_doubt_is_never_guessed(home, dates):
    with pytest.raises(BadExport, match="WELOOM_WHATSAPP_DATE_ORDER"):
        clocks(home, "".join(f"{date}, 08:15 - Omar: a\n" for date in dates))


@pytest.mark.parametrize("dates", [("30/12/24", "13/01/25"), ("14/06/23", "15/06/24", "20/07/25")])
def test_a_day_first_chat_may_span_years(home, dates):
    found = clocks(home, "".join(f"{date}, 08:15 - Omar: a\n" for date in dates))
    assert [clock[2:4] for clock in found] == [date[-2:] for date in dates]


def test_a_colon_inside_a_notices_quotation_marks_makes_no_sender(home):
    said = ['Omar changed the subject from "a" to "b: c"', 'Omar "O" Ali: hi']
    _, rows = read(home, "".join(f"6/14/25, 8:15 - {text}\n" for text in said), NAME)
    assert [row.sender for row in rows] == [None, 'Omar "O" Ali']


def test_a_refused_file_gets_another_try_when_the_setting_is_given(home):
    home.write(NAME, "6/4/25, 08:15 - Omar: rematch?\n6/4/25, 08:16 - Zhiyao: yes\n")
    home.build()
    assert "WELOOM_WHATSAPP_DATE_ORDER" in rejections(home)[NAME]
    home.env["WELOOM_WHATSAPP_DATE_ORDER"] = "MDY"
    home.build()
    assert (rejections(home), texts(home)) == ({}, ["rematch?", "yes"])
    assert home.sql("select count(*) from messages where is_self") == [(0,)]


@pytest.mark.parametrize("block_bytes", [1, 40, 4096])
def test_only_a_whole_header_of_the_files_own_kind_opens_a_message(home, monkeypatch, block_bytes):
    monkeypatch.setattr(jsonio, "BLOCK_BYTES", block_bytes)
    long = "list:\n\nnote: 7:30\n6/14/25 is the day\n[6/14/25, 8:00:00] Ann: pasted\n2025/6/2 19:04 - 开会\u2028end"
    _, rows = read(home, f"6/14/25, 8:15 - Omar: {long}\n6/14/25, 8:16 - Zhiyao: ok", NAME)
    assert readable(rows) == [long, "ok"]


@pytest.mark.parametrize(
    ("line", "sender", "kind", "words"),
    [
        ("6/14/25, 8:15 - Omar created this group", None, Kind.NOTICE, "Omar created this group"),
        ('6/14/25, 8:15 - Omar renamed it "Plan: May"', None, Kind.NOTICE, 'Omar renamed it "Plan: May"'),
        ("6/14/25, 8:15 - Omar: I added the tent", "Omar", Kind.TEXT, "I added the tent"),
        ("6/14/25, 8:15 - \u202a+1\u00a0202-555-0163\u202c: <省略影音内容>", "+1 202-555-0163", Kind.IMAGE, ""),
        ("6/14/25, 8:15 - Omar: IMG-1.jpg (file attached)\nthe view", "Omar", Kind.TEXT, "the view"),
        ("6/14/25, 8:15 - Omar: 这条消息已删除", "Omar", Kind.RECALLED, "这条消息已删除"),
        ("6/14/25, 8:15 - Omar: at six <This message was edited>", "Omar", Kind.TEXT, "at six"),
        ("6/14/25, 8:15 - Omar:", "Omar", Kind.TEXT, ""),
        ("[6/14/25, 8:15:00] Omar: \u200eCalls are encrypted.", None, Kind.NOTICE, "\u200eCalls are encrypted."),
        ("[6/14/25, 8:15:00] Omar: \u200e<attached: 01-PHOTO.jpg>", "Omar", Kind.IMAGE, ""),
        ("\u200e[6/14/25, 8:15:00] Omar: \u200eBild weggelassen", "Omar", Kind.IMAGE, ""),
        ("[6/14/25, 8:15:00] ~\u202fOmar: the view \u200eimage omitted", "Omar", Kind.TEXT, "the view "),
    ],
)
def test_lines(home, line, sender, kind, words):
    _, rows = read(home, line, NAME)
    assert (rows[0].sender, rows[0].kind, readable(rows)) == (sender, kind, [words])


@pytest.mark.parametrize(
    ("path", "people", "name", "is_group"),
    [
        ("WhatsApp Chat with 阿岚 (1).txt", "me lan", "阿岚", False),
        ("WhatsApp Chat - 阿岚 2/_chat.txt", "me lan", "阿岚", False),
        ("与合租小屋的 WhatsApp 聊天.txt", "me lan", "合租小屋", True),
        ("爬山/_chat.txt", "me lan he", "爬山", True),
    ],
)
def test_a_chat_is_known_by_its_file_or_folder(home, path, people, name, is_group):
    (chat,), _ = read(home, whatsapp(talk(*(f"{who}: 好" for who in people.split()))), path)
    assert (chat.name, chat.is_group) == (name, is_group)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding_is_named(home, encoding):
    with pytest.raises(BadExport, match="not UTF-8"):
        read(home, whatsapp(talk("me: 好")).encode(encoding), "renamed.txt")
