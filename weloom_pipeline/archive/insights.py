"""The rhythm of a relationship or a group, counted from the index's arrays without reading a message."""

from datetime import datetime, tzinfo

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from weloom_pipeline.archive.browsing import chats_with
from weloom_pipeline.store.people import accounts_of
from weloom_pipeline.store.record import Connection
from weloom_pipeline.store.segments import Index
from weloom_pipeline.vocabulary import EPISODE_GAP, OWNER

REPLY_LIMITS = (60, 300, 1800)
_DAY = 86400


class Side(Struct, frozen=True):
    """What one side did. Only messages with words count: no pictures, stickers or notices."""

    messages: int
    by_month: list[int]
    by_hour: list[int]
    starts: int
    """Conversations opened after more than three hours of silence."""
    median_reply: int | None
    """Seconds from the other side's last message, within a conversation."""
    replies: list[int]
    """Replies within a minute, within five, within thirty, and later."""


class Rhythm(Struct, frozen=True):
    months: list[str]
    active_days: int
    mine: Side
    theirs: Side


def person_rhythm(db: Connection, index: Index, person_id: int, zone: tzinfo) -> Rhythm:
    """The owner against a person in their private chats, plus what the person said in groups.

    For the owner, `theirs` is everyone else. Starts and replies come from private chats, where they are unambiguous.
    """
    private = [chat.chat_id for chat in chats_with(db, person_id) if not chat.is_group]
    in_private = index.is_live & np.isin(index["chat_id"], private)
    if person_id == OWNER:
        return _rhythm(db, index, index.is_live, in_private, zone)
    is_theirs = index.is_live & np.isin(index["account_id"], accounts_of(db, person_id))
    return _rhythm(db, index, in_private | is_theirs, in_private, zone)


def chat_rhythm(db: Connection, index: Index, chat_id: int, zone: tzinfo) -> Rhythm:
    """The owner against everyone else in one chat."""
    in_chat = index.is_live & (index["chat_id"] == chat_id)
    return _rhythm(db, index, in_chat, in_chat, zone)


def _rhythm(
    db: Connection, index: Index, counted: NDArray[np.bool_], paired: NDArray[np.bool_], zone: tzinfo
) -> Rhythm:
    is_mine = np.isin(index["account_id"], accounts_of(db, OWNER))
    first_day, tally = _by_day_and_hour(index["create_time"][counted], is_mine[counted], zone)
    months = (first_day + np.arange(len(tally))).astype("datetime64[D]").astype("datetime64[M]")
    labels, month_of_day = np.unique(months, return_inverse=True)

    # Segments each hold some weeks of a chat, so positions are in order only piece by piece.
    moments = index["chat_id"][paired].astype(np.int64) * 2**40 + index["create_time"][paired]
    order = np.argsort(moments, kind="stable")
    waits, speakers = np.diff(moments[order], prepend=-EPISODE_GAP - 1), is_mine[paired][order]
    opens = waits > EPISODE_GAP
    answers = ~opens & (speakers != np.roll(speakers, 1))

    def side(mine: bool) -> Side:
        counts, delays = tally[:, :, int(mine)], waits[answers & (speakers == mine)]
        within = [0, *(int(np.count_nonzero(delays <= limit)) for limit in REPLY_LIMITS), len(delays)]
        return Side(
            int(counts.sum()),
            np.bincount(month_of_day, counts.sum(axis=1)).astype(int).tolist(),
            counts.sum(axis=0).tolist(),
            int(np.count_nonzero(opens & (speakers == mine))),
            int(np.median(delays)) if len(delays) else None,
            np.diff(within).tolist(),
        )

    return Rhythm(labels.astype(str).tolist(), int(tally.any(axis=(1, 2)).sum()), side(True), side(False))


def _by_day_and_hour(
    times: NDArray[np.int64], is_mine: NDArray[np.bool_], zone: tzinfo
) -> tuple[int, NDArray[np.int64]]:
    """The first local day, and counts by day, hour and side."""
    if not len(times):
        return 0, np.zeros((0, 24, 2), np.int64)
    hours = _local(times, zone) // 3600
    first, last = int(hours.min()) // 24, int(hours.max()) // 24
    cells = np.bincount((hours - first * 24) * 2 + is_mine, minlength=(last - first + 1) * 48)
    return first, cells.reshape(-1, 24, 2)


def _local(times: NDArray[np.int64], zone: tzinfo) -> NDArray[np.int64]:
    """Wall-clock seconds. The zone is asked once a day, and once a message only on days when its clocks change."""

    def offsets(moments: NDArray[np.int64]) -> NDArray[np.int64]:
        shifts = (datetime.fromtimestamp(moment, zone).utcoffset() for moment in moments.tolist())
        return np.array([shift.total_seconds() if shift else 0 for shift in shifts], np.int64)

    first = int(times.min()) // _DAY
    days = times // _DAY - first
    at_midnight = offsets((first + np.arange(days.max() + 2)) * _DAY)
    local = times + at_midnight[days]
    changing = np.flatnonzero((np.diff(at_midnight) != 0)[days])
    local[changing] = times[changing] + offsets(times[changing])
    return local
