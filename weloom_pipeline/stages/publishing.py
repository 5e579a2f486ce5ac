"""The last step: write the staged work to the record, in one transaction."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import astuple
from numpy.typing import NDArray

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.search.passages import save_postings
from weloom_pipeline.stages.identity import Identities
from weloom_pipeline.stages.pending import DERIVATION, settings_stamp
from weloom_pipeline.stages.work import Figures, StagedFile, Work
from weloom_pipeline.store import segments
from weloom_pipeline.store.frames import insert_frame
from weloom_pipeline.store.owner import settle_owner
from weloom_pipeline.store.raw import keep_only
from weloom_pipeline.store.record import (
    Connection,
    bump_revision,
    flush_log,
    get_meta,
    rows,
    set_meta,
    transaction,
    value,
)
from weloom_pipeline.transforms.columns import CLEANED, RECORDED, TURNS
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK, WEEK, WEEK_START

Refs = NDArray[np.int64]
_DERIVED = [*CLEANED, *TURNS]


def publish(work: Work) -> Figures:
    db, staging = work.db, work.staging
    # Pages freed here held no forgotten words unless a segment says so, and zeroing them doubles the writing.
    db.pragma("secure_delete", "on" if value(db, "select max(must_purge) from segments") else "fast")
    db.pragma("cache_size", -32_000)
    with transaction(db), ThreadPoolExecutor(1) as phrasing, ThreadPoolExecutor(1) as flushing:
        if get_meta(db, "revision") != work.state.revision:
            raise WeLoomError("The archive changed while this build was running. Nothing was lost: build again.")
        revision, before = bump_revision(db), value(db, "select count(*) from message_rows")
        _write_identities(work, staging.get("identities", Identities) or Identities())
        _retire(work)
        used_refs = [_write_variants(work)]
        for messages, segment in work.each_batch("Saving", lambda batch: _read_batch(work, batch, phrasing), 1):
            used_refs.append(_write_messages(db, revision, messages))
            if segment:
                arrays, blocks, phrases = segment
                segments.add_segment(db, arrays, blocks, phrases.result())
            flushing.submit(flush_log, work.settings.db_path)
        _write_raw_blocks(work, np.concatenate(used_refs))
        save_postings(db)
        settle_owner(db, work.settings.owner_names)
        # Messages recorded while this build ran are left for the next.
        db.execute(
            f"""insert or ignore into stale_weeks select chat_id, (create_time - {WEEK_START}) / {WEEK}
            from unindexed_messages join message_rows using (message_id)"""
        )
        after = value(db, "select count(*) from message_rows")
        _write_ledger(work, after - before)
    return {
        "messages added": after - before,
        "messages": after,
        "chats": value(db, "select count(*) from sessions"),
        "people": value(db, "select count(distinct person_id) from accounts"),
        "path": str(work.settings.db_path),
    }


def _write_ledger(work: Work, stored: int) -> None:
    """What was read and under which rules, for the checks and for the next build."""
    db, staging = work.db, work.staging
    if get_meta(db, "settings_stamp") != settings_stamp(work.settings):
        # Files refused under the old settings are owed another try, even if this run was not offered them.
        db.execute("update import_files set stamp = '' where rejection is not null")
    statement = f"insert or replace into import_files values (?, ?, ?, ?, ?, ?, ?, {int(time.time())})"
    db.executemany(statement, map(astuple, staging.get("files", list[StagedFile]) or []))
    merged = staging.get("merged", dict[str, Any]) or {}
    ledger = {"read": merged["rows in"], "dropped": sum(merged["dropped"].values()), "stored": stored}
    earlier_secrets = 0 if work.state.rebuilds_all else get_meta(db, "secrets_indexed")
    set_meta(db, "ledger", json.dumps(ledger))
    set_meta(db, "secrets_indexed", earlier_secrets + (staging.get("secrets", int) or 0))
    set_meta(db, "derivation", DERIVATION)
    set_meta(db, "settings_stamp", settings_stamp(work.settings))


def _write_identities(work: Work, found: Identities) -> None:
    work.db.executemany(
        """insert into sessions
            (chat_id, session_id, platform, source_account_id, exporter_id, display_name, session_type)
        values (?1, ?2, ?3, ?4, ?5, ?6, ?7)
        on conflict (chat_id) do update set source_account_id = ?4, exporter_id = ?5, display_name = ?6,
            session_type = ?7""",
        (astuple(session)[:-1] for session in found.sessions.values()),
    )
    work.db.executemany(
        """insert into accounts (account_id, platform, source_id, name, name_rank) values (?1, ?2, ?3, ?4, ?5)
        on conflict (account_id) do update set name = ?4, name_rank = ?5""",
        map(astuple, found.accounts.values()),
    )
    work.db.executemany("insert or ignore into account_names (account_id, name) values (?, ?)", found.names)
    work.db.executemany(
        """insert into members (chat_id, account_id, marked_self, marked_other) values (?1, ?2, ?3, ?4)
        on conflict do update set marked_self = marked_self or ?3, marked_other = marked_other or ?4""",
        ((*member, *marks) for member, marks in found.members.items()),
    )


def _retire(work: Work) -> None:
    """Take out of the index what the staged batches replace."""
    weeks = work.staging.get("weeks", list[int]) or []
    if work.state.rebuilds_all:
        for (segment_id,) in rows(work.db, "select segment_id from segments"):
            segments.drop_segment(work.db, segment_id)
        work.db.execute("delete from stale_weeks; delete from postings_of_passages")
    elif weeks:
        segments.retire_weeks(work.db, np.array(weeks, np.int64))
        marked, done = rows(work.db, "select chat_id, week from stale_weeks"), set(weeks)
        statement = "delete from stale_weeks where chat_id = ? and week = ?"
        work.db.executemany(statement, (week for week in marked if segments.week_keys(*week) in done))


def _read_batch(work: Work, batch: int, phrasing: ThreadPoolExecutor) -> tuple[pl.DataFrame, Any]:
    """Inserting rows keeps one core busy, so the batch's FTS5 index is built on the other meanwhile."""
    if segment := work.staging.unstash(f"segment-{batch}"):
        arrays, blocks, tokens = segment
        segment = arrays, blocks, phrasing.submit(segments.index_phrases, tokens)
    return work.read(batch, *RECORDED, *_DERIVED, "is_changed", "is_new"), segment


