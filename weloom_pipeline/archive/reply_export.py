"""Write a persona's reply samples where the user asks, and remember the place for `forget`."""

from pathlib import Path

from weloom_pipeline.archive.carried import check_destination
from weloom_pipeline.archive.copies import note_copy
from weloom_pipeline.archive.forgetting import finish_forgetting
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.files import run_lock
from weloom_pipeline.store.people import find_person
from weloom_pipeline.store.record import opened
from weloom_pipeline.twin.dataset import Form, export_replies


def export_samples(
    settings: Settings,
    persona: str,
    form: Form,
    out: Path | None,
    test_share: float,
    progress: Progress = silent,
    *,
    may_replace: bool = False,
) -> dict[Path, int]:
    """Returns each file written, with its number of samples."""
    with opened(settings.db_path) as db, run_lock(settings.storage_dir, progress):
        finish_forgetting(settings, progress)
        if out:
            out = out / "reply_dataset.jsonl" if out.is_dir() else out
            for ending in ("",) if form == "samples" else (".train", ".test"):
                check_destination(db, settings, out.with_stem(out.stem + ending), may_replace=may_replace)
        written = export_replies(db, settings, find_person(db, persona).person_id, form, out, test_share)
        for path in written:
            note_copy(db, path)
    return written
