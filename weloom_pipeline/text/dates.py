"""Find dates and times in Chinese and English text, and work out what they mean at a given moment."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from weloom_pipeline.text.date_words import Fields, pieces
from weloom_pipeline.text.terms import fold

Prefer = Literal["past", "future"]
Span = tuple[datetime, datetime, str]

_DAY = timedelta(days=1)
_LINK = re.compile(r"[ ,\-]*(?:的|份|(?:of|at|on|in)(?: the)?)? *")
_SECONDS = {"minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400, "month": 30 * 86400, "year": 365 * 86400}
# Two pieces that both answer one of these questions belong to different dates.
_RIVALS = [
    {"year", "years", "shift", "stretch", "weeks", "days", "months"},
    {"month", "months", "run", "festival", "weeks", "days", "stretch"},
    {"day", "festival", "days", "portion", "week_of_month", "stretch"},
    {"weekday"},
    {"hours"},
    {"clock"},
]


@dataclass(frozen=True)
class When:
    """One expression of time: `text[span[0]:span[1]]` means from `start` until just before `end`."""

    span: tuple[int, int]
    start: datetime
    end: datetime
    grain: str
    """minute, hour (a part of a day), day, week, month or year."""
    is_yearless: bool
    """It names a month or festival but no year, so it could be any year's."""
    festival: str
    """The festival's name, folded, if it names one."""


def find_times(text: str, now: datetime, prefer: Prefer = "past") -> list[When]:
    """Every time that the text mentions, in the zone of `now`. `prefer` settles a bare 周三, "May 3" or "3pm"."""
    found = []
    for start, end, fields in _expressions(fold(text)):
        # 2月30日, 25点 and the like name no time.
        with suppress(ValueError, OverflowError):
            is_yearless = bool(fields.keys() & {"month", "run", "festival"}) and not (
                fields.keys() & {"year", "years", "shift", "turn"}
            )
            found.append(When((start, end), *_resolve(fields, now, prefer), is_yearless, fields.get("name", "")))
    return found


def _expressions(folded: str) -> list[tuple[int, int, Fields]]:
    """Join neighbouring pieces, and drop weak ones that stay alone."""
    joined: list[tuple[int, int, Fields]] = []
    for start, end, piece in pieces(folded):
        fields = {name: value for name, value in piece.items() if value not in (None, "") and value is not False}
        if joined and _LINK.fullmatch(folded, joined[-1][1], start):
            first, _, earlier = joined[-1]
            if not any(rivals & earlier.keys() and rivals & fields.keys() for rivals in _RIVALS):
                joined[-1] = first, end, {name: value for name, value in (earlier | fields).items() if name != "weak"}
                continue
        joined.append((start, end, fields))
    return [expression for expression in joined if "weak" not in expression[2]]


def _resolve(fields: Fields, now: datetime, prefer: Prefer) -> Span:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if "stretch" in fields:
        unit, count = fields["stretch"]
        reach = timedelta(seconds=_SECONDS[unit] * count)
        return min(today, today + reach), max(today, today + reach) + _DAY, "day"
    if "shift" in fields:
        unit, count = fields["shift"]
        if unit in ("minute", "hour"):
            moment = now.replace(second=0, microsecond=0) + timedelta(seconds=_SECONDS[unit] * count)
            return moment, moment + timedelta(minutes=1), "minute"
        if count % 1:
            unit, count = ("month", count * 12) if unit == "year" else ("day", count * _SECONDS[unit] / 86400)
        fields = fields | {f"{unit}s": int(count)}
    days = _days(fields, today, prefer)
    if not fields.keys() & {"clock", "hours"}:
        if days is None:
            raise ValueError("no date")
        return days
    if days and days[2] not in ("day", "week"):
        return days
    start, end, grain = _time_of_day(fields, days[0] if days else today)
    if not days and prefer == "future" and end <= now:
        return start + _DAY, end + _DAY, grain
    return start, end, grain


def _time_of_day(fields: Fields, day: datetime) -> Span:
    first, last = fields.get("hours", (None, None))
    if "clock" not in fields:
        return day + timedelta(hours=first), day + timedelta(hours=last), "hour"
    hour, minute = fields["clock"]
    if hour > 24 or minute > 59:
        raise ValueError("no such time")
    if hour <= 12:
        if "meridiem" in fields:
            hour = hour % 12 + 12 * (fields["meridiem"] == "p")
        elif first is None:
            # Nobody plans for 三点 in the night without saying so.
            hour += 12 * (1 <= hour <= 6)
        elif last == 24:
            hour += 24 if hour <= 3 else 12
        elif first == 0:
            hour %= 12
        elif first >= 11 and hour < 10:
            hour += 12
    start = day + timedelta(hours=hour, minutes=minute)
    return start, start + timedelta(minutes=1), "minute"


