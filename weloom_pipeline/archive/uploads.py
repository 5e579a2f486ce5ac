"""Exports that arrive over HTTP. They gather in a hidden folder, which builds ignore, until their batch is whole."""

import re
import shutil
import time
from datetime import datetime
from pathlib import Path

from weloom_pipeline.errors import NotFound, WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.sources.files import has_export_suffix
from weloom_pipeline.store.record import private_folder

BATCH_PATTERN = "^[0-9a-f]{8,32}$"
_ABANDONED_AFTER = 86400
_DEEPEST, _LONGEST_NAME = 8, 200
# What Windows refuses in a name, or would take for a device. A leading dot or `~$` would hide the file from a build.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"|?*]|^[.~]|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|$))', re.IGNORECASE)


def _waiting_room(settings: Settings) -> Path:
    return settings.data_dir / ".uploading"


def upload_path(settings: Settings, batch: str, name: str) -> Path:
    """Where a file of a batch goes. Its name and folders are kept, since some formats tell the chat by them."""
    parts = [part for part in re.split(r"[/\\]", name) if part]
    if not parts or not has_export_suffix(parts[-1]):
        raise WeLoomError(f"{name} is no export. Send a JSON, JSONL, text or zip file.")
    if ".." in parts or len(parts) > _DEEPEST or any(len(part.encode()) > _LONGEST_NAME for part in parts):
        raise WeLoomError("That file's path is too long or leaves its folder. Rename it, or use `weloom import`.")
    path = private_folder(_waiting_room(settings)).joinpath(batch, *(_UNSAFE.sub("_", part) for part in parts))
    if path.exists() or any(parent.is_file() for parent in path.parents):
        raise WeLoomError(f"This batch already holds {name}. Send it in another.")
    return path


def accept_batch(settings: Settings, batch: str) -> Path:
    """Move a finished batch to where builds see it, under a name that overwrites nothing."""
    source = _waiting_room(settings) / batch
    target = private_folder(settings.data_dir / "uploads") / f"{datetime.now(settings.zone):%Y%m%d-%H%M%S}-{batch[:8]}"
    if not source.is_dir() or target.exists():
        raise NotFound("Nothing is waiting in that batch. Upload its files first.")
    return source.rename(target)


def clear_abandoned(settings: Settings) -> None:
    for batch in _waiting_room(settings).glob("*"):
        if batch.stat().st_mtime < time.time() - _ABANDONED_AFTER:
            shutil.rmtree(batch, ignore_errors=True)
