"""Whether a build has anything to do. This runs before Dagster or Polars is imported, so it must stay light."""

from collections.abc import Sequence
from pathlib import Path

from weloom_pipeline import __version__
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.sources.files import ExportFile, find_exports
from weloom_pipeline.store.forgotten import has_unfinished_forgetting, hidden_path
from weloom_pipeline.store.record import Connection, get_meta, rows

DERIVATION = "1"
"""Raise it when cleaning, turns or terms change: the next build then derives everything again."""


def offered_files(settings: Settings, paths: Sequence[Path] = ()) -> list[ExportFile]:
    """The exports at these paths, or else in the data folder."""
    if missing := [str(path) for path in paths if not path.exists()]:
        raise WeLoomError(f"There is nothing at {', '.join(missing)}. Check the path.")
    return find_exports(paths or filter(Path.exists, [settings.data_dir]))


def settings_stamp(settings: Settings) -> str:
    """What decides how an export is read. When it changes, refused files get another try."""
    return f"{__version__}|{settings.owner_name}|{settings.timezone}|{settings.whatsapp_date_order}"


def changed_files(db: Connection, settings: Settings, offered: Sequence[ExportFile]) -> list[ExportFile]:
    retries_refused = get_meta(db, "settings_stamp") != settings_stamp(settings)
    seen = dict(rows(db, "select path, stamp from import_files where rejection is null or not ?", retries_refused))
    changed = (file for file in offered if seen.get(str(file.path)) != file.stamp)
    return [file for file in changed if seen.get(hidden_path(str(file.path))) != file.stamp]


def rejected_files(db: Connection, offered: Sequence[ExportFile]) -> list[dict[str, str]]:
    reasons = dict(rows(db, "select path, rejection from import_files where rejection is not null"))
    return [{"path": path, "reason": reasons[path]} for file in offered if (path := str(file.path)) in reasons]


def record_is_stale(db: Connection, settings: Settings) -> bool:
    """Whether the index lags the record, whatever the exports are doing."""
    return (
        get_meta(db, "derivation") != DERIVATION
        or get_meta(db, "settings_stamp") != settings_stamp(settings)
        or has_unfinished_forgetting(db)
        or bool(rows(db, "select 1 from stale_weeks union all select 1 from segments where must_purge limit 1"))
    )


def needs_build(db: Connection, settings: Settings, offered: Sequence[ExportFile]) -> bool:
    return (
        bool(changed_files(db, settings, offered))
        or record_is_stale(db, settings)
        or get_meta(db, "profile_revision") != get_meta(db, "revision")
        or not settings.profile_path.exists()
    )
