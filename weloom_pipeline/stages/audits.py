"""What the asset checks and `doctor` verify about a built archive. Each returns its faults, without chat text."""

import json
from collections.abc import Callable

import polars as pl

from weloom_pipeline.settings import Settings
from weloom_pipeline.stages.pending import changed_files, offered_files, record_is_stale, rejected_files
from weloom_pipeline.store.owner import owner_questions
from weloom_pipeline.store.record import Connection, get_meta, opened, rows, snapshot, value
from weloom_pipeline.transforms.cleaning import count_secrets

Audit = Callable[[Connection, Settings], list[str]]


def files_accounted_for(db: Connection, settings: Settings) -> list[str]:
    """Every file in the data folder is imported or named as rejected."""
    return [f"{file.path} is not imported yet" for file in changed_files(db, settings, offered_files(settings))]


def row_counts_reconcile(db: Connection, settings: Settings) -> list[str]:
    """Rows read equal rows stored plus rows dropped for a reason, and the chats' counts add up."""
    faults = []
    with snapshot(db):
        ledger = json.loads(get_meta(db, "ledger") or '{"read": 0, "dropped": 0, "stored": 0}')
        if ledger["read"] != ledger["dropped"] + ledger["stored"]:
            faults.append("The last import read {read} rows, dropped {dropped} and stored {stored}".format(**ledger))
        counted, stored = (
            value(db, f"select {figure}")
            for figure in ("total(message_count) from sessions", "count(*) from message_rows")
        )
    if counted != stored:
        faults.append(f"The chats count {counted:.0f} messages, but the record holds {stored}")
    return faults


def no_secret_indexed(db: Connection, settings: Settings) -> list[str]:
    """A second pass of the secret filter, over each text as it went into the index, found nothing."""
    return _secret_faults(get_meta(db, "secrets_indexed") or 0)


def no_secret_readable(db: Connection, settings: Settings) -> list[str]:
    """The secret filter finds nothing in any text that search, reports and exports read."""
    statement = """
        select json_group_array(normalized_content), max(message_id) from (
            select * from cleaned_messages where message_id > ? and is_kept order by message_id limit 100000)"""
    found = last_id = 0
    while (batch := rows(db, statement, last_id)[0])[1] is not None:
        found += count_secrets(pl.Series([batch[0]]).str.json_decode(pl.List(pl.String))[0])
        last_id = batch[1]
    return _secret_faults(found)


def _secret_faults(count: int) -> list[str]:
    return [f"{count} messages still hold a secret. Run `weloom index`."] if count else []


def owner_identified(db: Connection, settings: Settings) -> list[str]:
    """Some account is the owner's, and no export leaves that in doubt."""
    if value(db, "select count(*) and not max(is_owner) from accounts"):
        return owner_questions(db) or ["No account is known to be yours. Run `weloom people owner ACCOUNT`."]
    return owner_questions(db)


def examine(settings: Settings) -> dict[str, list[str]]:
    """Every audit and a check of the file itself, with the faults of each."""
    if not settings.db_path.exists():
        return {"an archive exists": [f"There is none at {settings.db_path}. Run `weloom build`."]}
    with opened(settings.db_path) as db:
        if damage := [line for (line,) in rows(db, "pragma quick_check(5)") if line != "ok"]:
            return {"the record is intact": [*damage, "Move it aside and run `weloom restore` with a backup."]}
        kept = value(db, "select count(*) from cleaned_messages where is_kept and message_id not in unindexed_messages")
        is_behind = record_is_stale(db, settings) and not value(db, "select count(*) from unindexed_messages")
        indexed = value(db, "select coalesce(sum(live), 0) from segments")
        refused = ["{path}: {reason}".format(**file) for file in rejected_files(db, offered_files(settings))]
        return {
            "the record is intact": [],
            "every export is imported": files_accounted_for(db, settings) + refused,
            "row counts reconcile": row_counts_reconcile(db, settings),
            "the index covers the record": []
            if indexed == kept
            else [f"It has {indexed} of {kept} messages. Run `weloom {'build' if is_behind else 'index'}`."],
            "no secret is readable": no_secret_readable(db, settings),
            "the owner is identified": owner_identified(db, settings),
        }
