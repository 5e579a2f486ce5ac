"""The words of a date or time, in Chinese and English. Each rule reads one piece; `dates` puts pieces together."""

import re
import string
from collections.abc import Callable
from functools import cache
from typing import Any

Fields = dict[str, Any]
"""What a piece says. A `weak` piece, such as a bare "may" or 一点, counts only beside another."""
Reader = Callable[[re.Match[str]], Fields]

# (calendar, month, day, days it lasts). A solar term's day is its number; a weekday's is the earliest it can fall on.
FESTIVALS: dict[str, tuple[str, int, int, int]] = {
    r"春节|过年|spring festival|(?:chinese|lunar) new year": ("lunar", 1, 1, 7),
    r"除夕|大年三十|年三十": ("lunar", 1, 0, 1),
    r"元宵节?|lantern festival": ("lunar", 1, 15, 1),
    r"端午节?|dragon boat festival": ("lunar", 5, 5, 1),
    r"七夕节?": ("lunar", 7, 7, 1),
    r"中秋节?|mid-autumn(?: festival)?": ("lunar", 8, 15, 1),
    r"重阳节?": ("lunar", 9, 9, 1),
    r"腊八节?": ("lunar", 12, 8, 1),
    r"清明节?|qingming": ("term", 4, 6, 1),
    r"冬至": ("term", 12, 23, 1),
    r"跨年|new year[’']?s eve": ("solar", 12, 31, 1),
    r"元旦节?|new year[’']?s day": ("solar", 1, 1, 1),
    r"情人节|valentine[’']?s(?: day)?": ("solar", 2, 14, 1),
    r"妇女节": ("solar", 3, 8, 1),
    r"劳动节|(?<![周期拜十])五一(?!点)": ("solar", 5, 1, 5),
    r"儿童节": ("solar", 6, 1, 1),
    r"暑假": ("solar", 7, 1, 62),
    r"寒假": ("lunar", 1, -14, 30),
    r"教师节": ("solar", 9, 10, 1),
    r"国庆节?|十一(?:长假|假期|期间)|national day": ("solar", 10, 1, 7),
    r"万圣节|halloween": ("solar", 10, 31, 1),
    r"双十一|双11": ("solar", 11, 11, 1),
    r"平安夜|christmas eve": ("solar", 12, 24, 1),
    r"圣诞节?|christmas|xmas": ("solar", 12, 25, 1),
    r"母亲节|mother[’']?s day": ("sunday", 5, 8, 1),
    r"父亲节|father[’']?s day": ("sunday", 6, 15, 1),
    r"感恩节|thanksgiving": ("thursday", 11, 22, 1),
}
# The hours at which each starts and ends.
DAY_PARTS = {
    "凌晨|半夜": (0, 6), "早上|早晨|清晨|(?<![周期拜])一早": (6, 10), "上午|morning": (6, 12),
    "中午|noon|midday": (11, 14), "下午|afternoon": (12, 18), "傍晚": (17, 20),
    "晚上|夜里|夜晚|深夜|evening|night": (18, 24),
}  # fmt: skip
_MONTHS = """jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? sep(?:t|tember)? oct(?:ober)?
    nov(?:ember)? dec(?:ember)?"""
