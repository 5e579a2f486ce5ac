"""Counts that describe an archive without quoting it."""

from typing import Any

from weloom_pipeline.store.record import Connection, rows, snapshot, value


def take_census(db: Connection) -> dict[str, Any]:
    with snapshot(db):
        first, last = rows(db, "select min(first_time), max(last_time) from sessions")[0]
        statement = """
            select decision, r.name, k.name, messages, turns from (
                select reason, kind, count(*) as messages, count(answers_id) as turns from message_rows group by 1, 2)
            join cleaning_reasons r using (reason) join message_kinds k using (kind) order by messages desc"""
        census: dict[str, Any] = {"messages": 0, "turns": 0, "keep": {}, "drop": {}, "kinds": {}}
        for decision, reason, kind, messages, turns in rows(db, statement):
            census["messages"] += messages
            census["turns"] += turns
            for tally, name in ((census[decision], reason), (census["kinds"], kind)):
                tally[name] = tally.get(name, 0) + messages
        return census | {
            "first_time": first,
            "last_time": last,
            "chats": dict(rows(db, "select platform || ' ' || session_type, count(*) from sessions group by 1")),
            "people": value(db, "select count(distinct person_id) from accounts"),
            "files": value(db, "select count(*) from import_files where rejection is null"),
            "report_passages": value(db, "select count(*) from report_chunks"),
            "schema": db.pragma("user_version"),
            "bytes": db.pragma("page_count") * db.pragma("page_size"),
        }


def list_chats(db: Connection) -> list[dict[str, Any]]:
    columns = "session_id", "display_name", "session_type", "message_count", "first_time", "last_time"
    found = rows(db, f"select {', '.join(columns)} from sessions order by message_count desc")
    return [dict(zip(columns, row, strict=True)) for row in found]
