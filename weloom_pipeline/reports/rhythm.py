"""When and how much people talked, measured over every message."""

from datetime import datetime

import numpy as np

from weloom_pipeline.reports.claims import Claim
from weloom_pipeline.reports.history import Talk
from weloom_pipeline.reports.wording import Wording
from weloom_pipeline.vocabulary import OWNER, Flag

_DAY, _LONG_SILENCE = 86400, 14 * 86400


def rhythm_claims(talk: Talk, words: Wording) -> list[Claim]:
    """Each figure cites a message that shows it."""
    talk = talk[talk.having(Flag.SPEECH)]
    days, counts = np.unique(talk.time // _DAY, return_counts=True)
    offsets = [datetime.fromtimestamp(day * _DAY + _DAY // 2, words.zone).utcoffset() for day in days.tolist()]
    local = talk.time + np.repeat([int(offset.total_seconds()) if offset else 0 for offset in offsets], counts)
    months, month_starts, month_counts = np.unique(local.astype("M8[s]").astype("M8[M]"), True, return_counts=True)
    years, year_starts, year_counts = np.unique(local.astype("M8[s]").astype("M8[Y]"), True, return_counts=True)
    is_mine, opens, busiest = talk.person == OWNER, talk.opens_episode, month_counts.argmax()

    def claim(text: str, *places: int | np.integer) -> Claim:
        return Claim(words("rhythm"), text, tuple(dict.fromkeys(talk.message_id[np.array(places)].tolist())))

    span = int(talk.time[0]), int(talk.time[-1])
    claims = [claim(words.between("span", span, days=len(np.unique(local // _DAY))), 0, -1)]
    if is_mine.any():
        shares = words("shares", episodes=opens.sum(), opened=is_mine[opens].mean(), sent=is_mine.mean())
        claims.append(claim(shares, (is_mine & opens).argmax()))
    if len(months) > 1:
        hour = np.bincount(local // 3600 % 24).argmax()
        busy = words("busiest", month=months[busiest], count=month_counts[busiest], hour=hour)
        claims.append(claim(busy, month_starts[busiest]))
    if len(years) > 1:
        listed = [words("year", year=year, count=count) for year, count in zip(years, year_counts, strict=True)]
        claims.append(claim(words("years", counts=words("comma").join(listed)), *year_starts[-4:]))
    if (pauses := np.diff(talk.time)).max(initial=0) >= _LONG_SILENCE:
        at = int(pauses.argmax())
        silence = words.between("silence", (int(talk.time[at]), int(talk.time[at + 1])), days=pauses[at] // _DAY)
        claims.append(claim(silence, at, at + 1))
    return claims