_MONTH = "|".join(_MONTHS.split())
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_SEASONS = {"春": 3, "spring": 3, "夏": 6, "summer": 6, "秋": 9, "autumn": 9, "fall": 9, "冬": 12, "winter": 12}
_DIGITS = dict(zip("零〇一二两三四五六七八九", (0, 0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
_COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a few": 3, "few": 3, "几": 3, "半": 0.5, "half an": 0.5} | {
    word: n
    for n, word in enumerate(re.findall(r"\w+", "one two three four five six seven eight nine ten eleven twelve"), 1)
}
_UNITS = {"分钟": "minute", "小时": "hour", "钟头": "hour", "天": "day", "日": "day", "月": "month", "年": "year"}
_STEPS = {"上": -1, "去": -1, "last": -1, "previous": -1, "下": 1, "明": 1, "next": 1, "前": -2, "后": 2}
_DAYS = {"前": -2, "昨": -1, "今": 0, "明": 1, "后": 2}
_PORTIONS = {"初": 0, "上旬": 0, "early": 0, "beginning": 0, "start": 0, "中": 1, "中旬": 1, "mid": 1, "middle": 1}
_N = r"(?<![\d.])\d{1,3}|[零一二两三四五六七八九十廿]{1,3}"
_COUNT = rf"{_N}|几|半"
_ENGLISH_COUNT = rf"\d{{1,3}}|{'|'.join(sorted(filter(str.isascii, _COUNTS), key=len, reverse=True))}"
_UNIT = "分钟|小时|钟头|天|周|星期|礼拜|月|年"
_ENGLISH_UNIT = "minute|hour|day|week|month|year"
_WEEK = "(?:周|星期|礼拜)"
_DAY_OF_WEEK = "末|一(?![起直定些共])|[二三四五六日天1-7]"
_NTH = "(?:st|nd|rd|th)"
_NO_NOUN = r"(?! (?:floor|of|century|time|try|attempt|day|week|month|year|page|round|episode|chapter)\b)"
_SIGNS = str.maketrans(string.ascii_lowercase + string.digits, "a" * 26 + "0" * 10)
_LEADS_DATE = re.compile(r"\b(?:in|on|of|during|since|until|before|after|from|by|around|between|and|to) (?:the )?$")


def number(text: str) -> int:
    if text.isdecimal():
        return int(text)
    tens, ten, ones = text.replace("廿", "二十").partition("十")
    if ten:
        return 10 * _DIGITS.get(tens, 1) + _DIGITS.get(ones, 0)
    return int("".join(str(_DIGITS[digit]) for digit in text))


def _count(text: str) -> float:
    return _COUNTS.get(text) or number(text)


def _unit(text: str) -> str:
    return text if text.isascii() else _UNITS.get(text, "week")


def _month(name: str) -> int:
    return [month[:3] for month in _MONTHS.split()].index(name[:3]) + 1


def _steps(words: str | None) -> int:
    return _STEPS.get(words or "", 0) if (words or "").isascii() else sum(_STEPS.get(word, 0) for word in words or "")


def _is_unled(found: re.Match[str]) -> bool:
    return not _LEADS_DATE.search(found.string, max(found.start() - 14, 0), found.start())


def _chinese_clock(found: re.Match[str]) -> Fields:
    hour, rest = found[1], found[2] or ""
    minute = {"半": 30, "一刻": 15, "三刻": 45, "钟": 0, "整": 0, "": 0}.get(rest)
    return {
        "clock": (number(hour), number(rest.rstrip("分")) if minute is None else minute),
        "weak": not (hour.isdecimal() or rest in ("半", "钟") or rest.endswith("分")),
    }


def _english_clock(found: re.Match[str]) -> Fields:
    return {"clock": (int(found[1]), int(found[2] or 0)), "meridiem": found[3]}


def _lunar_day(found: re.Match[str]) -> Fields:
    month = {"正": 1, "冬": 11, "腊": 12, "大年": 1}.get(name := found[1] or found[2] or found[3]) or number(name)
    return {"festival": ("lunar", month, number(found[4]), 1)}


def _rules() -> dict[str, Reader]:
    """Where two rules match at one place, the longer match wins."""
    return {
        r"(?<!\d)((?:19|20)\d\d)[-/.](\d\d?)[-/.](\d\d?)(?!\d)t?": lambda m: {
            "year": int(m[1]), "month": int(m[2]), "day": int(m[3])},
        r"(?<!\d)((?:19|20)\d\d)[-/](\d\d)(?![-/\d])": lambda m: {"year": int(m[1]), "month": int(m[2])},
        r"(?<![\d/])(\d\d?)/(\d\d?)/((?:19|20)\d\d)(?!\d)": lambda m: {
            "year": int(m[3]), "month": int(m[1 + (int(m[1]) > 12)]), "day": int(m[2 - (int(m[1]) > 12)])},
        r"((?<!\d)(?:19|20)\d\d|[一二][九零〇][零〇一二三四五六七八九]{2}) ?年(?!代)": lambda m: {"year": number(m[1])},
        r"(?<!\d)([012]\d)年(?!代)": lambda m: {"year": 2000 + int(m[1]), "weak": True},
        r"\b((?:19|20)\d\d)\b": lambda m: {"year": int(m[1]), "weak": _is_unled(m)},
        r"(大?)(?<![以之目提然过])(前|去|今|明|后)年": lambda m: {
            "years": _steps(m[2]) + len(m[1]) * _steps(m[2]) // 2},
        r"(?<![早晚马以线网楼])(上+|下+|这|本)个?月": lambda m: {"months": _steps(m[1])},
        rf"(?<![早晚马以线网楼一])(上+|下+|这|本)个?{_WEEK}(?![边围期年])({_DAY_OF_WEEK})?": lambda m: {
            "weeks": _steps(m[1])} | _chinese_weekday(m[2]),
        rf"{_WEEK}({_DAY_OF_WEEK})": lambda m: _chinese_weekday(m[1]),
        r"\b(last|previous|this|next) (week|month|year)\b(?! of)": lambda m: {f"{m[2]}s": _steps(m[1])},
        rf"\b(?:(last|this|next|coming) )?({'|'.join(_WEEKDAYS)}|weekend)\b": lambda m: {
            "weekday": [*_WEEKDAYS, "weekend"].index(m[2]), "turn": m[1]},
        rf"({_N}) ?月份?": lambda m: {"month": number(m[1])},
        rf"\b(?:(last|this|next) )?({_MONTH})\b": lambda m: {
            "month": _month(m[2]), "turn": m[1],
            "weak": not m[1] and (len(m[2]) == 3 or m[2] in ("march", "april", "june")) and _is_unled(m)},
        rf"\b({_MONTH})\.? (\d\d?){_NTH}?\b(?!:)": lambda m: {"month": _month(m[1]), "day": int(m[2])},
        rf"\b(\d\d?){_NTH}? (?:of )?({_MONTH})\b": lambda m: {"month": _month(m[2]), "day": int(m[1])},
        rf"(?:(?<=\b(?:on|by) the )|(?<=\buntil the )|(?<=\bbefore the ))(\d\d?){_NTH}\b{_NO_NOUN}": lambda m: {
            "day": int(m[1])},
        rf"({_N}) ?([日号])(?![楼线门馆院床房位厅口游店电])": lambda m: {
            "day": number(m[1]), "weak": m[2] == "日" or not m[1].isdecimal()},
        rf"(?:[农阴]历({_N}|正|冬|腊)月|(正|腊)月|(大年))初?({_N})日?": _lunar_day,
        r"(大?)(?<![以之目提然])(前|昨|今|明|后)[天日]": lambda m: {"days": _DAYS[m[2]] + len(m[1]) * _DAYS[m[2]] // 2},
        r"(?<![说证聪表文如至])(昨|今|明)儿(?![子女童])个?": lambda m: {"days": _DAYS[m[1]]},
        r"(昨|今|明)(早|晨|晚|夜)": lambda m: {"days": _DAYS[m[1]], "hours": (6, 10) if m[2] in "早晨" else (18, 24)},
        r"\b(?:the )?day (before yesterday|after tomorrow)\b": lambda m: {"days": -2 if m[1][0] == "b" else 2},
        r"\b(yesterday|today|tomorrow)\b": lambda m: {"days": ["yesterday", "today", "tomorrow"].index(m[1]) - 1},
        r"\b(tonight|last night)\b": lambda m: {"days": -(m[1] != "tonight"), "hours": (18, 24)},
        r"\bthis(?= (?:morning|afternoon|evening)\b)": lambda m: {"days": 0},
        rf"({_COUNT})个?({_UNIT})[以之]?(前|后)": lambda m: {
            "shift": (_unit(m[2]), _count(m[1]) * (-1 if m[3] == "前" else 1))},
        rf"\b({_ENGLISH_COUNT}) ({_ENGLISH_UNIT})s? (ago|later|from now)\b": lambda m: {
            "shift": (m[2], _count(m[1]) * (-1 if m[3] == "ago" else 1))},
        rf"\bin ({_ENGLISH_COUNT}) ({_ENGLISH_UNIT})s?\b": lambda m: {"shift": (m[2], _count(m[1]))},
        rf"(最近|过去|近|这|前|未来|接下来)的?({_COUNT})个?({_UNIT})": lambda m: {
            "stretch": (_unit(m[3]), _count(m[2]) * (1 if m[1] in ("未来", "接下来") else -1))},
        rf"\b(?:the )?(past|last|next) ({_ENGLISH_COUNT}) ({_ENGLISH_UNIT})s\b": lambda m: {
            "stretch": (m[3], _count(m[2]) * (1 if m[1] == "next" else -1))},
        rf"\bthe past ({_ENGLISH_UNIT})\b": lambda m: {"stretch": (m[1], -1)},
        r"(?<=[月年])[月年]?(初|中旬|上旬|下旬|底|末|中(?![午秋]))": lambda m: {
            "portion": _PORTIONS.get(m[1], 2), "weak": True},
        r"(?<![个年月])([月年])(初|底|末)": lambda m: {f"{_unit(m[1])}s": 0, "portion": _PORTIONS.get(m[2], 2)},
        r"\b(early|mid|late|beginning|start|middle|end)\b": lambda m: {"portion": _PORTIONS.get(m[1], 2), "weak": True},
        r"\b(beginning|start|middle|end) of (?:the )?(month|year)\b": lambda m: {
            f"{m[2]}s": 0, "portion": _PORTIONS.get(m[1], 2)},
        r"\b(?:the )?(week|month|year) (after next|before last)\b": lambda m: {
            f"{m[1]}s": 2 if m[2] == "after next" else -2},
        r"\b(first|second|third|fourth|last) week(?:end)?(?= (?:of|in)\b)": lambda m: {
            "week_of_month": ["first", "second", "third", "fourth", "last"].index(m[1]), "weak": True},
        r"第([一二三四1-4])周": lambda m: {"week_of_month": number(m[1]) - 1, "weak": True},
        r"([上下])半年": lambda m: {"run": (1 if m[1] == "上" else 7, 6)},
        r"第?([一二三四1-4])季度|\bq([1-4])\b": lambda m: {
            "run": (3 * number(m[1] or m[2]) - 2, 3), "weak": bool(m[2])},
        r"([春夏秋冬])[天季]": lambda m: {"run": (_SEASONS[m[1]], 3), "weak": True},
        r"\b(?:(last|this|next) )?(spring|summer|autumn|fall|winter)\b": lambda m: {
            "run": (_SEASONS[m[2]], 3), "turn": m[1], "weak": not m[1]},
        rf"({_N})[点时](?![儿点候])(半|一刻|三刻|钟|整|(?:{_N})分|\d\d|[二三四五]十五?)?": _chinese_clock,
        r"(?<![\d:])(\d\d?)(?::(\d\d))? ?([ap])\.?m\b": _english_clock,
        r"(?<![\d:])(\d\d?):(\d\d)(?::\d\d)?(?!\d)()": _english_clock,
        r"\b(\d\d?)() o[’']?clock()": _english_clock,
        r"(?<=\bat )(\d\d?)\b": lambda m: {"clock": (int(m[1]), 0), "weak": True},
    }  # fmt: skip


def _chinese_weekday(name: str | None) -> Fields:
    return {"weekday": {"末": 7, "日": 6, "天": 6}.get(name) or number(name) - 1} if name else {}


@cache
def _all_rules() -> list[tuple[str, Reader, frozenset[str]]]:
    """Each with what a text must have one of for it to match: an ideograph, "a" for a letter, "0" for a digit."""
    rules: dict[str, Any] = dict(_rules())
    for names, day in FESTIVALS.items():
        rules[rf"(?:\b(last|this|next) )?({names})"] = lambda m, day=day: {"festival": day, "turn": m[1], "name": m[2]}
    for names, hours in DAY_PARTS.items():
        rules[re.sub("([a-z]+)", r"\\b\1\\b", names)] = lambda _, hours=hours: {"hours": hours, "weak": True}
    listed = []
    for pattern, read in rules.items():
        signs = {sign for sign in pattern.replace(_N, "") if not sign.isascii() and sign.isalpha()}
        signs |= {"0"} if not signs and r"\d" in pattern else set()
        signs |= {"a"} if re.search(r"[a-z]{3}|\\bq", pattern) else set()
        listed.append((pattern, read, frozenset(signs)))
    return listed


def pieces(folded: str) -> list[tuple[int, int, Fields]]:
    """The pieces of dates in a folded text, in order, with where each starts and ends."""
    # Compiling every rule takes longer than a search, so only those that could match are.
    signs = set(folded.translate(_SIGNS))
    matches = [
        (found, read)
        for pattern, read, wanted in _all_rules()
        if not wanted.isdisjoint(signs)
        for found in re.finditer(pattern, folded, re.ASCII)
    ]
    chosen: list[tuple[int, int, Fields]] = []
    for found, read in sorted(matches, key=lambda match: (match[0].start(), -match[0].end())):
        if not chosen or found.start() >= chosen[-1][1]:
            chosen.append((*found.span(), read(found)))
    return chosen
