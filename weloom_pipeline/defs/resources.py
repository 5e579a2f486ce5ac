"""What assets are given: the settings, a progress callback, and the lock that keeps runs apart."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import dagster as dg

from weloom_pipeline.progress import Progress
from weloom_pipeline.settings import Settings
from weloom_pipeline.stages.head_start import Collect
from weloom_pipeline.store.files import run_lock


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    progress: Progress
    head_start: Collect | None
    """Set where the caller has already begun this run's first step."""


def workspace_resource(
    settings: Callable[[], Settings], progress: Progress, head_start: Collect | None
) -> dg.ResourceDefinition:
    """Settings are read when a run starts and are no part of its config, so no key reaches Dagster's storage."""

    @dg.resource(description="The archive's folder, locked for the length of a run.")
    def workspace(context: dg.InitResourceContext) -> Iterator[Workspace]:
        current = settings()
        with run_lock(current.storage_dir, progress):
            holder = current.storage_dir / "run.id"
            if holder.exists() and context.instance:
                _fail_if_killed(context.instance, holder.read_text(encoding="utf-8"))
            holder.write_text(context.run.run_id if context.run else "", encoding="utf-8")
            try:
                yield Workspace(current, progress, head_start)
            finally:
                holder.unlink()

    return workspace


def _fail_if_killed(instance: dg.DagsterInstance, run_id: str) -> None:
    """A run that left its id behind was killed, and would otherwise show as running for ever."""
    if (run := instance.get_run_by_id(run_id)) and not run.is_finished:
        instance.report_run_failed(run, "Its process was ended. Nothing was lost: the next run does its work.")
