"""The second step: merge the parsed exports with the record, and stage every week that must be derived again."""

import json
from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from weloom_pipeline.stages.identity import Identities, identify
from weloom_pipeline.stages.pending import DERIVATION
from weloom_pipeline.stages.work import BATCH_BYTES, BATCH_ROWS, Figures, StagedExport, StagedFile, Work, ahead
from weloom_pipeline.store.frames import read_frame
from weloom_pipeline.store.record import get_meta, reserve, rows, transaction
from weloom_pipeline.store.segments import live_weeks, load_index, week_keys
from weloom_pipeline.transforms.columns import IN_ORDER, RECORDED
from weloom_pipeline.transforms.merging import Merged, merge
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK, WEEK, WEEK_START, week_of

WEEK_KEY = week_keys(pl.col("chat_id"), week_of(pl.col("create_time")))
_WEEK_SQL = f"((create_time - {WEEK_START - WEEK}) {{0}} {WEEK})"
# An id that one export gives to more different times than this identifies nothing.
_MOST_REPEATS = 8
# Segments this small are always folded into the next one.
SMALL_SEGMENT = 4000


def merge_messages(work: Work, *, rebuild_all: bool = False) -> Figures:
    """Stage the changed weeks whole and in order, as `messages_N`, with ids for the new rows."""
    files = work.staging.get("files", list[StagedFile]) or []
    exports = work.staging.get("exports", list[StagedExport]) or []
    with transaction(work.db):
        identities = identify(work, exports)
        first_block = reserve(work.db, "next_block_id", work.staging.query("select count(*) from blocks").item())
    work.state.rebuilds_all = rebuild_all or get_meta(work.db, "derivation") != DERIVATION
    work.staging.run("create or replace table variants (content text, raw_ref bigint, message_id bigint)")
    stager = _Stager(work)
    tally: Counter[str] = Counter()
    new_by_export: Counter[int] = Counter()
    for merged in merged_batches(work, identities, first_block):
        messages = _numbered(work, merged.messages)
        lost = merged.variants.join(messages.select("slot", "message_id"), on="slot").drop("slot")
        work.staging.append("variants", lost)
        new_by_export.update(dict(messages["export"].drop_nulls().value_counts().iter_rows()))
        tally.update(duplicate=merged.duplicates, conflicting=merged.conflicts)
        changed_weeks = messages.filter("is_changed").select(WEEK_KEY.unique()).to_series()
        stager.add(messages.filter(WEEK_KEY.is_in(changed_weeks.implode())))
    from_exports = stager.rows
    for weeks in _stale_batches(work, stager):
        stager.add(_recorded(work, weeks).with_columns(export=pl.lit(None, pl.Int64), is_changed=False))
    stager.close()

    for file in files:
        file.rows_new = 0
    for export in exports:
        files[export.file].rows_new += new_by_export[export.number]
    read, new = sum(file.rows_read for file in files), new_by_export.total()
    timed = work.staging.query(
        f"select count(*) from parsed where export in (select unnest({[e.number for e in exports]}::int[]))"
    ).item()
    figures: Figures = {
        "rows in": read,
        "new": new,
        "dropped": {"duplicate": tally["duplicate"], "conflicting": tally["conflicting"], "no time": read - timed},
        "refilled from the record": stager.rows - new,
        "of those, to compact the index": stager.rows - from_exports,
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
        f"""select chat_id * {2**20} + {_WEEK_SQL.format("//")} as key, export, count(*) as rows,
            coalesce(sum(strlen(content)), 0)::bigint as bytes, min(create_time) as first, max(create_time) as last,
            min(raw_ref) as low, max(raw_ref) as high
        from parsed join chats using (export) group by all""",
        chats=chats,
    )
    edges = chats.join(weeks.group_by("export").agg(pl.col("first").min(), pl.col("last").max()), on="export")
    batches = list(_batches(weeks.group_by("key").agg(pl.col("rows", "bytes").sum())))

    def read(number: int) -> pl.DataFrame:
        keys = batches[number].implode()
        low, high = weeks.filter(pl.col("key").is_in(keys)).select(pl.col("low").min(), pl.col("high").max()).row(0)
        parsed = work.staging.query(
            f"""select * exclude (sender_name, is_self) from parsed join edges using (export)
            where raw_ref between {low} and {high}
                and chat_id * {2**20} + {_WEEK_SQL.format("//")} between {batches[number][0]} and {batches[number][-1]}""",
            edges=edges,
        ).sort("export", "create_time", "raw_ref")
        time, place = pl.col("create_time"), pl.int_range(pl.len())
        starts_second = ((time.diff() != 0) | (pl.col("export").diff() != 0)).fill_null(True)
        return (
            parsed.with_columns(
                pl.col("raw_ref") + first_block * RECORDS_PER_BLOCK,
                ordinal=place - pl.when(starts_second).then(place).forward_fill(),
                is_edge=(time == pl.col("first")) | (time == pl.col("last")),
                message_id=pl.lit(None, pl.Int64),
            )
            .join(accounts, on=["export", "sender"], how="left", maintain_order="left")
            .select(*RECORDED, "export", "is_edge")
        )

    for number, incoming in enumerate(ahead(read, range(len(batches)))):
        work.progress("Merging", number, len(batches))
        yield merge(_recorded(work, batches[number]), incoming)
    work.progress("Merging", len(batches), len(batches))


