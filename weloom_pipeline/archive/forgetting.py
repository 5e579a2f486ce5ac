"""Forget a chat, a person or messages for good.

The order is recorded first, and each stage can be repeated, so whoever next holds the run lock finishes it.
"""

import json
import time

from weloom_pipeline.archive.copies import exports_in_storage
from weloom_pipeline.archive.forget_plan import Plan, Preview, Target, check_target, describe, make_plan
from weloom_pipeline.archive.id_lists import column
from weloom_pipeline.archive.run_history import forget_in_runs
from weloom_pipeline.archive.scrubbing import scrub
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.files import run_lock
from weloom_pipeline.store.forgotten import has_unfinished_forgetting
from weloom_pipeline.store.record import AMONG_1, Connection, opened, reserve, rows, transaction


def forget(settings: Settings, target: Target, progress: Progress = silent) -> Preview:
    """Returns what went, and the files that still hold it."""
    with opened(settings.db_path) as db, run_lock(settings.storage_dir, progress):
        finish_forgetting(settings, progress)
        with transaction(db):
            check_target(db, target)
            number = reserve(db, "next_forgetting_id", 1)
            db.execute(
                "insert into forgettings (forgetting_id, kind, ids, forgotten_at) values (?, ?, ?, ?)",
                (number, target.kind, json.dumps(sorted(set(target.ids))), int(time.time())),
            )
        gone = _remove(db, settings, number, target, progress)
        finish_forgetting(settings, progress)
    return gone


def finish_forgetting(settings: Settings, progress: Progress = silent) -> None:
    """Do whatever is left of any forget. Quick when there is nothing."""
    if not settings.db_path.exists():
        return
    with opened(settings.db_path) as db:
        if not has_unfinished_forgetting(db):
            return
        from weloom_pipeline.stages.steps import derive_again

        with run_lock(settings.storage_dir, progress):
            for number, kind, ids in rows(
                db, "select forgetting_id, kind, ids from forgettings where stage = 'ordered'"
            ):
                _remove(db, settings, number, Target(kind, json.loads(ids)), progress)
            derive_again(settings, progress)
            progress("Erasing free space", 0, 1)
            scrub(db)
            db.execute("update forgettings set stage = 'finished'")
            progress("Erasing free space", 1, 1)


def _remove(db: Connection, settings: Settings, number: int, target: Target, progress: Progress) -> Preview:
    from weloom_pipeline.archive.removal import remove
    from weloom_pipeline.store.staging import discard_staging

    progress("Forgetting", 0, 1)
    discard_staging(settings.staging_path)
    with transaction(db):
        plan = make_plan(db, target)
        gone = describe(db, settings, plan)
        # Other files go first, while the record still says what to look for.
        handles = [f"p{account}" for account in plan.accounts] + [f"c{chat_id}" for chat_id in plan.whole_chats]
        forget_in_runs(settings.dagster_dir, _names(db, plan), handles)
        drafts = [path for folder in ("", "*/") for path in settings.storage_dir.glob(f"{folder}.*.part")]
        for path in (settings.profile_path, *exports_in_storage(db, settings), *drafts):
            path.unlink(missing_ok=True)
        count = remove(db, settings, number, target, plan)
        statement = "update forgettings set stage = 'removed', message_count = ? where forgetting_id = ?"
        db.execute(statement, (count, number))
    progress("Forgetting", 1, 1)
    return gone


def _names(db: Connection, plan: Plan) -> set[str]:
    """What a run's history might call the chats and people that go."""
    in_private = f"""
        select account_id from members join sessions using (chat_id)
        where session_type = 'private' and chat_id {AMONG_1}"""
    accounts = {*plan.barred_accounts, *(set(column(db, in_private, plan.whole_chats)) & set(plan.accounts))}
    return {
        *column(db, f"select display_name from sessions where chat_id {AMONG_1}", plan.whole_chats),
        *column(db, f"select session_id from sessions where chat_id {AMONG_1}", plan.whole_chats),
        *column(
            db,
            f"select path from import_files join export_chats using (digest) where chat_id {AMONG_1}",
            plan.whole_chats,
        ),
        *column(db, f"select source_id from accounts where account_id {AMONG_1}", accounts),
        *column(db, f"select name from account_names where account_id {AMONG_1}", accounts),
    }
