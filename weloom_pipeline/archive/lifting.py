"""List what is forgotten, and let imports bring it back."""

import json

from msgspec import Struct

from weloom_pipeline.archive.id_lists import column
from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.store import forgotten as keys
from weloom_pipeline.store.files import run_lock
from weloom_pipeline.store.record import AMONG_1, Connection, opened, rows, transaction


class Forgetting(Struct, frozen=True):
    forgetting_id: int
    kind: str
    ids: list[int]
    forgotten_at: int
    messages: int


def list_forgettings(db: Connection) -> list[Forgetting]:
    listed = rows(db, "select forgetting_id, kind, ids, forgotten_at, message_count from forgettings order by 1")
    return [Forgetting(number, kind, json.loads(ids), time, count) for number, kind, ids, time, count in listed]


def forgettings_named(db: Connection, wanted: str) -> list[Forgetting]:
    """By `f3`, or by the name or id of what was forgotten."""
    listed = list_forgettings(db)
    labelled = column(db, f"select forgetting_id from tombstones where key {AMONG_1}", [keys.label_key(wanted)])
    numbered = [entry for entry in listed if f"f{entry.forgetting_id}" == wanted.strip().lower()]
    return numbered or [entry for entry in listed if entry.forgetting_id in labelled]


def lift(settings: Settings, wanted: str) -> Forgetting:
    with opened(settings.db_path) as db, run_lock(settings.storage_dir), transaction(db):
        found = forgettings_named(db, wanted)
        if not found:
            raise NotFound(f"Nothing was forgotten as {wanted}. See `weloom forget --list`.")
        if len(found) > 1:
            choices = ", ".join(f"f{entry.forgetting_id}" for entry in found)
            raise WeLoomError(f"{wanted} could be {choices}. Use one of these ids; see `weloom forget --list`.")
        if keys.has_unfinished_forgetting(db):
            raise WeLoomError("An earlier forget was cut short. Run `weloom build` to finish it, then lift it.")
        for table in ("forgettings", "tombstones", "message_tombstones"):
            db.execute(f"delete from {table} where forgetting_id = ?", (found[0].forgetting_id,))
        db.execute("delete from import_files where digest in withheld_exports; delete from withheld_exports")
        return found[0]
