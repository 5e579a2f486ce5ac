"""The steps of a build by name: what each asset runs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from weloom_pipeline.progress import Progress
from weloom_pipeline.settings import Settings
from weloom_pipeline.stages import deriving, merging
from weloom_pipeline.stages.parsing import parse_exports
from weloom_pipeline.stages.pending import offered_files
from weloom_pipeline.stages.publishing import publish
from weloom_pipeline.stages.style import write_profile
from weloom_pipeline.stages.work import STEPS, Figures, Work, staged_work
from weloom_pipeline.store.record import opened
from weloom_pipeline.store.staging import discard_staging


def run_step(settings: Settings, name: str, step: Callable[[Work], Figures], progress: Progress) -> Figures:
    """Run one step on what the step before it staged. The caller holds the run lock."""
    with staged_work(settings, name, progress) as work:
        if work:
            return step(work)
    return {"status": f"Nothing is staged. If exports changed, materialize {STEPS[STEPS.index(name) - 1]} first."}


def start_build(settings: Settings, paths: Sequence[Path] | None, progress: Progress) -> Figures:
    """Parse the exports at `paths`: the data folder if there are none, and nothing at all for None."""
    offered = [] if paths is None else offered_files(settings, paths)
    discard_staging(settings.staging_path)
    return run_step(settings, "raw_sessions", lambda work: parse_exports(work, offered), progress)


def finish_build(settings: Settings, progress: Progress) -> Figures:
    figures = run_step(settings, "serving_store", publish, progress)
    if "status" not in figures:
        discard_staging(settings.staging_path)
    return figures


def derive_again(settings: Settings, progress: Progress) -> None:
    """Run the steps on what the record marks as stale, reading no export. The caller holds the run lock."""
    start_build(settings, None, progress)
    middle = merging.merge_messages, deriving.clean_messages, deriving.build_turns, deriving.index_terms
    for name, step in zip(STEPS[1:-1], middle, strict=True):
        run_step(settings, name, step, progress)
    finish_build(settings, progress)
    with opened(settings.db_path) as db:
        write_profile(db, settings)
