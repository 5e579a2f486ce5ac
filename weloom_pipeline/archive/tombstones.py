"""Leave the hashes that keep forgotten things from being imported again."""

from collections.abc import Iterator

from weloom_pipeline.archive.forget_plan import Plan, Target
from weloom_pipeline.archive.id_lists import column
from weloom_pipeline.stages.sightings import is_provisional
from weloom_pipeline.store import forgotten as keys
from weloom_pipeline.store.record import AMONG_1, Connection, rows
from weloom_pipeline.vocabulary import WEEK

_FOOTPRINTS_A_WEEK = 3


def bury(db: Connection, number: int, target: Target, plan: Plan, changed: list[int]) -> None:
    """Call it while the record still holds the rows. `changed` are messages that stay, and that no import may alter."""
    accounts = rows(
        db, f"select platform, source_id from accounts where account_id {AMONG_1}", str(plan.barred_accounts)
    )
    found = {*_chat_keys(db, plan.whole_chats), *(keys.account_key(*account) for account in accounts)}
    found.update(map(keys.label_key, _labels(db, target, plan)))
    db.executemany(f"insert into tombstones values (?, {number})", ((key,) for key in found))

    statement = f"""
        select chat_id, s.platform, s.source_account_id, s.exporter_id, create_time, a.source_id, msg_type, m.source_id,
            content, coalesce(words, content)
        from message_rows m join sessions s using (chat_id) left join accounts a using (account_id)
        where message_id {AMONG_1}"""
    # A person's messages are known by their sender.
    for message_ids, is_gone in ((plan.single_messages if target.kind == "message" else [], True), (changed, False)):
        for chat_id, platform, chat, exporter, time, sender, msg_type, source_id, *texts in rows(
            db, statement, str(message_ids)
        ):
            where = chat_id, keys.chat_key(platform, chat, exporter), time
            who = 0 if sender is None else keys.account_key(platform, sender)
            what = msg_type, keys.key_of(source_id) if source_id else None, *map(keys.check_of, texts)
            db.execute(
                "insert into message_tombstones values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (number, *where, who, *what, is_gone),
            )


def _chat_keys(db: Connection, chat_ids: list[int]) -> Iterator[int]:
    """`stages/forgotten.py` looks for these."""
    statement = f"""
        select chat_id, platform, source_account_id, exporter_id, display_name, session_type = 'group', first_time
        from sessions where chat_id {AMONG_1}"""
    sample = f"""
        select create_time, content from message_rows where chat_id = ? and create_time >= ?
        order by create_time, ordinal limit {_FOOTPRINTS_A_WEEK}"""
    for chat_id, platform, source, exporter, title, is_group, time in rows(db, statement, str(chat_ids)):
        yield from (keys.chat_key(platform, source, exporter), keys.chat_key(platform, source, keys.ANYONE))
        yield keys.title_key(platform, title)
        yield keys.title_key(platform, title, had_no_id=is_provisional(platform, source, is_group))
        while said := rows(db, sample, chat_id, time):
            yield from (keys.footprint_key(platform, *row) for row in said)
            time = said[-1][0] + WEEK


def _labels(db: Connection, target: Target, plan: Plan) -> list[str]:
    labels = [f"{target.kind[0]}{number}" for number in target.ids]
    if target.kind == "message":
        event_ids = column(db, f"select source_id from message_rows where message_id {AMONG_1}", target.ids)
        labels += [*map(str, target.ids), *filter(None, event_ids)]
    if target.kind == "chat":
        for name in ("display_name", "session_id", "source_account_id"):
            labels += column(db, f"select {name} from sessions where chat_id {AMONG_1}", plan.whole_chats)
    for name in ("n.name", "source_id", "platform || ':' || source_id"):
        statement = (
            f"select {name} from accounts left join account_names n using (account_id) where account_id {AMONG_1}"
        )
        labels += filter(None, column(db, statement, plan.barred_accounts))
    return labels
