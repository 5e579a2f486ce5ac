"""The date and time that open a WhatsApp message, in whatever way the phone's region writes them."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, tzinfo
from functools import lru_cache
from itertools import pairwise

from weloom_pipeline.errors import BadExport

_GAP = "[ \u00a0\u202f]"
_MORNING = "上午|凌晨|清晨|早上|半夜|午夜|午前|오전"
_PERIOD = rf"(?:[AaPp]\.?{_GAP}?[Mm]\.?|{_MORNING}|中午|下午|傍晚|晚上|午後|오후)"
_DATE = rf"\d{{1,4}}[/.-]{_GAP}?\d{{1,2}}[/.-]{_GAP}?\d{{1,4}}"
_CLOCK = rf"(?:{_PERIOD}{_GAP}?)?(?:[01]?\d|2[0-4])[:.][0-5]\d(?:[:.][0-5]\d)?(?:{_GAP}?{_PERIOD})?"
_STAMP = rf"({_DATE})\.?(?:[,，،]{_GAP}?|{_GAP})({_CLOCK})"
_OPENING = "^[\ufeff\u200e\u200f]*"
HEADERS = (
    re.compile(rf"{_OPENING}\[{_STAMP}\]{_GAP}?", re.MULTILINE),
    re.compile(rf"{_OPENING}{_STAMP}{_GAP}[-–]{_GAP}", re.MULTILINE),
)
"""As iOS and as Android write it. Both capture the date and the clock."""

_NUMBER = re.compile(r"\d+")
_ANY_PERIOD = re.compile(_PERIOD)
_FIRST_YEAR = 2009


def settle_dates(written: Iterable[str], setting: str | None) -> dict[str, date]:
    """What each of a file's dates, given in order, means. One that is missing is pasted text and opens no message."""
    dates = list(dict.fromkeys(written))
    alike = [text for text in dates if _shape(text) == _shape(dates[0])]
    readings = {
        order: {text: day for text in alike if (day := _as_date(text, order))} for order in ("dmy", "mdy", "ymd")
    }
    possible = {text for reading in readings.values() for text in reading}
    readings = {order: reading for order, reading in readings.items() if len(reading) == len(possible)}
    if not readings or not possible:
        raise BadExport("its dates fit no one order of day, month and year; export the chat again")
    if setting in readings:
        return readings[setting]
    # Nearly every `15/04/25` ends with its year. That is in doubt only if the chat would leap about less year-first.
    leaps = {order: _days_crossed(reading.values()) for order, reading in readings.items()}
    if "ymd" in leaps and any(days <= leaps["ymd"] for order, days in leaps.items() if order != "ymd"):
        del readings["ymd"]
    first, *others = readings.values()
    if any(other != first for other in others):
        example = next(text for text in first if any(other[text] != first[text] for other in others))
        raise BadExport(
            f"its dates, such as {example}, can be read in more than one order; "
            f"set WELOOM_WHATSAPP_DATE_ORDER in .env to {' or '.join(readings)}"
        )
    return first


def seconds_at(day: date, clock: str, zone: tzinfo) -> int:
    return int(datetime.combine(day, _time_of_day(clock), zone).timestamp())


@lru_cache(maxsize=2**17)
def _time_of_day(clock: str) -> time:
    hour, minute, *second = map(int, _NUMBER.findall(clock))
    if hour <= 12 and (found := _ANY_PERIOD.search(clock)):
        period = found[0]
        is_morning = period[0] in "Aa" or period in _MORNING or (period, hour) in (("中午", 11), ("晚上", 12))
        hour = hour % 12 + (0 if is_morning else 12)
    return time(hour % 24, minute, sum(second))


def _shape(text: str) -> tuple[str, list[bool]]:
    return _NUMBER.sub("", text), [len(number) > 2 for number in _NUMBER.findall(text)]


def _as_date(text: str, order: str) -> date | None:
    fields = dict(zip(order, _NUMBER.findall(text), strict=True))
    if len(fields["y"]) not in (2, 4):
        return None
    year = int(fields["y"]) + (2000 if len(fields["y"]) == 2 else 0)
    try:
        return date(year, int(fields["m"]), int(fields["d"])) if _FIRST_YEAR <= year < 2100 else None
    except ValueError:
        return None


def _days_crossed(days: Iterable[date]) -> int:
    return sum(abs(later - earlier).days for earlier, later in pairwise(days))
