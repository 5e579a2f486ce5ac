"""The one set of definitions behind the UI, the command line, the server and the tests."""

from collections.abc import Callable

import dagster as dg

from weloom_pipeline.defs import analyze, build, embeddings, memory
from weloom_pipeline.defs.automation import automation
from weloom_pipeline.defs.checks import archive_checks
from weloom_pipeline.defs.resources import workspace_resource
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.settings import Settings


def assemble(settings: Callable[[], Settings], progress: Progress = silent) -> dg.Definitions:
    core = dg.Definitions(
        assets=build.ASSETS,
        asset_checks=[archive_checks],
        resources={"workspace": workspace_resource(settings, progress)},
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
