"""The second step: merge the parsed exports with the record, and stage every week that must be derived again."""

import json
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from weloom_pipeline.stages.forgotten import note_exports, withhold_forgotten
from weloom_pipeline.stages.identity import Identities, identify
from weloom_pipeline.stages.pending import DERIVATION
from weloom_pipeline.stages.weeks import WEEK_KEY, Stager, in_batches, recorded_weeks, week_key_sql
from weloom_pipeline.stages.work import Figures, StagedExport, StagedFile, Work, ahead
from weloom_pipeline.store.frames import read_frame
from weloom_pipeline.store.record import get_meta, reserve, transaction
from weloom_pipeline.transforms.columns import IN_ORDER, RECORDED
from weloom_pipeline.transforms.merging import Merged, merge
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK

# An id that is given to more different times than this identifies nothing.
_MOST_REPEATS = 8
_FEW_IDS = 20_000


def merge_messages(work: Work, *, rebuild_all: bool = False) -> Figures:
    """Stage the changed weeks whole and in order, with ids for the new rows."""
    files = work.staging.get("files", list[StagedFile]) or []
    exports = work.staging.get("exports", list[StagedExport]) or []
    with transaction(work.db):
        identities = identify(work, files, exports)
        first_block = reserve(work.db, "next_block_id", work.staging.query("select count(*) from blocks").item())
    withheld = withhold_forgotten(work, identities)
    note_exports(work, files, exports, identities, withheld)
    work.state.rebuilds_all = rebuild_all or get_meta(work.db, "derivation") != DERIVATION
    work.staging.run("create or replace table variants (content text, raw_ref bigint, message_id bigint)")
    dropped: Counter[str] = Counter(duplicate=0, conflicting=0, forgotten=withheld.rows)
    new_by_export: Counter[int] = Counter()
    with ThreadPoolExecutor(1) as writing:
        stager = Stager(work, writing)
        for merged in merged_batches(work, identities, first_block):
            messages = _numbered(work, merged.messages)
            if merged.variants.height:
                lost = merged.variants.join(messages.select("slot", "message_id"), on="slot")
                work.staging.append("variants", lost.select("content", "raw_ref", "message_id"))
            new_by_export.update(dict(messages["export"].drop_nulls().value_counts().iter_rows()))
            dropped.update(duplicate=merged.duplicates, conflicting=merged.conflicts)
            stager.add(messages.filter(pl.col("is_changed").any().over(WEEK_KEY)))
        stager.add_stale_weeks()
        stager.close()

    for file in files:
        file.rows_new = 0
    for export in exports:
        files[export.file].rows_new += new_by_export[export.number]
    read, new = sum(file.rows_read for file in files), new_by_export.total()
    listed = pl.DataFrame({"export": [export.number for export in exports]}, {"export": pl.Int64})
    timed = work.staging.query("select count(*) from parsed semi join listed using (export)", listed=listed).item()
    dropped["no time"] = read - timed - withheld.rows
    figures: Figures = {
        "rows in": read,
        "new": new,
        "dropped": dict(dropped),
        "refilled from the record": stager.rows - new,
    }
    for name, note in {"files": files, "identities": identities, "first_block": first_block, "merged": figures}.items():
        work.staging.put(name, note)
    return figures


