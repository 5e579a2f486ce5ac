"""Times in what people say, resolved against when they said it."""

import re
from datetime import datetime, tzinfo

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.text.dates import Prefer, When, find_times

_STAMP = re.compile(r" \(\d{4}-\d\d-\d\d(?: \d\d:\d\d)?\)$")


def times_in(text: str, said_at: int, zone: tzinfo, prefer: Prefer = "future") -> list[When]:
    return find_times(text, datetime.fromtimestamp(said_at, zone), prefer)


def without_times(text: str, said_at: int, zone: tzinfo) -> str:
    text = undated(text)
    for when in reversed(times_in(text, said_at, zone)):
        text = text[: when.span[0]] + text[when.span[1] :]
    return text


def clock(time: int, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(time, zone):%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def dated(text: str, happens_at: int | None, zone: tzinfo) -> str:
    """Words such as 明天 are wrong from the next day on, so a memory's text carries the date they meant."""
    return text if happens_at is None or _STAMP.search(text) else f"{text} ({clock(happens_at, zone)})"


def undated(text: str) -> str:
    return _STAMP.sub("", text)


def unix_time(moment: datetime, zone: tzinfo) -> int:
    """`zone` serves a time that names none."""
    if not 1971 <= moment.year <= 2200:
        raise WeLoomError(f"The year {moment.year} is out of range. Give a time between 1971 and 2200.")
    return int((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp())


def read_time(text: str, zone: tzinfo) -> int:
    try:
        return unix_time(datetime.fromisoformat(text.strip()), zone)
    except ValueError:
        raise WeLoomError(f"{text!r} is not a time. Write 2026-06-01 or 2026-06-01T20:00:00+08:00.") from None
