"""The parameters that these routes share."""

from datetime import date, datetime, time, tzinfo
from typing import Annotated

from fastapi import Path, Query

LARGEST_ID = 2**31 - 1
Id = Annotated[int, Path(ge=0, le=LARGEST_ID)]
OptionalId = Annotated[int | None, Query(ge=0, le=LARGEST_ID)]
Offset = Annotated[int, Query(ge=0, le=LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=200)]
Name = Annotated[str, Query(max_length=200, description="Part of a name.")]
Day = Annotated[date | None, Query(description="A day in the archive's time zone.")]


def moment_of(day: date | None, zone: tzinfo, clock: time = time.min) -> int | None:
    return None if day is None else int(datetime.combine(day, clock, zone).timestamp())