def _write_messages(db: Connection, revision: int, messages: pl.DataFrame) -> Refs:
    """Returns the original records that the written rows point at."""
    changed = messages.filter("is_changed")
    # "or rollback" spares SQLite a journal for each statement.
    for verb, wanted in (("insert or rollback", pl.col("is_new")), ("insert or replace", ~pl.col("is_new"))):
        insert_frame(db, "message_rows", changed.filter(wanted).select(*RECORDED, *_DERIVED), verb)
    # What was recorded is left alone, and so is a row whose derived columns come out the same.
    names, marks = ", ".join(_DERIVED), ", ".join(f"?{number}" for number in range(2, len(_DERIVED) + 2))
    db.executemany(
        f"update message_rows set ({names}) = ({marks}) where message_id = ?1 and ({names}) is not ({marks})",
        messages.filter(~pl.col("is_changed")).select("message_id", *_DERIVED).iter_rows(),
    )
    if recorded := [message_id for (message_id,) in rows(db, "select message_id from unindexed_messages")]:
        indexed = messages.select("message_id").filter(pl.col("message_id").is_in(recorded))
        db.executemany("delete from unindexed_messages where message_id = ?", indexed.iter_rows())

    time = pl.col("create_time")
    counts = pl.col("is_new").sum(), time.min().alias("first"), time.max().alias("last")
    tally = """message_count = message_count + ?1, first_time = min(coalesce(first_time, ?2), ?2),
        last_time = max(coalesce(last_time, ?3), ?3)"""
    for table, keys, assignments in (
        ("sessions", ["chat_id"], f"{tally}, revision = {revision}"),
        ("members", ["chat_id", "account_id"], tally),
    ):
        where = " and ".join(f"{key} = ?{number}" for number, key in enumerate(keys, 4))
        totals = changed.group_by(keys).agg(counts).select("is_new", "first", "last", *keys)
        db.executemany(f"update {table} set {assignments} where {where}", totals.iter_rows())
    # A copy, since a view would keep the whole batch in memory.
    return changed["raw_ref"].drop_nulls().to_numpy().copy()


def _write_variants(work: Work) -> Refs:
    statement = (
        "insert or ignore into message_variants (content, raw_ref, message_id) values (?, ?, ?) returning raw_ref"
    )
    lost = work.staging.query("select content, raw_ref, message_id from variants")
    return np.array([ref for (ref,) in work.db.executemany(statement, lost.iter_rows()) if ref is not None], np.int64)


def _write_raw_blocks(work: Work, used_refs: Refs) -> None:
    """Store only the records that a row points at: a spare copy could outlive a `forget`."""
    first_block = work.staging.get("first_block", int) or 0
    refs = np.sort(used_refs) - first_block * RECORDS_PER_BLOCK
    blocks = np.unique(refs[refs >= 0] // RECORDS_PER_BLOCK)
    for some in np.array_split(blocks, len(blocks) // 1024 + 1):
        if not len(some):
            return
        staged = work.staging.query(
            f"select block, size, records from blocks where block between {some[0]} and {some[-1]} order by 1"
        )
        for block, size, records in staged.iter_rows():
            start, end = refs.searchsorted([block * RECORDS_PER_BLOCK, (block + 1) * RECORDS_PER_BLOCK])
            if end > start:
                kept = (
                    records
                    if end - start == size
                    else keep_only(records, set((refs[start:end] % RECORDS_PER_BLOCK).tolist()))
                )
                work.db.execute("insert into raw_blocks values (?, ?)", (first_block + block, kept))
