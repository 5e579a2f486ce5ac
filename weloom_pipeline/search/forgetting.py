"""Remove what was drawn from forgotten messages."""

import json

from weloom_pipeline.settings import Settings
from weloom_pipeline.store.forgotten import Forgotten
from weloom_pipeline.store.record import Connection
from weloom_pipeline.vocabulary import WEEK, WEEK_START


def forget(db: Connection, settings: Settings, gone: Forgotten) -> None:
    """Drop the vectors of every week that loses a message; no scene crosses a week's edge. Safe to repeat."""
    week = f"chat_id, (create_time - {WEEK_START}) / {WEEK}"
    db.execute(
        f"""delete from scene_vectors where message_id in (
            select message_id from scene_vectors cross join message_rows using (message_id) where ({week}) in (
                select {week} from json_each(?) cross join message_rows on message_id = value))""",
        (json.dumps(list(gone.message_ids)),),
    )
