"""What the asset checks and `doctor` verify about a built archive. Each returns its faults, without chat text."""

import json
from collections.abc import Callable

import polars as pl

from weloom_pipeline.settings import Settings
from weloom_pipeline.stages.pending import changed_files, offered_files
from weloom_pipeline.store.owner import owner_questions
from weloom_pipeline.store.record import Connection, get_meta, rows, snapshot, value
from weloom_pipeline.text.secrets import SUSPECT, has_secret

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


def no_secret_indexed(db: Connection, settings: Settings, first_id: int = 0) -> list[str]:
    """The secret filter finds nothing in the text that search, reports and exports read."""
    statement = """
        select json_group_array(text), max(message_id) from (
            select message_id, coalesce(clean_text, words, content) as text from message_rows
            where message_id >= ? and reason <= 2 order by message_id limit 100000)"""
    found = 0
    while (batch := rows(db, statement, first_id)[0])[1] is not None:
        texts = pl.Series([batch[0]]).str.json_decode(pl.List(pl.String))[0]
        found += sum(map(has_secret, texts.filter(texts.str.contains(SUSPECT))))
        first_id = batch[1] + 1
    return [f"{found} messages still hold a secret. Run `weloom index`."] if found else []


def owner_identified(db: Connection, settings: Settings) -> list[str]:
    """Some account is the owner's, and no export leaves that in doubt."""
    if value(db, "select count(*) and not max(is_owner) from accounts"):
        return owner_questions(db) or ["No account is known to be yours. Run `weloom people owner ACCOUNT`."]
    return owner_questions(db)
