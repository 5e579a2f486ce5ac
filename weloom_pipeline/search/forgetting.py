"""Remove what was drawn from forgotten messages."""

from weloom_pipeline.settings import Settings
from weloom_pipeline.store.forgotten import Forgotten
from weloom_pipeline.store.record import Connection


def forget(db: Connection, settings: Settings, gone: Forgotten) -> None:
    """Safe to repeat after a kill."""
