"""Whether a build has anything to do. This runs before Dagster or Polars is imported, so it must stay light."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from weloom_pipeline import __version__
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.sources.files import ExportFile, find_exports
from weloom_pipeline.store.forgotten import has_unfinished_forgetting, hidden_path
from weloom_pipeline.store.record import Connection, get_meta, rows

DERIVATION = "3"
"""Raise it when cleaning, turns or terms change: the next build then derives everything again."""


def offered_files(settings: Settings, paths: Sequence[Path] = ()) -> list[ExportFile]:
    """The exports at these paths, or else in the data folder."""
    if missing := [str(path) for path in paths if not os.path.lexists(path)]:
        raise WeLoomError(f"There is nothing at {', '.join(missing)}. Check the path.")
    return find_exports(paths or filter(os.path.lexists, [settings.data_dir]))


def settings_stamp(settings: Settings) -> str:
    """What decides who the owner is and how an export is read."""
    return f"{__version__}|{settings.owner_name}|{settings.timezone}|{settings.whatsapp_date_order}"


def refusal_stamp(stamp: str, settings: Settings) -> str:
    """The stamp of a file that was refused, wholly or in part. When a setting changes, it gets another try."""
    return f"{stamp}|{settings_stamp(settings)}|{settings.memory.persona}/{settings.memory.project}"


def unreadable_stamp(stamp: str) -> str:
    """The stamp of a file that was locked or forbidden. It gets another try once it can be opened."""
    return f"{stamp}|unreadable"


def changed_files(db: Connection, settings: Settings, offered: Sequence[ExportFile]) -> list[ExportFile]:
    stamps = dict(rows(db, "select path, stamp from import_files"))

    def is_settled(file: ExportFile) -> bool:
        return any(
            seen in (file.stamp, refusal_stamp(file.stamp, settings))
            or (seen == unreadable_stamp(file.stamp) and not _can_read(file))
            for seen in _entries(stamps, file)
        )

    return [file for file in offered if not is_settled(file)]


def rejected_files(db: Connection, offered: Sequence[ExportFile]) -> list[dict[str, str]]:
    """Those of these files that were refused, and the refused members of those that are zips."""
    refused = rows(db, "select path, stamp, rejection from import_files where rejection is not null order by path")
    stamps = dict(rows(db, "select path, stamp from import_files")) if refused else {}
    current = {Path(file.label): list(_entries(stamps, file)) for file in offered if refused}
    return [
        {"path": path, "reason": reason}
        for path, stamp, reason in refused
        if any(stamp in current.get(place, ()) for place in (Path(path), *Path(path).parents))
    ]


def read_any(db: Connection, offered: Sequence[ExportFile]) -> bool:
    """Whether at least one of these files, now or earlier, was read as a chat export."""
    digests = dict(rows(db, "select path, digest from import_files where rejection is null"))
    return any(digest for file in offered for digest in _entries(digests, file))


def _entries(by_path: dict[str, str], file: ExportFile) -> Iterator[str]:
    """The record hides the path of a file whose chats were all forgotten."""
    if file.label in by_path:
        yield by_path[file.label]
    if (hidden := hidden_path(file.label)) in by_path:
        yield by_path[hidden]


def _can_read(file: ExportFile) -> bool:
    try:
        for path in (file.path, *file.chunks):
            with path.open("rb") as stream:
                stream.read(1)
    except OSError:
        return False
    return True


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
        or _has_scenes_to_embed(db, settings)
    )


def _has_scenes_to_embed(db: Connection, settings: Settings) -> bool:
    if not settings.embedding.model:
        return False
    from weloom_pipeline.search.vectors import vectors_are_pending

    return vectors_are_pending(db, settings)
