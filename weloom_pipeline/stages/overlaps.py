"""Find the exports and known chats that hold the same messages, where ids and names leave the chat in doubt."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from weloom_pipeline.sources.rows import LAST_TIME
from weloom_pipeline.stages.sightings import Sighting
from weloom_pipeline.stages.work import Work
from weloom_pipeline.store.frames import read_frame
from weloom_pipeline.transforms.columns import RECORDED


class Holder(NamedTuple):
    """An export by its number, or a recorded chat by its id."""

    is_export: bool
    number: int


SAME_MESSAGE = "parsed.source_id = others.source_id and abs(parsed.create_time - others.create_time) <= 60"
REUSED_ID = "parsed.source_id = others.source_id and parsed.create_time != others.create_time"
SAME_MOMENT = "parsed.create_time = others.create_time"


def holders_of(
    work: Work, asking: Sequence[Sighting], exports: Collection[int], chats: Collection[int], match: str = SAME_MESSAGE
) -> dict[int, list[Holder]]:
    """For each export that asks: those of these exports and chats that have a row with an id that matches its own."""
    if not asking or not (exports or chats):
        return {}
    statement = """
        select chat_id, source_id, create_time from message_rows
        where chat_id in (select value from json_each(?)) and create_time between ? and ? and source_id not null"""
    span = min(seen.first_time for seen in asking) - 60, max(seen.last_time for seen in asking) + 60
    span = (0, LAST_TIME) if match == REUSED_ID else span
    schema = {name: RECORDED[name] for name in ("chat_id", "source_id", "create_time")}
    shared = work.staging.query(
        f"""
        with others as (
            select false as is_export, chat_id as number, source_id, create_time from known
            union all select true, export, source_id, create_time from parsed where export in (from peers))
        select distinct export, is_export, number from parsed join others on {match}
        where export in (from asking) and not (is_export and number = export)
        order by all""",
        known=read_frame(work.db, schema, statement, json.dumps(list(chats)), *span),
        asking=numbers([seen.number for seen in asking]),
        peers=numbers(exports),
    )
    found = defaultdict(list)
    for export, *holder in shared.iter_rows():
        found[export].append(Holder(*holder))
    return found


def numbers(listed: Collection[int]) -> pl.DataFrame:
    return pl.DataFrame({"number": list(listed)}, {"number": pl.Int64})
