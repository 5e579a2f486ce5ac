import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from weloom_pipeline.text.dates import find_times

# A Thursday.
NOW = datetime(2025, 3, 13, 10, 30, tzinfo=ZoneInfo("Asia/Shanghai"))


@pytest.mark.parametrize(
    ("text", "first", "days"),
    [
        ("去年春节我们去了哪", "2024-02-10", 7),
        ("去年春節", "2024-02-10", 7),
        ("今年除夕", "2025-01-28", 1),
        ("中秋", "2024-09-17", 1),
        ("2023年清明节", "2023-04-05", 1),
        ("农历八月十五", "2024-09-17", 1),
        ("上周三", "2025-03-05", 1),
        ("上上个星期", "2025-02-24", 7),
        ("上周末", "2025-03-08", 2),
        ("周五", "2025-03-07", 1),
        ("大前天", "2025-03-10", 1),
        ("昨儿个", "2025-03-12", 1),
        ("三天前", "2025-03-10", 1),
        ("半年前", "2024-09-01", 30),
        ("上个月底", "2025-02-21", 8),
        ("去年年底", "2024-10-01", 92),
        ("９月中旬", "2024-09-11", 10),
        ("二〇二三年十二月二十五日", "2023-12-25", 1),
        ("去年夏天", "2024-06-01", 92),
        ("最近三天", "2025-03-10", 4),
        ("2024-02-29", "2024-02-29", 1),
        ("in May 2023", "2023-05-01", 31),
        ("on June 26, 2023", "2023-06-26", 1),
        ("the 3rd of May, 2023", "2023-05-03", 1),
        ("the last week of August 2023", "2023-08-25", 7),
        ("mid-July", "2024-07-11", 10),
        ("last Thursday", "2025-03-06", 1),
        ("last Christmas", "2024-12-25", 1),
        ("Thanksgiving 2023", "2023-11-23", 1),
        ("last summer", "2024-06-01", 92),
        ("two weeks ago", "2025-02-24", 7),
        ("in 2022", "2022-01-01", 365),
    ],
)
def test_past_dates(text, first, days):
    (when,) = find_times(text, NOW)
    assert (f"{when.start:%F}", (when.end - when.start).days) == (first, days)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("下周三下午两点带女儿去打疫苗", "2025-03-19 14:00"),
        ("明晚八点半", "2025-03-14 20:30"),
        ("周一早上7点15分", "2025-03-17 07:15"),
        ("下个月5号", "2025-04-05 00:00"),
        ("10号交房租", "2025-04-10 00:00"),
        ("今晚12点", "2025-03-14 00:00"),
        ("半小时后", "2025-03-13 11:00"),
        ("中秋回家", "2025-10-06 00:00"),
        ("this Saturday", "2025-03-15 00:00"),
        ("tomorrow 3pm", "2025-03-14 15:00"),
        ("at 9am", "2025-03-14 09:00"),
        ("next Monday at 10:30", "2025-03-17 10:30"),
        ("tonight at 8", "2025-03-13 20:00"),
        ("due by the 20th", "2025-03-20 00:00"),
        ("by the end of the month", "2025-03-21 00:00"),
        ("the week after next", "2025-03-24 00:00"),
        ("in 3 days", "2025-03-16 00:00"),
    ],
)
def test_future_times(text, moment):
    (when,) = find_times(text, NOW, "future")
    assert f"{when.start:%F %R}" == moment


@pytest.mark.parametrize(
    "text",
    ["快一点", "我有两点建议", "3号楼", "2月30日", "80年代", "周杰伦", "you may march on", "room 2023", "晚上好"],
)
def test_what_only_looks_like_a_time(text):
    assert find_times(text, NOW) == []


def test_any_jumble_of_date_words_gives_ordered_spans():
    words = [
        *"上下个周年月日号点半初底前后十二三零廿两的 ",
        "2024",
        "0",
        "31",
        "999",
        "春节",
        "农历",
        "last ",
        "may ",
        "pm",
    ]
    chance = random.Random(1)
    for _ in range(3000):
        text = "".join(chance.choices(words, k=6))
        for when in find_times(text, NOW, chance.choice(["past", "future"])):
            assert when.start < when.end and text[slice(*when.span)]