def _align_times(work: Work, chats: pl.DataFrame) -> None:
    """Give the copies of one id one time, so that they meet in one batch. The record's time stands."""
    statement = """
        select chat_id, source_id, create_time from message_rows
        where chat_id in (select value from json_each(?)) and source_id is not null"""
    schema = {name: RECORDED[name] for name in ("chat_id", "source_id", "create_time")}
    known = read_frame(work.db, schema, statement, json.dumps(chats["chat_id"].unique().to_list()))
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
        from settled join chats using (chat_id) where parsed.export = chats.export and parsed.source_id = settled.source_id""",
        chats=chats, known=known, differing=differing,
    )  # fmt: skip


def _batches(weeks: pl.DataFrame) -> Iterator[pl.Series]:
    """Sorted week keys in even runs that each fit a batch."""
    load = pl.max_horizontal(pl.col("rows") / BATCH_ROWS, pl.col("bytes") / BATCH_BYTES)
    share = (load.cum_sum() - load) / load.sum() * load.sum().ceil()
    for batch in weeks.sort("key").select("key", batch=share.floor()).partition_by("batch"):
        yield batch["key"]


def _recorded(work: Work, keys: pl.Series) -> pl.DataFrame:
    statement = f"""
        select {", ".join(f"m.{name}" for name in RECORDED)} from json_each(?) cross join message_rows m
        on chat_id = value >> 20 and create_time >= {WEEK_START - WEEK} + (value & {2**20 - 1}) * {WEEK}
            and create_time < {WEEK_START} + (value & {2**20 - 1}) * {WEEK}"""
    return read_frame(work.db, RECORDED, statement, json.dumps(keys.to_list()))


def _numbered(work: Work, messages: pl.DataFrame) -> pl.DataFrame:
    """In order, with fresh ids for the new rows."""
    is_new = pl.col("message_id").is_null()
    with transaction(work.db):
        first = reserve(work.db, "next_message_id", messages["message_id"].null_count())
    ordered = messages.with_row_index("slot").sort(*IN_ORDER, "slot", nulls_last=True)
    return ordered.with_columns(pl.col("message_id").fill_null(is_new.cum_sum().cast(pl.Int64) + first - 1))


def _stale_batches(work: Work, stager: "_Stager") -> Iterator[pl.Series]:
    """The weeks not yet staged that the record marks as stale, or whose segment should be rewritten."""
    sizes = f"select chat_id * {2**20} + {_WEEK_SQL.format('/')}, count(*), {{}} from message_rows"
    schema = {"key": pl.Int64, "rows": pl.Int64, "bytes": pl.Int64}
    staged = np.array(sorted(stager.weeks), np.int64)
    if work.state.rebuilds_all:
        weeks = read_frame(work.db, schema, sizes.format("coalesce(sum(octet_length(content)), 0)") + " group by 1")
    else:
        marked = [week_keys(*row) for row in rows(work.db, "select chat_id, week from stale_weeks")]
        weeks = pl.concat(
            [
                pl.DataFrame({"key": marked, "rows": [1] * len(marked), "bytes": [0] * len(marked)}, schema=schema),
                *_to_compact(work, staged, stager.rows + len(marked)),
            ]
        )
        stager.weeks.update(marked)
    yield from _batches(weeks.filter(~pl.col("key").is_in(pl.Series(staged).implode())).group_by("key").max())


def _to_compact(work: Work, staged: np.ndarray, staged_rows: int) -> Iterator[pl.DataFrame]:
    """Fold small segments into the new one, doubling as they go, so that their number stays logarithmic."""
    listed = rows(work.db, "select segment_id, size, must_purge from segments")
    if not listed:
        return
    index = load_index(work.db, ("chat_id", "create_time", "length"))
    keys = live_weeks(index)
    remains = index.is_live & ~np.isin(keys, staged)
    left = {segment_id: int(remains[span].sum()) for segment_id, span in index.segments.items()}
    gathered = staged_rows % BATCH_ROWS
    for segment_id, size, must_purge in sorted(listed, key=lambda segment: left[segment[0]]):
        live, span = left[segment_id], index.segments[segment_id]
        is_small = staged_rows and live <= max(2 * gathered, SMALL_SEGMENT) and gathered + live <= BATCH_ROWS
        if live and (must_purge or is_small or live < size / 2):
            gathered += live
            weeks = pl.DataFrame({"key": keys[span], "bytes": index["length"][span].astype(np.int64) * 3}).filter(
                remains[span]
            )
            yield weeks.group_by("key").agg(rows=pl.len().cast(pl.Int64), bytes=pl.col("bytes").sum())


class _Stager:
    """Gathers whole weeks into batches, each of which becomes one segment."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._frames: list[pl.DataFrame] = []
        self.weeks: set[int] = set()
        self.rows = work.state.batches = 0

    def add(self, messages: pl.DataFrame) -> None:
        if not messages.height:
            return
        self.rows += messages.height
        self.weeks.update(messages.select(WEEK_KEY.unique()).to_series())
        self._frames.append(messages.select(*RECORDED, "is_changed", is_new=pl.col("export").is_not_null()))
        size = sum(frame["content"].str.len_bytes().sum() for frame in self._frames)
        if sum(map(len, self._frames)) > BATCH_ROWS / 2 or size > BATCH_BYTES / 2:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._work.staging.put("weeks", sorted(self.weeks))

    def _flush(self) -> None:
        if self._frames:
            self._work.staging.write(f"messages_{self._work.state.batches}", pl.concat(self._frames).sort(IN_ORDER))
            self._work.state.batches += 1
            self._frames = []
