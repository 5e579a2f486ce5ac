"""Remove what was drawn from forgotten messages."""

import json

from weloom_pipeline.llm.cache import AnswerCache
from weloom_pipeline.reports import ledger
from weloom_pipeline.reports.claims import cited_ids
from weloom_pipeline.reports.notes import discard_notes, notes_reading
from weloom_pipeline.reports.passages import replace_passages
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.forgotten import Forgotten
from weloom_pipeline.store.record import Connection, value


def forget(db: Connection, settings: Settings, gone: Forgotten) -> None:
    """Safe to repeat after a kill. Notes on the rest of a chat stay, so the next `analyze` pays for little."""
    folder = settings.reports_dir
    notes = notes_reading(db, gone.touched_chats, gone.message_ids) | notes_reading(db, gone.whole_chats)
    notes = discard_notes(db, notes)
    AnswerCache(settings).forget(gone.touched_chats)
    kept = set()
    for entry in ledger.load_entries(db).values():
        if gone.touched_chats.isdisjoint(entry.source_chats) and entry.person_id not in gone.people:
            kept.add(folder / entry.path)
            continue
        for name in (entry.path, f"{ledger.FAILURES_FOLDER}/{entry.key}.json"):
            (folder / name).unlink(missing_ok=True)
        replace_passages(db, entry.path, [])
        ledger.delete_entry(db, entry.key)
    # Merge rounds, files set aside and the user's own copies have no entry: their citations say what they drew on.
    for path in set(folder.rglob("*.md")) - kept:
        draws_on_all = path.name.startswith(("digest", "main_report", "persona_profile"))
        if draws_on_all or path.stem in notes or _cites(db, ledger.read_markdown(path) or "", gone):
            path.unlink()
    for path in folder.rglob(".*.part"):
        path.unlink()
    if (folder / ledger.INDEX_FILE).exists():
        ledger.write_index(db, settings)


def _cites(db: Connection, markdown: str, gone: Forgotten) -> bool:
    statement = """
        select count(*) from message_rows where message_id in (select value from json_each(?))
        and +chat_id in (select value from json_each(?))"""
    return bool(value(db, statement, json.dumps(cited_ids(markdown)), json.dumps(list(gone.touched_chats))))
