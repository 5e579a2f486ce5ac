"""The one set of definitions behind the UI, the command line, the server and the tests."""

from collections.abc import Callable

import dagster as dg

from weloom_pipeline.defs import analyze, build, embeddings, memory
from weloom_pipeline.defs.automation import automation
from weloom_pipeline.defs.checks import archive_checks
from weloom_pipeline.defs.resources import workspace_resource
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.settings import Settings
from weloom_pipeline.stages.head_start import Collect


def assemble(
    settings: Callable[[], Settings], progress: Progress = silent, head_start: Collect | None = None
) -> dg.Definitions:
    core = dg.Definitions(
        assets=build.ASSETS,
        asset_checks=[archive_checks],
        resources={"workspace": workspace_resource(settings, progress, head_start)},
        # The default starts a process a step, which costs more than most steps do.
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(
        core,
        automation(settings),
        analyze.DEFINITIONS,
        embeddings.definitions(settings()),
        memory.definitions(settings()),
    )