def _days(fields: Fields, today: datetime, prefer: Prefer) -> Span | None:
    """The whole days that the fields name, if they name any."""
    if "days" in fields:
        return _lasting(today + fields["days"] * _DAY, 1)
    if "months" in fields:
        return _in_months(fields, _add_months(today.replace(day=1), fields["months"]), 1)
    if fields.keys() & {"year", "years"}:
        return _in_year(fields, today.replace(fields.get("year") or today.year + fields["years"], 1, 1))
    if fields.keys() & {"month", "run", "festival"}:
        choices = []
        for year in range(today.year - 4, today.year + 5):
            with suppress(ValueError):
                choices.append(_in_year(fields, today.replace(year, 1, 1)))
        if fields.get("turn") == "this":
            return min(choices, key=lambda span: max(span[0] - today, today - span[1]))
        return _nearest(choices, today, fields.get("turn") or prefer)
    if "day" in fields:
        months = [_add_months(today.replace(day=1), step) for step in range(-2, 3)]
        days = [month + (fields["day"] - 1) * _DAY for month in months]
        return _nearest([_lasting(day, 1) for day in days if day.day == fields["day"]], today, prefer)
    return _in_weeks(fields, today, prefer) if fields.keys() & {"weeks", "weekday"} else None


def _in_weeks(fields: Fields, today: datetime, prefer: Prefer) -> Span:
    def in_week(step: int) -> Span:
        monday = today + (7 * step - today.weekday()) * _DAY
        if "weekday" not in fields:
            return monday, monday + 7 * _DAY, "week"
        return (
            _lasting(monday + 5 * _DAY, 2) if fields["weekday"] == 7 else _lasting(monday + fields["weekday"] * _DAY, 1)
        )

    turn = fields.get("turn")
    if "weeks" in fields or turn == "next":
        return in_week(fields.get("weeks", 1))
    if turn == "this" and prefer == "past":
        return in_week(0)
    return _nearest([in_week(step) for step in (-1, 0, 1)], today, turn or prefer)


def _nearest(choices: list[Span], today: datetime, side: str) -> Span:
    """Of spans in order: "past" and "future" may be under way today, while "last" and "next" are not."""
    if side in ("past", "last"):
        return max(span for span in choices if (span[1] if side == "last" else span[0]) <= today)
    return min(span for span in choices if (span[0] if side == "next" else span[1]) > today)


def _in_year(fields: Fields, year: datetime) -> Span:
    if "festival" in fields:
        calendar, month, day, length = fields["festival"]
        return _lasting(_festival(calendar, year, month, day), length)
    month, count = (fields["month"], 1) if "month" in fields else fields.get("run", (1, 12))
    return _in_months(fields, year.replace(month=month), count)


def _in_months(fields: Fields, start: datetime, count: int) -> Span:
    end = _add_months(start, count)
    if count == 1 and "day" in fields:
        return _lasting(start.replace(day=fields["day"]), 1)
    if "week_of_month" in fields:
        first = min(start + 7 * fields["week_of_month"] * _DAY, end - 7 * _DAY)
        return first, first + 7 * _DAY, "week"
    if (portion := fields.get("portion")) is not None:
        if count == 1:
            return start + 10 * portion * _DAY, end if portion == 2 else start + 10 * (portion + 1) * _DAY, "week"
        length = max(count // 4, 1)
        first = _add_months(start, (count - length) * portion // 2)
        return first, _add_months(first, length), "month"
    return start, end, "year" if count == 12 else "month"


def _festival(calendar: str, year: datetime, month: int, day: int) -> datetime:
    if calendar in ("lunar", "term"):
        from borax.calendars.lunardate import LunarDate, TermUtils

        if not 1900 < year.year < 2100:
            raise ValueError("outside the lunar tables")
        if calendar == "term":
            date = TermUtils.nth_term_day(year.year, day)
        else:
            date = LunarDate(year.year, month, 1).to_solar_date() + (day - 1) * _DAY
        return year.replace(date.year, date.month, date.day)
    earliest = year.replace(month=month, day=day)
    weekday = {"sunday": 6, "thursday": 3}.get(calendar, earliest.weekday())
    return earliest + (weekday - earliest.weekday()) % 7 * _DAY


def _lasting(day: datetime, days: int) -> Span:
    return day, day + days * _DAY, "day"


def _add_months(first_day: datetime, count: int) -> datetime:
    year, month = divmod(first_day.year * 12 + first_day.month - 1 + count, 12)
    return first_day.replace(year, month + 1)
