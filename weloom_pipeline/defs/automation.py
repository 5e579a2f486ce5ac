"""The jobs, and the schedules and sensor that start them."""

import hashlib
from collections.abc import Callable

import dagster as dg

from weloom_pipeline.settings import Settings
from weloom_pipeline.sources.files import ExportFile
from weloom_pipeline.stages.pending import changed_files, needs_build, offered_files
from weloom_pipeline.store.record import opened

_BUILD, _ANALYZE = dg.AssetSelection.groups("build"), dg.AssetSelection.groups("analyze")
build_job = dg.define_asset_job("build", _BUILD, description="Import what is new, and index it.")
analyze_job = dg.define_asset_job("analyze", _ANALYZE, description="Write the reports that are missing or stale.")
both_job = dg.define_asset_job("build_and_analyze", _BUILD | _ANALYZE, description="From exports to the persona.")


def automation(settings: Callable[[], Settings]) -> dg.Definitions:
    zone = settings().zone.key

    @dg.schedule(
        job=build_job,
        cron_schedule="0 21 * * *",
        execution_timezone=zone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def daily_build() -> dg.RunRequest | dg.SkipReason:
        """Each evening, build if anything has changed."""
        current = settings()
        with opened(current.db_path, create=True) as db:
            return (
                dg.RunRequest()
                if needs_build(db, current, offered_files(current))
                else dg.SkipReason("Nothing is new.")
            )

    @dg.sensor(job=build_job, minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
    def new_exports(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Build when data/ has new or changed files that have stopped growing."""
        current = settings()
        with opened(current.db_path, create=True) as db:
            changed = changed_files(db, current, offered_files(current))
        seen, now = context.cursor, _fingerprint(changed)
        if seen == f"{now} requested":
            return dg.SkipReason("A build was already started for these files.")
        if changed and seen == now:
            context.update_cursor(f"{now} requested")
            return dg.RunRequest()
        context.update_cursor(now)
        return dg.SkipReason("Waiting for the new files to stop growing." if changed else "Nothing is new.")

    weekly_analyze = dg.ScheduleDefinition(
        name="weekly_analyze",
        job=analyze_job,
        cron_schedule="30 21 * * 0",
        execution_timezone=zone,
        description="Update the reports each Sunday. Off until you turn it on, since it may call a paid model.",
    )
    return dg.Definitions(
        jobs=[build_job, analyze_job, both_job], schedules=[daily_build, weekly_analyze], sensors=[new_exports]
    )


def _fingerprint(files: list[ExportFile]) -> str:
    return hashlib.sha256(ascii([(str(file.path), file.stamp) for file in files]).encode()).hexdigest()
