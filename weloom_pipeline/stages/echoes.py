"""Line up WhatsApp exports by their words.

They have no ids and no time zone. So a renamed file, contact or group, the other side's export, or a phone or laptop
that has travelled would each double a chat, were it not recognised by the long messages that both copies hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from weloom_pipeline.stages.overlaps import Holder, numbers
from weloom_pipeline.stages.sightings import Sighting
from weloom_pipeline.stages.work import Work
from weloom_pipeline.store.frames import read_frame
from weloom_pipeline.vocabulary import Kind

_SHORTEST_BYTES = 12
_FEWEST_ECHOES = 10
_WIDEST_SHIFT = 26 * 3600
_ZONE_STEP = 900
_TELLING = f"kind = {Kind.TEXT:d} and {{}}(content) >= {_SHORTEST_BYTES}"
_LINES = {"number": pl.Int64, "sender": pl.String, "time": pl.Int64, "content": pl.String}


@dataclass
class Echo:
    holder: Holder
    senders: dict[str, str]
    """What the holder calls this export's senders."""


def line_up(work: Work, sightings: Sequence[Sighting]) -> dict[int, Echo]:
    """The earlier export or known chat that each export repeats, if any. Its staged times move to that one's zone."""
    if not sightings:
        return {}
    staged = work.staging.query(
        f"""select export as number, sender, create_time as time, hash(content) as text from parsed
        where export in (from asking) and {_TELLING.format("strlen")}""",
        asking=numbers([seen.number for seen in sightings]),
    )
    lines = pl.concat([_recorded(work, sightings), staged.with_columns(is_export=True)])
    # A text that one chat has twice could be paired either way; one that many chats have was sent to them all.
    lines = lines.filter(pl.len().over("is_export", "number", "text") == 1).filter(pl.len().over("text") <= 50)
    gap = pl.col("time_there") - pl.col("time")
    pairs = (
        lines.filter("is_export")
        .join(lines, on="text", suffix="_there")
        .with_columns(shift=(gap / _ZONE_STEP).round().cast(pl.Int64) * _ZONE_STEP)
        .filter(pl.col("number_there").ne(pl.col("number")) | ~pl.col("is_export_there"), gap.abs() <= _WIDEST_SHIFT)
        .filter((gap - pl.col("shift")).abs() < 60)
    )
    alike = _alike(pairs, lines)
    echoes: dict[int, Echo] = {}
    shifts: dict[int, pl.DataFrame] = {}
    for number, holder in _in_reach_order(alike):
        anchors = pairs.filter(number=number, is_export_there=holder.is_export, number_there=holder.number)
        votes = anchors.group_by("sender", "sender_there").len().sort("len", "sender_there")
        echoes[number] = Echo(holder, dict(votes.select("sender", "sender_there").iter_rows()))
        if holder.is_export and holder.number in shifts:
            moved = shifts[holder.number].rename({"time": "time_there", "shift": "moved"})
            anchors = anchors.sort("time_there").join_asof(moved, on="time_there", strategy="nearest")
            anchors = anchors.with_columns(pl.col("shift") + pl.col("moved"))
        # Two anchors in a row must agree: the same words said again hours later are no change of zone.
        steady = anchors.sort("time").filter(pl.col("shift") == pl.col("shift").shift(-1)).select("time", "shift")
        if (steady["shift"] != 0).any():
            shifts[number] = steady
            _move(work, number, steady)
    return echoes


def _recorded(work: Work, sightings: Sequence[Sighting]) -> pl.DataFrame:
    statement = f"""
        select chat_id, a.source_id, create_time, content
        from sessions s cross join message_rows using (chat_id) join accounts a using (account_id)
        where s.platform = ? and create_time between ? and ? and {_TELLING.format("octet_length")}"""
    first, last = min(seen.first_time for seen in sightings), max(seen.last_time for seen in sightings)
    platform = sightings[0].chat.platform
    known = read_frame(work.db, _LINES, statement, platform, first - _WIDEST_SHIFT, last + _WIDEST_SHIFT)
    return work.staging.query(
        "select number, sender, time, hash(content) as text, false as is_export from known", known=known
    )


def _alike(pairs: pl.DataFrame, lines: pl.DataFrame) -> list[tuple[int, Holder]]:
    """Both sides of an exchange must recur, and be most of what was said then: forwarded lines are neither."""
    keys = ["number", "is_export_there", "number_there"]
    found = pairs.group_by(keys).agg(
        pl.len(), voices=pl.col("sender").n_unique(), first=pl.col("time").min(), last=pl.col("time").max()
    )
    found = found.filter(pl.col("len") >= _FEWEST_ECHOES, pl.col("voices") > 1).sort(keys)
    times = {key[0]: group["time"] for key, group in lines.filter("is_export").group_by("number")}
    return [
        (number, Holder(is_export, other))
        for number, is_export, other, count, _, first, last in found.iter_rows()
        if 2 * count > times[number].is_between(first, last).sum()
    ]


def _in_reach_order(alike: list[tuple[int, Holder]]) -> list[tuple[int, Holder]]:
    """One holder for each export, and each after its holder: known chats lead, then the first of each family."""
    chosen: dict[int, Holder] = {}
    settled: set[int] = set()
    while waiting := [(number, holder) for number, holder in alike if number not in settled]:
        reached = [(number, holder) for number, holder in waiting if not holder.is_export or holder.number in settled]
        for number, holder in reached:
            chosen.setdefault(number, holder)
        settled.update([number for number, _ in reached] or [waiting[0][0]])
    return list(chosen.items())


def _move(work: Work, export: int, shifts: pl.DataFrame) -> None:
    """Each row moves as the last anchor before it did, since summer time makes the shift vary."""
    steps = pl.concat([shifts.head(1).with_columns(time=pl.lit(0, pl.Int64)), shifts])
    work.staging.run(
        f"""update parsed set create_time = create_time + moves.shift from (
            select raw_ref, shift from (from parsed where export = {export}) asof join steps on create_time >= time
        ) moves where parsed.raw_ref = moves.raw_ref""",
        steps=steps,
    )
