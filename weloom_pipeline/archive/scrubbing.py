"""Rid an SQLite file of the bytes of deleted rows."""

import apsw

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.store.record import Connection

READERS_MILLISECONDS = 60_000


def scrub(db: Connection) -> None:
    """Rewrite the file and empty its log. `secure_delete` alone misses the copies left when pages were rearranged."""
    db.execute("vacuum")
    db.set_busy_timeout(READERS_MILLISECONDS)
    try:
        db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
    except apsw.BusyError:
        raise WeLoomError(
            f"Another program keeps reading {db.filename}, so old bytes of it remain. "
            "Close that program, then run `weloom build` to finish."
        ) from None
