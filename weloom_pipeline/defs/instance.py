"""The Dagster instance in storage/, and runs started on it from outside the UI."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg

from weloom_pipeline.defs.assembly import assemble
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.settings import Settings
from weloom_pipeline.stages.head_start import Collect
from weloom_pipeline.store.files import check_room, run_lock, write_text
from weloom_pipeline.store.record import opened

INSTANCE_YAML = """\
telemetry:
  enabled: false
nux:
  enabled: false
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
python_logs:
  python_log_level: CRITICAL
run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 1
retention:
  sensor:
    purge_after_days: 7
"""


def instance_home(settings: Settings) -> Path:
    """Create the archive and the instance's settings, with telemetry off before Dagster first starts."""
    with opened(settings.db_path, create=True):
        if not (config := settings.dagster_dir / "dagster.yaml").exists():
            write_text(config, INSTANCE_YAML)
    return settings.dagster_dir


@contextmanager
def open_instance(settings: Settings) -> Iterator[dg.DagsterInstance]:
    with dg.DagsterInstance.from_config(str(instance_home(settings))) as instance:
        yield instance


def run_job(
    settings: Settings,
    job: str,
    config: Mapping[str, Mapping[str, Any]] | None = None,
    progress: Progress = silent,
    assets: Sequence[str] | None = None,
    head_start: Collect | None = None,
) -> dict[str, dict[str, Any]]:
    """Run a job, or some of its assets, here, where the UI will show it. `config` and the result go by asset.

    A failed step raises what it first raised.
    """
    check_room(instance_home(settings))
    definition = assemble(lambda: settings, progress, head_start).resolve_job_def(job)
    run_config = {
        "ops": {name: {"config": dict(values)} for name, values in (config or {}).items()},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    # Taken here as well as in the run, so that two first runs do not both create the instance.
    with run_lock(settings.storage_dir, progress), open_instance(settings) as instance:
        try:
            result = definition.execute_in_process(
                run_config,
                instance=instance,
                asset_selection=[dg.AssetKey(name) for name in assets] if assets else None,
            )
        except dg.Failure as failure:
            raise failure.__cause__ or failure from None
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
    made = [event.step_materialization_data.materialization for event in result.get_asset_materialization_events()]
    return {asset.asset_key.path[-1]: {name: entry.value for name, entry in asset.metadata.items()} for asset in made}
