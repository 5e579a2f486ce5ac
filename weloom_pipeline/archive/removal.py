"""Take what a plan names out of the record, and out of everything drawn from it."""

import json
from itertools import chain

import numpy as np
from msgspec import structs

from weloom_pipeline.archive.forget_plan import Plan, Target
from weloom_pipeline.archive.id_lists import change, column
from weloom_pipeline.archive.tombstones import bury
from weloom_pipeline.memory import forgetting as memory
from weloom_pipeline.reports import forgetting as reports
from weloom_pipeline.search import forgetting as search
from weloom_pipeline.settings import Settings
from weloom_pipeline.store import raw, segments
from weloom_pipeline.store.forgotten import WHOLLY_FORGOTTEN_EXPORTS, Forgotten, hidden_path
from weloom_pipeline.store.owner import settle_owner
from weloom_pipeline.store.record import AMONG_1, Connection, bump_revision, rows, value
from weloom_pipeline.transforms.cleaning import ANSWER_SECONDS
from weloom_pipeline.twin import forgetting as twin
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK, WEEK, WEEK_START, Reason


def remove(db: Connection, settings: Settings, number: int, target: Target, plan: Plan) -> int:
    """Call it in a transaction, holding the run lock. Returns how many messages went."""
    singles = plan.single_messages
    count = _tell_features(db, settings, plan)
    masked = _masked_by_context(db, singles)
    bury(db, number, target, plan, sorted({*plan.quoting, *masked}))
    _retire_from_index(db, plan)
    _blank_originals(db, plan)
    unquote = f"""update message_rows set content = coalesce(words, content), words = null, quoted = null,
        clean_quoted = null, raw_ref = null where message_id {AMONG_1}"""
    change(db, unquote, plan.quoting)
    change(db, f"update message_rows set words = clean_text where message_id {AMONG_1}", masked)
    change(db, f"delete from message_rows where message_id {AMONG_1}", singles)

    _withhold_exports(db, plan)
    for table in ("message_rows", "stale_weeks", "members", "chat_partitions", "sessions"):
        change(db, f"delete from {table} where chat_id {AMONG_1}", plan.whole_chats)
    for table in ("members", "account_names", "accounts"):
        change(db, f"delete from {table} where account_id {AMONG_1}", plan.accounts)
    db.execute(
        """delete from unindexed_messages
        where not exists (select 1 from message_rows m where m.message_id = unindexed_messages.message_id)"""
    )
    _recount(db, list(plan.messages), bump_revision(db))
    settle_owner(db, settings.owner_names)
    return count


def _tell_features(db: Connection, settings: Settings, plan: Plan) -> int:
    in_whole_chats = db.execute(
        f"select message_id from message_rows where chat_id {AMONG_1}", (str(plan.whole_chats),)
    )
    message_ids = frozenset(chain(plan.single_messages, chain.from_iterable(in_whole_chats)))
    gone = Forgotten(message_ids, *map(frozenset, (plan.touched_chats, plan.whole_chats, plan.people)))
    memory.forget(db, settings, gone)
    # A memory rests on a message's own words. The others were shown its quotation too.
    gone = structs.replace(gone, message_ids=message_ids.union(plan.quoting)) if plan.quoting else gone
    for feature in (twin, reports, search):
        feature.forget(db, settings, gone)
    return len(message_ids)


def _masked_by_context(db: Connection, singles: list[int]) -> list[int]:
    """A bare code is masked because a message near it asks for a password. It must stay so when that message goes."""
    statement = f"""
        select message_id from message_rows m
        where chat_id in (select chat_id from message_rows where message_id {AMONG_1})
            and reason = {Reason.SECRET_MASKED.value} and message_id not {AMONG_1} and exists (
                select 1 from message_rows near where near.chat_id = m.chat_id and +near.message_id {AMONG_1}
                    and near.create_time between m.create_time - {ANSWER_SECONDS}
                        and m.create_time + {ANSWER_SECONDS})"""
    return column(db, statement, singles)


def _retire_from_index(db: Connection, plan: Plan) -> None:
    """Have the next build rewrite every segment that holds the words, even at a position that is no longer live."""
    singles = plan.single_messages
    statement = f"""insert or ignore into stale_weeks
        select chat_id, (create_time - {WEEK_START - WEEK}) / {WEEK} - 1 from message_rows where message_id {AMONG_1}"""
    change(db, statement, singles + plan.quoting)
    index = segments.load_index(db, ("message_id", "chat_id", "create_time"))
    is_gone = np.isin(index["chat_id"], plan.whole_chats) | np.isin(index["message_id"], singles)
    holding = [segment_id for segment_id, span in index.segments.items() if is_gone[span].any()]
    change(db, f"update segments set must_purge = 1 where segment_id {AMONG_1}", holding)
    weeks = np.unique(segments.live_weeks(index)[is_gone & index.is_live])
    del index
    segments.retire_weeks(db, weeks)


def _blank_originals(db: Connection, plan: Plan) -> None:
    chosen = str(plan.whole_chats), str(plan.single_messages + plan.quoting)
    is_chosen = f"(chat_id {AMONG_1} or message_id in (select value from json_each(?2)))"
    variants = f"from message_variants v cross join message_rows using (message_id) where {is_chosen}"
    statement = f"""
        select raw_ref / {RECORDS_PER_BLOCK}, json_group_array(raw_ref % {RECORDS_PER_BLOCK})
        from (select raw_ref from message_rows where {is_chosen} union all select v.raw_ref {variants})
        where raw_ref is not null group by 1"""
    for block_id, indexes in rows(db, statement, *chosen):
        block = value(db, "select records from raw_blocks where block_id = ?", block_id)
        if left := block and raw.without(block, set(json.loads(indexes))):
            db.execute("update raw_blocks set records = ? where block_id = ?", (left, block_id))
        else:
            db.execute("delete from raw_blocks where block_id = ?", (block_id,))
    db.execute(f"delete from message_variants where rowid in (select v.rowid {variants})", chosen)


def _withhold_exports(db: Connection, plan: Plan) -> None:
    statement = f"insert or ignore into withheld_exports select digest from export_chats where chat_id {AMONG_1}"
    change(db, statement, plan.touched_chats)
    change(db, f"delete from export_chats where chat_id {AMONG_1}", plan.whole_chats)
    for (path,) in rows(db, f"select path from import_files where digest in ({WHOLLY_FORGOTTEN_EXPORTS})"):
        db.execute("update or replace import_files set path = ? where path = ?", (hidden_path(path), path))


def _recount(db: Connection, chat_ids: list[int], revision: int) -> None:
    tally = "(message_count, first_time, last_time)"
    totals = f"""select chat_id, account_id, count(*), min(create_time), max(create_time)
        from message_rows where chat_id {AMONG_1} group by 1, 2"""
    change(db, f"update members set {tally} = (0, null, null) where chat_id {AMONG_1}", chat_ids)
    db.executemany(
        f"update members set {tally} = (?3, ?4, ?5) where chat_id = ?1 and account_id = ?2",
        rows(db, totals, str(chat_ids)),
    )
    statement = f"""update sessions set revision = {revision}, {tally} = (
        select count(*), min(create_time), max(create_time) from message_rows m where m.chat_id = sessions.chat_id)
        where chat_id {AMONG_1}"""
    change(db, statement, chat_ids)