def merged_batches(work: Work, identities: Identities, first_block: int) -> Iterator[Merged]:
    """The staged rows merged with the record, some whole weeks at a time. Nothing is written to the record."""
    if not identities.chat_of:
        return
    chats = pl.DataFrame(list(identities.chat_of.items()), schema=["export", "chat_id"], orient="row")
    accounts = pl.DataFrame(
        [(*key, account) for key, account in identities.account_of.items()],
        schema={"export": pl.Int64, "sender": pl.String, "account_id": pl.Int64},
        orient="row",
    )
    _align_times(work, chats)
    weeks = work.staging.query(
        f"""select {week_key_sql("//")} as key, export, count(*) as rows,
            coalesce(sum(strlen(content)), 0)::bigint as bytes, min(create_time) as first, max(create_time) as last,
            min(raw_ref) as low, max(raw_ref) as high
        from parsed join chats using (export) group by all""",
        chats=chats,
    )
    edges = chats.join(weeks.group_by("export").agg(pl.col("first").min(), pl.col("last").max()), on="export")
    batches = in_batches(weeks.group_by("key").agg(pl.col("rows", "bytes").sum()))

    by_minute = [chat_id for chat_id, session in identities.sessions.items() if session.platform == "whatsapp"]

    def read(number: int) -> pl.DataFrame:
        keys = batches[number].implode()
        low, high = weeks.filter(pl.col("key").is_in(keys)).select(pl.col("low").min(), pl.col("high").max()).row(0)
        parsed = work.staging.query(
            f"""select * exclude (sender_name, is_self) from parsed join edges using (export)
            where raw_ref between {low} and {high}
                and {week_key_sql("//")} between {batches[number][0]} and {batches[number][-1]}""",
            edges=edges,
        ).sort("export", "create_time", "raw_ref")
        time, place = pl.col("create_time"), pl.int_range(pl.len())
        starts_second = ((time.diff() != 0) | (pl.col("export").diff() != 0)).fill_null(True)
        return (
            parsed.with_columns(
                pl.col("raw_ref") + first_block * RECORDS_PER_BLOCK,
                ordinal=place - pl.when(starts_second).then(place).forward_fill(),
                message_id=pl.lit(None, pl.Int64),
            )
            .join(accounts, on=["export", "sender"], how="left", maintain_order="left")
            .select(*RECORDED, "export", "first", "last")
        )

    for number, incoming in enumerate(ahead(read, range(len(batches)))):
        work.progress("Merging", number, len(batches))
        yield merge(recorded_weeks(work, batches[number]), incoming, by_minute)
    work.progress("Merging", len(batches), len(batches))


def _align_times(work: Work, chats: pl.DataFrame) -> None:
    """Give the copies of one id one time, so that they meet in one batch. The record's time stands."""
    statement = """
        select chat_id, source_id, create_time from message_rows
        where chat_id in (select value from json_each(?1)) and source_id is not null
            and (?2 is null or source_id in (select value from json_each(?2)))"""
    schema = {name: RECORDED[name] for name in ("chat_id", "source_id", "create_time")}
    # A few messages added to a huge chat need not fetch all of its ids.
    offered = work.staging.query(f"select source_id from parsed where source_id not null limit {_FEW_IDS}")["source_id"]
    wanted = json.dumps(offered.to_list()) if len(offered) < _FEW_IDS else None
    known = read_frame(work.db, schema, statement, json.dumps(chats["chat_id"].unique().to_list()), wanted)
    copies = """(
        select chat_id, source_id, create_time, export from parsed join chats using (export) where source_id is not null
        union all select *, 0 from known)"""
    # Hashes keep this pass small; the few it flags are then compared in full.
    flagged = (
        f"select hash(chat_id, source_id) as key from {copies} group by 1 having min(create_time) != max(create_time)"
    )
    if not (differing := work.staging.query(flagged, chats=chats, known=known)).height:
        return
    work.staging.run(
        f"""
        create temp table settled as
        select chat_id, source_id, arg_min(create_time, (export > 0, create_time)) as create_time,
            count(distinct create_time) <= {_MOST_REPEATS} as is_stable
        from {copies} where hash(chat_id, source_id) in (from differing) group by all;
        update parsed set create_time = if(is_stable, settled.create_time, parsed.create_time),
            source_id = if(is_stable, parsed.source_id, null)
        from settled join chats using (chat_id)
        where parsed.export = chats.export and parsed.source_id = settled.source_id""",
        chats=chats, known=known, differing=differing,
    )  # fmt: skip


def _numbered(work: Work, messages: pl.DataFrame) -> pl.DataFrame:
    """In order, with fresh ids for the new rows."""
    is_new = pl.col("message_id").is_null()
    with transaction(work.db):
        first = reserve(work.db, "next_message_id", messages["message_id"].null_count())
    ordered = messages.with_row_index("slot").sort(*IN_ORDER, "slot", nulls_last=True).with_columns(is_new=is_new)
    return ordered.with_columns(pl.col("message_id").fill_null(is_new.cum_sum().cast(pl.Int64) + first - 1))
